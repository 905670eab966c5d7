"""Vector nodes: several nodes that play as one."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from symrsv.core.names import name_of
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Apply, Name, Term, rename
from symrsv.errors import ModelError
from symrsv.model.call import Key
from symrsv.model.model import Model

Parents = dict[str, tuple[str, ...]]


class Grouped(NamedTuple):
    equations: dict[str, Term]
    members: Parents
    parents: Parents
    all_parents: Parents
    sources: dict[str, tuple[str, str]]


def group_equations(
    model: Model,
    groups: Mapping[str, Iterable[Key]],
    equations: dict[str, Term],
    parents: Parents,
    sources: dict[str, tuple[str, str]],
) -> Grouped:
    """The equations, graphs and changes, with each group as one node."""
    outcome = next(reversed(equations))
    group_of = _group_of(model, groups, parents, outcome)

    def merged(graph: Mapping[str, tuple[str, ...]]) -> Parents:
        edges: dict[str, dict[str, None]] = {}
        for node, reads in graph.items():
            unit = group_of.get(node, node)
            edges.setdefault(unit, {}).update({group_of.get(name, name): None for name in reads})
        return {unit: tuple(name for name in reads if name != unit) for unit, reads in edges.items()}

    def cycle_error(cycle: list[str]) -> ModelError:
        return ModelError(
            f"A path leaves a group and comes back: {' -> '.join(cycle)}. Add its nodes to the group."
        )

    ancestors_first(merged(parents), merged(parents), cycle_error)
    members: Parents = {}
    entry = {}
    for node in equations:
        if group := group_of.get(node):
            entry[node] = Name(group, len(members.get(group, ())))
            members[group] = (*members.get(group, ()), node)

    def rewritten(node: str) -> Term:
        return rename(equations[node], lambda name: entry.get(name.name, name))

    graph = merged({node: parents[node] for node in equations})
    vector_equations = {
        unit: Apply("vector", tuple(map(rewritten, members[unit]))) if unit in members else rewritten(unit)
        for unit in ancestors_first(graph, [outcome])
    }
    changes: dict[str, list[tuple[str, str]]] = {}
    for name, change in sources.items():
        changes.setdefault(group_of.get(name, name), []).append(change)
    shown = {
        unit: pairs[0] if len(pairs) == 1 else (_listed(pairs, 0), _listed(pairs, 1))
        for unit, pairs in changes.items()
    }
    return Grouped(vector_equations, members, dict.fromkeys(shown, ()) | graph, merged(model.parents), shown)


def _listed(pairs: list[tuple[str, str]], side: int) -> str:
    return f"({', '.join(pair[side] for pair in pairs)})"


def _group_of(
    model: Model, groups: Mapping[str, Iterable[Key]], nodes: Parents, outcome: str
) -> dict[str, str]:
    if not isinstance(groups, Mapping):
        raise ModelError("groups must map each group's name to its nodes, as in {'price': ['p1', 'p2']}.")
    group_of: dict[str, str] = {}
    for key, listed in groups.items():
        group, members = name_of(key), model.known(listed, "group member")
        if not members:
            raise ModelError(f"The group {group} is empty. List its nodes.")
        if group in model.names and group not in members:
            raise ModelError(f"The model already has a {group}. Give the group another name.")
        for member in members:
            if member not in nodes:
                raise ModelError(
                    f"{member}, in the group {group}, is a parameter. List nodes and sources only."
                )
            if member == outcome:
                raise ModelError(f"The outcome {outcome} cannot be in a group. Take it out of {group}.")
            if group_of.setdefault(member, group) != group:
                raise ModelError(
                    f"The groups {group_of[member]} and {group} overlap in {member}. Keep it in one."
                )
    return group_of
