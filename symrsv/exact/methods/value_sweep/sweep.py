"""The value sweep's two passes. The package's docstring has the idea, and a running example."""

from array import array
from collections.abc import Container
from functools import cache, cached_property

from symrsv.core.budget import hold, spend, working_on
from symrsv.core.terms import ONE, ZERO
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.forecast import Forecast
from symrsv.exact.methods import Solution
from symrsv.exact.methods.value_sweep.affine import affine_registers, collapse
from symrsv.exact.methods.value_sweep.ballots import Ballot, NotAVote
from symrsv.exact.methods.value_sweep.cost import state_bounds
from symrsv.exact.methods.value_sweep.counts import equalise
from symrsv.exact.methods.value_sweep.layers import Layer, Scaled, State, numbering
from symrsv.exact.methods.value_sweep.moves import Delivery, Mover, Moves
from symrsv.exact.methods.value_sweep.registers import Machine, picker
from symrsv.exact.methods.value_sweep.rounds import Round
from symrsv.exact.methods.value_sweep.schedule import Schedule, Siblings, Step, Vote
from symrsv.model.problem import ROOT, Edge

_FEW_STATES = 48
"""Too few to be worth trying to merge."""
_REGROWTH = 1.5
"""After counts have failed to merge, the states must grow by this factor before it is tried again."""
_MOVES_PER_ITEM = 20
"""A move takes 8 bytes, where `hold` reckons with about 200 for each item."""


def solve(schedule: Schedule, evaluator: Evaluator, along: Container[Edge] | None = None) -> Solution:
    """``along`` confines the token to some edges, which gives a path's value. It needs a schedule without
    votes."""
    working_on(f"The value sweep over the ancestors of {schedule.problem.outcome}")
    try:
        return _Sweep(schedule, evaluator, along).run()
    except NotAVote:
        return _Sweep(Schedule(schedule.problem, votes=False), evaluator, along).run()


class _Sweep:
    """A state is a tuple of numbers: the registers kept, the position, and the registers last written."""

    def __init__(self, schedule: Schedule, evaluator: Evaluator, along: Container[Edge] | None) -> None:
        self.schedule, self.problem = schedule, schedule.problem
        self.evaluator, self.along = evaluator, along
        self.machine = machine = Machine(schedule, evaluator)
        # The first state has no token: it is the background world.
        self.states: list[State] = [(machine.position(None, ()), machine.number(ZERO, ZERO))]
        if self.problem.edges:
            self.states.append((machine.position(ROOT, ((ROOT, 0, 0),)), machine.number(ZERO, ONE)))
        self.weights = Scaled([0, 1][: len(self.states)], is_whole=True)
        self.places: dict[str | None, int] = {None: 0, ROOT: 1}
        """Where a state has each register, and under None its position."""
        self.layers: list[tuple[Layer, Step | None]] = []
        self.ballots: dict[int, Ballot] = {}
        """By the identity of their step. No other mover is needed again, and keeping them would take
        memory."""
        self.held = 0.0
        self.next_to_equalise = 0.0

    def run(self) -> Solution:
        problem = self.problem
        forecast = Forecast(lambda: state_bounds(self.schedule), f"The values that reach {problem.outcome}")
        for number, step in enumerate(self.schedule.steps):
            self._advance(step)
            if len(self.states) > _FEW_STATES and problem.outcome not in step.writes:
                self._merge(self._affine[number])
            forecast.record(len(self.states))

        working_on(f"The {problem.functional} of {problem.outcome} in {len(self.states):,} worlds")
        summary = cache(lambda pair: self.evaluator.summary(self.machine.current[pair]))
        worths = Scaled.of([summary(state[-1]) for state in self.states])
        flows: dict[Edge, list[Scalar]] = {}
        while self.layers:
            layer, taken = self.layers.pop()
            ballot = self.ballots.get(id(taken))
            for edge, value in ballot.flows(layer, worths) if ballot else layer.flows(worths):
                flows.setdefault(edge, []).append(value)
            worths = layer.retreat(worths)
        return Solution({edge: total(parts) for edge, parts in flows.items()}, worths.value(0))

    @cached_property
    def _affine(self) -> list[frozenset[str]]:
        return affine_registers(self.schedule)

    def _mover(self, step: Step) -> Mover:
        if isinstance(step, Vote):
            if id(step) not in self.ballots:
                self.ballots[id(step)] = Ballot(self.machine, step)
            return self.ballots[id(step)]
        if isinstance(step, Siblings):
            return Round(self.machine, step, self.along)
        return Delivery(self.machine, step, self.along)

    def _advance(self, step: Step) -> None:
        mover, reached = self._mover(step), numbering()
        read = picker([self.places[name] for name in (None, *step.reads)])
        keep = picker([self.places[name] for name in step.keeps])
        layer = Layer(self.states, self.weights, read)
        known: dict[State, Moves] = {}
        is_worth_keeping = len(step.reads) + 1 < len(
            self.places
        )  # or else no two states have the same inputs
        size = 0.6 + (len(step.keeps) + len(step.writes)) / 30  # the steps for each state and each move
        # Lists grow faster than the layer's arrays do.
        counts: list[int] = []
        kinds: list[int] = []
        targets: list[int] = []
        number_of, counted = reached.__getitem__, 0
        with self.evaluator.explaining(lambda: self._inactive_edges(layer, len(counts), mover)):
            for state in self.states:
                moves = known.get(inputs := read(state))
                if moves is None:
                    moves = mover.moves(inputs)
                    if is_worth_keeping:
                        known[inputs] = moves
                own_kinds, outputs = moves
                counts.append(len(outputs))
                kinds += own_kinds
                if len(outputs) == 1:
                    targets.append(reached[keep(state) + outputs[0]])
                else:
                    targets += map(number_of, map(keep(state).__add__, outputs))
                if (done := len(counts) + len(targets)) > counted + 2_000:
                    spend(size * (done - counted))
                    hold(self.held + 3 * size * len(reached) + len(targets) / _MOVES_PER_ITEM)
                    counted = done
        spend(20 + size * (len(counts) + len(targets) - counted))
        layer.counts, layer.kinds, layer.targets = array("I", counts), array("I", kinds), array("I", targets)
        layer.factors = Scaled.of_fractions([kind[:2] for kind in mover.kinds])
        layer.edges = [edge for *_, edge in mover.kinds]
        self.places = {name: place for place, name in enumerate([*step.keeps, None, *step.writes])}
        self._take(layer, step, list(reached))

    def _merge(self, affine: frozenset[str]) -> None:
        places = [place for name, place in self.places.items() if name in affine]
        if places and (found := collapse(self.machine, self.states, self.weights, places)):
            self._take(found[0], None, found[1])
        if len(self.states) >= self.next_to_equalise:
            found = equalise(self.machine, self.states, self.weights, self.places[None])
            self.next_to_equalise = 0 if found else _REGROWTH * len(self.states)
            if found:
                self._take(found[0], None, found[1])

    def _take(self, layer: Layer, step: Step | None, reached: list[State]) -> None:
        self.layers.append((layer, step))
        self.held += 2 * (1 + len(self.places) / 20) * len(reached) + len(layer.targets) / _MOVES_PER_ITEM
        hold(self.held)
        self.states, self.weights = reached, layer.advance(len(reached))

    def _inactive_edges(self, failed: Layer, number: int, mover: Mover) -> list[Edge]:
        """The edges that are off in one world that reaches a state whose next step is undefined."""
        state = failed.states[number]
        inactive = mover.edges_off(failed.read(state), None)
        for layer, earlier in reversed(self.layers):
            number = next(at for at, targets in enumerate(layer.targets_by_state()) if number in targets)
            if earlier:
                outputs = state[len(earlier.keeps) :]
                inactive += self._mover(earlier).edges_off(layer.read(layer.states[number]), outputs)
            state = layer.states[number]
        return inactive if number else [(ROOT, source) for source in self.problem.children[ROOT]]
