"""Model text as tokens, and errors that point into it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from symrsv.core.names import KEYWORDS, PLAIN_NAME, is_identifier
from symrsv.errors import ModelError

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_TOKEN = re.compile(
    rf"""[^\S\n]*(?:
      (?P<name>{PLAIN_NAME})
    | (?P<number>(?:{_DIGITS}(?:\.(?!\.)(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+−]?[0-9]+)?)
    | (?P<operator>\*\*|->|\.\.|[<>=!]=|[-+*/^<>=()\[\],:;\n−–×·⋅÷≤≥≠→])
    | (?P<quoted>`(?:[^`\n]|``)+`)
    | (?P<label>"(?:[^"\n]|"")*"|'[^'\n]*'|[“„][^“”\n]*[”“]|‘[^’\n]*’)
    | (?P<comment>\#[^\n]*|\Z)
    | (?P<other>.)
    )""",
    re.VERBOSE,
)
_SPELLINGS = dict(
    zip("^−–×·⋅÷≤≥≠→", ["**", "-", "-", "*", "*", "*", "/", "<=", ">=", "!=", "->"], strict=True)
)
_ADVICE = {
    **dict.fromkeys("{}", "Use round brackets."),
    **dict.fromkeys(
        "\"'“”‘’", "Close the quotes on the same line, or put backticks around a name like `c'`."
    ),
    "`": "Close the backticks on the same line.",
    "&": "Write `and`.",
    "|": "Write `or`, or abs(...).",
    "!": "Write `not`.",
    "%": "Write a percentage as a decimal, such as 0.05, and a remainder as Mod(a, b).",
    "~": "Write `Y = ...`, or read lavaan syntax with Model.from_lavaan.",
    "?": "Write `a if condition else b`.",
}


class Token(NamedTuple):
    """``kind`` is name, number, label or end (of a statement), or else the operator or keyword itself."""

    kind: str
    text: str
    offset: int


@dataclass(frozen=True)
class Source:
    """A text, and what to call it in errors."""

    text: str
    file: str | None = None

    def error(self, message: str, offset: int | None) -> ModelError:
        """An error that quotes the line at ``offset`` and points at the column."""
        if offset is None:
            return ModelError(f"{self.file}: {message}" if self.file else message, self.file)
        start = self.text.rfind("\n", 0, offset) + 1
        line, column = self.text.count("\n", 0, start) + 1, offset - start + 1
        left = max(start, offset - 60)
        excerpt = self.text[left : offset + 40].partition("\n")[0].replace("\t", " ")
        place = f"{self.file + ', ' if self.file else ''}line {line}, column {column}"
        pointer = " " * (offset - left) + "^"
        return ModelError(f"{place}: {message}\n    {excerpt}\n    {pointer}", self.file, line, column)


def tokenize(source: Source) -> Iterator[list[Token]]:
    """Each statement's tokens, the last of which is its end. A large text is never held as tokens at once."""
    tokens: list[Token] = []
    open_brackets: list[int] = []
    awaits_dots = False
    for match in _TOKEN.finditer(source.text):
        kind = match.lastgroup or "other"
        text, offset = match[kind], match.start(kind)
        if kind == "name":
            if text in KEYWORDS:
                kind = text
            elif not (text.isascii() or is_identifier(text)):
                advice = f"Write a power with **, or put backticks around the name: `{text}`."
                raise source.error(f"{text} is not a name. {advice}", offset)
            elif awaits_dots and ".." in text:
                tokens += _split_range(text, offset)
                awaits_dots = False
                continue
            elif text == "in" and [token.kind for token in tokens[-2:]] == ["name", "name"]:
                awaits_dots = tokens[-2].text == "for"
        elif kind == "operator":
            kind = _SPELLINGS.get(text, text)
            if kind in ("(", "["):
                open_brackets.append(offset)
            elif kind in (")", "]"):
                if not open_brackets:
                    raise source.error(
                        "This bracket was never opened. Remove it, or add its partner.", offset
                    )
                open_brackets.pop()
            elif kind in ("\n", ";"):
                if open_brackets and kind == "\n":
                    continue
                yield [*tokens, Token("end", text, offset)]
                tokens, awaits_dots = [], False
                continue
            elif kind == "..":
                awaits_dots = False
        elif kind == "quoted":
            kind, text = "name", text[1:-1].replace("``", "`")
        elif kind == "label":
            text = text[1:-1].replace('""', '"') if text[0] == '"' else text[1:-1]
        elif kind == "comment":
            continue
        elif kind == "other":
            advice = _ADVICE.get(text, "Remove it, or put backticks around the name that holds it.")
            raise source.error(f"Unexpected character {text!r}. {advice}", offset)
        tokens.append(tuple.__new__(Token, (kind, text, offset)))  # It takes half the time of Token(...).
    if open_brackets:
        raise source.error("This bracket is never closed. Add its partner.", open_brackets[-1])
    yield [*tokens, Token("end", "", len(source.text))]


def _split_range(text: str, offset: int) -> list[Token]:
    """A name may hold dots, but after ``for j in`` the first two, as in ``i..n``, divide the range."""
    low, _, high = text.partition("..")
    tokens = [Token("name", low, offset), Token("..", "..", offset + len(low))]
    kind = "number" if re.fullmatch(_DIGITS, high) else "name"
    return [*tokens, Token(kind, high, offset + len(low) + 2)] if high else tokens
