"""A model's equations as a problem holds them: with parameters filled in, and draws numbered."""

from collections.abc import Collection

from symrsv.core.budget import watched
from symrsv.core.terms import (
    BRANCHING,
    ZERO,
    Apply,
    Column,
    Draw,
    Label,
    Name,
    Parameter,
    Term,
    apply,
    walk,
    with_args,
)
from symrsv.model.bindings import Bindings
from symrsv.model.categories import branches
from symrsv.model.chains import Chain, in_blocks
from symrsv.model.steps import as_steps


def fill_equations(nodes: Collection[str], bindings: Bindings) -> dict[str, Term]:
    """The equations of ``nodes``, parents first."""
    filler, slots = _Filler(bindings), 0
    for node, term in watched(bindings.model.terms.items()):
        if node in nodes:
            slots += _count_draws(term)
            filler.filled[node] = filler.fill(term, slots - 1)[0]
    return filler.filled


def _count_draws(term: Term) -> int:
    counts = [_count_draws(arg) if isinstance(arg, BRANCHING) else 0 for arg in getattr(term, "args", ())]
    if isinstance(term, Apply) and term.op == "if":
        return counts[0] + max(counts[1:])
    return sum(counts) + isinstance(term, Draw)


class _Filler:
    def __init__(self, bindings: Bindings) -> None:
        self.bindings = bindings
        self.filled: dict[str, Term] = {}

    def fill(self, term: Term, slot: int) -> tuple[Term, int]:
        """The term with its draws numbered downward from ``slot``, in reading order; and the next slot."""
        if isinstance(term, Name):
            return self.bindings.meaning(term), slot
        if not isinstance(term, BRANCHING):
            return term, slot
        if isinstance(term, Chain):
            return self._table(term, slot)
        if isinstance(term, Apply) and term.op == "if":
            condition, slot = self.fill(term.args[0], slot)
            # Exclusive branches share their draws.
            then, after_then = self.fill(term.args[1], slot)
            otherwise, after_otherwise = self.fill(term.args[2], slot)
            return Apply("if", (condition, then, otherwise)), min(after_then, after_otherwise)
        own, args = slot, []
        slot -= isinstance(term, Draw)
        for arg in term.args:
            arg, slot = self.fill(arg, slot)
            args.append(arg)
        if not isinstance(term, Draw):
            return with_args(term, args), slot
        if term.distribution == "Normal" and args[0] != ZERO:
            # As a sum, the mean shows its structure to the planner.
            return apply("+", args[0], Draw("Normal", (ZERO, args[1]), own)), slot
        return Draw(term.distribution, tuple(args), own), slot

    def _table(self, table: Chain, slot: int) -> tuple[Term, int]:
        """A long chain in the form that is quickest: blocks skip most rows, but only for a known number."""
        conditions = [self.fill(condition, slot)[0] for condition, _ in table.rows]
        values, slots = zip(
            *(self.fill(value, slot) for _, value in [*table.rows, (None, table.otherwise)]), strict=True
        )
        rows, categorical = list(zip(conditions, values, strict=False)), self.bindings.model.categorical
        first = next(branches(table))
        is_category = isinstance(first, Label) or (isinstance(first, Name) and first.name in categorical)
        steps = None if is_category or self._is_known(conditions[0]) else as_steps(rows, values[-1])
        return in_blocks(rows, values[-1]) if steps is None else steps, min(slots)

    def _is_known(self, term: Term) -> bool:
        """Whether it depends on no noise and no symbol."""
        pending, seen = [term], set()
        while pending:
            for part in walk(pending.pop()):
                if isinstance(part, Draw | Column | Parameter):
                    return False
                if isinstance(part, Name) and part.name not in seen:
                    seen.add(part.name)
                    pending += self.bindings.changes.get(part.name) or [self.filled.get(part.name, ZERO)]
        return True
