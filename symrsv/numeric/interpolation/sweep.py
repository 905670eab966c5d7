"""The sweep for a model of any shape that is narrow enough: a `Chain` of matrices, and two passes over it."""

import numpy as np

from symrsv.exact.methods.value_sweep.schedule import Schedule
from symrsv.numeric.arithmetic import ROUNDING
from symrsv.numeric.interpolation.chain import Chain, Level
from symrsv.numeric.interpolation.draws import noise_rules, quadrature_error
from symrsv.numeric.interpolation.owen import owen_rule
from symrsv.numeric.interpolation.program import Program
from symrsv.numeric.interpolation.runs import Run, Unsettled
from symrsv.numeric.interpolation.task import Task
from symrsv.numeric.interpolation.tokens import Passes, Routes
from symrsv.numeric.interpolation.widths import Widths

LEVELS = (
    Level(tolerance=1e-6, most_states=60, futures_per_state=3, reach=2, owen_points=9, noise_points=4),
    Level(tolerance=1e-8, most_states=80, futures_per_state=3, reach=2, owen_points=12, noise_points=5),
    Level(tolerance=1e-10, most_states=140, futures_per_state=4, reach=3, owen_points=16, noise_points=7),
    Level(tolerance=1e-12, most_states=260, futures_per_state=5, reach=20, owen_points=22, noise_points=9),
    Level(tolerance=1e-13, most_states=480, futures_per_state=6, reach=400, owen_points=32, noise_points=12),
)
_SLOW_FUTURES = 600
"""Only where the futures' stages, times the groups of states, pass this does the coarsest level save time."""
_MANY_PLAYERS = 100
"""A game with more gets twice the values of t."""


class Sweep:
    def __init__(self, task: Task, most_registers: float, most_residual: float) -> None:
        """It gives up on wider states, or where those that it may keep leave more unexplained."""
        self.task, self.most_residual = task, most_residual
        noise_rules(task, 1)  # refuses other noise before any work
        schedule = Schedule(task.problem, votes=False, siblings=False)
        if max(len(step.keeps) + len(step.writes) for step in schedule.steps) > most_registers:
            raise Unsettled("the model holds too many values at once")
        self.program = Program(task, schedule)
        self.routes, self.widths = Routes(self.program), Widths(self.program)
        self.settings = [self.routes.settings(number) for number in range(len(self.program.stages))]
        is_slow = self.widths.longest_future * 2 ** len(self.widths.lasting) > _SLOW_FUTURES
        self.levels = LEVELS if is_slow else LEVELS[1:]

    def run(self, level: Level) -> Run:
        chain = Chain(self.program, self.widths, self.settings, level, self.most_residual)
        rules = {
            node: owen_rule(players, level.owen_points * (2 if players > _MANY_PLAYERS else 1))
            for node, players in self.task.games.items()
        }
        passes, outcomes = Passes(self.routes, chain.links, rules), chain.outcomes
        edges, sizes = passes.edges(outcomes - outcomes[0])
        quadrature = 0.0
        if self.task.is_noisy:
            before, after = passes.ends(outcomes)
            quadrature = quadrature_error(self.task, chain.noise, chain.rng)
        else:
            # The first state is always kept, and has every edge on.
            before, after = float(self.program.background[self.task.problem.outcome][0]), float(outcomes[0])
        unit = ROUNDING * max(abs(before), np.abs(outcomes).max()) * (2 + len(chain.links) ** 0.5 / 2)
        rounding = {edge: unit * max(size, 1) for edge, size in sizes.items()}
        return Run(edges, before, after - before, rounding, quadrature)
