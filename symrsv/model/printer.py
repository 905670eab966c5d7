"""Terms as model text that parses back to the same terms."""

from flint import fmpq

from symrsv.core.names import quote
from symrsv.core.terms import Apply, Call, Column, Draw, Label, Name, Parameter, Term, is_comparison
from symrsv.model.parser import AND, ATOM, COMPARE, IF, NOT, OR, POWER, PRODUCT, SIGN, SUM

_LONGEST_DECIMAL = 40


def show(term: Term, decimals: bool = False) -> str:
    """The term as text; with ``decimals``, 1/10 is written 0.1."""
    return _Printer(decimals).at(IF, term)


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
            case Apply("if", (condition, then, otherwise)):
                return f"{self.at(OR, then)} if {self.at(OR, condition)} else {self.at(IF, otherwise)}", IF
            case Apply("not", (arg,)):
                return "not " + self.at(NOT, arg), NOT
            case Apply("and" | "or" as op, args):
                strength = AND if op == "and" else OR
                return f" {op} ".join([self.at(strength + 1, arg) for arg in args]), strength
            case Apply(op, (first, *rest)) if is_comparison(op):
                links = [f" {sign} {self.at(SUM, arg)}" for sign, arg in zip(op.split(), rest, strict=True)]
                return self.at(SUM, first) + "".join(links), COMPARE
            case Apply(name, args) | Call(name, args) | Draw(name, args):
                return f"{quote(name)}({', '.join([self.at(IF, arg) for arg in args])})", ATOM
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
