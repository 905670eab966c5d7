"""Lays out single products, and measures them. Sums in brackets get the sign and scale that read best."""

from collections.abc import Callable, Iterable
from functools import cached_property

from flint import fmpq

from symrsv.core.terms import ONE, rational_power
from symrsv.exact.algebra.factoring import primitive
from symrsv.exact.algebra.forms import Factors, Form, Product, shortest_of
from symrsv.exact.algebra.polynomial import Atom, Exponent, Monomial, Poly, Scalar, is_constant, terms_of
from symrsv.exact.algebra.signs import signs
from symrsv.exact.algebra.spelling import Spelling

_CASES = len("Piecewise((, > ), (0, True))")
_UNUSUAL_SIGN = len("1 - ") + 1  # so that 1 - f(x) is kept where the user wrote f(x)
_REPEAT = 1  # on each symbol, so that a common factor comes out where that costs nothing
_MOST_SIGNED = 6  # terms of a sum whose sign is worth proving


def is_bracket(factor: Atom) -> bool:
    return factor.op in ("base", "box") and type(factor.args[0]) is Poly


class Layout:
    """``shortest`` gives the form of an atom's argument, and ``spell`` is called at most once."""

    def __init__(self, shortest: Callable[[Scalar], Form], spell: Callable[[], Spelling]) -> None:
        self.shortest, self.spell = shortest, spell
        self.atom_lengths: dict[Atom, int] = {}
        self.monomial_lengths: dict[Monomial, int] = {}
        self.orientations: dict[Poly, tuple[int, bool]] = {}

    @cached_property
    def spelling(self) -> Spelling:
        return self.spell()

    def atom_length(self, factor: Atom) -> int:
        if factor not in self.atom_lengths:
            if factor.op == "parameter":
                length = len(factor.tag.name) + _REPEAT
            elif factor.function or factor.op in ("call", "pow", "base", "box"):
                name = factor.op if factor.function else factor.tag or ""
                length = len(name) + sum(self.shortest(arg).length + 2 for arg in factor.args)
            else:
                length = _CASES + 3 * factor.size if factor.args else 8
            if factor.function and factor.function.centre and self.is_unusual(factor.args[0]):
                length += _UNUSUAL_SIGN
            self.atom_lengths[factor] = length
        return self.atom_lengths[factor]

    def is_unusual(self, argument: Scalar) -> bool:
        """Whether the user wrote this argument with the other sign."""
        return not is_constant(argument) and self.argument_lean(argument) < 0

    def argument_lean(self, value: Scalar) -> int:
        if written := self.spelling.as_written(value):
            return 1 if primitive(written)[0] * primitive(value)[0] > 0 else -1
        return self.spelling.lean(value)

    def orientation(self, value: Poly) -> tuple[int, bool]:
        """The sign by which a sum reads best, and whether there is a firm reason for it."""
        if min(value.terms.values()) > 0 or max(value.terms.values()) < 0:
            return (1 if min(value.terms.values()) > 0 else -1), True
        if value not in self.orientations:
            if not is_constant(value) and self.spelling.as_written(value):
                found = self.argument_lean(value), primitive(value)[1] in self.spelling.brackets
            elif len(value.terms) <= _MOST_SIGNED and len(possible := signs(value) - {0}) == 1:
                found = possible.pop(), True
            else:
                pluses = sum(1 if c > 0 else -1 for monomial, c in value.terms.items() if monomial)
                lean = (not is_constant(value) and self.spelling.lean(value)) or pluses or primitive(value)[0]
                found = (1 if lean > 0 else -1), False
            self.orientations[value] = found
        return self.orientations[value]

    def rough_length(self, value: Scalar) -> int:
        """About that of `plain`, without building it."""
        terms = terms_of(value)
        numbers = sum(c.height_bits() // 3 + 2 for c in terms.values() if c not in (1, -1))
        return numbers + sum(self.monomial_length(monomial) + 2 if monomial else 4 for monomial in terms)

    def monomial_length(self, monomial: Monomial) -> int:
        if (length := self.monomial_lengths.get(monomial)) is None:
            length = self.monomial_lengths[monomial] = Factors.of(monomial).length(
                self.atom_length, self.shortest
            )
        return length

    def plain(self, value: Scalar) -> Form:
        """Term by term."""
        products: list[Product] = []
        for monomial, number in terms_of(value).items():
            if any(is_bracket(factor) for factor, _ in monomial):
                products += self.product(number, monomial, (), self.shortest).products
            else:
                products.append(Product(number, monomial, (), self.monomial_length(monomial)))
        return Form(tuple(products))

    def product(
        self,
        number: fmpq,
        monomial: Monomial,
        sums: Iterable[tuple[Scalar, Exponent]],
        inner: Callable[[Scalar], Form],
    ) -> Form:
        """The product, where ``inner`` gives the form of each of the sums."""
        brackets = [
            (factor.args[0], power, self.shortest) for factor, power in monomial if is_bracket(factor)
        ]
        if brackets:
            monomial = tuple(factor for factor in monomial if not is_bracket(factor[0]))
        powers: dict[Scalar, Exponent] = {}
        writers: dict[Scalar, Callable[[Scalar], Form]] = {}
        # Roots go first, since they cannot give up a sign or a scale as whole powers can.
        for part, power, write in sorted(
            [*brackets, *((*pair, inner) for pair in sums)], key=lambda p: type(p[1]) is int
        ):
            if type(power) is int:
                scale, bare = primitive(part)
                part = next((known for known in powers if primitive(known)[1] == bare), None) or self._best(
                    bare, power
                )
                number *= rational_power(scale / primitive(part)[0], power)
            powers[part] = powers.get(part, 0) + power
            writers.setdefault(part, write)
        forms = {part: writers[part](part) for part, power in powers.items() if power}
        for part, form in forms.items():
            if type(power := powers[part]) is int and all(product.number < 0 for product in form.products):
                number, forms[part] = -number if int(power) % 2 else number, form.times(-ONE)
        if number < 0 and (turned := self._takes_minus(powers, forms)):
            number, forms[turned] = -number, forms[turned].times(-ONE)
        if not monomial and len(forms) == 1 and powers[only := next(iter(forms))] == 1:
            return forms[only].times(number)  # as SymPy would have it
        whole = self._assembled(number, monomial, forms, powers)
        # A fraction may read better within a sum: a*(b + d/2) for a*(2*b + d)/2.
        for part in (part for part in forms if powers[part] == 1 and number.q != 1):
            shared = self._assembled(
                number * number.q, monomial, forms | {part: forms[part].times(ONE / number.q)}, powers
            )
            whole = shortest_of([whole, shared])
        return whole

    def _assembled(
        self, number: fmpq, monomial: Monomial, forms: dict[Scalar, Form], powers: dict[Scalar, Exponent]
    ) -> Form:
        parts = tuple((form, powers[part]) for part, form in forms.items())
        return Form((Product(number, monomial, parts, self.monomial_length(monomial)),))

    def _best(self, bare: Scalar, power: int) -> Scalar:
        assert type(bare) is Poly
        if power != 1 and not is_constant(bare) and (written := self.spelling.brackets.get(bare)):
            return written
        return bare * self.orientation(bare)[0]

    def _takes_minus(self, powers: dict[Scalar, Exponent], forms: dict[Scalar, Form]) -> Scalar | None:
        """A difference above the line that reads as well the other way round."""
        for part, form in forms.items():
            is_difference = any(product.number < 0 for product in form.products)
            if powers[part] == 1 and is_difference and type(part) is Poly and not self.orientation(part)[1]:
                return part
        return None
