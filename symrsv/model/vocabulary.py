"""What the name in a call stands for: a draw, a built-in function, or a function of the model's own."""

from collections.abc import Collection, Mapping, Sequence

import sympy

from symrsv.core import functions
from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.functions import Definition
from symrsv.core.inputs import suggestion
from symrsv.core.terms import Apply, Call, Draw, Term, apply
from symrsv.errors import ModelError

RESERVED = frozenset(
    """exp log sqrt abs floor ceil sign sin cos tan tanh erf sigmoid Phi min max pi Max Min Abs ceiling
    Normal LogNormal Uniform DiscreteUniform Bernoulli Binomial Poisson Exponential Gamma
    Categorical""".split()  # noqa: SIM905
)
"""No undefined function may have one of these names. It may have any other, and hides the built-in one.

So adding a function or a distribution never changes what a model means.
"""
REDUCERS = {"sum": "+", "prod": "*", "min": "min", "max": "max", "any": "or", "all": "and"}

# SymPy has functions with these names, but whoever writes one in a model most likely wants noise.
_LIKE_DRAWS = ("bernoulli", "binomial", "beta")
_SYMPY_PREFIX = "sympy."
_OTHER_NAMES = {
    **dict.fromkeys(["expit", "logistic", "plogis", "invlogit", "inv_logit"], "sigmoid"),
    **dict.fromkeys(["N", "rnorm", "norm", "Gaussian"], "Normal"),
    "pnorm": "Phi",
    "dnorm": "phi",
    "qnorm": "probit",
    "qlogis": "logit",
    "runif": "Uniform",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "maximum": "max",
    "minimum": "min",
}
_REWRITES = {
    **dict.fromkeys(["ifelse", "where", "Piecewise"], "Write `a if condition else b`."),
    **dict.fromkeys(["pow", "power"], "Write a power as x**y."),
    **{name: f"Write {name}(X[i] for i in 1..4)." for name in ("sum", "prod", "any", "all")},
    **{f"log{base}": f"Write log(x, {base})." for base in (2, 10)},
    "mean": "Write sum(X[i] for i in 1..4)/4.",
    "round": "Write floor(x + 1/2).",
}


def call_term(
    name: str, args: Sequence[Term], declared: Collection[str], classes: Mapping[str, sympy.FunctionClass]
) -> Term:
    """``name(*args)`` in a model that has ``declared`` functions, some of them SymPy ``classes``."""
    if name in declared:
        own = functions.of_class(classes[name]) if name in classes else None
        return Call(name, tuple(args)) if own is None else applied(own, args)
    if name in DISTRIBUTIONS:
        return drawn(name, args)
    if name == "root" and len(args) == 2:
        return apply("**", args[0], apply("inv", args[1]))
    found = None if name in _LIKE_DRAWS else functions.find(name.removeprefix(_SYMPY_PREFIX))
    if found is None:
        raise ModelError(_unknown(name, declared))
    if found.name == "log" and len(args) == 2:
        return apply("*", Apply("log", (args[0],)), apply("inv", Apply("log", (args[1],))))
    return applied(found, args)


def applied(function: Definition, args: Sequence[Term]) -> Apply:
    if fault := function.arity_fault(len(args)):
        draw = function.name.capitalize()
        raise ModelError(fault + f" For noise, write {draw}(...)." * (draw in DISTRIBUTIONS))
    return Apply(function.name, tuple(args))


def drawn(distribution: str, args: Sequence[Term]) -> Draw:
    definition = DISTRIBUTIONS[distribution]
    if fault := definition.arity_fault(len(args)) or definition.literal_fault(args):
        raise ModelError(fault)
    return Draw(distribution, tuple(args))


def spelling(function: str) -> str:
    """How text names the built-in function."""
    return _SYMPY_PREFIX + function if function in _LIKE_DRAWS else str(function)


def _unknown(name: str, declared: Collection[str]) -> str:
    if name in _LIKE_DRAWS:
        advice = f" Did you mean {name.capitalize()}? That is the draw; SymPy's function is {spelling(name)}."
    elif name in _REWRITES:
        advice = f" {_REWRITES[name]}"
    elif name in _OTHER_NAMES:
        advice = f" Did you mean {_OTHER_NAMES[name]}?"
    else:
        bare = name.rpartition(".")[2]  # as in np.exp
        advice = suggestion(bare, {*functions.defined(), *DISTRIBUTIONS, *REDUCERS, *declared})
    return (
        f"Unknown function {name}.{advice} "
        f"Declare an undefined function with `function {name}`; for a product write {name}*(...)."
    )
