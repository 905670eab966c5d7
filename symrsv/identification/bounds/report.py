"""Bounds as plain data, and as text and LaTeX. A formula is never shortened, since it is the result."""

from dataclasses import dataclass

import sympy

from symrsv.core.table import Table, Tabular
from symrsv.identification.typesetting import equation_rows, note_rows
from symrsv.model.edge_values import EdgeValues, Value


@dataclass(frozen=True, repr=False, kw_only=True)
class Report(EdgeValues, Tabular):
    sharp: bool
    """Whether it is certain that some model of the diagram reaches each end of each pair."""
    notes: tuple[str, ...]

    def _nothing(self) -> Value:
        zero = sympy.S.Zero if isinstance(self.total[0], sympy.Basic) else 0.0
        return zero, zero

    @property
    def _title(self) -> str:
        outline = self.outline
        ((source, (old, new)),) = outline.sources.items()
        subject = outline.outcome if outline.state is None else f"P({outline.outcome} = {outline.state})"
        return f"Bounds on the effect on {subject} of {source}: {old} -> {new}"

    @property
    def _pairs(self) -> list[tuple[str, tuple[Value, Value]]]:
        return [*((" -> ".join(edge), pair) for edge, pair in self.edges.items()), ("total", self.total)]

    @property
    def _formulas(self) -> dict[tuple[Value, Value], list[str]]:
        """Each distinct pair with what it bounds; or nothing, if all are numbers."""
        named: dict[tuple[Value, Value], list[str]] = {}
        for name, pair in self._pairs:
            named.setdefault(pair, []).append(name)
        is_number = (isinstance(end, float) or end.is_number for pair in named for end in pair)
        return {} if all(is_number) else named

    def table(self) -> Table:
        """One row for each edge, and one for the total.

        Examples
        --------
        >>> result = sr.bounds(sr.Diagram("X -> Y; X <-> Y"), None, {"X": 0}, {"X": 1}, "Y")
        >>> result.table().columns
        ['edge', 'lower', 'upper']
        """
        *edges, total = ([name, *pair] for name, pair in self._pairs)
        return Table(
            ["edge", "lower", "upper"], [*edges, [], total] if edges else [total], self._title, self.notes
        )

    def __str__(self) -> str:
        if not self._formulas:
            return self.table().text()
        lines = [self._title]
        for pair, names in self._formulas.items():
            lines += ["", f"{', '.join(names)}:", *(f"  {sign} {end}" for sign, end in _claims(*pair))]
        return "\n".join([*lines, "", *self.notes])

    def _rows(self) -> str:
        rows = note_rows(self._title)
        for pair, names in self._formulas.items():
            rows += note_rows(f"{', '.join(names)}:")
            signs = {">=": r"\ge", "<=": r"\le", "=": "="}
            rows += [
                row for sign, end in _claims(*pair) for row in equation_rows(rf"\quad {signs[sign]}", end)
            ]
        return " \\\\\n".join(rows + note_rows(" ".join(self.notes)))

    def latex(self) -> str:
        """The bounds for LaTeX's text mode, within an article's width. It needs the package amsmath.

        Examples
        --------
        >>> result = sr.bounds(sr.Diagram("X -> Y; X <-> Y"), None, {"X": 0}, {"X": 1}, "Y")
        >>> r"\\le P(X{=}0, Y{=}0) + P(X{=}1, Y{=}1)" in result.latex()
        True
        """
        if not self._formulas:
            return self.table().latex()
        return f"{{\\allowdisplaybreaks\\begin{{align*}}\n{self._rows()}\n\\end{{align*}}}}"

    def _repr_html_(self) -> str | None:  # type: ignore[override]
        return None if self._formulas else self.table().html()

    def _repr_latex_(self) -> str | None:
        return f"$$\\begin{{aligned}}\n{self._rows()}\n\\end{{aligned}}$$" if self._formulas else None


def _claims(lower: sympy.Expr, upper: sympy.Expr) -> list[tuple[str, sympy.Expr]]:
    """Each term of a ``Max`` is a lower bound by itself, and each of a ``Min`` an upper one."""
    if lower == upper:
        return [("=", lower)]
    return [
        (sign, term)
        for sign, extreme, end in ((">=", sympy.Max, lower), ("<=", sympy.Min, upper))
        for term in (
            sorted(end.args, key=lambda term: (len(str(term)), str(term)))
            if isinstance(end, extreme)
            else [end]
        )
    ]
