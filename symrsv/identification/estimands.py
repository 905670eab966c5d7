"""Formulas in the observed distribution, and the algebra that keeps them short.

A product is ``{factor: exponent}``, so quotients cancel as they form. Every rewriting is an identity of
probability plus independences that the diagram shows by m-separation.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from symrsv.errors import TooLarge
from symrsv.graphs.structure import Structure

MAX_TERMS = 100_000


class Conditional(NamedTuple):
    """P(head | given)."""

    head: int
    given: int

    @property
    def free(self) -> int:
        return self.head | self.given

    @property
    def size(self) -> int:
        return 1


class Summation(NamedTuple):
    """A product summed over the variables in ``bound``, which hide any outer ones of the same name."""

    bound: int
    body: frozenset[tuple[Factor, int]]
    free: int
    size: int


Factor = Conditional | Summation
Product = dict[Factor, int]


def multiply(product: Product, factors: Iterable[tuple[Factor, int]], power: int = 1) -> Product:
    """Multiply ``product`` in place by a power of some factors, and return it."""
    for factor, exponent in factors:
        if total := product.pop(factor, 0) + exponent * power:
            product[factor] = total
    return product


def free_in(factors: Iterable[Factor]) -> int:
    free = 0
    for factor in factors:
        free |= factor.free
    return free


def summation(bound: int, body: Product) -> Summation:
    size = sum(factor.size for factor in body)
    if size > MAX_TERMS:
        raise TooLarge(
            f"The effect is identifiable, but its formula in P has more than {MAX_TERMS:,} terms. Use the "
            "form in Q, or hide the nodes that do not matter to you."
        )
    return Summation(bound, frozenset(body.items()), free_in(body) & ~bound, size)


class Algebra:
    """Sums and products of conditionals of a distribution that one diagram generated."""

    def __init__(self, diagram: Structure) -> None:
        self.diagram = diagram
        self._boundaries: dict[tuple[int, int], int] = {}

    def conditional(self, head: int, given: int) -> Conditional:
        """P(head | given), with the condition cut down to what matters."""
        if (head, given) not in self._boundaries:
            self._boundaries[head, given] = given and self.diagram.boundary(head, given)
        return Conditional(head, self._boundaries[head, given])

    def extends(self, term: Conditional, given: int) -> bool:
        """Whether a term keeps its value under this wider condition."""
        return given == term.given or not self.conditional(term.head, given).given & ~term.given

    def sum_over(self, variables: int, product: Product) -> Product:
        """A sum over some variables, worked out for as many of them as the independences allow."""
        inside = {factor: power for factor, power in product.items() if factor.free & variables}
        outside = {factor: power for factor, power in product.items() if not factor.free & variables}
        variables |= self._open_sums(variables, inside)
        before = None
        while variables != before:
            before = variables
            for node in reversed(self.diagram.ordered(variables)):
                bit = 1 << node
                holders = {factor: power for factor, power in inside.items() if factor.free & bit}
                result = self._eliminate(bit, holders)
                if result is not None:
                    multiply(multiply(inside, holders.items(), -1), result.items())
                    variables &= ~bit
        return multiply(outside, separate_sums(variables, inside).items())

    def _open_sums(self, variables: int, product: Product) -> int:
        """Merge inner sums into the outer one wherever no variable is captured. Returns their variables."""
        taken, opened = variables | free_in(product), 0
        for factor in sorted(factor for factor in product if isinstance(factor, Summation)):
            if product.get(factor) == 1 and not factor.bound & taken:
                del product[factor]
                multiply(product, factor.body)
                taken |= factor.bound
                opened |= factor.bound
        return opened

    def _eliminate(self, variable: int, holders: Product) -> Product | None:
        """The sum over one variable of the factors that hold it, if that can be written without a new sum.

        Bayes' rule turns P(v | a) P(b | v, a) into P(b | a) P(v | a, b). Once it has taken v out of every
        condition, the last P(v | ...) sums to 1.
        """
        if any(power != 1 for power in holders.values()):
            return None
        terms = [factor for factor in holders if isinstance(factor, Conditional)]
        if len(terms) < len(holders):
            flat = dict(holders)
            opened = self._open_sums(variable, flat)
            if len(holders) == 1:
                return self.sum_over(opened | variable, flat)
            simpler = self._eliminate(variable, flat) if opened else None
            return None if simpler is None else self.sum_over(opened, simpler)
        own, *later = sorted(terms, key=lambda term: (term.head != variable, self._rank(term)))
        if own.head != variable:
            return None
        result: Product = {}
        for term in later:
            context = (own.given | term.given) & ~variable
            if term.head & (context | variable) or not (
                self.extends(own, context) and self.extends(term, context | variable)
            ):
                return None
            multiply(result, [(self.conditional(term.head, context), 1)])
            if term is not later[-1]:
                own = self.conditional(variable, context | term.head)
        return result

    def _rank(self, term: Conditional) -> tuple[int, Conditional]:
        return self.diagram.rank[term.head.bit_length() - 1], term

    def merged(self, product: Product) -> Product:
        """The same formula in fewer terms, by the chain rule. This comes last: sums need single heads."""
        result: Product = {}
        sides: dict[int, list[Conditional]] = {1: [], -1: []}
        for factor, power in product.items():
            if isinstance(factor, Summation):
                multiply(result, [(summation(factor.bound, self.merged(dict(factor.body))), power)])
            elif power in sides:
                sides[power].append(factor)
            else:
                result[factor] = power
        above, below = self._chained(sides[1]), self._chained(sides[-1])
        for divisor in below:
            for place, term in enumerate(above):
                # P(a, b | c) / P(b | c) = P(a | b, c)
                within = divisor.head & term.head == divisor.head != term.head
                if within and not divisor.given & ~term.given and self.extends(divisor, term.given):
                    above[place] = self.conditional(term.head & ~divisor.head, term.given | divisor.head)
                    break
            else:
                multiply(result, [(divisor, -1)])
        return multiply(result, ((term, 1) for term in above))

    def _chained(self, terms: list[Conditional]) -> list[Conditional]:
        chains: list[Conditional] = []
        for term in sorted(terms, key=self._rank):
            # A chain that the term depends on is the likeliest to take it, and the most natural to read.
            for chain in sorted(chains, key=lambda chain: not chain.head & term.given):
                context = (chain.given | term.given) & ~chain.head
                if (
                    not term.head & chain.free
                    and self.extends(term, context | chain.head)
                    and self.extends(chain, context)
                ):
                    chains[chains.index(chain)] = Conditional(chain.head | term.head, context)
                    break
            else:
                chains.append(term)
        return chains


def separate_sums(variables: int, product: Product) -> Product:
    """A sum as a product of sums that share no summed variable, and of the factors that hold none."""
    result: Product = {}
    groups: dict[int, Product] = {}
    for factor, power in product.items():
        bound = factor.free & variables
        if not bound:
            result[factor] = power
            continue
        body = {factor: power}
        for other in [other for other in groups if other & bound]:
            bound, body = bound | other, groups.pop(other) | body
        groups[bound] = body
    return multiply(result, ((summation(bound, body), 1) for bound, body in groups.items()))
