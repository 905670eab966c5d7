"""A flow as a table for people, and as data for programs."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import sympy

from symrsv.core.table import Table
from symrsv.display.numbers import approximate, as_float, measured_text
from symrsv.display.table import json_value
from symrsv.model.problem import Edge
from symrsv.model.tokens import quote

if TYPE_CHECKING:
    import pandas as pd

    from symrsv.model.flow import Flow, Value

Z_95 = 1.959963984540054
"""A 95% interval reaches this many standard errors to each side."""

UNIDENTIFIED = "not identified"
_LONGEST_LIST = 30


def flow_text(flow: "Flow") -> str:
    return flow_table(flow).text()


def flow_html(flow: "Flow") -> str:
    return flow_table(flow).html()


def flow_latex(flow: "Flow") -> str:
    return flow_table(flow).latex()


def flow_frame(flow: "Flow") -> "pd.DataFrame":
    return edge_table(flow).frame()


def flow_table(flow: "Flow") -> Table:
    """The sources, the edges, and the outcome before and after."""
    outline = flow.outline
    errors: Any = flow.stderr
    whole = _whole(flow)
    intervals = errors is not None and errors.kind == "statistical"

    def row(label: str, value: "Value", error: float | None = None, share: bool = True) -> list[object]:
        cells = [label, value]
        if error and (number := as_float(value)) is not None:
            middle, spread, low, high = (
                measured_text(x, error) for x in (number, error, number - Z_95 * error, number + Z_95 * error)
            )
            cells = [label, middle, spread, f"[{low}, {high}]"][: 3 + intervals]
        elif errors:
            cells += [error, None][: 1 + intervals]
        if whole is not None:
            part = _share(value, whole) if share else None
            cells.append(None if part is None else f"{100 * part:z.1f}%")
        return cells

    rows: list[list[object]] = []
    if len(outline.sources) > 1:
        for name in outline.sources:
            label = change_text(flow, name)
            rows.append(row(label, source_value(flow, name), errors and errors.nodes.get(name)))
        rows.append([])
    edges = [
        row(" -> ".join(edge), flow.edges.get(edge, UNIDENTIFIED), errors and errors.edges.get(edge))
        for edge in listed_edges(flow)
    ]
    rows += [*edges, []] if edges else []
    rows += [
        row(f"{outline.outcome} before", flow.before, share=False),
        row(f"{outline.outcome} after", flow.after, share=False),
        row("total effect", flow.total, errors and errors.total),
    ]
    optional = {"std. error": errors is not None, "95% interval": intervals, "share": whole is not None}
    columns = ["", "value", *(name for name, shown in optional.items() if shown)]
    return Table(columns, rows, title(flow), [*_notes(flow)], outline.decimals)


def edge_table(flow: "Flow") -> Table:
    """One row an edge, with only the columns that hold something."""
    whole, edges = _whole(flow), listed_edges(flow)
    values = [flow.edges.get(edge) for edge in edges]
    columns: dict[str, list[Any]] = {
        "from": [start for start, _ in edges],
        "to": [end for _, end in edges],
        "value": values,
    }
    optional: dict[str, list[Any]] = {
        "decimal": [as_float(value) if isinstance(value, sympy.Basic) else None for value in values],
        "stderr": [flow.stderr and flow.stderr.edges.get(edge) for edge in edges],
        "share": [_share(value, whole) for value in values],
        "unidentified": [flow.unidentified.get(edge) for edge in edges],
    }
    columns |= {name: cells for name, cells in optional.items() if any(cell is not None for cell in cells)}
    return Table([*columns], [*zip(*columns.values(), strict=True)], decimals=flow.outline.decimals)


def flow_dict(flow: "Flow") -> dict[str, Any]:
    outline = flow.outline
    errors: Any = flow.stderr
    summary = {"before": flow.before, "after": flow.after, "total": flow.total}

    def entry(value: "Value", error: float | None) -> dict[str, Any]:
        fields = {"value": json_value(value), "decimal": as_float(value)}
        return fields | {"stderr": json_value(error)} if errors else fields

    return {
        "outcome": outline.outcome,
        "functional": str(outline.functional),
        "method": flow.method,
        "sources": {
            name: {"background": old, "foreground": new} for name, (old, new) in outline.sources.items()
        },
        "parameters": _parameters(flow),
        **{key: json_value(value) for key, value in summary.items()},
        "decimal": {key: as_float(value) for key, value in summary.items()},
        "stderr": errors and {"kind": errors.kind, "total": json_value(errors.total)},
        "samples": flow.samples,
        "edges": [
            {"from": edge[0], "to": edge[1], **entry(flow.edges[edge], errors and errors.edges.get(edge))}
            for edge in listed_edges(flow)
            if edge in flow.edges
        ],
        "nodes": [
            {"name": name, **entry(value, errors and errors.nodes.get(name))}
            for name, value in flow.nodes.items()
        ],
        "unidentified": [
            {"from": start, "to": end, "reason": reason} for (start, end), reason in flow.unidentified.items()
        ],
    }


def title(flow: "Flow") -> str:
    outline = flow.outline
    effect = f"Effect on the {outline.functional} of {outline.outcome}"
    if outline.functional == "mean":
        effect = f"Effect on {outline.outcome}"
    return f"{effect} of {change_text(flow, *outline.sources)}" if len(outline.sources) == 1 else effect


def change_text(flow: "Flow", source: str) -> str:
    old, new = (text if len(text) < 80 else text[:60] + "..." for text in flow.outline.sources[source])
    return (
        f"{source}: stays {old}" if len({*flow.outline.sources[source]}) == 1 else f"{source}: {old} -> {new}"
    )


def source_value(flow: "Flow", name: str) -> "Value":
    """The source's share of the total; or None, or text, where the flow does not have it."""
    if name in flow.nodes:
        return flow.nodes[name]
    if name not in flow.outline.nodes:
        return 0
    return UNIDENTIFIED if flow.unidentified else None


def listed_edges(flow: "Flow") -> list[Edge]:
    """The edges that have a value or a reason for having none, from the sources down."""
    place = {node: number for number, node in enumerate(flow.outline.nodes)}
    return sorted([*flow.edges, *flow.unidentified], key=lambda edge: [place.get(end, -1) for end in edge])


def _whole(flow: "Flow") -> Any:
    """The total, if shares of it mean something: it is a number, and not 0 or within its error of 0."""
    total = approximate(flow.total)
    if not total:
        return None
    if isinstance(flow.total, float):
        rounding = 1e-12 * max((abs(as_float(value) or 0) for value in flow.edges.values()), default=0)
        if abs(total) <= rounding:
            return None
    return None if flow.stderr and abs(total) <= 2 * (flow.stderr.total or 0) else total


def _share(value: "Value", whole: Any) -> float | None:
    number = None if whole is None else approximate(value)
    return float(number / whole) if number is not None and abs(number / whole) < 1e15 else None


def _parameters(flow: "Flow") -> list[str]:
    """The names left symbolic. Visiting each shared part once keeps this quick on huge formulas."""
    if not flow.outline.parameters:
        return []
    values = [*flow.edges.values(), *flow.nodes.values(), flow.total, flow.before, flow.after]
    seen: dict[int, sympy.Basic] = {}
    level = [value for value in values if isinstance(value, sympy.Basic)]
    while level:
        fresh = {id(part): part for part in level if id(part) not in seen}
        seen |= fresh
        level = [arg for part in fresh.values() for arg in part.args]
    return sorted({part.name for part in seen.values() if part.is_Symbol and part.free_symbols})


def _listing(items: Iterable[str]) -> str:
    items = list(items)
    more = f" and {len(items) - _LONGEST_LIST:,} more" if len(items) > _LONGEST_LIST else ""
    return ", ".join(items[:_LONGEST_LIST]) + more


def _notes(flow: "Flow") -> Iterator[str]:
    outline = flow.outline
    if not outline.edges:
        yield f"No path leads from a source to {outline.outcome}."
    by_reason: dict[str, list[str]] = {}
    for edge, reason in flow.unidentified.items():
        by_reason.setdefault(reason, []).append(" -> ".join(edge))
    for reason, edges in [*by_reason.items()][:_LONGEST_LIST]:
        yield f"Not identified, {_listing(edges)}: {reason}"
    if len(by_reason) > _LONGEST_LIST:
        yield "The other reasons are in `unidentified`."
    if len(flow.edges) + len(flow.unidentified) < len(outline.edges):
        yield f"Only the edges asked for are shown: {len(flow.edges):,} of {len(outline.edges):,}."
    if parameters := _parameters(flow):
        yield f"Parameters: {_listing(map(quote, parameters))}"
    samples = f", {flow.samples:,} samples" if flow.samples else ""
    yield f"Method: {flow.method}{samples}"
    if flow.stderr:
        meaning = {
            "Monte Carlo": "Monte Carlo error; more samples shrink them",
            "statistical": "statistical error of the fitted values",
        }
        yield f"Standard errors: {meaning.get(flow.stderr.kind, flow.stderr.kind)}"
