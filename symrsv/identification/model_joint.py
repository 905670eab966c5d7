"""The exact joint distribution of a model whose noise is finite.

Each equation has its own noise, so the distribution is the product of each node's given its parents. For
``X = Bernoulli(p); Y = Bernoulli(b if X else a)``, the rows X=0 and X=1 weigh 1 - p and p, and each then
branches on Y. A node is summed out as soon as nothing more reads it.
"""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache, partial

import numpy as np
import sympy

from symrsv.core.budget import DEFAULT_SECONDS, Budget, spend
from symrsv.core.symbols import CategoryName
from symrsv.core.terms import ONE, ZERO
from symrsv.errors import ModelError, NoClosedForm, NotApplicable, TooLarge, UndefinedValue
from symrsv.exact.algebra.polynomial import Scalar
from symrsv.exact.compiler import Undefined
from symrsv.exact.evaluator import Evaluator
from symrsv.identification.joint import Joint
from symrsv.identification.rows import Rows, State
from symrsv.model.call import Key, Values
from symrsv.model.model import Model
from symrsv.model.question import ask_for_nodes

MAX_ROWS = 100_000

Chances = dict[tuple[int, ...], Scalar]


def model_joint(
    model: Model,
    nodes: Key | Iterable[Key] | None = None,
    *,
    params: Values | None = None,
    do: Values | None = None,
) -> Joint:
    """See `Model.joint`."""
    if do is not None and not isinstance(do, Mapping):
        raise ModelError(f"do must map nodes to values, as in {{'X': 1}}, not {do!r}.")
    have_values = {*model.terms, *model.known(list(do or ()), "node in do")}
    names = (
        [name for name in model.names if name in have_values] if nodes is None else model.known(nodes, "node")
    )
    if not names or len(set(names)) < len(names):
        raise ModelError("A joint distribution needs at least one node, and each only once.")
    for name in sorted(set(names) - have_values):
        raise ModelError(
            f"{name} has no equation, so it has no distribution. Give it one, such as `{name} = "
            "Bernoulli(p)`, or set it with do=."
        )
    with Budget(DEFAULT_SECONDS):
        evaluator = Evaluator(ask_for_nodes(model, names, params, do))
        walk = _Walk(evaluator)
        chances = walk.chances(names)
        states, codes = {}, []
        for name, column in zip(names, zip(*chances, strict=True), strict=True):
            state_of = {number: _state(name, evaluator.write(walk.values[number])) for number in set(column)}
            states[name] = _ordered(set(state_of.values()))
            code_of = {state: code for code, state in enumerate(states[name])}
            codes.append(np.array([code_of[state_of[number]] for number in column]))
        weights = np.array([evaluator.write(chance) for chance in chances.values()], dtype=object)
    return Joint._of(Rows(states, codes, weights))


class _Walk:
    """A pass over the equations. A row holds its values by their places in ``values``, which hash faster."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.reads = evaluator, evaluator.problem.reads
        self.values: list[Scalar] = []
        self.places: dict[Scalar, int] = {}

    def chances(self, wanted: list[str]) -> Chances:
        """The probability of each combination of some nodes' values."""
        last_reader = {name: node for node, reads in self.reads.items() for name in (node, *reads)}
        held: list[str] = []
        chances: Chances = {(): ONE}
        for node in self.reads:
            chances, held = self._extended(chances, held, node), [*held, node]
            needed = [name for name in held if name in wanted or last_reader[name] != node]
            if needed != held:
                chances, held = _marginal(chances, held, needed), needed
        return _marginal(chances, held, wanted)

    def _extended(self, chances: Chances, held: list[str], node: str) -> Chances:
        parents = [held.index(name) for name in self.reads[node]]
        conditional = cache(partial(self._conditional, node))
        longer: Chances = {}
        for row, chance in chances.items():
            branches = conditional(tuple(row[place] for place in parents))
            spend(len(branches))
            longer |= {(*row, value): chance * share for value, share in branches.items()}
            if len(longer) > MAX_ROWS:
                raise TooLarge(f"The distribution has more than {MAX_ROWS:,} rows. Ask for fewer nodes.")
        return longer

    def _conditional(self, node: str, parents: tuple[int, ...]) -> dict[int, Scalar]:
        """The distribution of a node, given the values of those that it reads."""
        evaluator = self.evaluator
        inputs = {name: self.values[place] for name, place in zip(self.reads[node], parents, strict=True)}
        try:
            distribution = evaluator.law.distribution(evaluator.functions[node](inputs))
        except Undefined as fault:
            given = ", ".join(f"{name} = {evaluator.write(value)}" for name, value in inputs.items())
            raise UndefinedValue(
                f"The equation of {node} is undefined{' at ' * bool(given)}{given}: {fault}. Guard it with "
                "`if`."
            ) from None
        except NoClosedForm:
            raise NotApplicable(
                f"{node} takes infinitely many values, and a joint distribution needs finite noise, such as "
                "Bernoulli, Binomial, Categorical or DiscreteUniform."
            ) from None
        for value in distribution.keys() - self.places.keys():
            self.places[value] = len(self.values)
            self.values.append(value)
        return {self.places[value]: chance for value, chance in distribution.items()}


def _marginal(chances: Chances, held: list[str], kept: list[str]) -> Chances:
    places = [held.index(name) for name in kept]
    marginal: Chances = {}
    for row, chance in chances.items():
        key = tuple(row[place] for place in places)
        marginal[key] = marginal.get(key, ZERO) + chance
    return marginal


def _state(node: str, value: sympy.Expr) -> State:
    if isinstance(value, CategoryName):
        return value.text
    if value.free_symbols:
        symbols = ", ".join(sorted(map(str, value.free_symbols)))
        raise NotApplicable(
            f"The states of {node} depend on {symbols}. Only probabilities may be symbolic: give a value in "
            "params or do, or an equation."
        )
    return int(value) if value.is_Integer else Fraction(value.p, value.q) if value.is_Rational else value


def _ordered(states: set[State]) -> list[State]:
    """A node that is always 0 or always 1, as under an intervention, keeps both states."""
    return [0, 1] if states <= {0, 1} else sorted(states)
