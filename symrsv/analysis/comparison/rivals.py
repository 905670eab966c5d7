"""Each method as a column. A method splits the effect into parts, and each row adds up some of them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

from symrsv.analysis.comparison.result import Method, edge_row, indirect_row, joint_row
from symrsv.analysis.effects import contrasts, paths
from symrsv.analysis.effects.contingencies import Domains, degrees, read_domains
from symrsv.analysis.effects.contrasts import Contrast, combined
from symrsv.analysis.effects.tangent import gradient, needs_derived_functions, tangent
from symrsv.analysis.theorems.judge import Judge
from symrsv.core.budget import DEFAULT_SECONDS, count, foresee, spend
from symrsv.errors import NotApplicable, TooLarge
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.api import source_paths
from symrsv.exact.evaluator import Evaluator
from symrsv.model.flow import Flow
from symrsv.model.model import Model
from symrsv.model.question import Outline, Question

Rows = dict[str, list[Any]]
"""The parts that each row adds up."""

MOST_JOINT_SOURCES = 4
_ERRORS_APART = 4
"""An estimated sum this many standard errors from the total is not the total."""
_ROUNDING = 1e-9


def rsv_column(flow: Flow) -> Method:
    outline = flow.outline
    rows: Rows = {name: [name] for name in outline.sources} | {edge_row(e): [e] for e in outline.edges}
    for start, end in outline.edges:
        if start in outline.sources and end != outline.outcome:
            rows.setdefault(indirect_row(start), []).append((start, end))
    values = {row: sum(flow[part] for part in parts) for row, parts in rows.items()}
    if (errors := flow.stderr) is None:
        return Method(values, flow.total, True)
    bounds = {row: sum(errors[part] for part in parts) for row, parts in rows.items()}
    return Method(values, flow.total, True, bounds, errors.total)


def _path_rows(outline: Outline, all_paths: Iterable[paths.Path]) -> Rows:
    rows: Rows = {name: [] for name in outline.sources}
    for path in all_paths:
        spend(2 * len(path))
        for row in path[0], *map(edge_row, pairwise(path)), *[indirect_row(path[0])] * (len(path) > 2):
            rows.setdefault(row, []).append(path)
    return rows


class Exact:
    def __init__(self, model: Model, question: Question, domains: Domains | None) -> None:
        self.model, self.question, self.outline = model, question, question.outline
        self.domains = read_domains(model, question, domains)
        self.sources = [name for name in contrasts.changing(self.outline) if name in self.outline.nodes]
        self.effect = contrasts.difference(question.problem.edges)
        self.seconds: float = DEFAULT_SECONDS
        """The budget of the method that is running."""

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.question)

    def methods(self) -> dict[str, Callable[[], Method]]:
        return {
            "path-specific": self.path_specific,
            "natural": partial(self.natural, "direct", "indirect", 1),
            "reverse natural": partial(self.natural, "reverse_direct", "reverse_indirect", -1),
            "k-way": self.k_way,
            "path coefficients": self.path_coefficients,
            "selection gradient": self.selection_gradient,
            "responsibility": self.responsibility,
        }

    def path_specific(self) -> Method:
        return self.by_paths(self.evaluator, paths.specific(self.question, self.evaluator))

    def path_coefficients(self) -> Method:
        paths.require_linear(self.question.problem)
        return self.path_specific()  # Remark 5

    def selection_gradient(self) -> Method:
        return self.by_paths(*gradient(self.model, self.question))

    def natural(self, direct: str, indirect: str, sign: int) -> Method:
        self._require_direct_edge()
        outline = self.outline
        foresee(10 * len(self.sources) * len(outline.edges), "There are many sources and edges")
        parts: dict[str, Contrast] = {}
        rows: Rows = {name: [] for name in outline.sources}
        for source in self.sources:
            mediators = contrasts.between(outline, source)
            _, effects = contrasts.natural(self.question, source, mediators)
            own = (
                {edge_row((source, outline.outcome)): direct}
                if (source, outline.outcome) in outline.edges
                else {}
            )
            own |= {indirect_row(source): indirect} if mediators else {}
            parts |= {row: combined([effects[name]], sign) for row, name in own.items()}
            rows |= {source: list(own)} | {row: [row] for row in own}
        return self.by_worlds(self.question, parts, rows)

    def k_way(self) -> Method:
        self._require_direct_edge()
        if not 1 < len(self.sources) <= MOST_JOINT_SOURCES:
            raise NotApplicable(f"They are listed where 2 to {MOST_JOINT_SOURCES} sources change.")
        parts = {
            joint_row(chosen): contrast
            for k in range(len(self.sources))
            for chosen, contrast in contrasts.k_way(self.outline, self.sources, k + 1).items()
        }
        rows: Rows = {name: [] for name in self.outline.sources}
        return self.by_worlds(self.question, parts, rows | {row: [row] for row in parts})

    def responsibility(self) -> Method:
        found = degrees(self.question, self.evaluator, self.domains)
        return self.column(self.evaluator, found, {name: [name] for name in found})

    def _require_direct_edge(self) -> None:
        if {(source, self.outline.outcome) for source in self.sources}.isdisjoint(self.outline.edges):
            raise NotApplicable(f"No source that changes has an edge into {self.outline.outcome}.")

    def by_paths(self, evaluator: Evaluator, values: Mapping[paths.Path, Scalar]) -> Method:
        return self.column(evaluator, values, _path_rows(self.outline, values))

    def by_worlds(self, question: Question, parts: Mapping[Any, Contrast], rows: Rows) -> Method:
        return self.column(self.evaluator, contrasts.evaluate(self.evaluator, parts), rows)

    def column(self, evaluator: Evaluator, values: Mapping[Any, Scalar], rows: Rows) -> Method:
        spend(sum(map(len, rows.values())))
        cells = {row: evaluator.write(total(values[part] for part in parts)) for row, parts in rows.items()}
        summed = total(values.values())
        return Method(cells, evaluator.write(summed), self._adds_up(evaluator, summed))

    def _adds_up(self, evaluator: Evaluator, summed: Scalar) -> bool | None:
        try:
            (effect,) = contrasts.evaluate(self.evaluator, {"": self.effect}).values()
            status = Judge(self.model, self.question, evaluator).equal("The sum", summed, effect).status
        except TooLarge:
            return None
        return None if status == "undecided" else status == "proved"


class Estimated(Exact):
    """Differences between worlds are sampled, all of one method under the same noise."""

    def __init__(
        self, model: Model, question: Question, domains: Domains | None, options: dict[str, Any]
    ) -> None:
        super().__init__(model, question, domains)
        self.options = options

    def path_specific(self) -> Method:
        return self._path_specific

    @cached_property
    def _path_specific(self) -> Method:
        return self._along_paths(self.question)

    def selection_gradient(self) -> Method:
        linear = tangent(self.model, self.question)
        if needs_derived_functions(linear):
            raise NotApplicable("The selection gradient needs derivatives, which a callable does not give.")
        return self._along_paths(linear)

    def responsibility(self) -> Method:
        exact = super().responsibility()
        values = {row: float(value) for row, value in exact.values.items()}
        return replace(
            exact, values=values, sum=float(exact.sum), stderr=dict.fromkeys(values, 0.0), sum_stderr=0.0
        )

    def _along_paths(self, question: Question) -> Method:
        listed = source_paths(question)
        foresee(len(listed) * 10 * len(self.outline.edges), f"There are {count(len(listed))} paths")
        parts = {path: contrasts.along(path) for path in listed}
        return self.by_worlds(question, parts, _path_rows(self.outline, listed))

    def by_worlds(self, question: Question, parts: Mapping[Any, Contrast], rows: Rows) -> Method:
        summed = combined(parts.values())
        cells = [combined(parts[part] for part in own) for own in rows.values()]
        shortfall = combined([self.effect, combined([summed], -1)])
        *estimates, (value, error), (gap, doubt) = self._estimate(question, [*cells, summed, shortfall])
        if question is not self.question:
            effect, effect_error = self._estimate(self.question, [self.effect])[0]
            gap, doubt = effect - value, effect_error + error
        slack = _ERRORS_APART * doubt + _ROUNDING * max(abs(number) for number, _ in [*estimates, (value, 0)])
        values, errors = (dict(zip(rows, column, strict=True)) for column in zip(*estimates, strict=True))
        return Method(values, value, abs(gap) <= slack, errors, error)

    def _estimate(self, question: Question, listed: list[Contrast]) -> list[tuple[float, float]]:
        from symrsv.numeric.contrasts import estimate_contrasts

        return estimate_contrasts(question, listed, budget=self.seconds, **self.options)
