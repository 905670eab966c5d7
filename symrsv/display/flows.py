"""A flow as a table for people, and as data for programs."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import sympy
from flint import arb

from symrsv.core.decimals import decimal_text, measured_text
from symrsv.core.deferred import Deferred
from symrsv.core.floats import enclosure, rounded_float
from symrsv.core.names import quote
from symrsv.core.table import Table
from symrsv.display.data import json_value
from symrsv.display.formulas import Value
from symrsv.model.captions import change_text, listed_edges, quantity, title
from symrsv.model.problem import RATIO_SCALES, Edge

if TYPE_CHECKING:
    import pandas as pd

    from symrsv.model.flow import Flow

UNIDENTIFIED = "not identified"
_LONGEST_LIST = 30
_ERRORS = {
    "Monte Carlo": "Standard errors: Monte Carlo error; more samples shrink them",
    "statistical": "Standard errors: statistical error of the fitted values",
    "numerical": "Errors: estimates of the numerical error; nothing was sampled",
}


class Entry(NamedTuple):
    """One of a flow's values, with all that is known of its error."""

    value: Value | str | None
    error: float | None = None
    interval: tuple[float, float] | None = None
    mark: str | None = None


class Entries(NamedTuple):
    edges: dict[Edge, Entry]
    """Those that have a value or a reason for having none, from the sources down."""
    nodes: dict[str, Entry]
    before: Entry
    after: Entry
    total: Entry


def entries(flow: "Flow") -> Entries:
    values, errors, intervals = flow.unwritten, flow.stderr, flow.interval
    if errors is None or intervals is None:
        edges = {
            edge: Entry(values.edges.get(edge), mark=flow.marks.get(edge)) for edge in listed_edges(flow)
        }
        nodes = {node: Entry(value) for node, value in values.nodes.items()}
        return Entries(edges, nodes, Entry(values.before), Entry(values.after), Entry(values.total))
    edges = {
        edge: Entry(
            values.edges.get(edge), errors.edges.get(edge), intervals.edges.get(edge), flow.marks.get(edge)
        )
        for edge in listed_edges(flow)
    }
    nodes = {
        node: Entry(value, errors.nodes.get(node), intervals.nodes.get(node))
        for node, value in values.nodes.items()
    }
    total = Entry(values.total, errors.total, intervals.total)
    return Entries(edges, nodes, Entry(values.before), Entry(values.after), total)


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
    outline, found, whole = flow.outline, entries(flow), _whole(flow)
    kind = flow.stderr and flow.stderr.kind
    optional = {
        "error" if kind == "numerical" else "std. error": kind is not None,
        "95% interval": kind == "statistical",
        _ratio_name(flow): outline.functional in RATIO_SCALES,
        "share": whole is not None,
        "note": bool(flow.marks),
    }

    def row(label: str, entry: Entry, is_effect: bool = True) -> list[object]:
        value, error, interval = _measured(entry)
        share = _share(entry.value, whole) if is_effect else None
        ratio = _ratio(entry) if is_effect and outline.functional in RATIO_SCALES else None
        cells = [error, interval, ratio, None if share is None else f"{100 * share:z.1f}%", entry.mark]
        return [label, value, *(cell for cell, shown in zip(cells, optional.values(), strict=True) if shown)]

    def source(name: str) -> Entry:
        if name in found.nodes or name not in outline.nodes:
            return found.nodes.get(name, Entry(0))
        return Entry(UNIDENTIFIED if flow.unidentified else None)

    sources = [row(change_text(flow, name), source(name)) for name in outline.sources]
    edges = [
        row(" -> ".join(edge), entry._replace(value=UNIDENTIFIED) if entry.value is None else entry)
        for edge, entry in found.edges.items()
    ]
    rows = [
        *([*sources, []] if len(sources) > 1 else []),
        *([*edges, []] if edges else []),
        row(f"{_level_name(flow)} before", found.before, is_effect=False),
        row(f"{_level_name(flow)} after", found.after, is_effect=False),
        row("total effect", found.total),
    ]
    columns = ["", "value", *(name for name, shown in optional.items() if shown)]
    return Table(columns, rows, title(flow), [*_notes(flow)], outline.decimals)


def _measured(entry: Entry) -> tuple[object, object, str | None]:
    """The value, its error and its interval, all rounded where the error has three digits."""
    value, error, interval, mark = entry
    if error is not None and math.isnan(error):
        return value, "unknown", None
    if not error or interval is None or (number := rounded_float(value)) is None:
        # A value that the form of the equations fixes was not measured to be exactly that.
        return value, None if mark else error, None
    middle, spread, low, high = (measured_text(figure, error) for figure in (number, error, *interval))
    return middle, spread, f"[{low}, {high}]"


def _ratio(entry: Entry) -> object:
    """On a log scale, the factor by which the value multiplies the mean or the odds."""
    value = entry.value
    if value is None or isinstance(value, str):
        return None
    if (number := enclosure(value)) is not None:
        return decimal_text(number.exp(), 4 if entry.error else 6)
    if isinstance(value, Deferred):
        if value.is_long:
            return None
        value = value.expression()
    return sympy.exp(value, evaluate=isinstance(value, sympy.log))


def _ratio_name(flow: "Flow") -> str:
    return "odds ratio" if flow.outline.functional == "log-odds" else "ratio"


def edge_table(flow: "Flow") -> Table:
    """One row an edge, with only the columns that hold something. The total's figures stand in every row."""
    found, whole = entries(flow), _whole(flow)
    edges, total = found.edges.values(), found.total
    columns: dict[str, list[object]] = {
        "from": [start for start, _ in found.edges],
        "to": [end for _, end in found.edges],
        "value": [entry.value for entry in edges],
    }
    optional: dict[str, list[object]] = {
        "decimal": [
            None if isinstance(entry.value, float) else rounded_float(entry.value) for entry in edges
        ],
        "stderr": [entry.error for entry in edges],
        "lower": [entry.interval and entry.interval[0] for entry in edges],
        "upper": [entry.interval and entry.interval[1] for entry in edges],
        "ratio": [_ratio_number(flow, entry) for entry in edges],
        "share": [_share(entry.value, whole) for entry in edges],
        "unidentified": [flow.unidentified.get(edge) for edge in found.edges],
        "note": [entry.mark for entry in edges],
    }
    if total.interval:
        names = ("total", "total_stderr", "total_lower", "total_upper")
        figures = (rounded_float(total.value), total.error, *total.interval)
        optional |= {name: [figure] * len(edges) for name, figure in zip(names, figures, strict=True)}
    columns |= {name: cells for name, cells in optional.items() if any(cell is not None for cell in cells)}
    return Table([*columns], [*zip(*columns.values(), strict=True)], decimals=flow.outline.decimals)


def _ratio_number(flow: "Flow", entry: Entry) -> float | None:
    number = enclosure(entry.value) if flow.outline.functional in RATIO_SCALES else None
    return None if number is None else rounded_float(number.exp())


def flow_dict(flow: "Flow") -> dict[str, object]:
    outline, found = flow.outline, entries(flow)
    summary = {"before": found.before, "after": found.after, "total": found.total}

    def errors(entry: Entry) -> dict[str, object]:
        interval = entry.interval and [*map(json_value, entry.interval)]
        return {"stderr": json_value(entry.error), "interval": interval} if flow.stderr else {}

    def described(entry: Entry) -> dict[str, object]:
        extras = {"ratio": _ratio_number(flow, entry), "note": entry.mark}
        fields = {"value": json_value(entry.value), "decimal": rounded_float(entry.value)} | errors(entry)
        return fields | {key: extra for key, extra in extras.items() if extra is not None}

    extras = {
        "interval": errors(found.total).get("interval"),
        "ratio": _ratio_number(flow, found.total),
        "state": outline.state,
        "notes": [*flow.notes] or None,
    }
    return {
        "outcome": outline.outcome,
        "functional": str(outline.functional),
        "method": flow.method,
        "sources": {
            name: {"background": old, "foreground": new} for name, (old, new) in outline.sources.items()
        },
        "parameters": _parameters(flow),
        **{key: json_value(entry.value) for key, entry in summary.items()},
        "decimal": {key: rounded_float(entry.value) for key, entry in summary.items()},
        "stderr": flow.stderr and {"kind": flow.stderr.kind, "total": json_value(found.total.error)},
        "samples": flow.samples,
        "edges": [
            {"from": start, "to": end, **described(entry)}
            for (start, end), entry in found.edges.items()
            if entry.value is not None
        ],
        "nodes": [{"name": name, **described(entry)} for name, entry in found.nodes.items()],
        "unidentified": [
            {"from": start, "to": end, "reason": reason} for (start, end), reason in flow.unidentified.items()
        ],
        **{key: extra for key, extra in extras.items() if extra is not None},
    }


def _level_name(flow: "Flow") -> str:
    outline = flow.outline
    if outline.functional in RATIO_SCALES:
        return str(outline.functional)
    return quantity(flow) if outline.functional == "mean" else outline.outcome


def _whole(flow: "Flow") -> arb | None:
    """The total, if shares of it mean something: it is a number, and not 0 or within its error of 0."""
    values = flow.unwritten
    total = enclosure(values.total)
    if total is None or total.contains(0):
        return None
    if isinstance(values.total, float):
        rounding = 1e-12 * max((abs(rounded_float(value) or 0) for value in values.edges.values()), default=0)
        if abs(values.total) <= rounding:
            return None
    return None if flow.stderr and abs(total) <= 2 * (flow.stderr.total or 0) else total


def _share(value: object, whole: arb | None) -> float | None:
    if whole is None or (number := enclosure(value)) is None:
        return None
    return float(number / whole) if abs(number / whole) < 1e15 else None


def has_errors(flow: "Flow") -> bool:
    errors = flow.stderr
    return errors is not None and any([errors.total, *errors.edges.values(), *errors.nodes.values()])


def _parameters(flow: "Flow") -> list[str]:
    return [symbol.name for symbol in flow.parameters] if flow.outline.parameters else []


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
    yield from flow.notes
    if parameters := _parameters(flow):
        yield f"Parameters: {_listing(map(quote, parameters))}"
    unit = "samples" if flow.draws is None else "resamples"
    yield f"Method: {flow.method}" + (f", {flow.samples:,} {unit}" if flow.samples else "")
    if flow.stderr and flow.stderr.kind == "Monte Carlo" and not has_errors(flow):
        yield "Standard errors: 0, since nothing was sampled"
    elif flow.stderr:
        yield _ERRORS.get(flow.stderr.kind, f"Standard errors: {flow.stderr.kind}")
