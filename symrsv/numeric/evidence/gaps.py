"""Observations as equations in the noise. A node's *gap* is its value minus the observed one."""

from collections import Counter
from collections.abc import Iterable

from flint import fmpq

from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.functions import find
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Apply, Draw, Name, Term, names, rename, walk
from symrsv.errors import UndefinedValue
from symrsv.model.printer import show
from symrsv.model.problem import Evidence
from symrsv.numeric import analysis
from symrsv.numeric.compiler import difference
from symrsv.numeric.evidence.inversion import System
from symrsv.numeric.inputs import Inputs


class Gaps:
    """The evidence's equations, where an observed node's children read its value and its own is its gap."""

    def __init__(self, evidence: Evidence, inputs: Inputs) -> None:
        self.observed, self.inputs = evidence.observed, inputs
        self.equations: dict[str, Term] = {}
        self.slots: dict[str, frozenset[int]] = {}
        self.levers: dict[str, set[int]] = {}
        """The slots that move each node strictly, whatever the others are."""
        self.continuous: set[int] = set()
        for node, term in evidence.equations.items():
            term = rename(term, lambda name: self.observed.get(name.name, name))
            self.levers[node] = self._levers(term)
            for part in walk(term):
                if isinstance(part, Draw) and not DISTRIBUTIONS[part.distribution].is_discrete:
                    self.continuous.add(part.slot)
            self.equations[node] = difference(term, self.observed[node]) if node in self.observed else term
            self.slots[node] = self._slots(self.equations[node])
        self.reads = {node: names(term) for node, term in self.equations.items()}
        self.degrees = analysis.score_degrees(self.equations, frozenset().union(*self.slots.values()))

    def system(self, nodes: Iterable[str]) -> System:
        order = ancestors_first(self.reads, nodes)
        return System({node: self.equations[node] for node in order}, self.inputs)

    def is_gaussian(self, node: str) -> bool:
        return self.degrees[node] == 1

    def size(self, node: str) -> float:
        value = self.observed[node]
        return abs(self.inputs.number(value)) if type(value) is fmpq else 1

    def describe(self, nodes: list[str]) -> str:
        shown = [f"{node} = {show(self.observed[node], decimals=True)}" for node in nodes[:8]]
        return ", ".join(shown) + ", ..." * (len(nodes) > 8)

    def impossible(self, nodes: list[str]) -> UndefinedValue:
        return UndefinedValue(
            f"The observed {self.describe(nodes)} is impossible under the model. "
            "Check the values, or add noise to the equations."
        )

    def _slots(self, term: Term) -> frozenset[int]:
        return frozenset(analysis.slots(term)).union(*(self.slots[name] for name in names(term)))

    def _levers(self, term: Term) -> set[int]:
        match term:
            case Name(name):
                return self.levers[name]
            case Draw(name, args, slot) if not DISTRIBUTIONS[name].is_discrete:
                spread = DISTRIBUTIONS[name].spread(*args)
                return {slot} if type(spread) is fmpq and spread > 0 else set()
            case Apply("*", args) if sum(type(arg) is not fmpq or arg == 0 for arg in args) > 1:
                return set()
            case Apply(op, args) if op in ("+", "*", "neg") or _is_invertible(op):
                uses = Counter(slot for arg in args for slot in self._slots(arg))
                return {slot for arg in args for slot in self._levers(arg) if uses[slot] == 1}
        return set()


def _is_invertible(op: str) -> bool:
    function = find(op)
    return function is not None and function.inverse is not None
