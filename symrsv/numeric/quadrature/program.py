"""One pass over the equations, for every world of a design and every parameter set of a batch."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import cast

import numpy as np
from flint import fmpq
from scipy.special import ndtr

from symrsv.core.budget import check_clock
from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.functions import find
from symrsv.core.terms import Apply, Call, Column, Draw, Label, Name, Parameter, Term, fold, is_logical, walk
from symrsv.model.problem import ROOT, Problem
from symrsv.numeric.analysis import Cell, cell, entries
from symrsv.numeric.arithmetic import EXACT, ROUNDING
from symrsv.numeric.compiler import compile_equations
from symrsv.numeric.inputs import Inputs
from symrsv.numeric.noise import MEAN, Array, Noise
from symrsv.numeric.quadrature import polynomials
from symrsv.numeric.quadrature.batch import Batch, joint_moment
from symrsv.numeric.quadrature.designs import Design, TooMuch
from symrsv.numeric.quadrature.laws import Choice, Observed, stacked
from symrsv.numeric.quadrature.linearity import Laws, linked_argument
from symrsv.numeric.quadrature.noise import MustList, Points, Variable, hermite
from symrsv.numeric.quadrature.polynomials import CONSTANT, Polynomial, Value, number, powers, terms_of
from symrsv.numeric.scope import Code, Scope

_HIGHEST_POWER = 8


def is_rough(term: Term) -> bool:
    """Whether the operation may have a jump or a corner."""
    if not isinstance(term, Apply):
        return isinstance(term, Call)
    found = find(term.op)
    return found.shape != "smooth" if found else term.op == "if" or is_logical(term.op)


@dataclass
class Program:
    """A problem, with what is settled about the way to evaluate it."""

    problem: Problem
    laws: Laws
    inputs: Inputs
    averaged: frozenset[Hashable]
    """The slots whose draws are replaced by their means."""
    listed: frozenset[Hashable] = frozenset()
    """The slots of normal draws and samples that cannot stay variables."""
    _codes: dict[Term, Code] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_codes": {}}

    def compute(self, term: Apply | Draw, args: Sequence[Array], scores: Array | None = None) -> Array:
        """The term's own operation on plain arrays, by the package's one evaluator."""
        names = tuple(Name("argument", place) for place in range(len(args)))
        shape = replace(term, args=names)
        if isinstance(shape, Draw):
            shape = replace(shape, slot=MEAN if scores is None else 0)
        if shape not in self._codes:
            self._codes[shape] = compile_equations({"result": shape}, self.inputs)["result"][0][1]
        # A few roundings of slack let 0.1 + 0.2 equal 0.3.
        slack = isinstance(term, Apply) and is_rough(term)
        values = {
            cell(name): (np.asarray(arg, float), 4 * ROUNDING * np.abs(arg) if slack else EXACT)
            for name, arg in zip(names, args, strict=True)
        }
        return self._codes[shape](Scope(values, Noise({} if scores is None else {0: scores})))[0]


class Pass:
    """Evaluates a program. Each node has a background value and one for each world."""

    def __init__(self, program: Program, design: Design, batch: Batch, points: Points, most: float) -> None:
        self.program, self.design, self.batch, self.points, self.most = program, design, batch, points, most
        self.products = 0
        """How many products of two terms the polynomials have taken."""
        self.background: dict[Cell, Value] = {ROOT: number(0)}
        self.actual: dict[Cell, Value] = {ROOT: number(1)}
        self._gated: set[str] = set()
        """The nodes that are at their background while every symbolic switch is off."""
        for node, parents in list(program.problem.parents.items())[1:]:
            if all(parent in self._gated or (parent, node) in design.symbolic for parent in parents):
                self._gated.add(node)

    def outcome(self) -> Value:
        problem = self.program.problem
        switched = {*self.design.listed, *self.design.symbolic}
        compared = {start for start, _ in switched}
        for node in reversed(problem.parents):
            if node in compared:
                compared.update(problem.parents[node])
        for node, equation in problem.equations.items():
            check_clock()
            moves = node in problem.parents
            for key, term in entries(node, equation):
                if node in compared or not moves:
                    self.background[key] = self._value(term, lambda name: self.background[cell(name)])
                self.actual[key] = self._value(term, self._reader(node)) if moves else self.background[key]
        return self.actual[problem.outcome]

    def _reader(self, node: str) -> Callable[[Name], Value]:
        """What each name delivers to the node."""
        delivered: dict[Name, Value] = {}

        def read(name: Name) -> Value:
            if name not in delivered:
                edge, value = (name.name, node), self.actual[cell(name)]
                if edge in self.design.listed:
                    on = self.design.listed[edge][:, None, None]
                    value = polynomials.choose(on, value, self.background[cell(name)])
                elif edge in self.design.symbolic:
                    switch = Polynomial({(1 << self.design.symbolic.index(edge), 0): number(1)})
                    background = self.background[cell(name)]
                    if name.name in self._gated:
                        change = self._multiply(switch, polynomials.switched_part(value))
                        value = polynomials.add([background, change])
                    else:
                        value = self._blend(switch, value, background)
                delivered[name] = value
            return delivered[name]

        return read

    def _value(self, term: Term, read: Callable[[Name], Value]) -> Value:
        calls: dict[Call, Value] = {}  # A choice is tested once for each state, but drawn once.

        def combine(part: Term, args: list[Value]) -> Value:
            match part:
                case Name():
                    return read(part)
                case Parameter(name) if name in self.batch.values:
                    return self.batch.values[name][None, :, None]
                case Parameter(name) | Column(name):
                    return self.batch.columns[name][None, None]
                case Apply():
                    return self._applied(part, args)
                case Draw():
                    return self._draw(part, args)
                case Call():
                    if part not in calls:
                        calls[part] = self._call(part, args)
                    return calls[part]
            assert isinstance(part, fmpq | Label)
            return number(self.program.inputs.number(part))

        return fold(term, combine)

    def _multiply(self, left: Value, right: Value) -> Value:
        if isinstance(left, Polynomial) or isinstance(right, Polynomial):
            self.products += len(terms_of(left)) * len(terms_of(right))
            if self.products > self.most:
                raise TooMuch
        return polynomials.multiply(left, right)

    def _blend(self, switch: Polynomial, on: Value, off: Value) -> Value:
        return polynomials.add([off, self._multiply(switch, polynomials.subtract(on, off))])

    def _applied(self, term: Apply, args: list[Value]) -> Value:
        is_plain = not any(isinstance(arg, Polynomial) for arg in args)
        match term.op, term.args:
            case "+", _:
                return polynomials.add(args)
            case "*", _:
                return reduce(self._multiply, sorted(args, key=polynomials.bulk))
            case "neg", _:
                return self._multiply(number(-1), args[0])
            case "**", (_, fmpq() as power) if not is_plain and power in range(1, _HIGHEST_POWER + 1):
                return reduce(self._multiply, args[:1] * int(power))
            case "if", _ if isinstance(args[0], Polynomial) and polynomials.is_switch(args[0]):
                return self._blend(args[0], args[1], args[2])
            case "if", _:
                (test,) = self._plain(args[:1], is_rough=True)
                chosen = polynomials.choose(test != 0, args[1], args[2])
                return polynomials.add([chosen, 0 * test]) if np.isnan(test).any() else chosen
            case "<" | "<=" | ">" | ">=", _ if not is_plain:
                gap = polynomials.subtract(*(args if term.op[0] == ">" else args[::-1]))
                return self._averaged_step(term, gap)
            case _, [_] if not is_plain and not is_rough(term):
                return self._averaged_function(term, args[0])
        return self.program.compute(term, self._plain(args, is_rough(term)))

    def _plain(self, args: Sequence[Value], is_rough: bool = False) -> Sequence[Array]:
        """The arguments, which must be arrays."""
        if monomials := [key for arg in args if isinstance(arg, Polynomial) for key in arg]:
            variables = {place for _, noise in monomials for place, _ in powers(noise)}
            slots = frozenset(slot for place in variables for slot in self.points.variables[place].slots)
            raise MustList(slots, reduce(int.__or__, (switches for switches, _ in monomials)))
        arrays = cast(Sequence[Array], args)
        if is_rough and any(map(self.points.is_smooth_noise, arrays)):
            raise TooMuch
        return arrays

    def _normal_index(self, value: Value) -> tuple[Array, Array, Variable]:
        """The mean and the variance of a value that is a sum of normals, and the mark of a mean over them."""
        terms, variables = terms_of(value), self.points.variables
        if switches := reduce(int.__or__, (switches for switches, _ in terms), 0):
            raise MustList(frozenset(), switches)
        obstacles: Counter[Hashable] = Counter()
        slots: set[Hashable] = set()
        for _, noise in terms:
            factors = [(variables[place], power) for place, power in powers(noise)]
            for found, power in factors:
                slots |= found.slots
                # Listing one factor of a product of normals leaves the other one linear.
                if len(factors) > 1 or power > 1 or not found.is_normal:
                    obstacles.update(
                        dict.fromkeys(found.slots, 1 if found.is_normal and power == 1 else 1000)
                    )
        if obstacles:
            raise MustList(frozenset([max(sorted(obstacles, key=str), key=obstacles.__getitem__)]))
        variance = sum((np.square(factor) for key, factor in terms.items() if key != CONSTANT), number(0))
        return terms.get(CONSTANT, number(0)), variance, Variable(frozenset(slots), is_mark=True)

    def _averaged_step(self, term: Apply, gap: Value) -> Value:
        mean, variance, mark = self._normal_index(gap)
        chance = ndtr(mean / np.sqrt(variance))
        if not np.all(variance):
            sure = self.program.compute(replace(term, op=term.op.replace("<", ">")), [mean, number(0)])
            chance = np.where(variance == 0, sure, chance)
        return self.points.variable(mark, chance) if mark.slots else chance

    def _averaged_function(self, term: Apply, arg: Value) -> Value:
        mean, variance, mark = self._normal_index(arg)
        if term.op == "exp":
            return self.points.variable(mark, np.exp(mean + variance / 2))
        if term.op == "Phi":
            return self.points.variable(mark, ndtr(mean / np.sqrt(1 + variance)))
        found = find(term.op)
        if found is None or found.is_partial:
            return np.full(np.shape(mean), np.nan)  # Normal noise reaches where it is undefined.
        points, spread = self.points, np.sqrt(variance)
        points.is_exact, points.inner = False, points.order
        points.make_room(points.order)
        rule = zip(*hermite(points.order), strict=True)
        return points.variable(
            mark, sum((mass * found.array(mean + spread * score) for score, mass in rule), number(0))
        )

    def _draw(self, term: Draw, args: list[Value]) -> Value:
        program, slot = self.program, term.slot
        if slot in program.averaged:
            if (place := linked_argument(term)) is None:
                return program.compute(term, self._plain(args))
            factor, args[place] = args[place], number(1)
            return self._multiply(factor, program.compute(term, self._plain(args)))
        arrays = self._plain(args)
        if DISTRIBUTIONS[term.distribution].is_discrete:
            return self._discrete(term, arrays)
        if term.distribution == "Normal" and slot not in program.listed and not self.points.uniforms:
            noise = self.points.variable(Variable(frozenset([slot])), arrays[1])
            return polynomials.add([program.compute(term, arrays), noise])
        return program.compute(term, arrays, self.points.scores(slot))

    def _discrete(self, term: Draw, args: Sequence[Array]) -> Array:
        points, law, compute = self.points, DISTRIBUTIONS[term.distribution], self.program.compute
        if term.distribution == "Bernoulli":
            chance = compute(term, args)
            return points.ordered(term.slot, np.arange(2.0), stacked([1 - chance, chance]))
        if points.uniforms and points.is_sampled(term.slot, np.inf):
            return compute(term, args, points.scores(term.slot))
        reach = points.reach if law.kind == "count" else 8.5
        points.is_exact &= law.kind != "count"
        low, high = (compute(term, args, number(score)) for score in (-reach, reach))
        if not np.isfinite(high).all():
            return high + np.nan
        points.make_room(high.max() - low.min() + 1)
        values = np.arange(low.min(), high.max() + 1)
        masses = np.exp(law.array_log_density(points.spread(values), *args))
        return points.ordered(term.slot, values, masses / masses.sum(axis=0))

    def _call(self, term: Call, args: list[Value]) -> Value:
        program, points, name = self.program, self.points, term.function
        law = program.laws.get(name)
        if law is None:
            return _called(self.batch.functions[name], self._plain(args, is_rough=True))
        if isinstance(law, Choice):
            return points.unordered(law.slot, law.masses(*self._plain(args)))
        if not isinstance(law, Observed):
            return points.ordered(law.slot, np.arange(len(args), dtype=float), law.masses(*self._plain(args)))
        if law.slot in program.averaged:
            return joint_moment([(self.batch.samples[name], 1)])[None, :, None]
        if law.slot in program.listed or points.uniforms:
            sharing = [other for other in self.batch.samples if program.laws.get(other) == law]
            return points.observed(law.slot, name, sharing)
        return points.variable(Variable(frozenset([law.slot]), name))


def _called(functions: Sequence[Callable[..., Array]], args: Sequence[Array]) -> Array:
    """Each parameter set's function, on that set's arguments."""
    *arrays, _ = np.broadcast_arrays(*args, np.zeros((1, len(functions), 1)))
    values = np.empty(arrays[0].shape)
    for place, function in enumerate(functions):
        columns = [array[..., place, :] for array in arrays]
        values[..., place, :] = function(*(column.ravel() for column in columns)).reshape(columns[0].shape)
    return values


def parameters(terms: Mapping[str, Term]) -> list[str]:
    """The names without an equation that these terms read."""
    parts = (part for term in terms.values() for part in walk(term))
    return list({part.name: None for part in parts if isinstance(part, Parameter | Column)})
