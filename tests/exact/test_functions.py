"""The contract of every function's definition. A new definition is tested here without being named."""

import pickle
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
import sympy
from flint import arb, fmpq
from sympy import Rational

import symrsv as sr
from symrsv.core.floats import as_float
from symrsv.core.functions import defined, definition, find, of_class
from symrsv.core.functions.fallbacks import lambdified
from symrsv.core.precision import working_precision
from symrsv.exact.compiler import Compiler
from symrsv.exact.noise.law import Law

# A few of SymPy's that have no definition stand for the rest.
FUNCTIONS = [*defined().values(), *map(definition, ["besselj", "acot", "zeta", "Ei", "sech", "atan2"])]
each_function = pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.name)
GRID = [Rational(n, 8) for n in (-21, -16, -8, -5, -2, 0, 1, 4, 7, 8, 11, 19)]
CHANGE = {"X": 0}, {"X": 1}
x = sympy.Symbol("x")


def points(function):
    """Each point with SymPy's value there, which is None where that is not a finite real."""
    count = function.arity[0]
    for point in product(GRID if count < 2 else GRID[count - 1 :: count + 1], repeat=count):
        try:
            value = sympy.S(function.form(*point)).rewrite(sympy.erfcinv, sympy.erfinv).evalf(30)
        except (ArithmeticError, ValueError):
            value = sympy.nan
        yield point, float(value) if value.is_Number and value.is_finite else None


def is_outside(function, point):
    """A definition may ask for more than SymPy does, which continues some functions past their integrals."""
    if function.condition is None:
        return False
    return not Compiler(Law(None), {}, 0)(function.condition(*(fmpq(arg.p, arg.q) for arg in point)))({})


def called(function, args):
    return f"{function.name}({', '.join(f'({arg})' for arg in args)})"


@each_function
def test_exact_values_arrays_and_balls_agree_with_sympy(function):
    for point, expected in points(function):
        model = sr.Model(f"Y = X*{called(function, point)}")
        if expected is None or is_outside(function, point):
            for door in sr.rsv, sr.estimate:
                with pytest.raises(sr.UndefinedValue):
                    door(model, *CHANGE)
            continue
        close = pytest.approx(expected, rel=1e-11, abs=1e-13)
        assert as_float(sr.rsv(model, *CHANGE).total) == close, point
        assert float(np.ravel(function.array(*(np.array([float(arg)]) for arg in point)))[0]) == close, point
        with working_precision(100):
            ball = function.ball(*(arb(fmpq(arg.p, arg.q)) for arg in point))
        assert float(ball.mid()) == close, point
        if function.exact:
            assert function.exact(*(Fraction(arg.p, arg.q) for arg in point)) == close


@each_function
def test_what_a_definition_claims_is_true(function):
    values = {point: value for point, value in points(function) if value is not None}
    assert function.range.holds(np.array([*values.values()])).all()
    assert pickle.loads(pickle.dumps(function)) is function
    for (point, value), (other, other_value) in product(values.items(), repeat=2):
        if all(a <= b for a, b in zip(point, other, strict=True)):
            assert function.direction * (other_value - value) >= 0
        if function.outward and abs(point[0]) < abs(other[0]):
            assert function.outward * (other_value - value) > 0
        if other == tuple(-arg for arg in point):
            assert not function.is_even or value == pytest.approx(other_value)
            assert function.centre is None or value + other_value == pytest.approx(2 * float(function.centre))
    for point, value in values.items():
        assert not function.is_whole or value == round(value)
        assert not (function.positive_on and function.positive_on.holds(float(point[0]))) or value > 0
        if function.expansion:
            assert float(function.expansion(*point)) == pytest.approx(value)
        if function.inverse:
            assert function.direction
            inverse = lambdified(function.name, function.inverse)
            assert inverse(np.array([value]))[0] == pytest.approx(float(point[0]), abs=1e-7)


@pytest.mark.parametrize("function", [f for f in FUNCTIONS if f.arity[0] == 1], ids=lambda f: f.name)
def test_exact_means_agree_with_samples_and_derivatives_with_differences(function):
    values = {point[0]: value for point, value in points(function) if value is not None}
    low = next(start for start in (Rational(1, 8), Rational(11, 8)) if start in values)
    model = sr.Model(f"U = Bernoulli(1/3); Y = {function.name}({low} + X*U/4) + X*Normal(0, 1)/100")
    exact, sampled = sr.rsv(model, *CHANGE), sr.estimate(model, *CHANGE, seed=1)
    assert sampled.total == pytest.approx(as_float(exact.total), abs=5 * sampled.stderr.total + 1e-9)
    if function.shape == "smooth":
        step = np.diff(function.array(float(low) + np.array([-1e-6, 1e-6])))[0] / 2e-6
        assert float(function.derivative()(low)) == pytest.approx(step, rel=1e-6)
    if function.inverse and not function.expansion:
        level = function.form(low + Rational(1, 16))
        chance = sr.rsv(
            sr.Model(
                {
                    "Y": sympy.Symbol("X")
                    * sympy.Piecewise((1, function.form(low + sr.Uniform(0, 1) / 4) > level), (0, True))
                }
            ),
            *CHANGE,
        )
        assert as_float(chance.total) == pytest.approx(0.75 if function.direction > 0 else 0.25)


def test_functions_are_found_by_name_and_by_class():
    assert find("Max") is find("max") is of_class(sympy.Max)
    assert [find(name) for name in ("Piecewise", "Symbol", "LaplaceTransform", "no_such")] == [None] * 4
    assert of_class(sympy.Function("f")) is None


class exp(sympy.Function):
    """A user's own function, with the name of another."""

    def _eval_evalf(self, bits):
        return sympy.sqrt(self.args[0] + 3)._eval_evalf(bits)


def test_a_users_function_is_its_own_whatever_its_name():
    model = pickle.loads(pickle.dumps(sr.Model({"Y": exp(x)})))
    assert sr.rsv(model, {x: 1}, {x: 6}).total == exp(6) - exp(1)
    assert sr.estimate(model, {x: 1}, {x: 6}).total == pytest.approx(1)
    for door in sr.rsv, sr.estimate:
        with pytest.raises(sr.UndefinedValue):
            door(model, {x: 1}, {x: -4})


@pytest.mark.parametrize(
    ("function", "spelled"),
    [
        (sr.sigmoid, 1 / (1 + sympy.exp(-x))),
        (sr.phi, sympy.exp(-(x**2) / 2) / sympy.sqrt(2 * sympy.pi)),
        (sr.Phi, sympy.erfc(-x / sympy.sqrt(2)) / 2),
    ],
)
def test_the_public_functions_behave_as_sympys_do(function, spelled):
    assert pickle.loads(pickle.dumps(function(x))) == function(x) == sympy.expand(function(x))
    assert sympy.simplify(function(x) - sympy.expand_func(function(x))) == 0
    assert sympy.simplify((function(x).diff(x) - spelled.diff(x)).rewrite(sympy.exp)) == 0
    for point in -40, Rational(1, 3), sympy.pi:
        assert abs(function(point).evalf(40) / spelled.subs(x, point).evalf(50) - 1) < 1e-39
    for modules in "math", "numpy", "mpmath":
        assert float(sympy.lambdify(x, function(x), modules)(0.5)) == pytest.approx(
            float(spelled.subs(x, 0.5))
        )
    assert sympy.latex(function(x) ** 2).endswith(r"^{2}\left(x\right)")


def test_symmetries_simplify_and_equations_solve():
    for function in sr.Phi, sr.sigmoid:
        assert sympy.simplify(function(x) + function(-x)) == 1
        (root,) = sympy.solve(function(x) - Rational(3, 4))
        assert float(function(root)) == pytest.approx(0.75)


def test_sympy_is_not_left_to_work_on_a_huge_argument():
    with pytest.raises(sr.TooLarge, match="up to 1,000"):
        sr.rsv(sr.Model("Y = fibonacci(10**9*X)"), *CHANGE)
    assert as_float(sr.rsv(sr.Model("Y = zeta(2 + 10**9*X)"), *CHANGE).after) == 1
    assert sr.rsv(sr.Model("Y = fibonacci(10*X)"), *CHANGE).total == 55


@pytest.mark.parametrize(
    ("call", "expected"),
    [("digamma(1e12)", 27.631021115928), ("trigamma(1e5)", 1.00000500002e-5), ("erf2(0, 1e12)", 1)],
)
def test_large_arguments_get_their_values_without_exact_sums(call, expected):
    assert sr.rsv(sr.Model(f"X: 0 -> 1; Y = X*{call}")).map(float).total == pytest.approx(expected, rel=1e-10)


def test_a_series_that_does_not_converge_is_refused():
    with pytest.raises(sr.TooLarge, match="besselj"):
        sr.rsv(sr.Model("X: 0 -> 1; Y = besselj(1e5, 1e5*X)"))
