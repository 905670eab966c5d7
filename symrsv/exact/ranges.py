"""What is known of symbolic parameters: what the user assumes, and what the model needs to be valid.

In ``T = Exponential(l*exp(b*X))`` the rate must be positive. It is l in the background and l·exp(b) in the
foreground, and the exponential is positive, so l > 0. Results may rely on that, and `subs` enforces it.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product
from math import prod

import sympy
from flint import fmpq

from symrsv.core.assumptions import Assumption
from symrsv.core.distributions import DISTRIBUTIONS
from symrsv.core.distributions.rules import whole
from symrsv.core.functions import find
from symrsv.core.terms import BRANCHING, ZERO, Apply, Draw, Parameter, Term, apply, is_comparison
from symrsv.exact.algebra.bounds import bounds
from symrsv.exact.algebra.expressions import Writer
from symrsv.exact.algebra.factoring import factors, lowest_terms
from symrsv.exact.algebra.intervals import as_rational
from symrsv.exact.algebra.kinds import PARAMETRIC
from symrsv.exact.algebra.logic import truth
from symrsv.exact.algebra.polynomial import (
    INDICATORS,
    Atom,
    Poly,
    Scalar,
    atoms_within,
    factors_in,
    is_constant,
    is_noisy,
    is_random,
    product_of,
    rational,
    terms_of,
)
from symrsv.exact.algebra.rewriting import substitute
from symrsv.exact.algebra.signs import signs
from symrsv.exact.algebra.symbols import Known, Link
from symrsv.exact.sketch import Sketch
from symrsv.model.question import Question

Ranges = Mapping[str, Known]
Guards = tuple[Term, ...]

_MOST_TERMS = 16  # in an inequality worth keeping
_MOST_LINKS = 20  # of one parameter
_MOST_GUARDS = 30  # operands of one `and` or `or` that are looked into
_MOST_DRAWS = 4  # whose extreme values are tried together


def parameter_ranges(question: Question) -> dict[str, Known]:
    """Holds only the parameters of which something is known."""
    ranges = {name: Known(name, assumption) for name, assumption in question.assumptions.items()}
    equations = question.problem.equations if question.outline.parameters else {}
    tests = []
    for test, guards in (test for term in equations.values() for test in _tests(term)):
        if guards or not _learn_directly(ranges, test):
            tests.append((test, guards))
    # What the first round learns, such as a > 0, may let the second learn from a*b > 0.
    for _ in range(2 if tests else 0):
        sketch, learned, is_open = Sketch(question.problem, ranges), dict(ranges), False
        for margin, is_strict in dict.fromkeys(_margins(sketch, tests)):
            is_open |= not _learn(learned, margin, is_strict)
        if learned == ranges or not is_open:
            return learned
        ranges = learned
    return ranges


def requirements(question: Question, ranges: Ranges) -> list[tuple[Scalar, bool]]:
    """What a valid model needs to be positive (True) or not negative (False), beyond the ranges."""
    tests = [
        (inequality, guards)
        for term in question.problem.equations.values()
        for test, guards in _tests(term, with_divisors=True)
        for inequality in _as_inequalities(test)
    ]
    return [
        (margin, is_strict)
        for margin, is_strict in dict.fromkeys(_margins(Sketch(question.problem, ranges), tests))
        if not bounds(margin).signs() <= ({1} if is_strict else {0, 1})
    ]


def _as_inequalities(test: Apply) -> list[Apply]:
    if test.op == "!=":
        return [Apply(">", (Apply("abs", (apply("+", test.args[0], apply("neg", test.args[1])),)), ZERO))]
    return [Apply("<=", test.args), Apply(">=", test.args)] if test.op == "==" else [test]


def violations(ranges: Ranges, write: Writer) -> list[tuple[sympy.Basic, str]]:
    """The conditions under which parameters break what was taken to be known, each with the reason."""
    found: dict[sympy.Basic, str] = {}
    for name, assumption, links in ranges.values():
        symbol, reason = write.symbol(name), f"they need {assumption.describe(name)}"
        for relation, number in assumption.comparisons():
            found[sympy.Rel(symbol, rational(number), _OPPOSITE[relation], evaluate=False)] = reason
        if assumption.integer:
            found[sympy.Ne(symbol, sympy.floor(symbol, evaluate=False), evaluate=False)] = reason
        for terms, is_strict in sorted(links):
            margin = sympy.Add(*(rational(c) * prod(write.symbol(x) ** p for x, p in m) for m, c in terms))
            test = sympy.Rel(margin, 0, "<=" if is_strict else "<", evaluate=False)
            found[test] = f"they need {margin} {'>' if is_strict else '>='} 0"
    return list(found.items())


_MIRROR = str.maketrans("<>", "><")
_OPPOSITE = {">": "<=", ">=": "<", "<": ">=", "<=": ">", "!=": "=="}


def _tests(equation: Term, with_divisors: bool = False) -> Iterator[tuple[Apply, Guards]]:
    """The comparisons that the equation's steps need, each with the conditions that lead to it."""
    pending: list[tuple[Term, Guards]] = [(equation, ())]
    while pending:
        term, guards = pending.pop()
        needs: list[Term] = []
        match term:
            case Apply("if", (test, then, otherwise)):
                pending += [
                    (test, guards),
                    (then, (*guards, test)),
                    (otherwise, (*guards, Apply("not", (test,)))),
                ]
                continue
            case Apply("and" | "or" as op, args):
                passed = [arg if op == "and" else Apply("not", (arg,)) for arg in args[:_MOST_GUARDS]]
                pending += [
                    (arg, (*guards, *passed[:place])) for place, arg in enumerate(args[:_MOST_GUARDS])
                ]
                continue
            case Apply("vector", args):  # its entries may read each other
                pending += [(args[0], guards)]
                continue
            case Draw(name, args):
                needs = [test for test, _ in DISTRIBUTIONS[name].rules(*args)]
            case Apply("**", (base, fmpq() as exponent)) if exponent.q != 1:
                needs = [Apply(">=" if exponent > 0 else ">", (base, ZERO))]
            case Apply("inv", (divisor,)) if with_divisors:
                needs = [Apply("!=", (divisor, ZERO))]
            case Apply("**", (divisor, fmpq() as exponent)) if exponent < 0 and with_divisors:
                needs = [Apply("!=", (divisor, ZERO))]
            case Apply(op, args) if function := find(op):
                needs = function.conditions(args)
        yield from ((test, guards) for test in needs if isinstance(test, Apply) and is_comparison(test.op))
        pending += [(arg, guards) for arg in (term.args if isinstance(term, BRANCHING) else ())]


def _learn_directly(ranges: dict[str, Known], test: Apply) -> bool:
    """Takes in the commonest kind of test, which compares numbers and at most one parameter as it stands."""
    if type(first := test.args[0]) is Parameter and test == whole(first, "")[0]:
        _narrow(ranges, first.name, Assumption(integer=True))
        return True
    others = [arg for arg in test.args if type(arg) is not fmpq]
    if len(others) != 1 or type(others[0]) is not Parameter:
        return not others
    for relation, (left, right) in zip(test.op.split(), pairwise(test.args), strict=True):
        if type(right) is fmpq and type(left) is Parameter:
            _narrow(ranges, left.name, Assumption.compared(relation, right))
        elif type(left) is fmpq and type(right) is Parameter:
            _narrow(ranges, right.name, Assumption.compared(relation.translate(_MIRROR), left))
    return True


def _narrow(ranges: dict[str, Known], name: str, assumption: Assumption) -> None:
    known = ranges.get(name, Known(name))
    narrowed = known.assumption & assumption
    # If no value is left, evaluating the model will say which step is undefined.
    ranges[name] = known if narrowed.is_empty else known._replace(assumption=narrowed)


def _margins(sketch: Sketch, tests: list[tuple[Apply, Guards]]) -> Iterator[tuple[Scalar, bool]]:
    """Scalars in the parameters that are positive (True) or not negative (False) if the model is valid."""
    for test, guards in tests:
        for world in sketch.worlds(test) if sketch.is_parametric(test) else ():
            undecided = [passed for guard in guards if (passed := truth(sketch.value(guard, world))) != 1]
            # Evidence may rule out the values of the noise that lead to a step, or that would break it.
            if not all(map(is_random, undecided)) or (undecided and sketch.problem.evidence):
                continue
            # A model that tests a parameter may be guarding against its invalid values.
            tests_passed = [f.value for f in atoms_within(undecided, lambda f: f.args) if f.op in INDICATORS]
            tested = _parameters_in(tests_passed)
            sides = [sketch.value(side, world) for side in test.args]
            for relation, (left, right) in zip(test.op.split(), pairwise(sides), strict=True):
                margin = right - left if relation[0] == "<" else left - right
                if relation[0] in "<>" and (found := _parameters_in([margin])) and not found & tested:
                    yield margin, len(relation) == 1
                    yield from (
                        (extreme, False)
                        for extreme in (() if undecided or sketch.problem.evidence else _at_extremes(margin))
                    )


def _parameters_in(values: Sequence[Scalar]) -> set[Atom]:
    return {factor for factor in atoms_within(values, lambda f: f.flags & PARAMETRIC) if not factor.args}


def _at_extremes(margin: Scalar) -> Iterator[Scalar]:
    """The margin with its independent, bounded draws at the ends of their ranges."""
    draws = atoms_within([margin], is_noisy)
    is_plain = all(
        draw.slot
        and bounds(draw.value).is_finite
        and all(map(is_constant, draw.args))
        and draw.op != "Categorical"
        for draw in draws
    )
    are_powers = all(type(power) is int and power > 0 for f, power in factors_in(margin) if is_noisy(f))
    if is_plain and are_powers and 0 < len({draw.slot for draw in draws}) == len(draws) <= _MOST_DRAWS:
        for ends in product(*(map(as_rational, bounds(draw.value)) for draw in draws)):
            yield substitute([margin], dict(zip(draws, ends, strict=True)))[0]


def _learn(ranges: dict[str, Known], margin: Scalar, is_strict: bool) -> bool:
    """Adds what follows from the margin's sign, and says whether nothing more could be learned from it."""
    if type(margin) is not Poly or len(margin.terms) > _MOST_TERMS:
        return True
    if signs(margin) <= ({1} if is_strict else {0, 1}):
        return True
    margin = _without_known_factors(margin, is_strict)
    if type(margin) is not Poly or not all(
        factor.op == "parameter" and type(power) is int and power > 0 for factor, power in factors_in(margin)
    ):
        return False
    terms = {tuple((f.tag.name, int(p)) for f, p in monomial): c for monomial, c in margin.terms.items()}
    names = {name for monomial in terms for name, _ in monomial}
    name = min(names)
    if terms.keys() - {()} == {((name, 1),)}:
        slope = terms[((name, 1),)]
        relation = (">" if slope > 0 else "<") + ("" if is_strict else "=")
        _narrow(ranges, name, Assumption.compared(relation, -terms.get((), ZERO) / slope))
        return True
    if all(len(ranges.get(name, Known(name)).links) < _MOST_LINKS for name in names):
        for name in sorted(names):
            known = ranges.get(name, Known(name))
            ranges[name] = known._replace(links=known.links | {Link(tuple(sorted(terms.items())), is_strict)})
    return False


def _without_known_factors(margin: Poly, is_strict: bool) -> Scalar:
    """A simpler scalar with the margin's sign."""
    term, sums = lowest_terms(margin) or factors(margin)
    if not term:
        return term
    ((monomial, number),) = terms_of(term).items()
    parts = [(product_of([(f, 1)]), power) for f, power in monomial] + list(sums.items())
    result: Scalar = number
    for part, power in parts:
        # A factor of a positive product is not 0, and neither is a divisor.
        possible = signs(part) - ({0} if is_strict or power < 0 else set())
        if type(power) is not int or power % 2 == 0:
            if not is_strict and 0 in possible:
                return margin
        elif possible in ({1}, {-1}):
            result = result * possible.pop()
        else:
            result = result * part
    return result
