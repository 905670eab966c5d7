"""The search for a proof: it tries arguments to a growing depth, and keeps the steps of those that help."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from symrsv.core.budget import spend
from symrsv.exact.algebra.bounds import bounds
from symrsv.exact.algebra.polynomial import (
    Poly,
    Scalar,
    as_atom,
    is_constant,
)
from symrsv.exact.algebra.signs import Signs, SignSearch, signs
from symrsv.exact.algebra.zeros import vanishes

ANY = frozenset({-1, 0, 1})

_MOST_VISITS = 600
_MOST_TERMS = 400

Argument = Callable[[Poly], Signs | None]


@dataclass(frozen=True)
class Step:
    """That ``value`` has one of the ``signs``, and why."""

    value: Scalar
    signs: frozenset[int]
    why: str = ""
    """A clause, with a place for each of the ``details``. It is empty where the assumptions alone say so."""
    details: tuple[Scalar, ...] = ()
    needs: tuple["Step", ...] = ()
    case: tuple[Scalar, str] | None = None
    """If it holds in one case only: something, and how it compares with 0 there."""


@dataclass
class _Notes:
    """What the running argument has used so far."""

    why: str = ""
    details: tuple[Scalar, ...] = ()
    needs: list[Step] = field(default_factory=list)


class ProofSearch(SignSearch):
    """Looks for a proof that the ``goal`` has one of the ``wanted`` signs, wherever it is defined."""

    def __init__(self, goal: Scalar, wanted: frozenset[int]) -> None:
        self.goal, self.wanted = goal, wanted
        self.depth, self.visits_left = 0, _MOST_VISITS
        self.notes = _Notes()
        self.known: dict[Scalar, tuple[int, Step]] = {}
        """Each value's best step, with the depth at which it was looked for."""

    def proof(self, depths: Iterable[int]) -> Step | None:
        """A proof whose arguments nest no deeper than one of the ``depths``, which are tried in turn."""
        for self.depth in depths:
            if (step := self.step(self.goal, self.wanted)).signs <= self.wanted:
                return step
        return None

    def arguments(self, value: Poly) -> list[tuple[Argument, str]]:
        """Those to try on the value, each with the clause that words it."""
        raise NotImplementedError

    def signs(self, value: Scalar) -> Signs:
        step = self.step(value)
        self.notes.needs.append(step)
        return set(step.signs)

    def step(self, value: Scalar, enough: frozenset[int] = frozenset()) -> Step:
        if type(value) is not Poly or is_constant(value):
            return Step(value, frozenset(signs(value)), "by ball arithmetic" * (type(value) is Poly))
        tried, best = self.known.get(value) or (0, self._at_a_glance(value))
        outer, depth = self.notes, self.depth
        if tried < depth and len(value.terms) <= _MOST_TERMS:
            self.known[value] = depth, best  # an argument that comes back to this value gets no further
            self.depth -= 1
            for argument, why in self.arguments(value):
                if len(best.signs) == 1 or best.signs <= enough or self.visits_left <= 0:
                    break
                spend(30 * len(value.terms))
                self.notes = _Notes(why)
                own = argument(value) or ANY
                if (found := best.signs & own) and found < best.signs:
                    earlier = () if found == own else (best,)
                    best = Step(
                        value, found, self.notes.why, self.notes.details, (*earlier, *self.notes.needs)
                    )
            self.notes, self.depth = outer, depth
            self.visits_left -= 1
        self.known[value] = max(tried, depth), best
        return best

    def _at_a_glance(self, value: Poly) -> Step:
        if vanishes(value):
            return Step(value, frozenset({0}), "since its terms cancel")
        found = frozenset(bounds(value).signs())
        is_assumed = (alone := as_atom(value)) is not None and alone.op == "parameter"
        return Step(value, found, "" if is_assumed else "by the ranges of its parts")

    def _first_of(self, attempts: Iterator[tuple[Signs, tuple[Scalar, ...]]]) -> Signs | None:
        """The best of several attempts. The steps of the others are not part of the proof."""
        best: tuple[Signs, tuple[Scalar, ...], list[Step]] | None = None
        for found, details in attempts:
            if found and len(found) < (len(best[0]) if best else 3):
                best = found, details, self.notes.needs
            self.notes.needs = []
            if best and len(best[0]) == 1:
                break
        if best is None:
            return None
        _, self.notes.details, self.notes.needs = best
        return best[0]
