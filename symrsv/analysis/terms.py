"""A scalar without noise as a term, for an analysis that builds new equations from exact values."""

from collections.abc import Mapping

from flint import fmpq

from symrsv.core.terms import ZERO, Apply, Call, Label, Parameter, Term, apply
from symrsv.errors import NoClosedForm
from symrsv.exact.algebra.polynomial import INDICATORS, Atom, Scalar, atoms_within, terms_of


def term_of(value: Scalar, meanings: Mapping[str, Term] | None = None) -> Term:
    """``meanings`` has the terms for which some of the parameters stand."""
    made: dict[Atom, Term] = {}

    def of_scalar(scalar: Scalar) -> Term:
        products = [
            apply("*", c, *(made[f] if p == 1 else Apply("**", (made[f], fmpq(p))) for f, p in monomial))
            for monomial, c in terms_of(scalar).items()
        ]
        return apply("+", *products)

    for factor in atoms_within([value], lambda factor: True):
        args = tuple(map(of_scalar, factor.args))
        match factor.op:
            case "parameter":
                made[factor] = (meanings or {}).get(factor.tag.name, Parameter(factor.tag.name))
            case "label":
                made[factor] = Label(factor.tag)
            case "call":
                made[factor] = Call(factor.tag, args)
            case "base" | "box":
                made[factor] = args[0]
            case "pow":
                made[factor] = Apply("**", args)
            case op if op in INDICATORS:
                made[factor] = Apply(INDICATORS[op], (args[0], ZERO))
            case op if factor.function or op == "if":
                made[factor] = Apply(op, args)
            case _:
                raise NoClosedForm("A mean has no closed form.")
    return of_scalar(value)
