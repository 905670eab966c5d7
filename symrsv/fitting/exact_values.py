"""A flow at other parameter values by the exact solver, for what quadrature does not reach."""

from collections.abc import Mapping

import numpy as np
import sympy
from flint import arb

from symrsv.core.floats import as_float, enclosure
from symrsv.core.names import name_of
from symrsv.core.precision import working_precision
from symrsv.errors import ModelError
from symrsv.exact.api import solve
from symrsv.fitting.study import without_values
from symrsv.model.call import Setting, Values
from symrsv.model.edge_values import Value
from symrsv.model.flow import Flow
from symrsv.model.model import Model
from symrsv.model.question import ask

_BITS = 128
"""Enough to see a step of 1e-12 standard errors beside a term that is 1e15 times the error."""


def with_params(setting: Setting, values: Mapping[str, object]) -> Setting:
    """The keywords, with these values in place of any that they give."""
    params = {name_of(key): value for key, value in (setting.get("params") or {}).items()}
    return {**setting, "params": {**params, **values}}


class ExactValues:
    """``values`` are each edge's, each node's and the total, at the estimates."""

    def __init__(
        self,
        model: Model,
        background: Values | None,
        foreground: Values | None,
        setting: Setting,
        method: str = "auto",
    ) -> None:
        if model.fitted is not None:  # The call has been vetted, and need not be again for each step.
            setting = model.fitted.with_rows(setting)
            model = Model(model.statements, model.outcome)
        self.call, self.setting, self.solver = (model, background, foreground), setting, method
        self.flow = self._solved(setting)
        self.values = np.array([float(ball) for ball in _balls(self.flow)])

    def _solved(self, setting: Setting) -> Flow:
        return solve(ask(*self.call, **setting), self.solver)

    @property
    def levels(self) -> list[Value]:
        """The outcome before and after, which may hold parameters that its change does not."""
        held = self.flow.unwritten
        floats = as_float(held.before), as_float(held.after)
        return [self.flow.before, self.flow.after] if None in floats else [*floats]

    def changes(self, values: Mapping[str, sympy.Expr | float], setting: Setting | None = None) -> np.ndarray:
        """How far the flow moves with these values, to the full precision of a float."""
        moved = _balls(self._solved(with_params(setting or self.setting, values)))
        with working_precision(_BITS):
            gaps = [new - old for new, old in zip(moved, _balls(self.flow), strict=True)]
            return np.array([0.0 if gap.contains(0) else float(gap) for gap in gaps])


def _balls(flow: Flow) -> list[arb]:
    values = flow.unwritten.values()[:-2]
    balls = [enclosure(value, _BITS) for value in values]
    if any(ball is None for ball in balls):
        if symbols := flow.replace(before=0.0, after=0.0).parameters:
            raise without_values([*map(str, symbols)])
        raise ModelError("Standard errors need numbers. Replace each undefined function by its formula.")
    return balls  # type: ignore[return-value]
