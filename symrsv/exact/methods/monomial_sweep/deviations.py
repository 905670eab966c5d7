"""Polynomial equations rewritten in deviations from the background, with each monomial packed into one
integer.

Node j has the deviation d_j = x_j - (its background), a polynomial without a constant term in the deviations
that its in-edges deliver. Where the background is random it gets a variable b_j too, so that each node's own
noise can be averaged out by itself and coefficients stay free of noise.

Every variable has a field of bits for its power, so multiplying monomials is adding integers.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from flint import fmpq

from symrsv.core.budget import count, foresee, hold, spend
from symrsv.core.terms import ONE, ZERO, Draw, walk
from symrsv.exact.algebra.kinds import VARIABLE
from symrsv.exact.algebra.polynomial import (
    Atom,
    Monomial,
    Scalar,
    atom,
    factors_in,
    is_noisy,
    is_random,
    monomial_value,
    split,
    total,
)
from symrsv.exact.compiler import Function, Value, packed, unpacked
from symrsv.exact.evaluator import Evaluator
from symrsv.model.problem import ROOT, Problem

Definition = dict[tuple[tuple["Variable", int], ...], Scalar]
Packed = dict[int, Scalar]
"""A polynomial: each monomial's bits, and its coefficient."""


@dataclass(eq=False)
class Variable:
    """A deviation, a random background, or a monomial in draws."""

    definition: Definition = field(default_factory=dict)
    node: str | None = None
    is_deviation: bool = False
    is_flag: bool = False
    """A deviation that is only ever 0 or 1, so that its powers are all the same."""
    noise: Monomial = ()
    degree: int = 1
    shift: int = 0
    powers: list[Packed] = field(default_factory=lambda: [{0: ONE}])


def steps_for_length(numbers: Iterable[Scalar]) -> float:
    """What the longest of some fractions adds to an operation. Lowest terms take more than linear time."""
    return (max((x.height_bits() for x in numbers if type(x) is fmpq), default=0) / 1_000) ** 1.5


class Deviations:
    def __init__(self, problem: Problem, evaluator: Evaluator, tables: Container[str]) -> None:
        self.problem, self.law = problem, evaluator.law
        self.of_node: dict[str, list[Variable]] = {node: [] for node in problem.parents}
        self.of_atom: dict[Atom, Variable] = {}
        self.shared_noise: dict[Monomial, Variable] = {}
        self.own_noise: dict[str, dict[Monomial, Variable]] = {}
        values: dict[str, Value] = {
            ROOT: self._variable(Variable(node=ROOT, is_deviation=True, is_flag=True))
        }
        for node, term in problem.equations.items():
            spend(30 + 15 * len(problem.reads[node]))
            function, inputs = (
                evaluator.compile(term, node),
                {name: values[name] for name in problem.reads[node]},
            )
            if node in tables:
                values[node] = self._tabulate(node, function, inputs)
                continue
            with evaluator.explaining():
                value = function(inputs)
            if node in problem.parents:
                entries = unpacked(value) if node in problem.members else (value,)
                slots = self._own_slots(node, entries, evaluator.compile.first_slot)
                rewritten = tuple(self._rewrite(node, entry, slots) for entry in entries)
                value = packed(rewritten) if node in problem.members else rewritten[0]
            values[node] = value
        self.outcome = self._monomials(values[problem.outcome], ROOT, 0)
        """The outcome in its own variables."""

    def _tabulate(self, node: str, function: Function, inputs: dict[str, Value]) -> Scalar:
        """Interpolates the equation between the two values of each parent."""
        flags = {
            flag: None for value in inputs.values() for flag, _ in factors_in(value) if flag in self.of_atom
        }
        lines = {name: split(inputs[name], flags.__contains__) for name in self.problem.parents[node]}
        seen = set()

        def between(unset: list[Atom], on: list[Monomial]) -> Scalar:
            if unset:
                off = between(unset[1:], on)
                return off + unset[0].value * (between(unset[1:], [*on, ((unset[0], 1),)]) - off)
            spend(20 * len(lines))
            value = function(
                inputs | {name: total(line.get(key, ZERO) for key in on) for name, line in lines.items()}
            )
            seen.add(value)
            return value

        value = between(list(flags), [()])
        if len(seen) != 2:
            return self._rewrite(node, value, 0)
        background = split(value, flags.__contains__).get((), ZERO)
        (other,) = seen - {background}
        if type(scale := other - background) is not fmpq:
            return self._rewrite(node, value, 0)
        definition = self._monomials((value - background) * (1 / scale), node, 0)
        return background + scale * self._variable(Variable(definition, node, True, is_flag=True))

    def _own_slots(self, node: str, entries: tuple[Scalar, ...], first_slot: int) -> int:
        """The slots that can be averaged out at this node, whatever the rest of the noise is."""
        slots = 0
        for part in () if self.problem.evidence else walk(self.problem.equations[node]):
            slots |= 1 << first_slot + part.slot if type(part) is Draw else 0
        for entry in entries if slots else ():
            for monomial in split(entry, is_noisy):
                if any((f.slots | f.normals) & slots and (f.slots | f.normals) & ~slots for f, _ in monomial):
                    return 0
        return slots

    def _variable(self, variable: Variable) -> Scalar:
        assert variable.node is not None
        symbol = atom("flag" if variable.is_flag else "variable", tag=len(self.of_atom))
        self.of_atom[symbol] = variable
        self.of_node[variable.node].append(variable)
        variable.degree = max(
            [1, *(sum(v.degree * p for v, p in monomial) for monomial in variable.definition)]
        )
        return symbol.value

    def _rewrite(self, node: str, value: Scalar, slots: int) -> Scalar:
        """The node's value as background plus deviation, in new variables."""
        parts = split(value, lambda f: f.flags & VARIABLE and self.of_atom[f].is_deviation)
        background = parts.pop((), ZERO)
        deviation = value - background
        if is_random(background) or split(background, self.of_atom.__contains__).keys() - {()}:
            background = self._variable(Variable(self._monomials(background, node, slots), node))
        definition = self._monomials(deviation, node, slots)
        if len(definition) == 1 and all(variable.is_flag for variable, _ in next(iter(definition))):
            ((monomial, scale),) = definition.items()
            return background + scale * self._variable(Variable({monomial: ONE}, node, True, is_flag=True))
        return background + self._variable(Variable(definition, node, True)) if definition else background

    def _monomials(self, value: Scalar, node: str, slots: int) -> Definition:
        monomials = {}
        for monomial, coefficient in split(value, lambda f: f in self.of_atom or is_noisy(f)).items():
            factors = [(self.of_atom[f], int(power)) for f, power in monomial if f in self.of_atom]
            for factor, power in monomial:
                if factor not in self.of_atom:
                    own = (factor.slots | factor.normals) & slots
                    known = self.own_noise.setdefault(node, {}) if own else self.shared_noise
                    natural = type(power) is int and power > 0
                    noise = ((factor, 1 if natural else power),)
                    factors.append(
                        (known.setdefault(noise, Variable(noise=noise)), int(power) if natural else 1)
                    )
            monomials[tuple(factors)] = coefficient
        return monomials

    def lay_out(self, position: int) -> None:
        """Give out the bits from ``position`` on: shared noise, then each node in order, then own noise."""
        degree = max([1, *(sum(v.degree * p for v, p in monomial) for monomial in self.outcome)])
        self.width = degree.bit_length()
        self.start: dict[str, int] = {}
        """Each node's first bit. Its count of out-edges comes first, and then its variables."""
        self.count_mask: dict[str, int] = {}
        self.owner: list[str | None] = [None] * (position + 1)
        """The node that a state's highest bit belongs to, by the state's bit length."""

        def place(variables: list[Variable], node: str | None) -> None:
            for variable in variables:
                variable.shift = len(self.owner) - 1
                self.owner += [node] * (1 if variable.is_flag else self.width)

        foresee(self.width * len(self.of_atom), f"The outcome has degree {count(degree)}")
        # Each node has a few masks as long as a state, and an item is about 1,600 bits.
        hold(len(self.of_node) * len(self.of_atom) * (self.width + 1) / 400)
        place(list(self.shared_noise.values()), None)
        for node, variables in self.of_node.items():
            self.start[node] = len(self.owner) - 1
            count_bits = max(1, len(self.problem.children[node])).bit_length()
            self.count_mask[node] = (1 << count_bits) - 1 << self.start[node]
            self.owner += [node] * count_bits
            place(variables, node)
        self.top = len(self.owner) - 1
        for own in self.own_noise.values():
            for rank, variable in enumerate(own.values()):
                variable.shift = self.top + rank * self.width

    def pack(self, definition: Definition) -> Packed:
        return {sum(power << v.shift for v, power in monomial): c for monomial, c in definition.items()}

    def mask(self, variable: Variable) -> int:
        return (1 if variable.is_flag else (1 << self.width) - 1) << variable.shift

    def power_in(self, bits: int, variable: Variable) -> int:
        return (bits & self.mask(variable)) >> variable.shift

    def expand(self, node: str, bits: int) -> Packed:
        """The node's part of a monomial, in its parents' variables, with its own noise averaged out."""
        flags = sum(
            1 << v.shift for parent in self.problem.parents[node] for v in self.of_node[parent] if v.is_flag
        )
        product: Packed = {0: ONE}
        for variable in self.of_node[node]:
            power, powers = self.power_in(bits, variable), variable.powers
            foresee(power - len(powers), f"{node} occurs to the power {count(power)}")
            while len(powers) <= power:
                powers.append(
                    self._times(powers[-1], powers[1], flags)
                    if powers[1:]
                    else self.pack(variable.definition)
                )
            if power:
                product = powers[power] if product == {0: ONE} else self._times(product, powers[power], flags)
        if node not in self.own_noise:
            return product
        own, means, below = list(self.own_noise[node].values()), {}, (1 << self.top) - 1
        averaged: Packed = {}
        for monomial, coefficient in product.items():
            if monomial >> self.top not in means:
                means[monomial >> self.top] = self.noise_mean(monomial, own)
            if mean := means[monomial >> self.top]:
                averaged[monomial & below] = averaged.get(monomial & below, ZERO) + coefficient * mean
        spend(len(product))
        return averaged

    def noise_mean(self, bits: int, variables: list[Variable]) -> Scalar:
        value: Scalar = ONE
        for variable in variables:
            if power := self.power_in(bits, variable):
                value = value * monomial_value(variable.noise) ** power
        spend(len(variables) / 4)
        return self.law.mean(value)

    def _times(self, left: Packed, right: Packed, flags: int) -> Packed:
        slowness = steps_for_length(left.values()) + steps_for_length(right.values())
        foresee(
            len(left) * len(right) * (0.5 + slowness),
            f"A power has {count(len(left) * len(right))} long terms",
        )
        product: Packed = {}
        for b, y in right.items():
            spend(len(left) * (0.5 + slowness))
            added, set_ = b & ~flags, b & flags
            for a, x in left.items():
                monomial = a + added | set_
                product[monomial] = product[monomial] + x * y if monomial in product else x * y
            hold(len(product))
        return product
