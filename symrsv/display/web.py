"""Tables and formulas as HTML, for notebooks.

Formulas are MathML, which browsers typeset by themselves. TeX between dollar signs would need MathJax, which
VS Code and Colab do not run on a cell's output.
"""

import html
import re

from latex2mathml.converter import convert

from symrsv.core.latex import latex_symbol, width
from symrsv.core.table import Table
from symrsv.display.cells import sheet
from symrsv.display.formulas import Shown, value_text
from symrsv.display.typesetting import Latex, value_latex

PLAIN = 'class="tex2jax_ignore mathjax_ignore"'
"""Stops notebooks from typesetting what lies between two dollar signs."""

_ROOM = 800
"""Browsers do not break a formula, so a wider one is given as text, which they wrap."""


def table_html(table: Table) -> str:
    page = sheet(table)
    sides = ["right" if numeric else "left" for numeric in page.numeric]

    def written(cell: str | Shown) -> str:
        return words_html(cell) if isinstance(cell, str) else value_html(cell, table.decimals)

    def line(tag: str, cells: "list[str | Shown]") -> str:
        pairs = zip(sides, map(written, cells), strict=True)
        return (
            "<tr>" + "".join(f'<{tag} style="text-align:{side}">{c}</{tag}>' for side, c in pairs) + "</tr>"
        )

    rule = '</tbody><tbody style="border-top:1px solid #999">'
    meanings = [f"{written(Shown(letter))} = {written(meaning)}" for letter, meaning in page.letters]
    lines = [
        f"<div {PLAIN}>",
        f"<p><b>{words_html(table.title)}</b></p>" if table.title else "",
        f"<table><thead>{line('th', [*table.columns])}</thead><tbody>",
        *(line("td", row) if row else rule for row in page.rows),
        "</tbody></table>",
        f"<p>where {'<br>and '.join(meanings)}</p>" if meanings else "",
        f"<p><small>{'<br>'.join(map(words_html, table.notes))}</small></p>" if table.notes else "",
        "</div>",
    ]
    return "\n".join(filter(None, lines))


def words_html(text: str) -> str:
    return html.escape(text).replace(" -&gt; ", " → ")


class _Web(Latex):
    """Users' words never reach the converter. It sees a number in place of each."""

    def __init__(self) -> None:
        super().__init__()
        self.held: list[str] = []

    def name(self, name: str) -> str:
        return latex_symbol(name) or self._hold(
            f'<mtext style="font-style:italic">{html.escape(name)}</mtext>'
        )

    def words(self, text: str) -> str:
        return self._hold(f"<mtext>{html.escape(text)}</mtext>")

    def _hold(self, element: str) -> str:
        self.held.append(element)
        return rf"\text{{@{len(self.held) - 1}}}"


def value_html(value: Shown, decimals: bool = False) -> str:
    """A formula typeset, with its text inside for viewers that drop MathML; or a plain number."""
    text = value_text(value, decimals)
    if value.formula is None or value.formula.is_Integer:
        return formula_html(text)
    printer = _Web()
    latex = value_latex(value, decimals, printer=printer)
    if width(latex) > _ROOM:
        return formula_html(text)
    body = re.sub(r"^<math[^>]*>|</math>$", "", convert(latex))
    body = re.sub(r"<mtext>@(\d+)</mtext>", lambda match: printer.held[int(match[1])], body)
    if "\\" in re.sub(r"<mtext.*?</mtext>", "", body):  # a command that the converter does not know
        return formula_html(text)
    note = f'<annotation encoding="text/plain"> ({html.escape(text)})</annotation>'
    return f'<math displaystyle="true" style="padding:0.2em 0"><semantics>{body}{note}</semantics></math>'


_PIECES = re.compile(
    r"""(?P<quoted>`(?:[^`]|``)+`|"[^"]*"|s\[.*?\]|\.\.\.\ \(.*?\)|\d[\d.]*(?:e[-+]?\d+)?|->
        |\b(?:if|else|and|or|not|for|in|True|False)\b|[^\W\d][\w.]*(?=\())
    |\*\*(?P<power>\d+(?![\d.]))|(?P<name>[^\W\d][\w.]*)|\*\*|.""",
    re.VERBOSE,
)


def formula_html(text: str) -> str:
    """A formula's text with italic names and raised powers."""

    def piece(match: re.Match[str]) -> str:
        if match["power"]:
            return f"<sup>{match['power']}</sup>"
        if match["name"]:
            return f"<i>{match['name']}</i>"
        return {"*": "·", "**": "^", "-": "−", "~": "≈", "->": "→"}.get(match[0]) or html.escape(match[0])

    return _PIECES.sub(piece, text)
