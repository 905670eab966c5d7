"""What the picture of a flow shows: each edge's value, and a key for the long formulas."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import sympy

from symrsv.core.decimals import decimal_text, measured_text
from symrsv.core.floats import enclosure, rounded_float
from symrsv.core.latex import width
from symrsv.display.flows import Entry, entries, has_errors
from symrsv.display.formulas import Shown, shown
from symrsv.display.scenes import (
    DIGITS,
    FAINT,
    INK,
    MUTED,
    NEGATIVE,
    OUTCOME_FILL,
    POSITIVE,
    SOURCE_FILL,
    WHITE,
    Formula,
    Line,
    Link,
    Node,
    Piece,
    Scene,
    Words,
    check_size,
    named,
)
from symrsv.display.shortening import Omitted, abbreviate, free_letters, symbol_names
from symrsv.display.typesetting import value_latex
from symrsv.model.captions import title
from symrsv.model.problem import Edge

if TYPE_CHECKING:
    from symrsv.model.flow import Flow

_MOST_LABELS, _MOST_KEYED = 120, 16
_WIDEST_LABEL, _WIDEST_SUMMARY = 75, 150
"""In points."""
_FORMULA_SIZE = 150


def flow_scene(flow: "Flow") -> Scene:
    outline, found = flow.outline, entries(flow)
    names = outline.nodes or (*outline.sources, outline.outcome)
    check_size(len(names), len(outline.edges), 'Use kind="waterfall", or join nodes with groups=.')
    numbers = {edge: enclosure(entry.value) for edge, entry in found.edges.items()}
    sizes = {edge: abs(number.mid()) for edge, number in numbers.items() if number is not None}
    largest = max(sizes.values(), default=0) or 1
    labelled = sorted(found.edges, key=lambda edge: -sizes.get(edge, 0))[:_MOST_LABELS]

    def colour(edge: Edge) -> str:
        number = numbers[edge]
        return MUTED if number is None else POSITIVE if number > 0 else NEGATIVE if number < 0 else FAINT

    labels = {
        edge: _piece(flow, found.edges[edge], colour(edge) if colour(edge) != FAINT else MUTED, "\n")
        for edge in found.edges
        if edge in labelled and edge in flow.edges
    }
    summary = {"before:": found.before, "after:": found.after, "total effect:": found.total}
    totals = {word: _piece(flow, entry, INK, "  ", DIGITS + 1) for word, entry in summary.items()}
    if max(map(_width, totals.values())) > 2 * _WIDEST_SUMMARY:  # the table has room for the two levels
        totals = {"total effect:": totals["total effect:"]}
    key = _Key([*labels.values(), *totals.values()], {*names, *outline.parameters})

    def link(edge: Edge) -> Link:
        if edge not in flow.edges:
            doubt = Words("?", colour=MUTED) if edge in flow.unidentified else None
            return Link(*edge, label=doubt, colour=FAINT, dashed=True)
        thickness = 0.8 + 4.4 * float(sizes[edge] / largest) if edge in sizes else 1.6
        label = key.on_edge(labels[edge]) if edge in labels else None
        return Link(*edge, label=label, colour=colour(edge), width=thickness)

    def node(name: str) -> Node:
        if name not in outline.sources:
            return Node([named(name)], OUTCOME_FILL if name == outline.outcome else WHITE)
        change = " → ".join(dict.fromkeys(outline.sources[name]))
        return Node([named(name), Words(change, 9, MUTED, 28)], SOURCE_FILL)

    links = [*map(link, outline.edges)]
    kind = flow.stderr.kind if flow.stderr and has_errors(flow) else None
    notes = {
        "Sources with no path to the outcome are left out.": not outline.sources.keys() <= {*names},
        "?  not identified": bool(flow.unidentified),
        "Dashed edges were not asked for.": len(found.edges) < len(outline.edges),
        f"Only {_MOST_LABELS} edges are labelled, the largest first.": len(found.edges) > _MOST_LABELS,
        "Edges with no label have formulas too long to show.": key.is_full,
        "[ , ]  95% interval": kind == "statistical",
        "±  one standard error (Monte Carlo)": kind == "Monte Carlo",
        "±  estimated numerical error": kind == "numerical",
    }
    below = [
        *_summary({word: key.shortened(piece) for word, piece in totals.items()}),
        *key.lines(),
        *([Words(note, 9, MUTED)] for note, applies in notes.items() if applies),
    ]
    heading = Words(title(flow).replace(" -> ", " → "), 12)
    return Scene({name: node(name) for name in names}, links, "box", [[heading]], below)


def _piece(flow: "Flow", entry: Entry, colour: str, gap: str, digits: int = DIGITS) -> Piece:
    value, error, interval, _ = entry
    number = rounded_float(value)
    if error and interval and number is not None and not math.isnan(error):
        rounding = max(error, abs(number) / 1000)
        middle, low, high = (measured_text(figure, rounding, 2) for figure in (number, *interval))
        is_statistical = flow.stderr is not None and flow.stderr.kind == "statistical"
        spread = f"[{low}, {high}]" if is_statistical else f"± {measured_text(error, error, 2)}"
        # An error far below the last digit shown would only crowd the picture.
        text = f"{middle}{gap}{spread}" if error > abs(number) * 1e-5 else decimal_text(number, digits)
        return Words(text.replace("-", "−"), colour=colour, keeps_lines=True)
    form = shown(value, flow.outline.decimals, digits)
    if form.formula is not None and form.formula.is_Rational and form.decimal is None:
        return Words(str(form.formula).replace("-", "−"), colour=colour)
    piece = Formula(form, flow.outline.decimals, colour)
    if form.decimal and (form.formula is None or _width(piece) > 1.5 * _WIDEST_LABEL):
        return Words(form.decimal.replace("-", "−"), colour=colour)
    return piece


def _width(piece: Piece) -> float:
    if isinstance(piece, Words):
        return width(piece.text, is_math=False)
    return width(value_latex(piece.value, piece.decimals, digits=DIGITS))


def _summary(totals: dict[str, Piece]) -> list[Line]:
    """The outcome before and after, and the total: on one line if they fit."""
    lines = [[Words(word, 10, MUTED), piece] for word, piece in totals.items()]
    if sum(map(_width, totals.values())) > _WIDEST_SUMMARY:
        return [*lines]
    return [[piece for line in lines for piece in [*line, Words("")]]]


class _Key:
    """The letters that stand for long formulas, and for the long parts that those share."""

    def __init__(self, pieces: list[Piece], taken: set[str]) -> None:
        formulas = [piece for piece in pieces if isinstance(piece, Formula)]
        exprs = [piece.value.formula for piece in formulas if piece.value.formula is not None]
        self.decimals = any(piece.decimals for piece in formulas)
        short, self.meanings = abbreviate(exprs, _FORMULA_SIZE, taken)
        self.short = dict(zip(map(id, exprs), short, strict=True))
        self.letters = free_letters({*taken, *symbol_names(exprs), *map(str, self.meanings)})
        self.keyed: dict[sympy.Basic, sympy.Symbol] = {}
        self.is_full = False

    def shortened(self, piece: Piece) -> Piece:
        if isinstance(piece, Words) or piece.value.formula is None:
            return piece
        return replace(piece, value=piece.value._replace(formula=self.short[id(piece.value.formula)]))

    def on_edge(self, piece: Piece) -> Piece | None:
        """The label itself if it is narrow, and otherwise its letter."""
        piece = self.shortened(piece)
        if isinstance(piece, Words) or piece.value.decimal or _width(piece) <= _WIDEST_LABEL:
            return piece
        formula: sympy.Basic = piece.value.formula
        if formula not in self.keyed:
            # Two formulas that were cut may look alike and differ, so neither can have a letter.
            if len(self.keyed) == _MOST_KEYED or formula.has(Omitted):
                self.is_full = True
                return None
            self.keyed[formula] = next(self.letters)
        return Formula(Shown(self.keyed[formula]), colour=piece.colour)

    def lines(self) -> Iterator[Line]:
        meanings = {letter: formula for formula, letter in self.keyed.items()} | self.meanings
        for letter, formula in sorted(meanings.items(), key=lambda item: str(item[0])):
            meaning = Formula(Shown(formula), self.decimals)
            yield [Formula(Shown(letter)), Words("=", colour=MUTED), meaning]
