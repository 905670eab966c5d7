"""The statements of the model language: text to `Statements`. Nothing here runs code.

``for``, ``in``, ``sum``, ``assume`` and the other words of statements are ordinary names to the tokenizer.
Each has its special meaning only in a place where a name could not stand.
"""

from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType
from typing import TypeVar

import sympy

from symrsv.core.assumptions import Assumption
from symrsv.core.inputs import normalise
from symrsv.core.terms import Name, Term
from symrsv.model.assembly import assemble
from symrsv.model.expressions import ExpressionParser
from symrsv.model.families import Expander
from symrsv.model.statements import Statements
from symrsv.model.templates import Entries, Member, Statement
from symrsv.model.tokens import Source, Token
from symrsv.model.vocabulary import RESERVED

Classes = Mapping[str, sympy.FunctionClass]
Item = TypeVar("Item")

_NO_NAMES = frozenset[str]()
_NO_CLASSES: Classes = MappingProxyType({})


def parse_model(
    text: str, file: str | None = None, sizes: Mapping[str, int] | None = None, classes: Classes = _NO_CLASSES
) -> Statements:
    """The statements in ``text``, in which ``sizes`` replace the defaults and ``classes`` are functions."""
    parser = _StatementParser(Source(normalise(text), file), classes)
    parsed = list(parser.statements())
    statements = Statements(parser.source, offsets=parser.offsets, decimals=parser.decimals)
    statements.functions, statements.classes = parser.functions, dict(classes)
    return assemble(parsed, statements, sizes or {})


def parse_expression(text: str, what: str, classes: Classes = _NO_CLASSES) -> tuple[Term, bool]:
    """One expression, called ``what`` in errors, and whether it has decimals."""
    parser = ExpressionParser(Source(normalise(text).strip(), what), classes)
    terms: list[Term] = []
    for _ in parser.each_statement():
        if terms:
            raise parser.error("Give one expression only.")
        terms.append(parser.whole_expression())
        parser.close("end")
    if not terms:
        raise parser.error("A value is missing.")
    (term,) = terms
    if parser.is_template:
        expander = Expander(parser.source, {})
        expander.reserve([term], ())
        term = expander.term(term)
    return term, parser.decimals


def parse_assumptions(text: str) -> dict[str, Assumption]:
    """The assumptions in text such as ``a > 0, 0 < b < 1``.

    >>> parse_assumptions("a > 0, 0 < b <= 1")["b"].describe("b")
    '0 < b <= 1'
    """
    parts = [part.strip().removeprefix("assume ") for part in text.replace(";", "\n").splitlines()]
    return parse_model("\n".join(f"assume {part}" for part in parts if part), "assume").assumptions


class _StatementParser(ExpressionParser):
    def statements(self) -> Iterator[Statement]:
        # A function may be declared below its first call, and may hide a built-in one.
        for _ in self.each_statement() if "function" in self.source.text else ():
            if self._name().text == "function" and self.next.kind == "name":
                self.functions.update(self._listed(self._function))
        for _ in self.each_statement():
            yield self._statement()
            self.close("end")

    def _statement(self) -> Statement:
        self.is_template, self.counted, self.indices = False, set(), set()
        first = self._name()
        statement = Statement("=", None, (), (), first.offset, first.offset, False, _NO_NAMES)
        match first.text, self.next.kind:
            case "function", "name":
                statement.kind = "function"
                self._listed(self._function)
            case "parameter", "name":
                statement.kind, statement.terms = "parameter", self._listed(self._target)
            case "outcome", "name":
                statement.kind, statement.terms = "outcome", (self._target(),)
            case "assume", following if following not in ("=", ":", "["):
                statement.kind, statement.terms = "assume", self._listed(self.whole_expression)
            case _:
                self._equation_or_change(first, statement)
        if statement.kind != "function":
            statement.loops = self.loops()
        statement.end, statement.is_template = self.next.offset, self.is_template
        if self.counted:
            statement.counted = frozenset(self.counted - self.indices)
        return statement

    def _equation_or_change(self, first: Token, statement: Statement) -> None:
        statement.head = self.name_or_member(first)
        if self.accept("="):
            statement.terms = (self._value(),)
        elif self.accept(":"):
            background = self._value()
            statement.kind, statement.terms = (
                ":",
                (background, self._value() if self.accept("->") else background),
            )
        else:
            name = self._text_since(first).strip()
            raise self.error(
                f"Expected `{name} = ...` or `{name}: 0 -> 1`. A name with spaces needs backticks."
            )

    def _value(self) -> Term:
        """An expression, or a list of values."""
        opening = self.next
        if not self.accept("["):
            return self.whole_expression()
        self.is_template = True
        self.descend()
        entries = [self._value()]
        while self.accept(",") and self.next.kind != "]":
            entries.append(self._value())
        self.close("]")
        self.depth -= 1
        if self.next.kind not in ("end", ",", "]", "->", "name"):
            raise self.error("Use round brackets. A list stands alone, as in `w = [4, 3, 2]`.", opening)
        return Entries("list", tuple(entries))

    def _listed(self, item: Callable[[], Item]) -> tuple[Item, ...]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return tuple(items)

    def _name(self) -> Token:
        token = self.next
        if not self.accept("name"):
            raise self.error(
                "A statement starts with a name, as in `Y = 2*X`. To continue a line, keep a bracket open; "
                "to use a number or a keyword as a name, put backticks around it."
            )
        return token

    def _target(self) -> Name | Member:
        return self.name_or_member(self._name())

    def _function(self) -> str:
        token = self._name()
        if token.text in RESERVED and token.text not in self.classes:
            raise self.error(f"{token.text} is built in. Give your function another name.", token)
        return token.text
