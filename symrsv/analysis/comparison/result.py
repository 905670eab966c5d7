"""The comparison, and its table."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import floor, log10

from symrsv.core.names import quote
from symrsv.core.table import Table, Tabular
from symrsv.model.captions import change_text, listed_edges, title
from symrsv.model.edge_values import Value
from symrsv.model.flow import Flow
from symrsv.model.problem import Edge


def edge_row(edge: Edge) -> str:
    return " -> ".join(map(quote, edge))


def indirect_row(source: str) -> str:
    return f"{quote(source)}, indirect"


def joint_row(sources: tuple[str, ...]) -> str:
    return sources[0] if len(sources) == 1 else " & ".join(map(quote, sources))


@dataclass(frozen=True)
class Method:
    """One method's values, by row: ``"X"``, ``"X -> Y"``, ``"X, indirect"`` or ``"A & B"``."""

    values: dict[str, Value]
    sum: Value
    """Over the method's own parts, such as its paths."""
    adds_up: bool | None
    """Whether the sum is the total effect for all values of the parameters; None if that is undecided."""
    stderr: dict[str, float] | None = None
    sum_stderr: float | None = None

    def __getitem__(self, row: str | Edge) -> Value:
        return self.values[edge_row(row) if isinstance(row, tuple) else row]


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """The result of `compare`. ``comparison["path-specific"]["X", "Y"]`` is one cell."""

    flow: Flow
    columns: dict[str, Method]
    left_out: dict[str, str]
    """The methods without a column, each with the reason."""

    def __getitem__(self, method: str) -> Method:
        if method not in self.columns:
            reason = self.left_out.get(method, f"There are {', '.join(self.columns)}.")
            raise KeyError(f"The comparison has no column {method}. {reason}")
        return self.columns[method]

    def table(self) -> Table:
        flow, columns = self.flow, self.columns.values()
        sources, edges = flow.outline.sources, [edge_row(edge) for edge in listed_edges(flow)]
        listed = {*sources, *edges}
        # Sums over several edges are there for the methods that have nothing finer.
        coarse = [
            self.columns[name] for name in ("natural", "reverse natural", "k-way") if name in self.columns
        ]
        others = {row: None for column in coarse for row in column.values if row not in listed}
        rows: list[list[object]] = []
        for section in sources, edges, others:
            for row in section:
                cells = [_rounded(c.values.get(row), (c.stderr or {}).get(row)) for c in columns]
                rows.append([change_text(flow, row) if section is sources else row, *cells])
            rows += [[]] * bool(section)
        rows.append(["sum", *(_rounded(column.sum, column.sum_stderr) for column in columns)])
        if flow.stderr:
            rows.append(["std. error of the sum", *(_rounded(c.sum_stderr, c.sum_stderr) for c in columns)])
        total = _rounded(flow.total, flow.stderr.total if flow.stderr else None)
        rows.append(["total effect", *[total] * len(columns)])
        rows.append(["adds up", *("undecided" if c.adds_up is None else c.adds_up for c in columns)])
        heading = f"{title(flow)}, by each method"
        return Table(
            ["", *self.columns], rows, heading, [*self._notes()], flow.outline.decimals, may_split=True
        )

    def _notes(self) -> Iterator[str]:
        if "reverse natural" in self.columns:
            yield "The reverse natural effects are negated, to point the same way as the others."
        if (
            "natural" in self.columns
            and self.columns["natural"].adds_up is False
            and len(self.flow.outline.sources) == 1
        ):
            yield (
                "It is the two pure natural effects that do not add up. The pure direct effect and the total "
                "indirect one (the reverse natural) always do."
            )
        if self.flow.stderr:
            errors = [[*(c.stderr or {}).values(), c.sum_stderr or 0] for c in self.columns.values()]
            yield f"Standard errors: Monte Carlo error, at most {max(map(max, errors)):.2g}"
        methods: dict[str, list[str]] = {}
        for method, reason in self.left_out.items():
            methods.setdefault(reason, []).append(method)
        for reason, names in methods.items():
            yield f"Left out, {', '.join(names)}: {reason}"


def _rounded(value: Value, error: float | None) -> Value:
    """An estimate, to the second digit of its error."""
    return round(value, 1 - floor(log10(error))) + 0.0 if error else value
