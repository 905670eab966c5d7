"""The model language: tokens to statements. Nothing here runs code."""

import re
from dataclasses import dataclass, field

from flint import fmpq, fmpz

from symrsv.core.assumptions import Assumption, combined
from symrsv.core.domains import literal_fault
from symrsv.core.inputs import normalise, suggestion
from symrsv.core.terms import (
    BRANCHING,
    COMPARISONS,
    DISTRIBUTIONS,
    FUNCTIONS,
    ONE,
    ZERO,
    Apply,
    Call,
    Draw,
    Label,
    Name,
    Term,
    apply,
    arity_fault,
    check_size,
)
from symrsv.errors import ModelError, TooLarge
from symrsv.model.assume import assumed_by
from symrsv.model.tokens import Source, Token, tokenize

MAX_DEPTH = 200
MAX_EXPONENT = 10_000

# Binding strengths, weakest first.
IF, OR, AND, NOT, COMPARE, SUM, PRODUCT, SIGN, POWER, ATOM = range(10)
_STRENGTH = {"if": IF, "or": OR, "and": AND, "+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "**": POWER}
_STRENGTH |= dict.fromkeys(COMPARISONS, COMPARE)
_SYMPY_SPELLINGS = {"Max": "max", "Min": "min", "Abs": "abs", "ceiling": "ceil"}
_OTHER_NAMES = {"ln": "log", "expit": "sigmoid", "logistic": "sigmoid", "pnorm": "Phi", "N": "Normal"}
BUILT_IN = frozenset({*FUNCTIONS, *DISTRIBUTIONS, *_SYMPY_SPELLINGS})


@dataclass
class Statements:
    """What a model says, before it is checked as a whole."""

    source: Source = Source("")
    definitions: dict[str, Term] = field(default_factory=dict)
    changes: dict[str, tuple[Term, Term]] = field(default_factory=dict)
    functions: set[str] = field(default_factory=set)
    parameters: set[str] = field(default_factory=set)
    outcome: str | None = None
    offsets: dict[str, int] = field(default_factory=dict)  # where each name is defined, or first used
    decimals: bool = False
    assumptions: dict[str, Assumption] = field(default_factory=dict)
    estimated: set[str] = field(default_factory=set)  # parameters whose values come from a fit

    def error(self, message: str, name: str) -> ModelError:
        return self.source.error(message, self.offsets.get(name))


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
    return fmpz(whole + fraction) * fmpq(10) ** (int(exponent or 0) - len(fraction))


def parse_model(text: str, file: str | None = None) -> Statements:
    parser = _Parser(Source(normalise(text), file))
    while parser.position < len(parser.tokens):
        if parser.next.kind != "end":
            parser.statement()
        parser.close("end")
    parser.check_calls()
    return parser.statements


def parse_expression(text: str, what: str, functions: frozenset[str] = frozenset()) -> tuple[Term, bool]:
    """One expression, called ``what`` in errors, and whether it has decimals."""
    parser = _Parser(Source(normalise(text).strip(), what))
    term = check_depth(parser.expression())
    parser.close("end")
    if any(token.kind != "end" for token in parser.tokens[parser.position :]):
        raise parser.error("Give one expression only.")
    parser.functions |= functions
    parser.check_calls()
    return term, parser.statements.decimals


def parse_assumptions(text: str) -> dict[str, Assumption]:
    """The assumptions in text such as ``a > 0, 0 < b < 1``."""
    return parse_model("assume " + text.strip().removeprefix("assume "), "assume").assumptions


class _Parser:
    def __init__(self, source: Source) -> None:
        self.statements = Statements(source)
        self.tokens = tokenize(source)
        self.position = self.depth = 0
        self.functions = self.statements.functions
        self.calls: list[Token] = []

    @property
    def next(self) -> Token:
        return self.tokens[self.position]

    def error(self, message: str, token: Token | None = None) -> ModelError:
        return self.statements.source.error(message, (token or self.next).offset)

    def accept(self, kind: str) -> bool:
        found = self.tokens[self.position].kind == kind
        self.position += found
        return found

    def name(self) -> Token:
        token = self.next
        if not self.accept("name"):
            raise self.error(
                "A statement starts with a name, as in `Y = 2*X`. To continue a line, keep a bracket open; "
                "to use a number or a keyword as a name, put backticks around it."
            )
        return token

    def close(self, kind: str) -> None:
        """Take the token that must follow an expression, or say what is wrong with the one that does."""
        if self.accept(kind):
            return
        last, token = self.tokens[self.position - 1], self.next
        if token.kind in ("name", "number", "(") and last.kind in ("name", "number", ")"):
            advice = f"Did you mean {last.text}*{token.text}?"
            if last.kind == token.kind == "name":
                advice += f" A name with a space needs backticks: `{last.text} {token.text}`."
            raise self.error(f"An operator is missing. {advice}")
        if token.kind == "," and last.kind == "number":
            raise self.error("A decimal comma? Write numbers with a point and no separators, as in 1234.5.")
        if token.kind == "=":
            raise self.error("Compare with ==, and keep one equation to a line.")
        wanted = "the end of the line" if kind == "end" else f"`{kind}`"
        raise self.error(f"Expected {wanted} here.")

    def statement(self) -> None:
        statements, head = self.statements, self.name()
        if head.text in ("function", "parameter") and self.next.kind == "name":
            self.declarations(head.text)
        elif head.text == "outcome" and self.next.kind == "name":
            if statements.outcome is not None:
                raise self.error("The outcome is named twice. Remove one.", head)
            statements.outcome = self.name().text
        elif head.text == "assume" and self.next.kind not in ("=", ":"):
            self.assumptions()
        elif self.accept(":"):
            if head.text in statements.changes:
                raise self.error(f"{head.text} has two default changes. Remove one.", head)
            background = check_depth(self.expression())
            foreground = check_depth(self.expression()) if self.accept("->") else background
            statements.changes[head.text] = background, foreground
            statements.offsets.setdefault(head.text, head.offset)
        elif self.accept("="):
            if head.text in statements.definitions:
                first = statements.error("", head.text).line
                raise self.error(f"{head.text} is defined twice, first on line {first}. Remove one.", head)
            statements.definitions[head.text] = check_depth(self.expression())
            statements.offsets[head.text] = head.offset
        else:
            raise self.error(
                f"Expected `{head.text} = ...` or `{head.text}: 0 -> 1`. A name with spaces needs backticks."
            )

    def assumptions(self) -> None:
        while True:
            start, claim = self.next, self.expression()
            try:
                self.statements.assumptions = combined(self.statements.assumptions, assumed_by(claim))
            except ModelError as fault:
                raise self.error(str(fault), start) from None
            if not self.accept(","):
                return

    def declarations(self, kind: str) -> None:
        while True:
            token = self.name()
            if kind == "function" and token.text in BUILT_IN:
                raise self.error(f"{token.text} is built in. Give your function another name.", token)
            (self.functions if kind == "function" else self.statements.parameters).add(token.text)
            if not self.accept(","):
                return

    def check_calls(self) -> None:
        for token in self.calls:
            name = token.text
            if name not in self.functions:
                nearest = suggestion(_OTHER_NAMES.get(name, name), BUILT_IN | self.functions)
                advice = (
                    f"Declare an undefined function with `function {name}`; for a product write {name}*(...)."
                )
                raise self.error(f"Unknown function {name}.{nearest} {advice}", token)

    def expression(self, weakest: int = IF) -> Term:
        """An expression whose operators bind at least as strongly as ``weakest``."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise too_deep()
        term = self.operand(weakest)
        while (strength := _STRENGTH.get(self.tokens[self.position].kind, -1)) >= weakest:
            if strength == IF:
                self.position += 1
                condition = self.expression(OR)
                self.close("else")
                term = Apply("if", (condition, term, self.expression()))
            elif strength == POWER:
                self.position += 1
                term = apply("**", term, self.expression(SIGN))
            else:
                term = self.run(term, strength)
        self.depth -= 1
        return term

    def run(self, first: Term, strength: int) -> Term:
        """Operands joined by operators of one strength, as one flat term however many they are."""
        operators, operands = [], [first]
        while _STRENGTH.get(operator := self.tokens[self.position].kind) == strength:
            self.position += 1
            operand = self.expression(strength + 1)
            if operator in ("-", "/"):
                operand = apply("neg" if operator == "-" else "inv", operand)
            operators.append(operator)
            operands.append(operand)
        if strength == PRODUCT and operators == ["/"] and first == ONE:
            return operands[1]
        op = (
            " ".join(operators)
            if strength == COMPARE
            else {SUM: "+", PRODUCT: "*"}.get(strength, operators[0])
        )
        return apply(op, *operands)

    def operand(self, weakest: int) -> Term:
        token = self.tokens[self.position]
        self.position += 1
        match token.kind:
            case "name" if self.accept("("):
                return self.call(token)
            case "name":
                self.statements.offsets.setdefault(token.text, token.offset)
                return Name(token.text)
            case "number":
                self.statements.decimals |= not token.text.isdigit()
                return decimal(token.text)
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
            case "end":
                raise self.error("A value is missing. To continue a line, keep a bracket open.", token)
        raise self.error(f"Expected a number, a name or a bracket, not `{token.text}`.", token)

    def call(self, head: Token) -> Term:
        args = []
        while not self.accept(")"):
            args.append(self.expression())
            if self.next.kind == "=":
                raise self.error("Give arguments in order, without names; compare with ==.")
            if not self.accept(","):
                self.close(")")
                break
        name = _SYMPY_SPELLINGS.get(head.text, head.text)
        if name not in BUILT_IN:
            self.calls.append(head)
            return Call(name, tuple(args))
        if name == "log" and len(args) == 2 and not self.has_decimal_comma(head):
            return apply("*", Apply("log", (args[0],)), apply("inv", Apply("log", (args[1],))))
        if fault := arity_fault(name, len(args)) or literal_fault(name, args):
            comma = " A decimal comma? Write 0.5, not 0,5." if self.has_decimal_comma(head) else ""
            raise self.error(fault + comma, head)
        return Draw(name, tuple(args)) if name in DISTRIBUTIONS else Apply(name, tuple(args))

    def has_decimal_comma(self, head: Token) -> bool:
        return bool(re.search(r"\b\d+,\d", self.statements.source.text[head.offset : self.next.offset]))
