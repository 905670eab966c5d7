"""What each distribution asks of its arguments, as terms that any evaluator can test."""

import operator
from collections.abc import Callable, Sequence
from itertools import pairwise

from flint import fmpq

from symrsv.core.terms import DISTRIBUTIONS, ONE, ZERO, Apply, Term, apply

RELATIONS: dict[str, Callable[..., bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def conditions(distribution: str, args: Sequence[Term]) -> list[tuple[Apply, str]]:
    """Comparisons that valid arguments satisfy, each with the rule in words."""

    def probability(p: Term) -> tuple[Apply, str]:
        return Apply("<= <=", (ZERO, p, ONE)), "a probability must lie between 0 and 1"

    def whole(place: int) -> tuple[Apply, str]:
        arg = args[place]
        floor = fmpq(arg.floor()) if isinstance(arg, fmpq) else Apply("floor", (arg,))
        return Apply("==", (arg, floor)), f"{words[place]} must be a whole number"

    def at_least_zero(place: int) -> tuple[Apply, str]:
        return Apply(">=", (args[place], ZERO)), f"{words[place]} must not be negative"

    def positive(place: int) -> tuple[Apply, str]:
        return Apply(">", (args[place], ZERO)), f"{words[place]} must be positive"

    words = DISTRIBUTIONS[distribution]
    ordered = Apply("<=", tuple(args)), "low must not be above high"
    match distribution:
        case "Normal" | "LogNormal":
            return [at_least_zero(1)]
        case "Uniform":
            return [ordered]
        case "DiscreteUniform":
            return [whole(0), whole(1), ordered]
        case "Bernoulli":
            return [probability(args[0])]
        case "Binomial":
            return [whole(0), at_least_zero(0), probability(args[1])]
        case "Poisson":
            return [at_least_zero(0)]
        case "Exponential":
            return [positive(0)]
        case "Gamma":
            return [positive(0), positive(1)]
    total = Apply("==", (apply("+", *args), ONE)), "the probabilities must add up to exactly 1"
    return [*map(probability, args), total]


def literal_fault(function: str, args: Sequence[Term]) -> str | None:
    """The rule that a distribution's plain numbers break, if any."""
    for test, rule in conditions(function, args) if function in DISTRIBUTIONS else ():
        if all(type(arg) is fmpq for arg in test.args):
            pairs = zip(test.op.split(), pairwise(test.args), strict=True)
            if not all(RELATIONS[relation](*pair) for relation, pair in pairs):
                return f"In {function}, {rule}."
    return None
