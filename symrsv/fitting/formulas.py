"""The right-hand side of a formula, such as ``x*m + log(age) + offset(log(years))``, as a list of terms.

Formula text is data. It is parsed here, each factor is read by `FormulaReader`, and patsy sees only the
names and levels of the factors, from which it chooses the contrasts. Nothing is evaluated as Python.
"""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from symrsv.core.inputs import listed, optional_module
from symrsv.core.names import PLAIN_NAME
from symrsv.core.terms import Apply, is_logical
from symrsv.errors import ModelError, TooLarge
from symrsv.formats.models.design_matrix import (
    Design,
    Factor,
    FormulaReader,
    Level,
    column_name,
    parsed,
    plus,
)

Product: TypeAlias = tuple[str, ...]
"""The code of each factor. The empty product is the intercept."""

MAX_COLUMNS, _MAX_FACTOR, _MAX_DEPTH = 1000, 1000, 50
_MAX_CELLS = 200_000_000
QUOTED = r"""`[^`]+`|"[^"]*"|'[^']*'"""
_TOKEN = re.compile(rf"\s*({QUOTED}|\d+\.?\d*(?:[eE][-+]?\d+)?|{PLAIN_NAME}|\*\*|[<>=!]=|\S)")
_CONTRASTS = ("Treatment", "Sum", "Helmert", "Diff", "Poly")


@dataclass
class Formula:
    products: list[Product]
    offsets: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    """The columns that it reads."""


def parse_formula(text: str, whole: str) -> Formula:
    """The terms of a right-hand side. ``whole`` is the statement, for errors."""
    parser = _Parser(text, whole)
    products = parser.sum([()], 0)
    if parser.tokens:
        raise parser.error(
            f"Expected +, -, *, / or : before {parser.tokens[-1]}. Put arithmetic inside I(...)"
        )
    offsets = [product[0] for product in products if len(product) == 1 and product[0].startswith("offset(")]
    products = [product for product in products if not any((offset,) == product for offset in offsets)]
    if any(factor.startswith("offset(") for product in products for factor in product):
        raise parser.error("An offset cannot be part of a product. Add it as a term of its own")
    codes = [offset.removeprefix("offset") for offset in offsets]
    used = {factor for product in products for factor in product}.union(offsets)
    variables = [name for factor, names in parser.factors.items() if factor in used for name in names]
    return Formula(sorted(products, key=len), codes, list(dict.fromkeys(variables)))


class _Parser:
    def __init__(self, text: str, whole: str) -> None:
        self.whole, self.tokens = whole, _TOKEN.findall(text.strip())[::-1]
        self.factors: dict[str, list[str]] = {}
        """Each factor's code, with the columns that it reads."""

    def error(self, message: str) -> ModelError:
        return ModelError(f"In the formula {self.whole[:120]}: {message}.")

    def takes(self, *signs: str) -> str | None:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in signs else None

    def sum(self, products: list[Product], depth: int) -> list[Product]:
        if depth > _MAX_DEPTH:
            raise TooLarge(f"A formula has brackets more than {_MAX_DEPTH} deep. Write out its terms.")
        sign: str | None = self.takes("-", "+") or "+"
        while sign:
            if number := self.takes("0", "1"):
                adds, terms = (sign == "+") == (number == "1"), list[Product]([()])
            else:
                adds, terms = sign == "+", self.product(depth)
            removed: set[frozenset[str]] = set() if adds else set(map(frozenset, terms))
            products = _distinct(term for term in [*products, *terms] if frozenset(term) not in removed)
            sign = self.takes("+", "-")
        return products

    def product(self, depth: int) -> list[Product]:
        products = self.interaction(depth)
        while sign := self.takes("*", "/"):
            others = self.interaction(depth)
            if sign == "/":  # a/b is a + a:b.
                products = _distinct([*products, *_crossed([sum(products, ())], others)])
            else:
                products = _distinct([*products, *others, *_crossed(products, others)])
        return products

    def interaction(self, depth: int) -> list[Product]:
        products = self.power(depth)
        while self.takes(":"):
            products = _crossed(products, self.power(depth))
        return products

    def power(self, depth: int) -> list[Product]:
        base = products = self.atom(depth)
        if self.takes("**", "^"):
            order = self.takes(*"123456789")
            if not order or len(base) == 1:
                raise self.error(
                    "A power crosses the terms of a sum, as in (a + b)^2. For a square write I(x^2)"
                )
            for _ in range(int(order) - 1):
                products = _distinct([*products, *_crossed(products, base)])
        return products

    def atom(self, depth: int) -> list[Product]:
        if self.takes("("):
            products = self.sum([], depth + 1)
            if self.takes("|"):
                raise self.error("Random effects are not supported. For grouped rows, use cluster=")
            if not self.tokens:
                raise self.error("A bracket is never closed. Add its partner")
            if not self.takes(")"):
                raise self.error("Plain brackets only group terms. Write a comparison as I(age > 40)")
            return products
        token = self.tokens.pop() if self.tokens else "the end"
        if not re.fullmatch(rf"`[^`]+`|{PLAIN_NAME}", token):
            raise self.error(
                f"Expected a column's name, but found {token}. Put arithmetic inside I(...), and backticks "
                "around a name with spaces or signs"
            )
        if self.tokens[-1:] != ["("]:
            self.factors[token.strip("`")] = [token.strip("`")]
            return [(token.strip("`"),)]
        return [(self.call(token),)]

    def call(self, function: str) -> str:
        """A factor such as ``log(age)``, as Python code in one spelling."""
        code, depth = function.removeprefix("as."), 0
        while depth or not code.endswith(")"):
            if not self.tokens or len(code) > _MAX_FACTOR:
                raise self.error(f"{function}( is not closed within {_MAX_FACTOR:,} characters")
            token = self.tokens.pop()
            depth += (token == "(") - (token == ")")
            is_name = re.fullmatch(PLAIN_NAME, token) and self.tokens[-1:] != ["("]
            code += f"`{token}`" if is_name and not _is_python_name(token) else token
            code = code.removesuffix("^") + "**" * (token == "^") + " " * (token == ",")
        try:
            tree = parsed(code)
        except (SyntaxError, ValueError, MemoryError):
            raise self.error(f"{code[:80]} is not a valid term. Check its brackets and operators") from None
        self.factors[code] = list(_columns(tree))
        return code


def _is_python_name(name: str) -> bool:
    from keyword import iskeyword

    return name.isascii() and name.isidentifier() and (not iskeyword(name) or name in ("True", "False"))


def _columns(tree: ast.AST) -> Iterable[str]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if (name := column_name(node)) is not None:
            yield name
        elif isinstance(node, ast.Call):
            pending += node.args[: 1 if getattr(node.func, "id", "") == "C" else None][::-1]
        else:
            pending += list(ast.iter_child_nodes(node))[::-1]


def _distinct(products: Iterable[Product]) -> list[Product]:
    found: dict[frozenset[str], Product] = {}
    for product in products:
        found.setdefault(frozenset(product), product)
        if len(found) > MAX_COLUMNS:
            raise TooLarge(f"A formula has more than the limit of {MAX_COLUMNS:,} terms. Use fewer products.")
    return list(found.values())


def _crossed(left: list[Product], right: list[Product]) -> list[Product]:
    return _distinct(tuple(dict.fromkeys(one + other)) for one in left for other in right)


def levels_of(column: pd.Series) -> list[Level]:
    """The values that occur: in the order of a categorical's own categories, and otherwise sorted."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories().cat.categories.tolist()
    return sorted(column.unique().tolist())


class _PatsyFactor:
    """What patsy needs of a factor: its name, and a stand-in for its values."""

    origin = None

    def __init__(self, code: str, values: object) -> None:
        self.code, self.values = code, values

    def name(self) -> str:
        return self.code

    def memorize_passes_needed(self, state: object, environment: object) -> int:
        return 0

    def eval(self, state: object, data: object) -> object:
        return self.values


def build_design(formula: Formula, reader: FormulaReader) -> tuple[Design, Factor | None]:
    """The design matrix, and the offset if there is one."""
    patsy = optional_module("patsy", "fit")
    if any("Intercept" in product for product in formula.products):
        raise reader.error("A column is named Intercept, as the constant term is. Rename it")
    levels = {code: _levels(code, reader) for product in formula.products for code in product}
    sizes = (np.prod([float(len(levels[code] or "1")) for code in product]) for product in formula.products)
    if sum(sizes) > 2 * MAX_COLUMNS:
        widest = max(levels, key=lambda code: len(levels[code]))
        raise TooLarge(
            f"The fit of {reader.formula[:120]} would have more than {MAX_COLUMNS:,} columns: {widest} has "
            f"{len(levels[widest]):,} levels. Merge them, or store the column as numbers."
        )
    factors = {
        code: _PatsyFactor(
            code, patsy.builtins.C(found, _contrast(code, found, reader), found) if found else [0.0]
        )
        for code, found in levels.items()
    }
    terms = [patsy.Term([factors[code] for code in product]) for product in formula.products]
    (information,) = patsy.design_matrix_builders([terms], lambda: iter([{}]), patsy.EvalEnvironment([]))
    if len(information.column_names) * len(reader.frame) > _MAX_CELLS:
        raise TooLarge(
            f"The fit of {reader.formula[:120]} has {len(information.column_names):,} columns, which with so "
            f"many rows is past the limit of {_MAX_CELLS:,} cells. Merge levels, or use fewer terms or rows."
        )
    design = reader.design(information, information.column_names)
    parts = [reader.translate(code) for code in formula.offsets]
    if any(np.asarray(part.values).dtype != float for part in parts):
        raise reader.error("An offset must be a number")
    offset = sum((part.values for part in parts), np.zeros(len(reader.frame)))
    return design, Factor(plus([part.term for part in parts]), offset) if parts else None


def _levels(code: str, reader: FormulaReader) -> list[Level]:
    """A categorical factor's levels, and none for a numeric one."""
    term, values = reader.translate(code)
    if isinstance(term, Apply) and is_logical(term.op):  # As in R, a comparison is a factor.
        return [False, True]
    column = reader.frame.get(getattr(term, "name", None))
    column = pd.Series(values) if column is None else column
    is_numeric = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
    return [] if is_numeric and not code.startswith(("C(", "factor(")) else levels_of(column)


def _contrast(code: str, levels: list[Level], reader: FormulaReader) -> object:
    tree = None if code in reader.frame.columns else parsed(code)
    if not code.startswith("C(") or not isinstance(tree, ast.Call) or len([*tree.args, *tree.keywords]) < 2:
        return None
    patsy = optional_module("patsy", "fit")
    match [*tree.args[1:], *tree.keywords]:
        case [ast.Name(name) | ast.Call(ast.Name(name), [], [])] if name in _CONTRASTS:
            return getattr(patsy, name)
        case [
            ast.Call(ast.Name("Treatment"), [ast.Constant(level)], [])
            | ast.Call(ast.Name("Treatment"), [], [ast.keyword("reference", ast.Constant(level))])
        ]:
            if level not in levels:
                raise reader.error(
                    f"{level!r} is no level of {code}. Use one of {listed([*map(repr, levels)])}"
                )
            return patsy.Treatment(level)
    raise reader.error(
        f"The term {code[:80]} is not supported. C() takes a column and one of {', '.join(_CONTRASTS)}"
    )
