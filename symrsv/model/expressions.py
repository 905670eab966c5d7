"""The expressions of the model language: tokens to terms, by precedence climbing. Nothing here runs code."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

import sympy
from flint import fmpq, fmpz

from symrsv.core.terms import BRANCHING, COMPARISONS, ONE, ZERO, Apply, Label, Name, Term, apply, check_size
from symrsv.errors import ModelError, TooLarge
from symrsv.model.chains import chain
from symrsv.model.templates import Loop, Member, Reduction
from symrsv.model.tokens import Source, Token, tokenize
from symrsv.model.vocabulary import REDUCERS, call_term

MAX_DEPTH = 200
MAX_EXPONENT = 10_000

# Binding strengths, weakest first.
IF, OR, AND, NOT, COMPARE, SUM, PRODUCT, SIGN, POWER, ATOM = range(10)
_STRENGTH = {"if": IF, "or": OR, "and": AND, "+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "**": POWER}
_STRENGTH |= dict.fromkeys(COMPARISONS, COMPARE)
_JOINED_BY = {SUM: "+", PRODUCT: "*", AND: "and", OR: "or"}
_RANGE_ADVICE = "Write a range as in `for t in 1..T`. Both ends are included."


def too_deep() -> TooLarge:
    return TooLarge(
        f"An expression is nested more than {MAX_DEPTH} deep. Give its parts equations of their own."
    )


def check_depth(term: Term) -> Term:
    level = [term]
    for _ in range(MAX_DEPTH):
        level = [arg for part in level if isinstance(part, BRANCHING) for arg in part.args]
        if not level:
            return term
    raise too_deep()


def decimal(text: str) -> fmpq:
    """The exact value of a number such as ``0.1`` or ``-1e-3``."""
    digits, _, exponent = text.lower().replace("_", "").replace("−", "-").partition("e")
    whole, _, fraction = digits.partition(".")
    if len(exponent) > 20 or abs(int(exponent or 0)) > MAX_EXPONENT:
        raise TooLarge(f"{text[:30]} has an exponent past the limit of {MAX_EXPONENT:,}. Rescale the model.")
    check_size(3 * len(digits))
    return fmpz(whole + fraction) * _power_of_ten(int(exponent or 0) - len(fraction))


@lru_cache(maxsize=64)
def _power_of_ten(exponent: int) -> fmpq:
    return fmpq(10) ** exponent


class ExpressionParser:
    """A place in a statement's tokens, and what has been seen up to there."""

    def __init__(self, source: Source, classes: Mapping[str, sympy.FunctionClass]) -> None:
        self.source, self.classes = source, classes
        self.tokens: list[Token] = []
        self.position = self.depth = 0
        self.functions = set(classes)
        self.decimals = False
        self.offsets: dict[str, int] = {}
        """Where each name is first used."""
        self.is_template = False
        self.counted: set[str] = set()
        """The names that ranges and indices read."""
        self.indices: set[str] = set()
        self._open_counts = 0
        # Terms are immutable, so a large model makes each name, number and call on numbers only once.
        self._names: dict[str, Name] = {}
        self._constants: dict[str, Term] = {}

    def each_statement(self) -> Iterator[None]:
        """Yield at the start of each statement that is not empty."""
        for self.tokens in tokenize(self.source):  # noqa: B020
            self.position = 0
            if len(self.tokens) > 1:
                yield

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def error(self, message: str, token: Token | None = None) -> ModelError:
        return self.source.error(message, (token or self.next).offset)

    def accept(self, kind: str) -> bool:
        found = self.tokens[self.position].kind == kind
        self.position += found
        return found

    def close(self, kind: str) -> None:
        """Take the token that must follow an expression, or say what is wrong with the one that does."""
        if self.accept(kind):
            return
        last, token = self.tokens[self.position - 1], self.next
        if token[:2] == ("name", "for") and kind != "end":
            raise self.error(f"`for` ends a statement, or stands in a call of {', '.join(REDUCERS)}.")
        if token.kind in ("name", "number", "(") and last.kind in ("name", "number", ")", "]"):
            left = last.text if last.kind in ("name", "number") else "..." + last.text
            advice = f"Did you mean {left}*{token.text}?"
            if last.kind == token.kind == "name":
                advice += f" A name with a space needs backticks: `{last.text} {token.text}`."
            raise self.error(f"An operator is missing. {advice}")
        if token.kind == "," and last.kind == "number":
            raise self.error("A decimal comma? Write numbers with a point and no separators, as in 1234.5.")
        if token.kind == "=":
            raise self.error("Compare with ==, and keep one equation to a line.")
        wanted = "the end of the line" if kind == "end" else f"`{kind}`"
        raise self.error(f"Expected {wanted} here.")

    def whole_expression(self) -> Term:
        """An expression that is no part of another."""
        start, term = self.position, self.expression()
        # A token adds at most two levels, so most expressions need no check.
        return check_depth(term) if 2 * (self.position - start) >= MAX_DEPTH else term

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise too_deep()

    def expression(self, weakest: int = IF) -> Term:
        """An expression whose operators bind at least as strongly as ``weakest``."""
        self.depth += 1  # This is `descend`, written out, since every operand passes here.
        if self.depth > MAX_DEPTH:
            raise too_deep()
        term = self._operand(weakest)
        while (strength := _STRENGTH.get(self.tokens[self.position].kind, -1)) >= weakest:
            if strength == IF:
                term = self._branches(term)
            elif strength == POWER:
                self.position += 1
                term = apply("**", term, self.expression(SIGN))
            else:
                term = self._run(term, strength)
        self.depth -= 1
        return term

    def _branches(self, value: Term) -> Term:
        rows = []
        while self.accept("if"):
            rows.append((self.expression(OR), value))
            self.close("else")
            value = self.expression(OR)
        return chain(rows, value)

    def _run(self, first: Term, strength: int) -> Term:
        """Operands joined by operators of one strength, as one flat term however many they are."""
        operators, operands = [], [first]
        while _STRENGTH.get(operator := self.tokens[self.position].kind) == strength:
            self.position += 1
            operand = self.expression(strength + 1)
            if operator in ("-", "/"):
                operand = apply("neg" if operator == "-" else "inv", operand)
            operators.append(operator)
            operands.append(operand)
        if operators == ["/"] and first == ONE:
            return operands[1]
        return apply(_JOINED_BY.get(strength) or " ".join(operators), *operands)

    def _operand(self, weakest: int) -> Term:
        token = self.tokens[self.position]
        self.position += 1
        match token.kind:
            case "name":
                if self.tokens[self.position].kind == "(":
                    self.position += 1
                    return self._call(token)
                self.offsets.setdefault(token.text, token.offset)
                if self._open_counts:
                    self.counted.add(token.text)
                return self.name_or_member(token)
            case "number":
                if token.text not in self._constants:
                    self.decimals |= not token.text.isdigit()
                    self._constants[token.text] = decimal(token.text)
                return self._constants[token.text]
            case "(":
                term = self.expression()
                self.close(")")
                return term
            case "-":
                return apply("neg", self.expression(SIGN))
            case "+":
                return self.expression(SIGN)
            case "not" if weakest <= NOT:
                return Apply("not", (self.expression(NOT),))
            case "not":
                raise self.error("Put brackets around this `not` and its operand.", token)
            case "label":
                return Label(token.text)
            case "True" | "False":
                return ONE if token.kind == "True" else ZERO
            case "[":
                raise self.error("Use round brackets. A list stands alone, as in `w = [4, 3, 2]`.", token)
            case "end":
                raise self.error("A value is missing. To continue a line, keep a bracket open.", token)
        raise self.error(f"Expected a number, a name or a bracket, not `{token.text}`.", token)

    def name_or_member(self, name: Token) -> Name | Member:
        """The name that was just taken, with any indices that follow it."""
        if self.tokens[self.position].kind != "[":
            return self._names.get(name.text) or self._names.setdefault(name.text, Name(name.text))
        self.position += 1
        self.is_template = True
        indices = [self._count()]
        while self.accept(","):
            indices.append(self._count())
        self.close("]")
        if self.next.kind == "[":
            raise self.error(f"Put all indices in one pair of brackets, as in {name.text}[i, j].")
        return Member(name.text, tuple(indices), name.offset)

    def _count(self, weakest: int = IF) -> Term:
        """An expression that must be known before any equation is, such as an index."""
        self._open_counts += 1
        self.descend()
        term = check_depth(self.expression(weakest))
        self.depth -= 1
        self._open_counts -= 1
        return term

    def loops(self) -> tuple[Loop, ...]:
        """Any ``for`` clauses that come next."""
        loops: list[Loop] = []
        while self.tokens[self.position][:2] == ("name", "for"):
            start, self.is_template = self.next, True
            match self.tokens[self.position + 1 : self.position + 3]:
                case [("name", index, _), ("name", "in", _)]:
                    self.position += 3
                case _:
                    raise self.error(_RANGE_ADVICE)
            if self.next[:2] == ("name", "range") and self.tokens[self.position + 1].kind == "(":
                raise self.error(_RANGE_ADVICE)
            low = self._count(SUM)
            if not self.accept(".."):
                raise self.error(_RANGE_ADVICE)
            high = self._count(SUM)
            condition = self._count(OR) if self.accept("if") else None
            if self.next.kind == ",":
                raise self.error("Give each index its own `for`, as in `for i in 1..3 for j in 1..2`.")
            if len(loops) == MAX_DEPTH // 10:
                raise TooLarge(f"More than {len(loops)} ranges follow each other. Use fewer indices.")
            self.indices.add(index)
            loops.append(Loop(index, low, high, condition, start.offset))
        return tuple(loops)

    def _call(self, head: Token) -> Term:
        args = []
        while not self.accept(")"):
            args.append(self.expression())
            if head.text in REDUCERS and len(args) == 1 and (loops := self.loops()):
                self.close(")")
                return Reduction(REDUCERS[head.text], (args[0],), loops)
            if self.next.kind == "=":
                raise self.error("Give arguments in order, without names; compare with ==.")
            if not self.accept(","):
                self.close(")")
                break
        if not all(type(arg) is fmpq for arg in args):
            return self._called(head, args)
        text = self._text_since(head)
        if text not in self._constants:
            self._constants[text] = self._called(head, args)
        return self._constants[text]

    def _called(self, head: Token, args: list[Term]) -> Term:
        try:
            if head.text == "log" and re.match(r"log\s*\(\s*\d+,\d", self._text_since(head)):
                raise ModelError("This may be one number or two; before a base, put a space.")
            return call_term(head.text, args, self.functions, self.classes)
        except ModelError as fault:
            has_comma = re.search(r"\b\d+,\d", self._text_since(head)) and "Unknown" not in fault.args[0]
            raise self.error(
                f"{fault}{' A decimal comma? Write 0.5, not 0,5.' * bool(has_comma)}", head
            ) from None

    def _text_since(self, token: Token) -> str:
        return self.source.text[token.offset : self.next.offset]
