"""Which values of a flow are asked for, and the flow that their numbers make."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from symrsv.errors import ModelError
from symrsv.model.call import Key
from symrsv.model.edge_values import StandardErrors
from symrsv.model.flow import Flow
from symrsv.model.problem import Edge, Problem
from symrsv.model.question import Outline, edge_of
from symrsv.numeric.sampling.runs import Result


@dataclass(frozen=True)
class Layout:
    """The quantities of a run: these edges, these nodes, the total, and the background's outcome."""

    outline: Outline
    edges: list[Edge]
    nodes: list[str]
    """Without the outcome, whose inflow is the total."""

    @classmethod
    def of(
        cls, outline: Outline, edges: Iterable[tuple[Key, Key]] | None, with_sources: bool = False
    ) -> "Layout":
        """The edges asked for, and the nodes whose inflow they make up. No edges at all means the sources."""
        nodes = [node for node in outline.nodes if node != outline.outcome]
        if edges is None:
            return cls(outline, list(outline.edges), nodes)
        if isinstance(edges, str | Mapping) or not isinstance(edges, Iterable):
            raise ModelError(f"edges is a list of pairs, such as [('X', 'Y')], not {edges!r}.")
        asked = {edge_of(outline, edge) for edge in edges}
        left_out = {end for start, end in outline.edges if (start, end) not in asked}
        if asked and not with_sources:
            left_out.update(outline.sources)
        shown = [edge for edge in outline.edges if edge in asked]
        return cls(outline, shown, [node for node in nodes if node not in left_out])

    def sums(self, problem: Problem) -> list[list[Edge]]:
        """Each edge and node as a sum of the problem's edges."""
        inflows = [[(parent, node) for parent in problem.parents.get(node, ())] for node in self.nodes]
        return [[edge] for edge in self.edges] + inflows

    def spread(self, numbers: list[float]) -> tuple[dict[Edge, float], dict[str, float], float]:
        """One number for each quantity, as a flow's edges, nodes and total."""
        total, outline = numbers[-2], self.outline
        outcome = {outline.outcome: total} if outline.outcome in outline.nodes else {}
        inflows = dict(zip(self.nodes, numbers[len(self.edges) :], strict=False))
        return dict(zip(self.edges, numbers, strict=False)), inflows | outcome, total


@dataclass(frozen=True)
class Answer:
    """The numbers of a layout, and the method that found them."""

    layout: Layout
    result: Result
    method: str
    notes: tuple[str, ...] = ()
    after: float | None = None
    """The foreground's outcome, if it is known better than as the background's plus the total."""

    def flow(self) -> Flow:
        outline, result = self.layout.outline, self.result
        is_numerical = not result.samples and (any(result.errors[:-1]) or self.method == "interpolation")
        stderr = StandardErrors(
            outline, *self.layout.spread(result.errors), kind="numerical" if is_numerical else "Monte Carlo"
        )
        edges, nodes, total = self.layout.spread(result.means)
        before, notes = result.means[-1], self.notes
        if result.is_blurred:
            notes += ("The errors are mostly from rounding, which this model magnifies. `rsv` has none.",)
        return Flow(
            outline,
            edges,
            nodes,
            total,
            before,
            before + total if self.after is None else self.after,
            self.method,
            stderr,
            result.samples,
            notes=notes,
        )
