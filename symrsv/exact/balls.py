"""Scalars as balls: numbers with a proved bound on their error. Each atom is worked out once."""

from flint import arb, ctx

from symrsv.core import floats
from symrsv.core.budget import spend
from symrsv.core.functions import find
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.polynomial import INDICATORS, Atom, Monomial, Scalar, atoms_within, terms_of


class Balls:
    """Evaluates constants at the working precision, and shares the work between them."""

    def __init__(self, write: Writer) -> None:
        self.write = write
        self.by_precision: dict[int, dict[Atom, arb]] = {}
        self.at_their_best: dict[Atom, arb] = {}
        """Quadratures that more precision has stopped helping."""

    def __call__(self, value: Scalar) -> arb:
        known = self.by_precision.setdefault(ctx.prec, {})
        for inner in atoms_within([value], lambda factor: factor not in known):
            known[inner] = self._atom(inner, known)
        return _sum(value, known)

    def _atom(self, factor: Atom, known: dict[Atom, arb]) -> arb:
        op = factor.op
        if factor.slot is not None or not (op in ("base", "box", "pow", "if", *INDICATORS) or find(op)):
            return self._through_sympy(factor)
        args = [_sum(arg, known) for arg in factor.args]
        spend(3 + (ctx.prec / 300) ** 1.5)
        if op in ("base", "box"):
            return args[0]
        if op == "pow":
            return floats.power(*args)
        if op == "if":
            condition, then, otherwise = args
            return then if condition == 1 else otherwise if condition == 0 else then.union(otherwise)
        if op in INDICATORS:
            return floats.compare(INDICATORS[op], args[0], arb(0))
        function = find(op)
        assert function is not None
        return function.ball(*args)

    def _through_sympy(self, factor: Atom) -> arb:
        """An integral or a sum over noise, which knows its own ball. Its parts have none by themselves."""
        if factor.slot is not None:
            return arb.nan()
        if factor in self.at_their_best:
            return self.at_their_best[factor]
        found = floats.ball(self.write(factor.value))
        coarser = [
            known[factor] for bits, known in self.by_precision.items() if bits < ctx.prec and factor in known
        ]
        if found.rel_accuracy_bits() > 0 and any(2 * found.rad() > ball.rad() for ball in coarser):
            self.at_their_best[factor] = found
        return found


def _sum(value: Scalar, known: dict[Atom, arb]) -> arb:
    terms = terms_of(value)
    spend(len(terms) * (2 + (ctx.prec / 500) ** 1.5))
    return sum((_product(monomial, known) * c for monomial, c in terms.items()), arb(0))


def _product(monomial: Monomial, known: dict[Atom, arb]) -> arb:
    result = arb(1)
    for factor, power in monomial:
        ball = known[factor]
        if factor.binary and ball == 0:
            return ball  # the other factors may be undefined where this condition fails
        result *= ball if power == 1 else floats.power(ball, arb(power))
    return result
