"""The columns of a regression formula, each as a term of the model language with its value in every row.

A formula's code is read, and never run. For a fit that was made elsewhere, every column must also equal the
one that was fitted. So a function that does not mean what its name suggests is refused, not mistranslated.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from symrsv.core.names import name_of
from symrsv.core.terms import ONE, ZERO, Apply, Label, Name, Term, apply
from symrsv.errors import ModelError
from symrsv.model.values import ValueReader

Level: TypeAlias = str | float

_ARITHMETIC: dict[type, tuple[Callable[[Term, Term], Term], Callable[..., np.ndarray]]] = {
    ast.Add: (lambda a, b: plus([a, b]), operator.add),
    ast.Sub: (lambda a, b: plus([a, apply("neg", b)]), operator.sub),
    ast.Mult: (lambda a, b: times([a, b]), operator.mul),
    ast.Div: (lambda a, b: times([a, apply("inv", b)]), operator.truediv),
    ast.Pow: (lambda a, b: apply("**", a, b), operator.pow),
    ast.BitAnd: (lambda a, b: apply("and", a, b), np.logical_and),
    ast.BitOr: (lambda a, b: apply("or", a, b), np.logical_or),
}
_COMPARISONS = {
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
}
_SAME_NAME = ("exp", "log", "sqrt", "abs", "floor", "ceil", "sign", "sin", "cos", "tan", "tanh")
_REWRITTEN: dict[str, Callable[..., Term]] = {
    "log1p": lambda x: apply("log", plus([ONE, x])),
    "log2": lambda x: times([apply("log", x), apply("inv", apply("log", constant(2)))]),
    "log10": lambda x: times([apply("log", x), apply("inv", apply("log", constant(10)))]),
    "square": lambda x: apply("**", x, constant(2)),
    "power": lambda x, y: apply("**", x, y),
    "minimum": lambda x, y: apply("min", x, y),
    "maximum": lambda x, y: apply("max", x, y),
}


def constant(value: Level) -> Term:
    """A level or a float as a term, with the decimal that it prints as."""
    return Label(value) if isinstance(value, str) else ValueReader().term(float(value), "A fitted value")


def plus(terms: Sequence[Term]) -> Term:
    return apply("+", *terms) if terms else ZERO


def times(terms: Sequence[Term]) -> Term:
    factors = [term for term in terms if term != ONE]
    return apply("*", *factors) if factors else ONE


class Factor(NamedTuple):
    """A term, and its value in each row of the data."""

    term: Term
    values: Any


@dataclass
class Design:
    """A design matrix, with each column's name and term."""

    names: list[str]
    terms: list[Term]
    matrix: np.ndarray
    levels: dict[Term, tuple[Level, ...]] = field(default_factory=dict)
    """For each categorical factor, the levels that were fitted."""

    def without(self, name: str) -> "Design":
        kept = [place for place, other in enumerate(self.names) if other != name]
        names, terms = [self.names[place] for place in kept], [self.terms[place] for place in kept]
        return Design(names, terms, self.matrix[:, kept], self.levels)


class FormulaReader:
    """Reads the factors of one formula against a table."""

    def __init__(self, formula: str, frame: pd.DataFrame, is_patsy: bool = True) -> None:
        self.formula, self.frame, self.is_patsy = " ".join(formula.split()), frame, is_patsy
        self._levels: dict[Term, tuple[Level, ...]] = {}

    def error(self, message: str) -> ModelError:
        shown = self.formula if len(self.formula) < 120 else self.formula[:116] + " ..."
        return ModelError(f"In the fit of {shown}: {message}.")

    def design(self, specification: Any, names: Sequence[str]) -> Design:
        """The design that patsy's ``DesignInfo`` or formulaic's ``ModelSpec`` describes."""
        terms = self._patsy(specification) if self.is_patsy else self._formulaic(specification)
        # Within a term, the leftmost factor's columns vary fastest.
        columns = [factors[::-1] for term in terms for factors in product(*term[::-1])]
        matrix = np.empty((len(self.frame), len(columns)), order="F")
        try:
            with np.errstate(all="ignore"):
                for place, factors in enumerate(columns):
                    matrix[:, place] = prod(factor.values for factor in factors)
        except (TypeError, ValueError):
            raise self.error("A term does arithmetic on text. Compare it with == instead") from None
        products = [times([factor.term for factor in factors]) for factors in columns]
        return Design(list(names), products, matrix, self._levels)

    def _patsy(self, design: Any) -> Iterator[list[list[Factor]]]:
        """For each term, each of its factors' columns."""
        for subterm in (subterm for subterms in design.term_codings.values() for subterm in subterms):
            contrasts = subterm.contrast_matrices
            yield [
                self._coded(factor.name(), design.factor_infos[factor].categories, contrasts[factor].matrix)
                if factor in contrasts
                else [self.translate(factor.name())]
                for factor in subterm.factors
            ]

    def _formulaic(self, specification: Any) -> Iterator[list[list[Factor]]]:
        states = specification.factor_contrasts
        for term in (term for structure in specification.structure for term in structure.scoped_terms):
            factors = []
            for scoped in term.factors:
                code = scoped.factor.expr
                if state := states.get(code):
                    matrix = np.asarray(state.get_coding_matrix(reduced_rank=scoped.reduced))
                    factors.append(self._coded(code, state.levels, matrix))
                else:
                    factors.append([self.translate(code)])
            yield factors

    def _coded(self, code: str, levels: Sequence[object], matrix: np.ndarray) -> list[Factor]:
        """A categorical factor's columns: ``matrix`` has each level's value in each."""
        variable, values = self.translate(code)
        known = tuple(self.level(level, code) for level in levels)
        if all(isinstance(level, bool | np.bool_) for level in levels) and isinstance(variable, Apply):
            tests = [variable if level else apply("not", variable) for level in levels]
        else:
            tests = [apply("==", variable, constant(level)) for level in known]
            self._levels[variable] = known
        places = pd.Index(known).get_indexer(values)
        columns = []
        for weights in matrix.T:
            parts = [times([constant(w), test]) for w, test in zip(weights, tests, strict=True) if w]
            columns.append(Factor(plus(parts), np.append(weights, 0)[places]))
        return columns

    def level(self, value: object, code: str) -> Level:
        if isinstance(value, str) and "\n" not in value:
            return str(value)
        if isinstance(value, Real | np.bool_) and np.isfinite(float(value)):
            return float(value)
        raise self.error(f"{code} has the level {value!r}. Make its levels numbers or text")

    def translate(self, code: str) -> Factor:
        """One factor, from its Python code."""
        if code in self.frame.columns:
            return self._variable(code)
        try:
            with np.errstate(all="ignore"):
                return self._expression(parsed(code))
        except (SyntaxError, TypeError, ValueError, IndexError, RecursionError, MemoryError):
            raise self._unsupported(code) from None

    def _unsupported(self, code: str) -> ModelError:
        return self.error(
            f"The term {code[:80]} is not supported. Use arithmetic and comparisons on numbers, C(), "
            f"center(), standardize() and NumPy's {', '.join([*_SAME_NAME, *_REWRITTEN])}"
        )

    def _variable(self, name: str) -> Factor:
        if name not in self.frame.columns:
            raise self.error(f"{name} is not a column of the data. Store it as one, or write its value")
        return Factor(Name(name_of(name)), cells_of(self.frame[name]))

    def _expression(self, node: ast.expr) -> Factor:
        if (name := column_name(node)) is not None:
            return self._variable(name)
        match node:
            case ast.Constant(value):
                level = self.level(value, ast.unparse(node))
                return Factor(constant(level), level if isinstance(level, str) else np.float64(level))
            case ast.UnaryOp(ast.USub(), operand):
                term, values = self._expression(operand)
                return Factor(apply("neg", term), -1.0 * values)
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                (build, function), a, b = (
                    _ARITHMETIC[type(op)],
                    self._expression(left),
                    self._expression(right),
                )
                return Factor(build(a.term, b.term), 1.0 * function(a.values, b.values))
            case ast.Compare(left, [op], [right]) if type(op) in _COMPARISONS:
                (sign, test), a, b = _COMPARISONS[type(op)], self._expression(left), self._expression(right)
                return Factor(apply(sign, a.term, b.term), 1.0 * test(a.values, b.values))
            case ast.Call(ast.Name("C"), [inner, *_]) | ast.Call(ast.Name("I" | "factor"), [inner], []):
                return self._expression(inner)
            case ast.Call(ast.Name("center" | "standardize" | "scale" as name), [inner], []):
                term, values = self._expression(inner)
                mean, sd = np.nanmean(values), np.nanstd(values, ddof=name == "scale" and not self.is_patsy)
                centred = plus([term, constant(-mean)])
                if name == "center":
                    return Factor(centred, values - mean)
                return Factor(times([centred, constant(1 / sd)]), (values - mean) / sd)
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name(), name), args, []):
                if name in _REWRITTEN or (name in _SAME_NAME and len(args) == 1):
                    terms, arrays = zip(*map(self._expression, args), strict=True)
                    term = _REWRITTEN[name](*terms) if name in _REWRITTEN else apply(name, *terms)
                    return Factor(term, getattr(np, name)(*arrays))
        raise self._unsupported(ast.unparse(node))


def parsed(code: str) -> ast.expr:
    """The syntax tree of a factor, in which backticks quote a name."""
    python = re.sub(r"`([^`]+)`", lambda match: f"Q({match[1]!r})", code)
    return ast.parse(python.strip(), mode="eval").body


def column_name(node: ast.AST) -> str | None:
    """The column that the code names, if it does no more than that."""
    match node:
        case ast.Name(name) | ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
            return name
    return None


def cells_of(column: pd.Series) -> np.ndarray:
    """Floats, with nan for a missing one, or else objects."""
    if isinstance(column.dtype, pd.CategoricalDtype) and pd.api.types.is_numeric_dtype(column.cat.categories):
        return column.astype(float).to_numpy()
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    return column.to_numpy(dtype=object, na_value=np.nan)


def first_collinear(matrix: np.ndarray, share: float = 1e-11) -> int | None:
    """The first column that is a combination of those before it, but for this share of its length."""
    if not matrix.shape[1]:
        return None
    triangle = np.asarray(np.linalg.qr(matrix, mode="r"))
    left = np.zeros(matrix.shape[1])
    left[: len(triangle)] = abs(triangle.diagonal())
    dependent = left <= share * np.linalg.norm(triangle, axis=0)
    return int(dependent.argmax()) if dependent.any() else None
