"""Putting nodes in order, parents first."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from symrsv.errors import ModelError


def _cycle_error(cycle: list[str]) -> Exception:
    return ModelError(f"There is a cycle: {' -> '.join(cycle)}. Remove one of its edges.")


def ancestors_first(
    parents: Mapping[str, Iterable[str]],
    targets: Iterable[str],
    on_cycle: Callable[[list[str]], Exception] = _cycle_error,
) -> list[str]:
    """The targets and their ancestors, each after its parents and as late as it can be."""
    done: dict[str, None] = {}
    trail: dict[str, Iterator[str]] = {}
    for target in targets:
        if target not in done:
            trail[target] = iter(parents.get(target, ()))
        while trail:
            node = next(reversed(trail))
            for parent in trail[node]:
                if parent in trail:
                    walked = list(trail)
                    raise on_cycle([parent, *walked[walked.index(parent) :][::-1]])
                if parent not in done and parent in parents:
                    trail[parent] = iter(parents[parent])
                    break
                done[parent] = None
            else:
                done[trail.popitem()[0]] = None
    return list(done)
