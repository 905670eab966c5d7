"""What each distribution asks of its arguments, as terms that any evaluator can test."""

import operator
from collections.abc import Callable, Sequence

from symrsv.core.terms import Apply, Term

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
    from symrsv.core.distributions import DISTRIBUTIONS

    return DISTRIBUTIONS[distribution].rules(*args)


def literal_fault(function: str, args: Sequence[Term]) -> str | None:
    """The rule that a distribution's plain numbers break, if any."""
    from symrsv.core.distributions import DISTRIBUTIONS

    return DISTRIBUTIONS[function].literal_fault(args) if function in DISTRIBUTIONS else None
