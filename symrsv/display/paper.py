"""Tables and equations in LaTeX that fits an article's page, and needs only ``amsmath``.

A table that is too wide gives way in three steps: its long cells wrap, its type gets smaller, and its columns
go into several tables. One that is too long for a page continues in another.
"""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import sympy

from symrsv.core.latex import TEXT_WIDTH, latex_name, latex_words, width
from symrsv.core.table import Table
from symrsv.display.cells import MAX_ROWS, Sheet, sheet
from symrsv.display.formulas import Shown
from symrsv.display.typesetting import Latex, latex_decimal, value_latex

if TYPE_CHECKING:
    from symrsv.model.model import Model

_FIGURES = re.compile(r"-?[\d.]+(e[-+]\d+)?%?|\[-?[\d.]+(e[-+]\d+)?, -?[\d.]+(e[-+]\d+)?\]")
_TYPE_SIZES = {"": 1.0, r"\small": 0.93, r"\footnotesize": 0.86}
"""How wide each size sets the same text."""
_GAP = 10
"""Between columns, in points."""
_NARROWEST_WORDS, _NARROWEST_FORMULA = 75, 125
_LONGEST_WORD = 14
_LINES_A_PAGE = 30


@dataclass(frozen=True)
class _Column:
    cells: list[str | Shown]
    """The heading, and then a cell for each row that is not a rule."""
    unbroken: list[str]
    """The LaTeX of each cell, on one line."""
    widths: list[float]
    is_numeric: bool

    @property
    def natural(self) -> float:
        return max(self.widths)

    @cached_property
    def narrowest(self) -> float:
        """Words and formulas wrap, and figures do not."""

        def least(cell: str | Shown, natural: float) -> float:
            if isinstance(cell, Shown):
                return natural if cell.formula is None else min(natural, _NARROWEST_FORMULA)
            if _FIGURES.fullmatch(cell):
                return natural
            longest = max((width(_words(word), is_math=False) for word in cell.split()), default=0)
            return min(natural, _NARROWEST_WORDS if cell is not self.cells[0] else min(longest, 110))

        return max(map(least, self.cells, self.widths))


def table_latex(table: Table) -> str:
    """A ``tabular``, with the title and the notes as paragraphs."""
    page = sheet(table)
    columns = [
        _column([heading, *cells], table.decimals, numeric)
        for heading, cells, numeric in zip(table.columns, page.columns, page.numeric, strict=True)
    ]
    needed = sum(column.narrowest for column in columns)
    size = next((s for s, scale in _TYPE_SIZES.items() if needed <= _room(len(columns), scale)), None)
    size = r"\footnotesize" if size is None else size
    blocks = _blocks(columns, _TYPE_SIZES[size])
    lines = [
        rf"{{\par\raggedright\setlength{{\tabcolsep}}{{{_GAP // 2}pt}}\setlength{{\lineskip}}{{2pt}}",
        rf"\noindent {_words(table.title)}\par\nopagebreak\smallskip" if table.title else "",
        size,
        "\\par\\medskip\n".join(
            part for block in blocks for part in _tabulars(page, block, _TYPE_SIZES[size])
        ),
        r"\par\smallskip",
        *(
            rf"\noindent {'and' if place else 'where'} ${latex_name(letter.name)} = "
            rf"{value_latex(meaning, table.decimals, printer=Latex(0.8 * TEXT_WIDTH))}$\par\smallskip"
            for place, (letter, meaning) in enumerate(page.letters)
        ),
        *(rf"{{\footnotesize\noindent {_words(note)}\par}}" for note in table.notes),
        "}",
    ]
    return "\n".join(filter(None, lines))


def _room(count: int, scale: float) -> float:
    """For so many columns together, in points at the normal size."""
    return (TEXT_WIDTH - _GAP * (count - 1)) / scale


def _column(cells: list[str | Shown], decimals: bool, is_numeric: bool) -> _Column:
    distinct = {id(cell): cell for cell in cells}  # one value often stands in several rows
    latex = {key: _cell(cell, decimals, math.inf) for key, cell in distinct.items()}
    widths = {key: width(text, is_math=text.startswith("$")) for key, text in latex.items()}
    return _Column(cells, [latex[id(c)] for c in cells], [widths[id(c)] for c in cells], is_numeric)


def _blocks(columns: list[_Column], scale: float) -> list[list[_Column]]:
    """As few groups of columns as fit. Each begins with the first column, which names the rows."""
    blocks = [columns[:1]]
    for column in columns[1:]:
        wider = [*blocks[-1], column]
        if len(wider) > 2 and sum(c.narrowest for c in wider) > _room(len(wider), scale):
            blocks.append([columns[0], column])
        else:
            blocks[-1] = wider
    return blocks


def _share_out(columns: Sequence[_Column], room: float) -> list[float]:
    """Each column's width: the widest ones are all cut to the one level at which they fit."""

    def at(level: float) -> list[float]:
        return [min(column.natural, max(column.narrowest, level)) for column in columns]

    return at(next((level for level in range(int(room), 0, -1) if sum(at(level)) <= room), 0))


def _tabulars(page: Sheet, columns: list[_Column], scale: float) -> Iterator[str]:
    rooms = _share_out(columns, _room(len(columns), scale))

    def line(place: int) -> tuple[str, float]:
        """One row, and about how many lines it takes."""
        cells = []
        for column, room in zip(columns, rooms, strict=True):
            wraps = column.widths[place] > room
            latex = _cell(column.cells[place], page.table.decimals, room) if wraps else column.unbroken[place]
            box = rf"\parbox[t]{{{room * scale / TEXT_WIDTH:.3f}\linewidth}}"
            cells.append(rf"{box}{{\raggedright\lineskip=2pt {latex}\strut}}" if wraps else latex)
        height = max(
            math.ceil(column.widths[place] / (room or 1)) for column, room in zip(columns, rooms, strict=True)
        )
        text = " & ".join(cells)
        return text + r" \\ \noalign{\smallskip}", max(height, 1) + text.count(r"\\")

    rule = r"\hline\noalign{\smallskip}"
    head = [
        rf"\noindent\begin{{tabular}}{{@{{}}{''.join('lr'[c.is_numeric] for c in columns)}@{{}}}}",
        *(rule, line(0)[0], rule),
    ]
    body: list[str] = []
    used, places = 0.0, iter(range(1, len(page.rows) + 1))
    for row in page.rows:
        text, height = line(next(places)) if row else (rule, 0.3)
        if body and row and used + height > _LINES_A_PAGE:
            yield "\n".join([*head, *body, r"\hline", r"\end{tabular}"])
            body, used = [], 0
        body.append(text)
        used += height
    yield "\n".join([*head, *body, r"\hline", r"\end{tabular}"])


def _cell(cell: str | Shown, decimals: bool, room: float) -> str:
    if isinstance(cell, Shown):
        return f"${value_latex(cell, decimals, printer=Latex(0.9 * room))}$"
    if _FIGURES.fullmatch(cell):
        figures = re.sub(r"[\d.]+e[-+]\d+", lambda number: latex_decimal(number[0]), cell)
        return "$" + figures.replace("%", r"\%") + "$"
    return _words(cell, _LONGEST_WORD if room < math.inf else len(cell) + 1)


def _words(text: str, longest: int = 2 * _LONGEST_WORD) -> str:
    """Text in which a word that is too long for a line may break."""
    marked = re.sub(rf"\S{{{longest},}}", lambda word: "\ue000".join(textwrap.wrap(word[0], 8)), text)
    # A star after the line break before it would belong to that command.
    return "{}" * text.lstrip().startswith("*") + r"\allowbreak{}".join(
        map(latex_words, marked.split("\ue000"))
    )


def model_latex(model: "Model") -> str:
    """The model's equations, one to a line of an ``align*``."""
    equations = [*model.equations.items()]
    names = [Latex(TEXT_WIDTH / 4).doprint(sympy.Symbol(name)) for name, _ in equations[:MAX_ROWS]]
    left = min(max(map(width, names)), TEXT_WIDTH / 4)
    room = TEXT_WIDTH - left - 30

    def boxed(latex: str, natural: float, space: float, side: str) -> str:
        box = rf"\parbox[t]{{{space / TEXT_WIDTH:.3f}\linewidth}}{{\{side}\lineskip=2pt ${latex}$}}"
        return box if natural > space else latex

    lines = []
    for name, (_, equation) in zip(names, equations, strict=False):
        form = Shown(equation)
        natural = width(value_latex(form, model.statements.decimals))
        right = value_latex(
            form, model.statements.decimals, printer=Latex(0.9 * room if natural > room else math.inf)
        )
        lines.append(
            f"{boxed(name, width(name), left, 'raggedleft')} &= {boxed(right, natural, room, 'raggedright')}"
        )
    if len(equations) > MAX_ROWS:
        lines.append(rf"&\ \vdots \quad \text{{({len(equations) - MAX_ROWS:,} more equations)}}")
    body = " \\\\\n".join(lines)
    latex = f"\\begin{{align*}}\n{body}\n\\end{{align*}}"
    return latex if len(lines) <= _LINES_A_PAGE / 2 else f"{{\\allowdisplaybreaks\n{latex}}}"
