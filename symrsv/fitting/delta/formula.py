"""A mean flow as one formula, evaluated in floats for every row of a population and every set of estimates.

Averaging commutes with the flow. So the model is solved once, exactly, with a symbol for each part that reads
only columns and estimates. Where normal noise has no closed form it gets a symbol too, and is averaged by
Gauss-Hermite quadrature.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import sympy
from scipy.special import roots_hermitenorm

from symrsv.core.symbols import CategoryName
from symrsv.core.terms import (
    BRANCHING,
    Apply,
    Call,
    Column,
    Draw,
    Name,
    Parameter,
    Term,
    apply,
    walk,
    with_args,
)
from symrsv.errors import ModelError, NotApplicable, TooLarge
from symrsv.exact.api import solve
from symrsv.model.flow import Flow, Value
from symrsv.model.problem import Problem
from symrsv.model.question import Question
from symrsv.numeric.arithmetic import EXACT
from symrsv.numeric.compiler import Inputs, Scope, compile_equations
from symrsv.numeric.noise import Noise

# Odd and even orders alternate, since rules of one parity agree on a near-jump at the centre.
_ORDERS = (8, 13, 20, 31, 48, 75, 120, 201)
_AGREEMENT = 1e-7
_MAX_POINTS = 20_000_000
_CHUNK = 50_000
_ROUGH = (sympy.Piecewise, sympy.floor, sympy.ceiling, sympy.sign, sympy.Abs, sympy.Min, sympy.Max)
_ALWAYS_VALID = {"Bernoulli": ("Phi", "sigmoid"), "Poisson": ("exp",)}


def quantities(flow: Flow) -> list[Value]:
    return [*flow.edges.values(), *flow.nodes.values(), flow.total, flow.before, flow.after]


def without_values(names: list[str]) -> ModelError:
    return ModelError(
        f"The delta method needs values for {', '.join(names)}. Give them in params=, or as a population=."
    )


class Formula:
    """Called with a shift for each of the symbols ``shifts``, it gives the flow's `quantities`.

    Where it cannot stand in for the exact solution, it raises `NotApplicable`.
    """

    def __init__(self, question: Question, shifts: Sequence[str], method: str, integrate: bool) -> None:
        problem, self.shifts = question.problem, shifts
        if problem.functional != "mean" or problem.evidence or any(map(_may_be_invalid, problem.subterms())):
            raise NotApplicable("Only a mean over unconstrained noise can be taken row by row.")
        self.constants: dict[Term, Parameter] = {}
        equations = dict(problem.equations)
        scores = _replace_normal_noise(problem, equations) if integrate else []
        equations = {node: self._hoist(term) for node, term in equations.items()}
        symbolic = replace(question, problem=replace(problem, equations=equations, population=None))
        self.flow = solve(symbolic, method)

        values = sympy.Tuple(*quantities(self.flow))
        free = values.free_symbols
        noise = [symbol for symbol in map(sympy.Symbol, scores) if symbol in free]
        arguments = [*(sympy.Symbol(constant.name) for constant in self.constants.values()), *noise]
        if integrate and (missing := sorted(map(str, free.difference(arguments)))):
            raise without_values(missing)
        if free.difference(arguments) or values.has(CategoryName, sympy.core.function.AppliedUndef):
            raise NotApplicable("The formula has parameters or functions without values.")
        if noise and any(part.has(*noise) for part in values.atoms(*_ROUGH)):
            raise NotApplicable("Quadrature needs a smooth function of the noise.")
        self.function = sympy.lambdify(arguments, list(values), "scipy", dummify=True, cse=True)
        self.inputs = Inputs({}, problem.population)
        terms = {constant.name: _replaced(term, _as_name) for term, constant in self.constants.items()}
        compiled = compile_equations(terms, self.inputs)
        self.codes = [compiled[name][0][1] for name in terms]
        self.scores: list[np.ndarray] = []
        self.weights = np.ones(1)
        if noise:
            self._refine(len(noise))

    def __call__(self, shifts: np.ndarray) -> np.ndarray:
        shares = self.inputs.shares
        given = self.inputs.columns | dict(zip(self.shifts, shifts, strict=True))
        scope = Scope({name: (value, EXACT) for name, value in given.items()}, Noise({}))
        means, size = np.zeros(1), 1 + _CHUNK // len(self.weights)
        with np.errstate(all="ignore"):
            constants = [np.broadcast_to(code(scope)[0], shares.shape) for code in self.codes]
            for start in range(0, len(shares), size):
                rows = slice(start, start + size)
                weights = np.outer(shares[rows], self.weights)
                arguments = [*(constant[rows, None] for constant in constants), *self.scores]
                values = self.function(*(np.broadcast_to(array, weights.shape) for array in arguments))
                means = means + np.array([(weights * value).sum() for value in values])
        if np.iscomplexobj(means) or not all(np.isfinite(array).all() for array in [means, *constants]):
            raise NotApplicable("The formula is undefined in some row.")
        return means

    def _refine(self, dimensions: int) -> None:
        """Take more points until two rules agree."""
        last = np.array(np.inf)
        for order in _ORDERS:
            if order**dimensions * len(self.inputs.shares) > _MAX_POINTS or order**dimensions > 10**6:
                raise TooLarge(f"Averaging over {dimensions} normal draws in each row takes too many points.")
            points, weights = roots_hermitenorm(order)
            grid = np.indices([order] * dimensions).reshape(dimensions, -1)
            masses = (weights / weights.sum())[grid].prod(axis=0)
            matters = masses > 1e-25
            self.scores, self.weights = list(points[grid[:, matters]]), masses[matters]
            values = self(np.zeros(len(self.shifts)))
            if np.allclose(values, last, rtol=_AGREEMENT, atol=_AGREEMENT * abs(values[:-2]).max() + 1e-15):
                return
            last = values
        raise NotApplicable("Quadrature over the normal noise does not settle.")

    def _hoist(self, term: Term) -> Term:
        """The term with a symbol for each largest part that reads only columns and shifts."""
        if self._is_constant(term):
            if not any(isinstance(part, Column | Parameter) for part in walk(term)):
                return term
            return self.constants.setdefault(term, Parameter(f"\nconstant {len(self.constants)}"))
        if not isinstance(term, BRANCHING):
            return term
        args = term.args
        if (
            isinstance(term, Apply)
            and term.op in ("+", "*")
            and (fixed := [*filter(self._is_constant, args)])
        ):
            args = (apply(term.op, *fixed), *(arg for arg in args if not self._is_constant(arg)))
        return with_args(term, map(self._hoist, args))

    def _is_constant(self, term: Term) -> bool:
        return not any(
            part.name not in self.shifts if isinstance(part, Parameter) else _varies(part)
            for part in walk(term)
        )


def _varies(term: Term) -> bool:
    return isinstance(term, Name | Draw | Call) or (isinstance(term, Apply) and term.op == "vector")


def _may_be_invalid(term: Term) -> bool:
    """Whether some row could give this draw a bad argument, which a formula would not show."""
    if not isinstance(term, Draw) or getattr(term.args[0], "op", "") in _ALWAYS_VALID.get(
        term.distribution, ()
    ):
        return False
    constrained = term.args[term.distribution in ("Normal", "LogNormal") :]
    return any(isinstance(part, Name | Column | Draw) for arg in constrained for part in walk(arg))


def _replaced(term: Term, rule: Callable[[Term], Term]) -> Term:
    """The term with ``rule`` applied to each part, innermost first."""
    if isinstance(term, BRANCHING):
        term = with_args(term, [_replaced(arg, rule) for arg in term.args])
    return rule(term)


def _as_name(term: Term) -> Term:
    return Name(term.name) if isinstance(term, Column | Parameter) else term


def _replace_normal_noise(problem: Problem, equations: dict[str, Term]) -> list[str]:
    """Write each normal draw in terms of a symbol for its score, and return those symbols' names."""
    draws = [part for part in problem.subterms() if isinstance(part, Draw)]
    last = problem.equations[problem.outcome]
    # Noise that is added to the outcome has a mean of its own, and a slot may be shared with another law.
    kept = [*(last.args if isinstance(last, Apply) and last.op == "+" else ())]
    kept += [draw for draw in draws if draw.distribution != "Normal"]
    slots = {draw.slot for draw in draws} - {part.slot for part in kept if isinstance(part, Draw)}
    names: Mapping[int, str] = {slot: f"\nscore {slot}" for slot in sorted(slots)}

    def rule(term: Term) -> Term:
        if not (isinstance(term, Draw) and term.slot in names):
            return term
        return apply("+", term.args[0], apply("*", term.args[1], Parameter(names[term.slot])))

    equations.update({node: _replaced(term, rule) for node, term in equations.items()})
    return list(names.values())
