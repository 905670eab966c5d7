"""Noise that the data contradict, judged by what it does to the answer.

A Poisson mediator whose counts vary seven times as much as a Poisson's has the right mean, so a linear
outcome is not affected. Through a log link its variance matters, and half the effect goes missing. So the
flow is worked out again with the fit's own residuals in place of the family's noise.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.terms import BRANCHING, Apply, Call, Draw, Parameter, Term, apply, fold, walk, with_args
from symrsv.errors import Error, ModelError
from symrsv.fitting.joint_errors import joint_covariance, square_root
from symrsv.fitting.record import Record
from symrsv.fitting.study import Study
from symrsv.formats.models.design_matrix import constant, plus, times
from symrsv.formats.models.regression import LEAST_SQUARES, Regression
from symrsv.model.problem import Problem
from symrsv.numeric.analysis import entries
from symrsv.numeric.noise import Uniform
from symrsv.numeric.quadrature import Batch, Means, Observed, Sample
from symrsv.numeric.quadrature.linearity import linear_noise, slot_of

_ROWS, _ROWS_FOR_SPREAD = 200, 50_000
_SCORE = Call("own score", ())
_BY_CHANCE = 3
"""Residuals within so many standard errors of the family's, in every respect tried, contradict nothing."""
_BETTER = {
    "normal": '"empirical", or if it is positive "lognormal" or "gamma"',
    "lognormal": '"gamma" or "empirical"',
    "gamma": '"lognormal" or "empirical"',
    "poisson": '"negative-binomial" or "empirical"',
}


def check_noise(record: Record, study: Study) -> None:
    """Refuses noise that moves a value by more than its standard error and a tenth of the largest value."""
    problem = replace(study.question.problem, evidence=None)
    if not isinstance(problem.functional, str):  # A quantile depends on the noise about as a variance does.
        problem = replace(problem, functional="variance")
    harmless = linear_noise(problem, study.laws) if problem.functional != "variance" else frozenset()
    for regression in (one for one in record.regressions if one.node in study.nodes and not study.unknown):
        node, family = regression.node, regression.family
        if regression.states or regression.is_exact or family == "regressor":
            continue
        if (slot := _slot_of(problem, node, study)) in harmless:
            continue
        if (spread := spread_coefficients(record, regression)) is not None and not record.block_up_to(node):
            scores = record.residuals[node] * np.exp(-regression.design.matrix @ spread)
            scale = partial(
                _with_spread, dict(zip(regression.coefficients[0], spread, strict=True)), slot, study
            )
            fault = (
                f"The spread of {node} changes with its parents, which its {family} equation does not allow"
            )
            advice = (
                'If it is positive, try "lognormal" or "gamma"; or write a known equation with that spread'
            )
            _compare(record, study, problem, scale, Sample(scores[None], _shares(regression)), fault, advice)
        elif (odd := _odd_scores(record, regression)) is not None:
            fault = f'The data contradict the "{family}" noise of {node}'
            advice = f"Give {node} a family that fits, in `fit`: " + _BETTER.get(family, '"empirical"')
            _compare(
                record,
                study,
                problem,
                partial(_with_scores, slot),
                Sample(odd[None], _shares(regression)),
                fault,
                advice,
            )


def _compare(
    record: Record,
    study: Study,
    problem: Problem,
    rewrite: Callable[[Term], Term],
    scores: Sample,
    fault: str,
    advice: str,
) -> None:
    try:
        moved = _moved_values(record, study, problem, rewrite, scores)
    except Error:  # The call itself will say what is wrong with it.
        return
    if moved:
        raise ModelError(
            f"{fault}, and it matters here: with the fit's own residuals, a value of {moved[0]:.3g} becomes "
            f"{moved[1]:.3g}. {advice}."
        )


def spread_coefficients(record: Record, regression: Regression) -> np.ndarray | None:
    """Those of the logarithm of a least-squares node's spread, unless chance explains how it varies."""
    if regression.family not in LEAST_SQUARES or regression.is_exact:
        return None
    rows = slice(None, None, 1 + len(regression.response) // _ROWS_FOR_SPREAD)
    design, squares = regression.design.matrix[rows], record.residuals[regression.node][rows] ** 2
    inverse = np.linalg.pinv(design)
    # Koenker's form of the Breusch-Pagan test does not assume normal noise.
    statistic = len(squares) * (design @ (inverse @ squares)).var() / max(squares.var(), 1e-300)
    if not chdtrc(max(design.shape[1] - 1, 1), statistic) < ndtr(-_BY_CHANCE):
        return None
    coefficients = inverse @ np.full(len(squares), np.log(squares.mean()))
    for _ in range(8):  # Scoring steps of a gamma regression of the squares.
        coefficients += inverse @ np.minimum(squares * np.exp(-design @ coefficients) - 1, 30)
    return coefficients / 2


def _shares(regression: Regression) -> np.ndarray:
    return regression.weights[None] / regression.weights.sum()


def _odd_scores(record: Record, regression: Regression) -> np.ndarray | None:
    """The normal score of each row's noise, unless those look like a standard normal's, or there is none."""
    scores = _scores(record, regression)
    return scores if scores is not None and _is_odd(scores, _shares(regression)[0], regression) else None


def _scores(record: Record, regression: Regression) -> np.ndarray | None:
    family, node, y = regression.family, regression.node, regression.response
    if family == "empirical":
        return None
    extra, index = regression.estimates[-1], record.likelihoods[node].fitted_index
    if family in ("normal", "lognormal"):
        return record.residuals[node] / np.sqrt(extra) if extra > 0 else None
    if regression.trials:
        law, args = (
            "Binomial",
            [regression.trials.values, ndtr(index) if family == "probit" else 1 / (1 + np.exp(-index))],
        )
    elif family == "gamma":
        law, args = "Gamma", [1 / extra, extra * np.exp(index)]
    else:
        law, args = (
            ("Poisson", [np.exp(index)])
            if family == "poisson"
            else ("NegativeBinomial", [np.exp(index), 1 / extra])
        )
    definition = DISTRIBUTIONS[law]
    # A count stands for a range of levels, from which one is drawn.
    share = np.random.default_rng(0).random(len(y))
    with np.errstate(all="ignore"):
        ends = [np.array(definition.array_tails(value, *args)) for value in (y - definition.is_discrete, y)]
    lower, upper = np.maximum(share * ends[0] + (1 - share) * ends[1], 1e-200)
    return np.where(lower < 0.5, ndtri(lower), -ndtri(upper))


def _is_odd(scores: np.ndarray, shares: np.ndarray, regression: Regression) -> bool:
    size = regression.size if regression.is_frequency else 1 / (shares @ shares)
    # Hermite polynomials of a standard normal have mean 0 and the variance k!.
    hermite = [
        (scores**2 - 1) / 2**0.5,
        (scores**3 - 3 * scores) / 6**0.5,
        (scores**4 - 6 * scores**2 + 3) / 24**0.5,
    ]
    below = [((scores < z) - ndtr(z)) / np.sqrt(ndtr(z) * ndtr(-z)) for z in (-1, -0.5, 0, 0.5, 1)]
    return any(abs(shares @ values) * np.sqrt(size) > _BY_CHANCE for values in [*hermite, *below])


def _slot_of(problem: Problem, node: str, study: Study) -> Hashable:
    """The slot of the node's own noise, which a node with correlated noise keeps in another."""
    cells = {
        key: term for name, equation in problem.equations.items() for key, term in entries(name, equation)
    }
    key = next(
        ((group, names.index(node)) for group, names in problem.members.items() if node in names), node
    )
    term = cells.get(f"noise({node})", cells[key])
    slots = (slot_of(part, study.laws) for part in walk(term))
    return next((slot for slot in slots if slot is not None), None)


@dataclass(frozen=True)
class _Quantile:
    distribution: str

    def __call__(self, scores: np.ndarray, *args: np.ndarray) -> np.ndarray:
        return DISTRIBUTIONS[self.distribution].array_quantile(Uniform(scores), *args)


def _with_scores(slot: Hashable, term: Term) -> Term:
    """The slot's draw, at the fit's own scores."""
    if not (isinstance(term, Draw) and term.slot == slot):
        return term
    return _SCORE if term.distribution == "Normal" else Call(term.distribution, (_SCORE, *term.args))


def _with_spread(coefficients: Mapping[str, float], slot: Hashable, study: Study, term: Term) -> Term:
    """The sum that holds the slot's noise, with the fit's own scores times their spread in its place."""
    if not (isinstance(term, Apply) and term.op == "+"):
        return term
    kept = [arg for arg in term.args if all(slot_of(part, study.laws) != slot for part in walk(arg))]
    index = []
    for addend in kept if len(kept) < len(term.args) else ():
        first, *rest = addend.args if isinstance(addend, Apply) and addend.op == "*" else [addend]
        if isinstance(first, Parameter) and first.name in coefficients:
            index.append(times([constant(coefficients[first.name]), *rest]))
    return plus([*kept, times([apply("exp", plus(index)), _SCORE])]) if index else term


def _moved_values(
    record: Record, study: Study, problem: Problem, rewrite: Callable[[Term], Term], scores: Sample
) -> tuple[float, float] | None:
    """The value that the residuals move the most, before and after, if that is too far."""

    def rewritten(term: Term, args: list[Term]) -> Term:
        return rewrite(with_args(term, args) if isinstance(term, BRANCHING) else term)

    equations = {node: fold(term, rewritten) for node, term in problem.equations.items()}
    centre = study.centre.thinned(_ROWS)
    quantiles: Mapping[str, Sequence[Callable[..., np.ndarray]]] = {
        name: [_Quantile(name)] for name in DISTRIBUTIONS
    }
    samples, functions = {**centre.samples, "own score": scores}, {**centre.functions, **quantiles}
    own = replace(centre, samples=samples, functions=functions)
    assumed = Means(problem, centre, study.inputs, study.laws)
    laws = {**study.laws, "own score": Observed("own score")}
    other = Means(replace(problem, equations=equations), own, study.inputs, laws)
    old, new = assumed.values[:-1], other.values[:-1]
    gaps = abs(new - old) - 2 * (assumed.errors + other.errors)[:-1]
    if not (gaps > abs(old).max(initial=0) / 10).any():
        return None
    gaps *= (gaps > abs(old).max() / 10) & (gaps > _standard_errors(record, assumed, centre)[:-1])
    return (old[gaps.argmax()], new[gaps.argmax()]) if gaps.any() else None


def _standard_errors(record: Record, means: Means, centre: Batch) -> np.ndarray:
    """Rough ones, from a step of a tenth of a standard error in each direction."""
    names, entries = list(centre.values), joint_covariance(record)
    root = square_root(np.array([[entries.get((one, other), 0.0) for other in names] for one in names]))
    values = {
        name: centre.values[name] + np.append(0, steps / 10) for name, steps in zip(names, root, strict=True)
    }
    functions = {name: list(each) * (1 + root.shape[1]) for name, each in centre.functions.items()}
    return 10 * np.linalg.norm(means.changes(replace(centre, values=values, functions=functions)), axis=1)
