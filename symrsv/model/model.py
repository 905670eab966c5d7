"""Structural equations."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeAlias

import sympy

from symrsv.core.assumptions import Assumption, Assumptions, combined
from symrsv.core.inputs import FilePath, read_text, suggestion
from symrsv.core.names import name_of, names_of, quote
from symrsv.core.order import ancestors_first
from symrsv.core.table import Table
from symrsv.core.terms import Call, Draw, Label, Term, names, walk
from symrsv.errors import ModelError, NotApplicable
from symrsv.model.checks import categorical_names
from symrsv.model.parser import Statements, parse_model
from symrsv.model.printer import show
from symrsv.model.values import ValueReader

if TYPE_CHECKING:
    import networkx as nx

    from symrsv.graphs.kinds import Diagram

Key: TypeAlias = str | sympy.Symbol
Covariance = Mapping[tuple[str, str], float]


class FitRecord(Protocol):
    """What a fit leaves on its model, such as its rows. It must be picklable."""

    def summary(self) -> Table: ...


class Model:
    """Structural equations, from text, a mapping ``{name: expression or text}``, or a list of `sympy.Eq`.

    >>> Model("M = a*X + Normal(0, s); Y = c*X + b*M").outcome
    'Y'

    A model is immutable and can be pickled, and ``str(model)`` parses back to an equal model.
    ``covariance`` maps pairs of fitted parameters to their covariance, for `delta_method`.
    """

    terms: Mapping[str, Term]
    """Each node's right-hand side, parents first."""
    parents: Mapping[str, tuple[str, ...]]
    """The names that each node's equation reads."""
    defaults: Mapping[str, Term]
    """The parameters' default values."""
    statements: Statements
    categorical: frozenset[str]
    symbols: Mapping[str, sympy.Symbol]
    covariance: Covariance | None
    outcome: str | None
    """The outcome named, or else the only node without children, or else None."""
    sinks: tuple[str, ...]
    fitted: FitRecord | None = None
    """The record of the fit behind the model, if there is one."""
    _own_functions: Mapping[str, sympy.FunctionClass]

    def __init__(
        self,
        equations: str | Mapping[Key, object] | Iterable[sympy.Eq] | Statements,
        outcome: Key | None = None,
        *,
        covariance: Covariance | None = None,
    ) -> None:
        reader = ValueReader()
        statements = _statements(equations, reader)
        parents = {name: names(term) for name, term in statements.definitions.items()}
        defaults = {
            name: term
            for name, term in statements.definitions.items()
            if not parents[name] and not any(type(part) is Draw for part in walk(term))
        }
        parents = {name: read for name, read in parents.items() if name not in defaults}
        if not parents:
            raise statements.source.error("The model has no equation. Write one, such as `Y = 2*X`.", None)

        def cycle_error(cycle: list[str]) -> ModelError:
            shown = " -> ".join(cycle)
            return statements.error(
                f"The equations have a cycle: {shown}. Remove one of its edges.", cycle[0]
            )

        order = [name for name in ancestors_first(parents, parents, cycle_error) if name in parents]
        read = {parent for node in order for parent in parents[node]}
        known = read.union(statements.definitions)
        for name in statements.changes:
            if name not in known:
                raise statements.error(f"No equation uses {name}.{suggestion(name, known)}", name)
        sinks = tuple(node for node in parents if node not in read)
        vars(self).update(
            terms=MappingProxyType({node: statements.definitions[node] for node in order}),
            parents=MappingProxyType({node: parents[node] for node in order}),
            defaults=MappingProxyType(defaults),
            statements=statements,
            categorical=categorical_names(statements),
            symbols=MappingProxyType(reader.symbols),
            covariance=None if covariance is None else MappingProxyType(dict(covariance)),
            sinks=sinks,
            outcome=sinks[0] if len(sinks) == 1 else None,
            _own_functions=reader.functions,
        )
        if outcome is not None or statements.outcome is not None:
            vars(self)["outcome"] = self.choose_outcome(statements.outcome if outcome is None else outcome)

    @classmethod
    def read(cls, path: FilePath, outcome: Key | None = None) -> "Model":
        """The model in a text file, or in a Gaussian network's ``.json`` file."""
        text, file = read_text(path, ModelError), os.fspath(path)
        if file.lower().endswith(".json") or text.lstrip().startswith("{"):
            from symrsv.formats.models.gaussian_network import network_statements

            return cls(network_statements(text, file), outcome)
        return cls(parse_model(text, file), outcome)

    @classmethod
    def from_lavaan(cls, text: str, outcome: Key | None = None) -> "Model":
        """The model that lavaan syntax describes."""
        from symrsv.formats.models.lavaan import lavaan_model

        return lavaan_model(text, outcome)

    @classmethod
    def from_statsmodels(cls, fits: Any, outcome: Key | None = None) -> "Model":
        """One equation for each statsmodels formula fit, with the fitted values as defaults."""
        from symrsv.formats.models.statsmodels import fitted_model

        return fitted_model(fits, outcome)

    @classmethod
    def from_networkx(
        cls, graph: "nx.DiGraph", weight: str = "weight", outcome: Key | None = None
    ) -> "Model":
        """The linear model whose coefficients are a directed graph's edge weights."""
        from symrsv.formats.models.weighted_graph import weighted_model

        return weighted_model(graph, weight, outcome)

    def with_fit(self, fitted: FitRecord) -> "Model":
        """The same model, carrying the record of its fit."""
        model = object.__new__(type(self))
        vars(model).update(vars(self), fitted=fitted)
        return model

    def summary(self) -> Table:
        """What was fitted."""
        if self.fitted is None:
            raise NotApplicable("This model was not fitted to data here. Print it to see its equations.")
        return self.fitted.summary()

    @property
    def estimated(self) -> frozenset[str]:
        """The parameters that stand for estimates, so that none of them is known exactly."""
        return frozenset(self.statements.estimated)

    @cached_property
    def assumptions(self) -> Assumptions:
        """What ``assume`` statements and SymPy symbols say of each parameter."""
        own = {name: Assumption.of_symbol(symbol) for name, symbol in self.symbols.items()}
        return MappingProxyType(combined(self.statements.assumptions, own))

    def choose_outcome(self, outcome: Key | None) -> str:
        """The outcome of a call that names ``outcome``, or none."""
        name = self.outcome if outcome is None else name_of(outcome)
        if name is None:
            raise ModelError(f"Name the outcome. These nodes have no children: {', '.join(self.sinks)}.")
        if name in self.defaults:
            raise ModelError(
                f"The outcome {name} is a constant. Name a node whose equation reads other names."
            )
        if name not in self.terms:
            raise ModelError(f"The outcome {name} has no equation.{suggestion(name, self.terms)}")
        return name

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Every name in the equations, parents first, and then the defaults that no equation reads."""
        read = [name for node, parents in self.parents.items() for name in (*parents, node)]
        return tuple(dict.fromkeys([*read, *self.defaults]))

    @cached_property
    def labels(self) -> frozenset[str]:
        """The categories that the equations mention."""
        terms = self.statements.definitions.values() if self.categorical else ()
        return frozenset(part.text for term in terms for part in walk(term) if isinstance(part, Label))

    @property
    def functions(self) -> dict[str, sympy.FunctionClass]:
        """The undefined functions, by name."""
        own = self._own_functions
        return {name: own.get(name) or sympy.Function(name) for name in sorted(self.statements.functions)}

    @property
    def graph(self) -> "nx.DiGraph":
        """A new graph of every name without a default value, with an edge for each parent named."""
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(name for name in self.names if name not in self.defaults)
        graph.add_edges_from(
            (parent, node) for node, parents in self.parents.items() for parent in parents if parent in graph
        )
        return graph

    def diagram(self, sources: Key | Iterable[Key], hidden: Key | Iterable[Key] = ()) -> "Diagram":
        """The causal diagram on the nodes and ``sources``, with the ``hidden`` ones projected out."""
        from symrsv.graphs.kinds import Diagram

        unseen = self.known(hidden, "hidden node")
        kept = {*self.known(sources, "source"), *unseen, *self.terms}
        lines = [quote(name, always=True) for name in self.names if name in kept]
        lines += [
            f"{quote(parent, always=True)} -> {quote(node, always=True)}"
            for node, parents in self.parents.items()
            for parent in parents
            if parent in kept
        ]
        return Diagram("\n".join(lines), hidden=unseen)

    def known(self, keys: Key | Iterable[Key], role: str) -> list[str]:
        """One name or several as a list of text, after checking that the model has each."""
        found = names_of(keys)
        for name in sorted(set(found).difference(self.names)):
            raise ModelError(f"Unknown {role} {name}: no equation uses it.{suggestion(name, self.names)}")
        return found

    def __str__(self) -> str:
        statements = self.statements

        def text(term: Term) -> str:
            return show(term, statements.decimals)

        lines = [
            f"{keyword} {', '.join(map(quote, sorted(declared)))}"
            for keyword, declared in [
                ("function", statements.functions),
                ("parameter", statements.parameters),
            ]
            if declared
        ]
        lines += [
            f"assume {assumed.describe(quote(name))}" for name, assumed in statements.assumptions.items()
        ]
        if self.outcome is not None and (self.outcome,) != self.sinks:
            lines.append(f"outcome {quote(self.outcome)}")
        for name, (background, foreground) in statements.changes.items():
            lines.append(f"{quote(name)}: {text(background)} -> {text(foreground)}")
        lines += [f"{quote(name)} = {text(term)}" for name, term in statements.definitions.items()]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"Model({str(self)!r})"

    def _repr_html_(self) -> str:
        from symrsv.display.notebook import model_html

        return model_html(self)

    def _identity(self) -> tuple[object, ...]:
        statements = self.statements
        items = statements.definitions.items(), statements.changes.items(), statements.parameters
        return (self.outcome, *map(frozenset, items))

    def __eq__(self, other: object) -> bool:
        return self._identity() == other._identity() if isinstance(other, Model) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity())

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError("A model is immutable. Build a new one.")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[object, ...]:
        # Text is the one stored form, so a pickle does not depend on how terms are held.
        covariance = self.covariance and dict(self.covariance)
        return _unpickle, (
            str(self),
            dict(self.symbols),
            self._own_functions,
            covariance,
            self.fitted,
            self.estimated,
        )


def _unpickle(
    text: str,
    symbols: dict[str, sympy.Symbol],
    functions: dict[str, Any],
    covariance: Covariance | None,
    fitted: FitRecord | None = None,
    estimated: Iterable[str] = (),
) -> Model:
    model = Model(text, covariance=covariance)
    vars(model).update(symbols=MappingProxyType(symbols), _own_functions=functions, fitted=fitted)
    model.statements.estimated.update(estimated)
    return model


def _statements(equations: object, reader: ValueReader) -> Statements:
    if isinstance(equations, Statements):
        return equations
    if isinstance(equations, str):
        return parse_model(equations)
    if isinstance(equations, Mapping):
        pairs = list(equations.items())
    else:
        listed: list[Any] = list(equations) if isinstance(equations, Iterable) else [equations]
        if not all(isinstance(equation, sympy.Eq) for equation in listed):
            raise ModelError(
                "Give a model as text, a mapping from names to expressions, or a list of sympy.Eq. "
                "For a file, use Model.read."
            )
        pairs = [equation.args for equation in listed]
    statements = Statements()
    for key, value in pairs:
        name = name_of(key)
        if name in statements.definitions:
            raise ModelError(f"{name} is defined twice. Remove one of its equations.")
        statements.definitions[name] = reader.term(value, f"The equation of {name}")
    terms = statements.definitions.values()
    statements.functions = {part.function for term in terms for part in walk(term) if isinstance(part, Call)}
    statements.decimals = reader.decimals
    return statements
