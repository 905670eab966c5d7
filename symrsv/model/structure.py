"""The graph that a model's statements describe."""

from typing import NamedTuple

from flint import fmpq

from symrsv.core.inputs import suggestion
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Term, is_random, names
from symrsv.errors import ModelError
from symrsv.model.statements import Statements


class Structure(NamedTuple):
    parents: dict[str, tuple[str, ...]]
    """The names that each node reads, parents first."""
    defaults: dict[str, Term]
    """The definitions with no names and no noise."""
    sinks: tuple[str, ...]


def structure(statements: Statements) -> Structure:
    """Tell nodes from default values and put them in order, or say why that cannot be done."""
    reads, defaults = {}, {}
    for name, term in statements.definitions.items():
        if (read := names(term)) or is_random(term):
            reads[name] = read
        else:
            defaults[name] = term
    if not reads:
        raise statements.source.error("The model has no equation. Write one, such as `Y = 2*X`.", None)

    def cycle_error(cycle: list[str]) -> ModelError:
        shown = " -> ".join(cycle if len(cycle) < 20 else [*cycle[:9], "...", *cycle[-9:]])
        return statements.error(f"The equations have a cycle: {shown}. Remove one of its edges.", cycle[0])

    parents = {name: reads[name] for name in ancestors_first(reads, reads, cycle_error) if name in reads}
    used = {parent for read in reads.values() for parent in read}
    known = used.union(statements.definitions)
    for name in statements.changes:
        if name not in known:
            raise statements.error(f"No equation uses {name}.{suggestion(name, known)}", name)
    _check_assumptions(statements, parents)
    return Structure(parents, defaults, tuple(node for node in reads if node not in used))


def _check_assumptions(statements: Statements, parents: dict[str, tuple[str, ...]]) -> None:
    for name, assumption in statements.assumptions.items():
        claim = assumption.describe(name)
        if name in parents:
            raise statements.error(
                f"`assume {claim}` is about a node, whose equation decides its values. Assume things of "
                "parameters, and of symbols in a change.",
                name,
            )
        default = statements.definitions.get(name)
        if isinstance(default, fmpq) and not assumption.admits(default):
            raise statements.error(f"The default of {name} contradicts `assume {claim}`. Change one.", name)
