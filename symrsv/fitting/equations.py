"""A regression as an equation.

Each has two forms with the same meaning. The written form is ordinary model text, which every engine reads.
The form for `numeric.quadrature` has a call wherever that engine knows the noise better than text can say
it: for a choice among states, and for residuals, which change with every resample.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from flint import fmpq

from symrsv.core.terms import ONE, ZERO, Apply, Call, Draw, Name, Term, apply, names
from symrsv.formats.models.design_matrix import constant, plus, times
from symrsv.formats.models.regression import ORDINAL, Regression, level_text
from symrsv.numeric.quadrature import Choice, Law, Observed, Ordinal, Sample
from symrsv.numeric.quadrature.batch import joint_points

_ORDER = 40
"""The written form holds up to four times so many residuals. More are merged, keeping mean and variance."""
_WHOLE = 10**15
_STANDARD_NORMAL = Draw("Normal", (ZERO, ONE))


def residual_name(node: str) -> str:
    return f"residual({node})"


def prediction_name(node: str) -> str:
    return f"predicted({node})"


def loading_name(node: str, other: str) -> str:
    """The coefficient in ``node`` of the standard normal noise that starts at ``other``."""
    return f"{node}~noise({other})"


def looked_up(place: Term, values: Sequence[Term], start: int = 0) -> Term:
    """The value at a place that is counted from ``start``, found by halving."""
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    lower, upper = looked_up(place, values[:half], start), looked_up(place, values[half:], start + half)
    return Apply("if", (apply("<", place, fmpq(start + half)), lower, upper))


class Equation:
    """``definitions`` holds the node's equation, and any noise that it reads from a node of its own.

    With ``block``, the nodes before this one whose noise it shares, and itself, its noise is correlated.
    The ``vetted`` variables are known to stay within the levels that were fitted.
    """

    def __init__(self, regression: Regression, block: Sequence[str], vetted: Collection[str]) -> None:
        self.regression, self.node, self.block = regression, regression.node, block
        self.vetted = set(map(Name, vetted))
        self.definitions: dict[str, Term] = {}
        self.laws: dict[str, Law] = {}

    def write(self) -> "Equation":
        self.definitions[self.node] = self._equation()
        return self

    def _equation(self) -> Term:
        regression = self.regression
        family, extras = regression.family, [Name(name) for name in regression.extras]
        if family == "regressor":
            return plus([Call(prediction_name(self.node), tuple(regression.design.terms)), self._residual()])
        indexes = [self._addends(coefficients) for coefficients in regression.coefficients]
        index = plus(indexes[0])
        if family in ("normal", "empirical", "lognormal"):
            total = plus([*indexes[0], *self._noise()])
            return apply("exp", total) if family == "lognormal" else total
        if family in ("logit", "probit"):
            return self._binary(apply("sigmoid" if family == "logit" else "Phi", index))
        if family in ORDINAL:
            return self._state(self._ordinal_tests(index, extras))
        if family == "multinomial":
            return self._state(self._choice_tests([ZERO, *map(plus, indexes)]))
        mean = apply("exp", index)
        if family == "poisson":
            return Draw("Poisson", (mean,))
        shape = apply("inv", extras[0])
        if family == "gamma":
            return times([mean, Draw("Gamma", (shape, extras[0]))])
        return Draw("NegativeBinomial", (mean, shape))

    def _addends(self, coefficients: Sequence[str]) -> list[Term]:
        regression = self.regression
        pairs: list[tuple[Term, Term]] = [*zip(map(Name, coefficients), regression.design.terms, strict=True)]
        if regression.is_exact:  # Its coefficients are no estimates. A 0 stays only to keep an edge.
            pairs = [*zip(map(constant, regression.estimates), regression.design.terms, strict=False)]
            read = {name for factor, term in pairs if factor != ZERO for name in names(term)}
            pairs = [pair for pair in pairs if pair[0] != ZERO or not read.issuperset(names(pair[1]))]
        addends = [
            times([factor, *(term.args if isinstance(term, Apply) and term.op == "*" else [term])])
            for factor, term in pairs
        ]
        # 0/0 makes a level that was never fitted undefined, where it would pass for the reference level.
        guards = [
            Apply("*", (ZERO, apply("inv", plus([apply("==", factor, constant(one)) for one in levels]))))
            for factor, levels in regression.design.levels.items()
            if factor not in self.vetted
        ]
        return [*addends, *([regression.offset.term] if regression.offset else []), *guards]

    def _noise(self) -> list[Term]:
        if self.regression.is_exact:
            return []
        if self.block:
            self._own_noise("", _STANDARD_NORMAL)
            return [times([Name(loading_name(self.node, one)), Name(f"noise({one})")]) for one in self.block]
        if self.regression.family == "empirical":
            return [self._residual()]
        return [self._normal(apply("sqrt", Name(self.regression.extras[0])))]

    def _own_noise(self, suffix: str, draw: Draw) -> Name:
        name = f"noise({self.node}{suffix})"
        self.definitions[name] = draw
        return Name(name)

    def _binary(self, chance: Term) -> Term:
        if self.regression.trials:
            return Draw("Binomial", (self.regression.trials.term, chance))
        draw, (no, yes) = Draw("Bernoulli", (chance,)), self.regression.states
        if isinstance(no, str) or isinstance(yes, str):
            return apply("if", draw, constant(yes), constant(no))
        return draw if (no, yes) == (0, 1) else plus([constant(no), times([constant(yes - no), draw])])

    def _state(self, tests: Sequence[Term]) -> Term:
        """The first state whose test holds, or else the last."""
        *states, term = map(constant, self.regression.states)
        for test, state in zip(tests[::-1], states[::-1], strict=True):
            term = Apply("if", (test, state, term))
        return term

    def _normal(self, spread: Term) -> Term:
        return times([spread, _STANDARD_NORMAL])

    def _residual(self) -> Term:
        self.laws[residual_name(self.node)] = Observed(self.node)
        return Call(residual_name(self.node), ())

    def _ordinal_tests(self, index: Term, cuts: Sequence[Term]) -> list[Term]:
        return self._drawn(Ordinal(self.node, self.regression.family != "ordinal"), [index, *cuts])

    def _choice_tests(self, utilities: Sequence[Term]) -> list[Term]:
        return self._drawn(Choice(self.node), utilities)

    def _drawn(self, law: Law, args: Sequence[Term]) -> list[Term]:
        self.laws[f"state({self.node})"] = law
        call = Call(f"state({self.node})", tuple(args))
        return [apply("==", call, constant(place)) for place in range(len(self.regression.states) - 1)]


class WrittenEquation(Equation):
    """The form that users see."""

    def __init__(
        self,
        regression: Regression,
        block: Sequence[str],
        vetted: Collection[str],
        residuals: Mapping[str, np.ndarray],
    ) -> None:
        super().__init__(regression, block, vetted)
        self.residuals = residuals

    def _normal(self, spread: Term) -> Term:
        return Draw("Normal", (ZERO, spread))

    def _residual(self) -> Term:
        residuals, weights = self.residuals[self.node], self.regression.weights
        (values,), masses, _ = joint_points([Sample(residuals[None], weights[None] / weights.sum())], _ORDER)
        parts = np.rint(masses[0] * _WHOLE).astype(int).tolist()
        parts[int(masses.argmax())] += _WHOLE - sum(parts)
        draw = Draw("Categorical", tuple(fmpq(part, _WHOLE) for part in parts))
        if np.ptp(masses) < 1e-12:
            draw = Draw("DiscreteUniform", (ZERO, fmpq(len(parts) - 1)))
        row = self._own_noise("", draw)
        self.definitions[residual_name(self.node)] = looked_up(row, [*map(constant, values[0].tolist())])
        return Name(residual_name(self.node))

    def _ordinal_tests(self, index: Term, cuts: Sequence[Term]) -> list[Term]:
        law = "Logistic" if self.regression.family == "ordinal" else "Normal"
        latent = plus([index, self._own_noise("", Draw(law, (ZERO, ONE)))])
        return [apply("<", latent, cut) for cut in cuts]

    def _choice_tests(self, utilities: Sequence[Term]) -> list[Term]:
        gumbel, states = Draw("Gumbel", (ZERO, ONE)), map(level_text, self.regression.states)
        noises = [self._own_noise(f"[{state}]", gumbel) for state in states]
        totals = [noises[0], *(plus([u, noise]) for u, noise in zip(utilities[1:], noises[1:], strict=True))]
        return [
            apply(">=", total, apply("max", *later) if len(later := totals[place + 1 :]) > 1 else later[0])
            for place, total in enumerate(totals[:-1])
        ]
