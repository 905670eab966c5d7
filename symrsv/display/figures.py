"""A matplotlib figure that saves reproducibly and shows in notebooks, and the labels drawn on it."""

import io
import os
import textwrap
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patheffects import Normal
from matplotlib.textpath import text_to_path

from symrsv.core.inputs import FilePath
from symrsv.display.formulas import SIZE, value_latex, value_text
from symrsv.display.layout import Size
from symrsv.display.numbers import approximate, decimal_text, fits
from symrsv.errors import Error

INK, MUTED, FAINT = "#22272e", "#57606a", "#aab2bb"
POSITIVE, NEGATIVE = "#1f6fb2", "#c8501e"
DIGITS = 4

# No dates, so that the same picture gives the same file.
_METADATA = {"svg": {"Date": None, "Creator": None}, "png": {"Software": None}, "pdf": {"CreationDate": None}}
_SAVING = {"svg.fonttype": "none", "svg.hashsalt": "symrsv", "pdf.fonttype": 42, "savefig.bbox": "standard"}
_FONTS = ["DejaVu Sans", "sans-serif"]
_MAX_PIXELS, _MAX_SIDE = 25e6, 30_000
_LEADING = 3.3
_TERM_SIZE, _MOST_LINES = 48, 4


def file_format(path: FilePath) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".") if isinstance(path, str | os.PathLike) else ""
    if suffix not in _METADATA:
        raise Error(f"Cannot tell a picture's format from {path}. End the name with .svg, .png or .pdf.")
    return suffix


class Picture(Figure):
    """A figure that pyplot does not track, so that it needs no window and is freed like any object."""

    def save(self, path: FilePath) -> None:
        content = self._render(file_format(path), 200)
        try:
            Path(path).write_bytes(content)
        except OSError as problem:
            raise Error(f"Cannot write {path}: {problem.strerror}. Check the path.") from None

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
    def of(cls, value: Any, decimals: bool, colour: str, width: float, digits: int = DIGITS) -> "Label":
        """A value. A formula is typeset if mathtext can, and a sum is broken at about ``width`` points."""
        text = value_text(value, decimals, _TERM_SIZE, digits)
        if (number := approximate(value)) is not None and (" " not in text or len(text) > 24):
            text = text if " " not in text else decimal_text(number, digits)
            return cls(text.replace("-", "−"), colour=colour)
        is_sum = number is None and value.is_Add and fits(value, 10 * SIZE, 30)
        terms = value.as_ordered_terms() if is_sum else [value]
        # Odd names need LaTeX's text mode, and cases an environment. Mathtext has neither.
        with suppress(ValueError):
            latex = (value_latex(term, decimals, _TERM_SIZE, digits) for term in terms)
            label = cls(_wrapped_sum(latex, len(terms), width), colour=colour, math=True)
            if not any(command in label.text for command in (r"\textit", r"\textrm")) and label.size:
                return label
        return cls.plain(text, 9, colour, round(width / 5))

    @property
    def font(self) -> FontProperties:
        return FontProperties(family=_FONTS, size=self.points, math_fontfamily="dejavusans")

    @cached_property
    def size(self) -> Size:
        lines = self.text.split("\n")
        sizes = [text_to_path.get_text_width_height_descent(line, self.font, self.math) for line in lines]
        heights = [max(1.2 * height, self.points + _LEADING) for _, height, _ in sizes]
        return max(width for width, _, _ in sizes), sum(heights)

    def draw(self, axes: Any, x: float, y: float, align: str = "center", **options: Any) -> None:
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


def _wrapped_sum(terms: Iterable[str], count: int, width: float) -> str:
    """The sum of ``count`` terms in LaTeX as lines of mathtext, cut short if they are too many."""
    lines, used = [""], 0.0
    for place, term in enumerate(terms):
        term = "+" * (place > 0 and not term.startswith("-")) + term.replace(r"\frac", r"\dfrac")
        length = Label(f"${term}$", math=True).size[0]
        if used and used + length > width:
            lines.append("")
            used = 0
            if len(lines) >= _MOST_LINES and place < count - 1:
                lines[-1] = rf"+\ldots\ \text{{({count - place:,} more terms)}}"
                break
        lines[-1] += term
        used += length
    return "\n".join(f"${line}$" for line in lines)
