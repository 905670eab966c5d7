"""How many numbers it takes to describe a state at each stage, which says where to thin the states.

Not every register counts. A source that each period reads takes just two values, and a sum of discounted
outputs only adds to the outcome. In a growth model that leaves capital alone, once a period.
"""

from collections import Counter
from itertools import pairwise

from symrsv.core.terms import Apply, Name, Term, addends, names
from symrsv.numeric import analysis
from symrsv.numeric.interpolation.program import Program, Register

_LASTING_READERS = 4
_WAIST_STAGES = 4


class Widths:
    def __init__(self, program: Program) -> None:
        stages = program.stages
        readers: Counter[Register] = Counter(
            key for stage in stages for name in stage.step.reads for key in program.cells[name]
        )
        readers.update(slot for stage in stages for slot in stage.slots)
        self.lasting = {register for register, count in readers.items() if count >= _LASTING_READERS}
        """The registers that many stages read."""
        self.totals = _running_totals(program)
        """The registers that reach the outcome only as addends, with constant factors."""
        ignored = self.lasting | self.totals
        self._widths = [sum(register not in ignored for register in stage.leaves) for stage in stages]
        # A draw's score says nothing of what the draw will do, so a wave in the score would be no guide.
        self._is_narrow = [
            width <= 1 and not any(isinstance(key, int) for key in stage.leaves)
            for stage, width in zip(stages, self._widths, strict=True)
        ]

    @property
    def longest_future(self) -> int:
        """The most stages from one that leaves a width of one to the next."""
        stops = [number for number, is_narrow in enumerate(self._is_narrow) if is_narrow]
        return max(later - earlier for earlier, later in pairwise([0, *stops, len(self._is_narrow)]))

    def is_waist(self, number: int) -> bool:
        """Whether the states are no wider after this stage than after the next few."""
        return self._widths[number] == min(self._widths[number : number + 1 + _WAIST_STAGES])

    def horizon(self, number: int, reach: int) -> int:
        """The first stage, at least ``reach`` later, that leaves a width of one; or else the last stage."""
        last = len(self._widths) - 1
        later = range(number + reach, min(number + 2 * reach + 12, last - 2 * reach))
        return next((stop for stop in later if self._is_narrow[stop]), last)


def _running_totals(program: Program) -> set[Register]:
    varying = {name for stage in program.stages for name in stage.step.writes}

    def varies(term: Term) -> bool:
        return not varying.isdisjoint(names(term)) or bool(set(analysis.slots(term)))

    def is_linear(addend: Term) -> bool:
        if isinstance(addend, Apply) and addend.op in ("*", "neg"):
            parts = list(filter(varies, addend.args))
            return len(parts) == 1 and is_linear(parts[0])
        return isinstance(addend, Name)

    curved: set[str] = set()
    for stage in reversed(program.stages):
        for register, term in reversed(stage.step.writes.items()):
            for addend in addends(term, varying.__contains__):
                if register in curved or not is_linear(addend):
                    curved.update(names(addend))
    return {key for name in varying - curved for key in program.cells[name]}
