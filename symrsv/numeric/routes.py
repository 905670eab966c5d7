"""The routes to an estimate, and the order in which ``method="auto"`` tries them.

1. An exact method, if one answers within a moment.
2. Interpolation, unless every world can be gone through, or a number of samples was asked for.
3. An exact method with more time, if the model is discrete and would otherwise be sampled.
4. Enumeration or sampling.
5. If that is refused, or rounding blurs it, an exact method with more time.
6. If nothing reaches the deep edges, the sources and their own edges, which need no depth.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import hypot

import numpy as np

from symrsv.core.budget import STEPS_PER_SECOND, Budget, check_clock, steps_left
from symrsv.core.floats import as_float
from symrsv.errors import NoClosedForm, NotApplicable, TooLarge, UndefinedValue
from symrsv.model.question import Question
from symrsv.numeric.analysis import has_continuous_noise, is_discrete
from symrsv.numeric.estimators.walks import ancestors
from symrsv.numeric.faults import Overflow
from symrsv.numeric.inputs import Functions
from symrsv.numeric.layout import Answer, Layout
from symrsv.numeric.planning import ESTIMATORS, Plan
from symrsv.numeric.sampling.probes import simulated_rounding, telling_worlds
from symrsv.numeric.sampling.runs import Options, Result, run
from symrsv.numeric.sources import NoiseSource, noise_source
from symrsv.numeric.worlds import Worlds

METHODS = ("auto", "interpolation", *ESTIMATORS)

_QUICK_SECONDS, _DISCRETE_SECONDS = 0.3, 5
_QUADRATURE_SHARE = 0.2
"""The share of an exact try that decimals get if they can hold integrals, which arrays do faster."""
_PATIENT_SHARE, _INTERPOLATION_SHARE = 0.1, 0.6
_CANCELLED = 0.01
"""A sum that is this share of one of its terms has lost two digits."""


class Routes:
    """The ways to answer one question."""

    def __init__(self, question: Question, functions: Functions, method: str, options: Options) -> None:
        self.question, self.functions, self.method, self.options = question, functions, method, options
        self.rng = options.preparation()
        self.may_be_exact = method == "auto" and not functions
        """False once an exact method has failed for want of anything but time."""
        self.why_not_interpolated = ""
        self.exact_seconds = 0.0
        """The most time that one has had."""

    def answer(self, layout: Layout, may_shrink: bool) -> Answer:
        """The answer by the first route that has one. With ``may_shrink``, it may lack the deep edges."""
        if exact := self.exact(layout, min(_QUICK_SECONDS, self.options.budget / 4)):
            return exact
        patience = _PATIENT_SHARE * self.options.budget
        try:
            answer = self.numerical(layout)
        except (TooLarge, NotApplicable, UndefinedValue) as refusal:
            if exact := self.exact(layout, patience):
                return exact
            if may_shrink and self.method == "auto" and isinstance(refusal, TooLarge | Overflow):
                return self.with_direct_after(self.shallow(layout, refusal))
            raise
        exact = self.exact(layout, patience) if answer.result.is_blurred else None
        return exact or self.with_direct_after(answer)

    def with_direct_after(self, answer: Answer) -> Answer:
        """Evaluates the foreground where the total so nearly cancels the background that digits are lost."""
        *_, total, before = answer.result.means
        problem = self.question.problem
        if problem.functional != "mean" or abs(before + total) >= _CANCELLED * abs(before):
            return answer
        if answer.after is not None or (worlds := Worlds(problem, self.source)).random_slots:
            return answer
        return replace(answer, after=worlds.ends(worlds.draw(self.rng, 1))[1].item())

    def exact(self, layout: Layout, seconds: float) -> Answer | None:
        """The exact flow as floats with certain digits, if it comes within so much work."""
        if not self.may_be_exact or seconds <= self.exact_seconds:
            return None
        from symrsv.exact.api import solve

        self.exact_seconds = seconds
        share = _QUADRATURE_SHARE if has_continuous_noise(self.question.problem) else 1
        try:
            with Budget(seconds):
                check_clock()
                flow = solve(self.question)
                held = flow.unwritten
                edges = [held.edges[edge] for edge in layout.edges]
                nodes = [held.nodes[node] for node in layout.nodes]
                with Budget(share * seconds):
                    numbers = list(map(as_float, [*edges, *nodes, held.total, held.before, held.after]))
        except TooLarge:
            return None
        except (NoClosedForm, NotApplicable):
            numbers = [None]
        floats = [number for number in numbers if number is not None]
        if len(floats) < len(numbers):
            self.may_be_exact = False
            return None
        after = floats.pop()
        return Answer(layout, Result(floats, [0.0] * len(floats), 0), flow.method, after=after)

    def numerical(self, layout: Layout) -> Answer:
        check_clock()
        if self.method == "interpolation":
            return self.interpolated(layout, insist=True)
        problem, is_auto = self.question.problem, self.method == "auto"
        plan = Plan(problem, self.source, self.method, layout.sums(problem), self.options)
        has_rivals, wants_samples = is_auto and not plan.is_enumerated, self.options.samples is not None
        if has_rivals and not wants_samples:
            seconds = min(_DISCRETE_SECONDS, self.options.budget / 4) * is_discrete(problem)
            if answer := self.interpolated_if_better(layout) or self.exact(layout, seconds):
                return answer
        try:
            sampler = plan.sampler(self.rng)
        except TooLarge as refusal:
            if has_rivals and wants_samples and (answer := self.interpolated_if_better(layout)):
                return answer
            raise TooLarge(f"{refusal} {self.why_not_interpolated}".strip()) from None
        return Answer(layout, run(sampler, self.options), sampler.method if is_auto else self.method)

    def interpolated_if_better(self, layout: Layout) -> Answer | None:
        try:
            return self.interpolated(layout)
        except (NotApplicable, TooLarge) as reason:
            self.why_not_interpolated = str(reason)
            return None

    def interpolated(self, layout: Layout, insist: bool = False) -> Answer:
        from symrsv.numeric.interpolation import interpolate

        problem, tolerance = self.question.problem, self.options.tolerance
        layout = Layout.of(layout.outline, layout.edges, with_sources=True)  # they cost nothing more
        sums = layout.sums(problem)
        wanted = {edge for row in sums for edge in row}
        seconds = steps_left() / STEPS_PER_SECOND * (1 if insist else _INTERPOLATION_SHARE)
        found = interpolate(problem, self.source, wanted, tolerance, seconds, insist=insist)
        pairs = [*map(found.summed, sums), (found.total, found.total_error), (found.before, 0.0)]

        # Runs that differ only in how they interpolate may share their rounding errors.
        worlds, moving = Worlds(problem, self.source), set(problem.edges)
        active = telling_worlds(problem, ancestors(problem, [start for start, _ in wanted]), self.rng)
        with np.errstate(all="ignore"):
            rounding = simulated_rounding(worlds, active, self.rng)
        values, errors = [value for value, _ in pairs], [hypot(error, rounding) for _, error in pairs]
        for row, edges in enumerate(sums):
            errors[row] *= not moving.isdisjoint(edges)
        worst, warning = max(errors[:-1]), ""
        if tolerance is not None and worst > tolerance:
            warning = f"Interpolation ended with errors up to {worst:.2g}. A larger budget may reduce them."
        return Answer(layout, Result(values, errors, 0, warning), "interpolation")

    def shallow(self, layout: Layout, refusal: TooLarge | Overflow) -> Answer:
        """The sources' values, with those of their own edges if they can be had."""
        outline = layout.outline
        first_edges = [edge for edge in outline.edges if edge[0] in outline.sources]
        for edges in ([first_edges] if len(first_edges) < len(outline.edges) else []) + [[]]:
            with suppress(TooLarge, Overflow):
                answer = self.numerical(Layout.of(outline, edges, with_sources=True))
                given = "the sources and their own edges" if edges else "the sources"
                note = f"Only {given} have values, as the other edges are out of reach. {refusal}"
                result = replace(answer.result, warning=f"{note} {answer.result.warning}".strip())
                return replace(answer, result=result, notes=(note,))
        raise refusal

    @cached_property
    def source(self) -> NoiseSource:
        return noise_source(self.question, self.functions, self.rng)
