"""What distributions ask of their arguments, as terms that any evaluator can test."""

from flint import fmpq

from symrsv.core.terms import ONE, ZERO, Apply, Term

Rule = tuple[Apply, str]
"""A comparison that valid arguments satisfy, and the rule in words."""


def positive(arg: Term, name: str) -> Rule:
    return Apply(">", (arg, ZERO)), f"{name} must be positive"


def not_negative(arg: Term, name: str) -> Rule:
    return Apply(">=", (arg, ZERO)), f"{name} must not be negative"


def whole(arg: Term, name: str) -> Rule:
    floor = fmpq(arg.floor()) if isinstance(arg, fmpq) else Apply("floor", (arg,))
    return Apply("==", (arg, floor)), f"{name} must be a whole number"


def probability(arg: Term) -> Rule:
    return Apply("<= <=", (ZERO, arg, ONE)), "a probability must lie between 0 and 1"


def ordered(low: Term, high: Term) -> Rule:
    return Apply("<=", (low, high)), "low must not be above high"
