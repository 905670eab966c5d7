"""One model for two tables, in which each node has a source that switches it from the first to the second."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from symrsv.core.terms import BRANCHING, ZERO, Apply, Call, Draw, Name, Term, fold, names, walk
from symrsv.errors import ModelError
from symrsv.fitting.equations import looked_up
from symrsv.fitting.record import Estimates, Record
from symrsv.fitting.rows import DistinctRows
from symrsv.fitting.specification import Specification
from symrsv.formats.models.design_matrix import cells_of, constant, plus
from symrsv.model.model import Model
from symrsv.model.statements import Statements
from symrsv.numeric.quadrature import Batch, Law, Observed, Sample

SIDES = ("before", "after")


def _tagged(name: str, side: str) -> str:
    return f"{name} ({side})"


@dataclass
class _Roots:
    """Nodes without parents that switch together, as their rows in each table."""

    source: str
    tables: list[DistinctRows]
    is_ordered: bool
    """Whether it is one number, so that neighbouring values can be merged."""


class Switching:
    """``model`` has the sources ``sources``, each of which goes from 0 to 1."""

    def __init__(self, spec: Specification, records: Sequence[Record], outcome: str) -> None:
        self.spec, self.records = spec, records
        self.laws: dict[str, Law] = {}
        self.sources: list[str] = []
        self._roots: list[_Roots] = []
        self._definitions: dict[str, Term] = dict(spec.known.definitions)
        block_of = {name: block for block in spec.blocks() for name in block}
        for node in spec.ancestors(outcome):
            if node in spec.parents:
                self._add_equation(node)
            elif node not in self._definitions:
                self._add_roots(block_of.get(node, [node]))
        terms = self._definitions.values()
        functions = {part.function for term in terms for part in walk(term) if isinstance(part, Call)}
        parameters = {name for term in terms for name in names(term)}.difference(self._definitions)
        statements = Statements(definitions=self._definitions, functions=functions, parameters=parameters)
        self.model = Model(replace(statements, decimals=True), outcome)

    def _source(self, nodes: Sequence[str]) -> Name:
        name = f"change in {' and '.join(nodes)}"
        if name in self.spec.order:
            raise ModelError(f"The column {name} has the name of a source. Rename it.")
        self.sources.append(name)
        return Name(name)

    def _add_equation(self, node: str) -> None:
        source = self._source([node])
        term = (
            self._definitions[node] if node in self.spec.known.definitions else self._switched(node, source)
        )
        if source.name not in names(term):  # The equation stays the same, so its source carries nothing.
            is_text = node in self.records[0].open_model.categorical
            term = Apply("if", (source, term, term)) if is_text else plus([term, Apply("*", (ZERO, source))])
        self._definitions[node] = term

    def _switched(self, node: str, source: Name) -> Term:
        sides = []
        for record, side in zip(self.records, SIDES, strict=True):
            equation = next(one for one in record.equations if one.node == node)
            own = {*record.centre.values, *record.centre.samples, *record.centre.functions}
            self.laws |= {
                _tagged(name, side) if name in own else name: law for name, law in equation.laws.items()
            }
            self._definitions |= equation.definitions
            sides.append(_with_tags(equation.definitions[node], own, side))
        return self._merged(source, *sides)

    def _merged(self, source: Name, before: Term, after: Term) -> Term:
        """One term that switches only the parts which differ, so that both sides share their draws."""
        if before == after:
            return before
        if (
            isinstance(before, BRANCHING)
            and isinstance(after, BRANCHING)
            and len(before.args) == len(after.args)
        ):
            has_variables = any(
                isinstance(part, Draw | Call) or (isinstance(part, Name) and part.name in self._definitions)
                for part in walk(before)
            )
            if has_variables and replace(before, args=after.args) == after:
                pairs = zip(before.args, after.args, strict=True)
                return replace(before, args=tuple(self._merged(source, *pair) for pair in pairs))
        return Apply("if", (source, after, before))

    def _add_roots(self, nodes: Sequence[str]) -> None:
        source, tables = self._source(nodes), [record.tables[0] for record in self.records]
        factors = {factor for one in self.records[0].regressions for factor in one.design.levels}
        columns, is_ordered = {}, len(nodes) == 1
        for node in nodes:
            cells = np.concatenate([cells_of(table.frame[node]) for table in tables])
            values: list[Term] = [Call(_tagged(node, side), ()) for side in SIDES]
            if cells.dtype == object:
                levels = _level_order(cells, tables[0].frame[node])
                cells = pd.Index(levels).get_indexer(cells).astype(float)
                values = [looked_up(value, [*map(constant, levels)]) for value in values]
            columns[node], is_ordered = cells, is_ordered and Name(node) not in factors
            self._definitions[node] = Apply("if", (source, values[1], values[0]))
            self.laws |= {_tagged(node, side): Observed(source.name) for side in SIDES}
        key, size = _ranking(np.column_stack(list(columns.values()))), len(tables[0].weights)
        distinct = [
            DistinctRows(
                {n: cells[part] for n, cells in columns.items()},
                table.weights,
                np.arange(len(table.weights)),
                key[part],
            )
            for table, part in zip(tables, (slice(size), slice(size, None)), strict=True)
        ]
        self._roots.append(_Roots(source.name, distinct, is_ordered))

    def batch(self, estimates: Sequence[Estimates]) -> Batch:
        """The model's parameters and samples, from each table's estimates."""
        values: dict[str, np.ndarray] = {}
        samples: dict[str, Sample] = {}
        functions: dict[str, list[Callable[..., np.ndarray]]] = {}
        for place, (found, side) in enumerate(zip(estimates, SIDES, strict=True)):
            values |= {_tagged(name, side): value for name, value in found.values.items()}
            functions |= {_tagged(name, side): each for name, each in found.functions.items()}
            samples |= {_tagged(name, side): replace(one, table=side) for name, one in found.samples.items()}
            for roots in self._roots:
                rows = roots.tables[place]
                shares = rows.shares(found.multipliers[0])
                for node, cells in rows.columns.items():
                    samples[_tagged(node, side)] = Sample(cells[None], shares, side, True, roots.is_ordered)
        return Batch(values, samples=samples, functions=functions)


def _with_tags(term: Term, own: set[str], side: str) -> Term:
    """The term, with the side after each name that belongs to one table's fit."""

    def tagged(part: Term, args: list[Term]) -> Term:
        if isinstance(part, Name) and part.name in own:
            return Name(_tagged(part.name, side))
        if isinstance(part, Call) and part.function in own:
            return Call(_tagged(part.function, side), tuple(args))
        return replace(part, args=tuple(args)) if isinstance(part, BRANCHING) else part

    return fold(term, tagged)


def _level_order(cells: np.ndarray, column: pd.Series) -> list[str]:
    """A categorical's own order, or else by frequency, so that renaming a level changes nothing."""
    codes, levels = pd.factorize(cells)
    if column.cat.ordered and set(levels) == set(column.cat.categories):
        return column.cat.categories.tolist()
    return levels[np.argsort(-np.bincount(codes), kind="stable")].tolist()


def _ranking(columns: np.ndarray) -> np.ndarray:
    """What orders the rows: their value, or their place along the first principal axis."""
    if columns.shape[1] == 1:
        return columns[:, 0]
    scores = (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-300)
    return scores @ np.linalg.eigh(scores.T @ scores)[1][:, -1]
