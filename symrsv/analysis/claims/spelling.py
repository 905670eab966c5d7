"""One spelling for functions that have several, so that an identity between them reduces to 0."""

from functools import cache

import sympy
from flint import fmpq

from symrsv.analysis.claims.points import spelled_out
from symrsv.core.functions import Definition
from symrsv.core.functions.elementary import LOG
from symrsv.exact.algebra.factoring import factors, lowest_terms
from symrsv.exact.algebra.functions import log
from symrsv.exact.algebra.polynomial import Atom, Scalar, terms_of, total
from symrsv.exact.algebra.reading import applied
from symrsv.exact.algebra.rewriting import rebuild
from symrsv.exact.algebra.signs import signs


def in_plain_functions(value: Scalar) -> Scalar:
    """The value in terms of exp, log and erf where it can be, with the logarithms of products taken apart."""
    return spelled_out(value, _plain)


def _plain(factor: Atom, args: list[Scalar]) -> Scalar:
    if factor.function is LOG:
        return _log_of_product(args[0])
    if factor.function and len(args) == 1 and (form := _plain_form(factor.function)):
        return spelled_out(
            applied(form, *args),
            lambda inner, own: _log_of_product(own[0]) if inner.function is LOG else rebuild(inner, own),
        )
    return rebuild(factor, args)


@cache
def _plain_form(function: Definition) -> sympy.Lambda | None:
    """Only for the functions defined here. SymPy's rewriting of others may hold for some arguments only."""
    x = sympy.Dummy(real=True)
    for target in (sympy.exp, sympy.log, sympy.erf) if function.enclosure else ():
        form = function.form(x).rewrite(target)
        if (
            form != function.form(x)
            and {type(call) for call in form.atoms(sympy.Function)} == {target}
            and not form.has(sympy.I)
        ):
            return sympy.Lambda(x, form)
    return None


def _log_of_product(value: Scalar) -> Scalar:
    term, sums = lowest_terms(value) or factors(value)
    if len(terms_of(term)) != 1:
        return log(value)
    ((monomial, number),) = terms_of(term).items()
    parts = [(f.args[0] if f.op == "base" else f.value, fmpq(p)) for f, p in monomial]
    parts += [(part, fmpq(times)) for part, times in sums.items()]
    # The product is positive, so each factor whose sign is known may be taken without it.
    sides = [signs(part) for part, _ in parts]
    if not all(side in ({1}, {-1}) for side in sides):
        return log(value)
    return log(abs(number)) + total(
        log(part * side.pop()) * p for (part, p), side in zip(parts, sides, strict=True)
    )
