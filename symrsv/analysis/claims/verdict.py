"""The answer to a claim, and the words for a proof and for a counterexample."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import sympy

from symrsv.analysis.claims.deciding import ALLOWED
from symrsv.analysis.claims.proofs import Step
from symrsv.core.inputs import FilePath
from symrsv.errors import NotApplicable
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.polynomial import is_constant

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.figure import Figure

    from symrsv.graphs.kinds import Diagram

_MOST_STEPS = 10
_LONGEST_FORMULA = 150
_RELATIONS = {allowed: "=" if relation == "==" else relation for relation, allowed in ALLOWED.items()}


@dataclass(frozen=True, repr=False)
class Verdict:
    """What `prove` and `prove_for_graphs` found. It is true only if the claim was proved.

    Examples
    --------
    >>> import sympy
    >>> x = sympy.Symbol("x")
    >>> verdict = sr.prove(x**2 >= x)
    >>> bool(verdict), verdict.result, verdict.counterexample
    (False, 'refuted', {'x': 1/2})
    """

    result: Literal["proved", "refuted", "undecided"]
    reason: str
    """A short proof; or the values at which the claim fails; or why neither was found."""
    counterexample: dict[str, sympy.Basic] | None = None
    """By name: an exact value for each symbol, and a `sympy.Lambda` for each undefined function."""
    checked: int | None = None
    """How many graphs the claim was tried on."""
    graph: "nx.DiGraph | None" = None
    """The first graph on which the claim fails, or else the first on which it is undecided."""

    def __bool__(self) -> bool:
        return self.result == "proved"

    def __str__(self) -> str:
        return f"{self.result.capitalize()}. {self.reason}"

    __repr__ = __str__

    def plot(self, path: FilePath | None = None) -> "Figure":
        """A picture of the graph on which the claim fails.

        Parameters
        ----------
        path : str or path, optional
            A file to save it to, ending in ``.svg``, ``.png``, ``.pdf`` or ``.tex``.

        Examples
        --------
        >>> verdict = sr.prove_for_graphs(lambda model: sr.rsv(model).total > 0, nodes=2)
        >>> figure = verdict.plot()
        """
        return self._diagram().plot(path)

    def _diagram(self) -> "Diagram":
        from symrsv.graphs.kinds import Diagram

        if self.graph is None:
            raise NotApplicable("This verdict has no graph to draw. One comes from `prove_for_graphs`.")
        return Diagram.from_networkx(self.graph)

    def _repr_html_(self) -> str:
        from symrsv.display.notebook import text_with_graph

        return text_with_graph(str(self), None if self.graph is None else self._diagram())


def brief(expr: sympy.Basic) -> str:
    """A formula as people read it, cut short if it is long."""
    from symrsv.display.formulas import value_text

    text = value_text(expr)
    return (
        text if len(text) <= _LONGEST_FORMULA else text[: _LONGEST_FORMULA - 20].rpartition(" ")[0] + " ..."
    )


def point_text(values: Mapping[str, sympy.Basic]) -> str:
    def one(name: str, value: sympy.Basic) -> str:
        if isinstance(value, sympy.Lambda):
            return f"{name}({', '.join(map(str, value.variables))}) = {brief(value.expr)}"
        return f"{name} = {value}"

    return ", ".join(one(*item) for item in values.items())


def proof_text(step: Step, write: Writer) -> str:
    """One sentence a step, each before the steps that it rests on."""
    lines = [*dict.fromkeys(_sentences(step, write, 0))]
    more = [f"... and {len(lines) - _MOST_STEPS} more steps."] * (len(lines) > _MOST_STEPS)
    return "\n".join([*lines[:_MOST_STEPS], *more])


def _sentences(step: Step, write: Writer, depth: int) -> Iterator[str]:
    why = step.why.format(*(brief(write(detail)) for detail in step.details)) or "by assumption"
    case = f"Where {brief(write(step.case[0]))} {step.case[1].replace('==', '=')} 0: " if step.case else ""
    why = "exactly" if is_constant(step.value) and not step.why else why
    yield f"{'  ' * depth}{case}{brief(write(step.value))} {_RELATIONS[step.signs]} 0, {why}."
    for need in step.needs:
        if need.signs in _RELATIONS and (need.case or not is_constant(need.value)):
            yield from _sentences(need, write, depth + 1)
