"""The columns of a statsmodels formula fit, each as model text.

Every column is also recomputed from the data, and must equal the one that was fitted. So a function that does
not mean what its name suggests is refused, not mistranslated.
"""

import ast
import operator
import re
from collections.abc import Iterator
from itertools import product
from math import prod
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symrsv.core.symbols import name_of
from symrsv.errors import ModelError
from symrsv.model.tokens import quote

_OPERATORS: dict[type, tuple[str, Any]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.Pow: ("**", operator.pow),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.BitAnd: ("and", np.logical_and),
    ast.BitOr: ("or", np.logical_or),
}
_FUNCTIONS = {name: name + "({})" for name in "exp log sqrt abs floor ceil sign sin cos tan tanh".split(" ")}  # noqa: SIM905
_FUNCTIONS |= {
    "log1p": "log(1 + {})",
    "log2": "log({}, 2)",
    "log10": "log({}, 10)",
    "square": "({}**2)",
    "power": "({}**{})",
    "minimum": "min({}, {})",
    "maximum": "max({}, {})",
}


class Column(NamedTuple):
    """Model text that needs no further brackets, and its value in each row of the data."""

    text: str
    values: Any


class Design:
    """``columns`` holds the text of each column of a fitted model's design matrix, in order."""

    def __init__(self, model: Any) -> None:
        data = model.data
        self.formula = " ".join(str(model.formula).split())
        self.frame = pd.DataFrame(data.frame)
        self.variables: dict[str, None] = {}
        self.memberships: dict[str, None] = {}
        """For each categorical factor, text that is 1 at the levels that were fitted and otherwise 0."""
        specification = getattr(data, "model_spec", None) or data.design_info
        self.is_patsy = hasattr(specification, "term_codings")
        fitted = np.delete(np.arange(len(self.frame)), getattr(data, "missing_row_idx", []))
        with np.errstate(all="ignore"):
            terms = list(self._patsy(specification) if self.is_patsy else self._formulaic(specification))
        # Within a term, the leftmost factor's columns vary fastest.
        columns = [factors[::-1] for term in terms for factors in product(*term[::-1])]
        if (len(fitted), len(columns)) != model.exog.shape:
            raise self.error("The data or the columns differ from those that were fitted. Fit it again")
        for name, factors, expected in zip(model.exog_names, columns, model.exog.T, strict=True):
            values = prod((factor.values for factor in factors), start=np.ones(len(self.frame)))[fitted]
            if not np.allclose(values, expected, rtol=1e-5, atol=1e-9 * abs(expected).max()):
                raise self.error(
                    f"The column {name} is not what its formula gives on the data. If the data have changed, "
                    "fit it again; otherwise store the term as a column"
                )
        self.columns = ["*".join(factor.text for factor in factors) for factors in columns]

    def error(self, message: str) -> ModelError:
        return ModelError(f"In the fit of {self.formula}: {message}.")

    def _patsy(self, design: Any) -> Iterator[list[list[Column]]]:
        """For each term, each of its factors' columns."""
        for subterm in (subterm for subterms in design.term_codings.values() for subterm in subterms):
            contrasts = subterm.contrast_matrices
            yield [
                self._coded(factor.name(), design.factor_infos[factor].categories, contrasts[factor].matrix)
                if factor in contrasts
                else [self.translate(factor.name())]
                for factor in subterm.factors
            ]

    def _formulaic(self, specification: Any) -> Iterator[list[list[Column]]]:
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

    def _coded(self, code: str, levels: Any, matrix: np.ndarray) -> list[Column]:
        """A categorical factor's columns: ``matrix`` has each level's value in each."""
        variable = self.translate(code)
        if all(isinstance(level, bool | np.bool_) for level in levels) and variable.text.startswith("("):
            tests = [variable.text if level else f"(not {variable.text})" for level in levels]
        else:
            tests = [f"({variable.text} == {self._literal(level, code)})" for level in levels]
            self.memberships[" + ".join(tests)] = None
        rows = np.array([variable.values == level for level in levels], dtype=float)
        columns = []
        for weights in matrix.T:
            parts = [
                test if w == 1 else f"{_number(w)}*{test}"
                for w, test in zip(weights, tests, strict=True)
                if w
            ]
            columns.append(Column(parts[0] if len(parts) == 1 else f"({' + '.join(parts)})", weights @ rows))
        return columns

    def _literal(self, value: Any, code: str) -> str:
        if isinstance(value, str) and "\n" not in value:
            return '"' + value.replace('"', '""') + '"'
        if isinstance(value, Real | np.bool_) and np.isfinite(float(value)):
            return _number(value)
        raise self.error(f"{code} has the level {value!r}. Make its levels numbers or text")

    def translate(self, code: str) -> Column:
        """A factor's Python code, which is read but never run."""
        if code in self.frame.columns:
            return self._variable(code)
        try:
            python = re.sub(r"`([^`]+)`", lambda match: f"Q({match[1]!r})", code)
            return self._expression(ast.parse(python.strip(), mode="eval").body)
        except (SyntaxError, TypeError, ValueError, IndexError):
            raise self._unsupported(code) from None

    def _unsupported(self, code: str) -> ModelError:
        return self.error(
            f"The term {code} is not supported. Use arithmetic, comparisons, C(), center(), standardize() "
            f"and NumPy's {', '.join(_FUNCTIONS)}"
        )

    def _variable(self, name: str) -> Column:
        if name not in self.frame.columns:
            raise self.error(f"{name} is not a column of the data. Store it as one, or write its value")
        self.variables[name_of(name)] = None
        cells = self.frame[name]
        if pd.api.types.is_numeric_dtype(cells):
            return Column(quote(name_of(name)), cells.to_numpy(dtype=float, na_value=np.nan))
        return Column(quote(name_of(name)), cells.astype(object).where(cells.notna(), np.nan).to_numpy())

    def _expression(self, node: ast.expr) -> Column:
        match node:
            case ast.Name(name) | ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
                return self._variable(name)
            case ast.Constant(value):
                return Column(self._literal(value, ast.unparse(node)), value)
            case ast.UnaryOp(ast.USub(), operand):
                text, values = self._expression(operand)
                return Column(f"(-{text})", -1.0 * values)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                (sign, function), a, b = _OPERATORS[type(op)], self._expression(left), self._expression(right)
                return Column(f"({a.text} {sign} {b.text})", 1.0 * function(a.values, b.values))
            case ast.Call(ast.Name("C" | "I"), [inner, *_]):
                return self._expression(inner)
            case ast.Call(ast.Name("center" | "standardize" | "scale" as name), [inner], []):
                text, values = self._expression(inner)
                mean, sd = np.nanmean(values), np.nanstd(values, ddof=name == "scale" and not self.is_patsy)
                if name == "center":
                    return Column(f"({text} - {_number(mean)})", values - mean)
                return Column(f"(({text} - {_number(mean)})/{_number(sd)})", (values - mean) / sd)
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name(), name), args, []) if name in _FUNCTIONS:
                texts, arrays = zip(*map(self._expression, args), strict=True)
                return Column(_FUNCTIONS[name].format(*texts), getattr(np, name)(*arrays))
        raise self._unsupported(ast.unparse(node))


def _number(value: Any) -> str:
    return repr(float(value)).removesuffix(".0")
