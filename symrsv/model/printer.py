"""Terms and statements as model text that parses back to the same."""

from flint import fmpq

from symrsv.core.names import family_of, quote
from symrsv.core.terms import Apply, Call, Column, Draw, Label, Name, Parameter, Term, is_comparison
from symrsv.model.chains import rows_of
from symrsv.model.expressions import AND, ATOM, COMPARE, IF, NOT, OR, POWER, PRODUCT, SIGN, SUM
from symrsv.model.statements import Statements
from symrsv.model.vocabulary import spelling

_LONGEST_DECIMAL = 40


def show(term: Term, decimals: bool = False) -> str:
    """The term as text; with ``decimals``, 1/10 is written 0.1."""
    return _Printer(decimals).at(IF, term)


def show_statements(statements: Statements, outcome: str | None) -> str:
    """The text of a model. ``outcome`` is the one to name, if any."""
    naming = [] if outcome is None else [f"outcome {quote(outcome)}"]
    if statements.written:
        if outcome in (None, statements.outcome) and statements.outcome is not None:
            return "\n".join(text for _, text in statements.written)
        return "\n".join([*naming, *(text for kind, text in statements.written if kind != "outcome")])

    def text(term: Term) -> str:
        return show(term, statements.decimals)

    def plain(name: str) -> str:
        """In backticks, a name with brackets does not start a family."""
        return quote(name, always=family_of(name) is not None)

    declarations = {"function": statements.functions, "parameter": statements.parameters}
    lines = [
        f"{word} {', '.join(map(plain, sorted(names)))}" for word, names in declarations.items() if names
    ]
    lines += [f"assume {assumed.describe(quote(name))}" for name, assumed in statements.assumptions.items()]
    lines += naming
    lines += [f"{quote(name)}: {text(old)} -> {text(new)}" for name, (old, new) in statements.changes.items()]
    lines += [f"{plain(name)} = {text(term)}" for name, term in statements.definitions.items()]
    return "\n".join(lines)


class _Printer:
    def __init__(self, decimals: bool) -> None:
        self.decimals = decimals

    def at(self, weakest: int, term: Term) -> str:
        text, strength = self.bare(term)
        return text if strength >= weakest else f"({text})"

    def bare(self, term: Term) -> tuple[str, int]:
        """The text, and how strongly its outermost operator binds."""
        match term:
            case Name(name) | Parameter(name) | Column(name):
                return quote(name), ATOM
            case Label(text):
                return '"' + text.replace('"', '""') + '"', ATOM
            case Apply("+", (first, *rest)):
                return self.at(PRODUCT, first) + "".join([self.addend(arg) for arg in rest]), SUM
            case Apply("*", (first, *rest)):
                return self.at(SIGN, first) + "".join([self.factor(arg) for arg in rest]), PRODUCT
            case Apply("neg", (arg,)):
                return "-" + self.at(POWER, arg), SIGN
            case Apply("inv", _):
                return "1" + self.factor(term), PRODUCT
            case Apply("**", (base, exponent)):
                return f"{self.at(ATOM, base)}**{self.at(SIGN, exponent)}", POWER
            case Apply("if", _):
                rows, otherwise = rows_of(term)
                shown = [
                    f"{self.at(OR, value)} if {self.at(OR, condition)} else " for condition, value in rows
                ]
                return "".join(shown) + self.at(OR, otherwise), IF
            case Apply("not", (arg,)):
                return "not " + self.at(NOT, arg), NOT
            case Apply("and" | "or" as op, args):
                strength = AND if op == "and" else OR
                return f" {op} ".join([self.at(strength + 1, arg) for arg in args]), strength
            case Apply(op, (first, *rest)) if is_comparison(op):
                links = [f" {sign} {self.at(SUM, arg)}" for sign, arg in zip(op.split(), rest, strict=True)]
                return self.at(SUM, first) + "".join(links), COMPARE
            case Apply(name, args) | Call(name, args) | Draw(name, args):
                head = quote(spelling(name) if isinstance(term, Apply) else name, always=name.endswith("]"))
                return f"{head}({', '.join([self.at(IF, arg) for arg in args])})", ATOM
        return self.number(term)

    def addend(self, term: Term) -> str:
        if isinstance(term, Apply) and term.op == "neg":
            return " - " + self.at(PRODUCT, term.args[0])
        if type(term) is fmpq and term < 0:
            return " - " + self.at(PRODUCT, -term)
        return " + " + self.at(PRODUCT, term)

    def factor(self, term: Term) -> str:
        if isinstance(term, Apply) and term.op == "inv":
            return "/" + self.at(POWER, term.args[0])
        return "*" + self.at(POWER, term)

    def number(self, number: fmpq) -> tuple[str, int]:
        strength = SIGN if number < 0 else ATOM
        if number.q == 1:
            return str(number), strength
        for places in range(1, _LONGEST_DECIMAL) if self.decimals else ():
            scaled = abs(number) * 10**places
            if scaled.q == 1:
                digits = str(scaled).zfill(places + 1)
                return f"{'-' * (number < 0)}{digits[:-places]}.{digits[-places:]}", strength
        return str(number), PRODUCT
