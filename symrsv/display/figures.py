"""A matplotlib figure that saves reproducibly and shows in notebooks, and the labels drawn on it."""

import io
import os
import re
import textwrap
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patheffects import Normal
from matplotlib.textpath import text_to_path

from symrsv.core.inputs import FilePath
from symrsv.core.latex import latex_symbol
from symrsv.display.formulas import Shown, ordered_terms, value_text
from symrsv.display.placement import Size
from symrsv.display.scenes import DIGITS, INK, Formula, Piece, Words
from symrsv.display.typesetting import value_latex
from symrsv.errors import Error

# No dates, so that the same picture gives the same file.
_METADATA = {"svg": {"Date": None, "Creator": None}, "png": {"Software": None}, "pdf": {"CreationDate": None}}
_SAVING = {"svg.fonttype": "none", "svg.hashsalt": "symrsv", "pdf.fonttype": 42, "savefig.bbox": "standard"}
_FONTS = ["DejaVu Sans", "sans-serif"]
_MAX_PIXELS, _MAX_SIDE = 25e6, 30_000
_LEADING = 3.3
_CAPTION_WIDTH, _MOST_LINES = 420, 4


def file_format(path: FilePath) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".") if isinstance(path, str | os.PathLike) else ""
    if suffix not in _METADATA:
        raise Error(
            f"Cannot tell a picture's format from {path}. "
            "End the name with .svg, .png or .pdf, or with .tex for TikZ."
        )
    return suffix


def write(path: FilePath, content: bytes) -> None:
    try:
        Path(path).write_bytes(content)
    except OSError as problem:
        raise Error(f"Cannot write {path}: {problem.strerror}. Check the path.") from None


class Picture(Figure):
    """A figure that pyplot does not track, so that it needs no window and is freed like any object."""

    def save(self, path: FilePath) -> None:
        write(path, self._render(file_format(path), 200))

    def _render(self, format: str, dpi: float) -> bytes:
        width, height = self.get_size_inches()
        dpi = min(dpi, (_MAX_PIXELS / (width * height)) ** 0.5, _MAX_SIDE / max(width, height))
        output = io.BytesIO()
        with matplotlib.rc_context(_SAVING):
            self.savefig(output, format=format, dpi=dpi, metadata=_METADATA[format], facecolor="white")
        return output.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self._render("png", 144), {"width": round(96 * self.get_figwidth())}


@dataclass(frozen=True)
class Label:
    """Plain text, or with ``math`` a formula for matplotlib's mathtext."""

    text: str
    points: float = 11
    colour: str = INK
    math: bool = False

    @classmethod
    def plain(cls, text: str, points: float = 11, colour: str = INK, width: int = 28) -> "Label":
        """Text wrapped at about ``width`` characters."""
        printable = "".join(" " if unicodedata.category(c) == "Cc" else c for c in text)
        lines = textwrap.wrap(printable, width, max_lines=6, placeholder=" …", break_on_hyphens=False)
        return cls("\n".join(lines), points, colour)

    @classmethod
    def of(cls, piece: Piece) -> "Label":
        """Typeset where mathtext can, and otherwise as text."""
        with suppress(ValueError):  # how mathtext refuses, as it does an environment of cases
            label = cls(_mathtext(piece) or "", 11, piece.colour, math=True)
            if label.text and label.size[0] < 1.3 * _CAPTION_WIDTH:
                return label
        if isinstance(piece, Formula):
            return cls.plain(value_text(piece.value, piece.decimals, digits=DIGITS), 9, piece.colour, 84)
        if piece.keeps_lines:
            return cls(piece.text, piece.points, piece.colour)
        return cls.plain(piece.text, piece.points, piece.colour, piece.width)

    @property
    def font(self) -> FontProperties:
        return FontProperties(family=_FONTS, size=self.points, math_fontfamily="dejavusans")

    @cached_property
    def size(self) -> Size:
        lines = self.text.split("\n")
        sizes = [text_to_path.get_text_width_height_descent(line, self.font, self.math) for line in lines]
        heights = [max(1.2 * height, self.points + _LEADING) for _, height, _ in sizes]
        return max(width for width, _, _ in sizes), sum(heights)

    def draw(self, axes: Axes | Figure, x: float, y: float, align: str = "center", **options: object) -> None:
        if self.math and "\n" in self.text:
            # Matplotlib's own line spacing lets fractions touch.
            top = y + self.size[1] / 2
            for line in (replace(self, text=text) for text in self.text.split("\n")):
                line.draw(axes, x, top - line.size[1] / 2, align)
                top -= line.size[1]
            return
        axes.text(
            x,
            y,
            self.text,
            color=self.colour,
            fontproperties=self.font,
            ha=align,
            va="center" if self.math or "\n" in self.text else "center_baseline",
            parse_math=self.math,
            usetex=False,
            # A formula is saved as outlines, since a viewer may lack its fonts. Text stays text.
            path_effects=[Normal()] if self.math else [],
            **options,
        )


def _mathtext(piece: Piece) -> str | None:
    if isinstance(piece, Words):
        symbol = piece.is_name and re.search(r"[_\[]", piece.text) and latex_symbol(piece.text)
        return f"${symbol}$" if symbol else None

    def written(form: Shown) -> str:
        latex = value_latex(form, piece.decimals, digits=DIGITS)
        if re.search(r"\\text(it|rm)\{(?!\(\d)", latex):  # an odd name, which needs LaTeX's text mode
            raise ValueError
        latex = re.sub(r"(?<!\^\{)\\frac", r"\\dfrac", latex)
        return latex.replace(r"\limits", "").replace(r"\textrm", r"\text")

    whole, formula = f"${written(piece.value)}$", piece.value.formula
    if formula is None or not formula.is_Add or Label(whole, math=True).size[0] <= _CAPTION_WIDTH:
        return whole
    return _wrapped_sum([written(Shown(term)) for term in ordered_terms(formula)])


def _wrapped_sum(terms: list[str]) -> str:
    """The sum of terms in LaTeX as lines of mathtext, cut short if they are too many."""
    lines, used = [""], 0.0
    for place, term in enumerate(terms):
        term = "+" * (place > 0 and not term.startswith("-")) + term
        length = Label(f"${term}$", math=True).size[0]
        if used and used + length > _CAPTION_WIDTH:
            lines.append("")
            used = 0
            if len(lines) >= _MOST_LINES and place < len(terms) - 1:
                lines[-1] = r"+\ldots"
                break
        lines[-1] += term
        used += length
    return "\n".join(f"${line}$" for line in lines)
