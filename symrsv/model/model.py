"""Structural equations."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from types import MappingProxyType
from typing import TYPE_CHECKING, NoReturn, TypeAlias

import sympy

from symrsv.core.assumptions import Assumption, Assumptions, combined
from symrsv.core.inputs import FilePath, listed, read_text, suggestion
from symrsv.core.names import name_of, names_of, quote
from symrsv.core.table import Tabular
from symrsv.core.terms import Label, Term, walk
from symrsv.errors import ModelError
from symrsv.model.call import Key, Values, checks_keywords
from symrsv.model.categories import categorical_names
from symrsv.model.equations import to_sympy
from symrsv.model.fitted import Fitted
from symrsv.model.objects import read_objects
from symrsv.model.parser import parse_model
from symrsv.model.printer import show_statements
from symrsv.model.statements import Statements
from symrsv.model.structure import structure
from symrsv.model.typos import unknown_name

if TYPE_CHECKING:
    import networkx as nx

    from symrsv.display.figures import Picture
    from symrsv.graphs.kinds import Diagram
    from symrsv.identification.joint import Joint

Covariance: TypeAlias = Mapping[tuple[str, str], float]
Positions: TypeAlias = Mapping[str, tuple[float, float]]
Sizes: TypeAlias = Mapping[Key, int]


class Model:
    """Structural equations: each node as a function of its parents, parameters and noise.

    A model is immutable and can be pickled, and ``str(model)`` parses back to an equal model.

    Parameters
    ----------
    equations : str, mapping or list of sympy.Eq
        Model text, or each node's right-hand side as a SymPy expression or as text.
    outcome : str or Symbol, optional
        The node to explain. By default it is the one that the text names, or the only one without children.
    sizes : mapping, optional
        Whole numbers that replace the defaults which the text's ranges use, as in ``{"T": 50}``.
    covariance : mapping, optional
        The covariance of each pair of estimated parameters, for `delta_method`.
    fitted : Fitted, optional
        The rows and regressions behind the equations. `fit` supplies it.

    Examples
    --------
    >>> sr.Model("M = a*X + Normal(0, s); Y = c*X + b*M").outcome
    'Y'
    >>> sr.Model("T = 20; K[t] = g*K[t-1] for t in 1..T; K[0]: 1 -> 2", sizes={"T": 3}).outcome
    'K[3]'
    """

    statements: Statements
    terms: Mapping[str, Term]
    """Each node's right-hand side as the engines read it, parents first."""
    parents: Mapping[str, tuple[str, ...]]
    """The names that each node's equation reads."""
    defaults: Mapping[str, Term]
    """The parameters' default values."""
    sinks: tuple[str, ...]
    """The nodes without children."""
    outcome: str | None
    """The outcome named, or else the only node without children, or else None."""
    categorical: frozenset[str]
    """The names whose values are categories."""
    covariance: Covariance | None
    fitted: Fitted | None

    @checks_keywords
    def __init__(
        self,
        equations: str | Mapping[Key, object] | Iterable[sympy.Eq] | Statements,
        outcome: Key | None = None,
        *,
        sizes: Sizes | None = None,
        covariance: Covariance | None = None,
        fitted: Fitted | None = None,
    ) -> None:
        if isinstance(equations, str):
            statements = parse_model(equations, sizes=_read_sizes(sizes))
        elif sizes:
            raise ModelError("Only model text has ranges, so only it takes sizes. Leave them out.")
        else:
            statements = equations if isinstance(equations, Statements) else read_objects(equations)
        parents, defaults, sinks = structure(statements)
        vars(self).update(
            statements=statements,
            terms=MappingProxyType({node: statements.definitions[node] for node in parents}),
            parents=MappingProxyType(parents),
            defaults=MappingProxyType(defaults),
            sinks=sinks,
            outcome=sinks[0] if len(sinks) == 1 else None,
            categorical=categorical_names(statements),
            covariance=None if covariance is None else MappingProxyType(dict(covariance)),
            fitted=fitted,
        )
        if outcome is not None or statements.outcome is not None:
            vars(self)["outcome"] = choose_outcome(self, statements.outcome if outcome is None else outcome)

    @classmethod
    @checks_keywords
    def read(cls, path: FilePath, outcome: Key | None = None, *, sizes: Sizes | None = None) -> "Model":
        """The model in a UTF-8 text file, or in a Gaussian network's ``.json`` file.

        Parameters
        ----------
        path : str or path
            The file, or ``example:NAME`` for a bundled one.
        outcome : str or Symbol, optional
            The node to explain.
        sizes : mapping, optional
            Whole numbers that replace the defaults which the ranges use.

        Examples
        --------
        >>> sr.Model.read("example:growth", sizes={"T": 5}).outcome
        'K[5]'
        """
        text, file = read_text(path, ModelError), os.fspath(path)
        if file.lower().endswith(".json") or text.lstrip().startswith("{"):
            from symrsv.formats.models.gaussian_network import network_statements

            return cls(network_statements(text, file), outcome, sizes=sizes)
        return cls(parse_model(text, file, _read_sizes(sizes)), outcome)

    @classmethod
    def from_lavaan(cls, text: str, outcome: Key | None = None) -> "Model":
        """The model that lavaan syntax describes. What lavaan's ``coef`` gives can be passed as ``params``.

        Parameters
        ----------
        text : str
            The formulas, as between the quotes in R.
        outcome : str, optional
            As for `Model`.

        Examples
        --------
        >>> sr.rsv(sr.Model.from_lavaan("m ~ a*x; y ~ b*m + c*x"), {"x": 0}, {"x": 1}).total
        a*b + c
        """
        from symrsv.formats.models.lavaan import lavaan_statements

        return cls(lavaan_statements(text), outcome)

    @classmethod
    def from_statsmodels(cls, fits: object, outcome: Key | None = None) -> "Model":
        """One equation for each statsmodels formula fit, with the fitted values as defaults.

        Parameters
        ----------
        fits : list
            The fits, one for each node.
        outcome : str, optional
            As for `Model`.

        Examples
        --------
        >>> import pandas as pd, statsmodels.formula.api as smf
        >>> rows = pd.DataFrame({"x": [0, 0, 1, 1], "y": [1, 2, 3, 5]})
        >>> model = sr.Model.from_statsmodels([smf.ols("y ~ x", rows).fit()])
        >>> round(float(sr.rsv(model, {"x": 0}, {"x": 1}).total), 6)
        2.5
        """
        from symrsv.fitting.fit import from_statsmodels

        return from_statsmodels(fits, outcome)

    @classmethod
    def from_networkx(
        cls, graph: "nx.DiGraph", weight: str = "weight", outcome: Key | None = None
    ) -> "Model":
        """The linear model whose coefficients are a directed graph's edge weights.

        Parameters
        ----------
        graph : networkx.DiGraph
            Its edges go from cause to effect.
        weight : str, default "weight"
            The attribute of each edge that holds a number, a SymPy expression or text.
        outcome : optional
            As for `Model`.

        Examples
        --------
        >>> import networkx as nx
        >>> sr.Model.from_networkx(nx.DiGraph([("X", "Y", {"weight": 2})])).equations
        {'Y': 2*X}
        """
        from symrsv.formats.models.weighted_graph import weighted_statements

        return cls(weighted_statements(graph, weight), None if outcome is None else str(outcome))

    @property
    def equations(self) -> dict[str, sympy.Expr]:
        """Each default value and each node's right-hand side as a SymPy expression, parents first.

        A draw is ``sr.Normal(...)`` and so on, and a branch or a truth value is a `sympy.Piecewise`.
        ``Model(model.equations)`` has the same flows.

        Examples
        --------
        >>> sr.Model("Y = b*M if X > 0 else 0; M = a*X + Normal(0, 1)").equations
        {'M': X*a + Normal(0, 1), 'Y': Piecewise((M*b, X > 0), (0, True))}
        """
        return dict(self._equations)

    @cached_property
    def _equations(self) -> dict[str, sympy.Expr]:
        return {name: self._to_sympy(term) for name, term in {**self.defaults, **self.terms}.items()}

    @property
    def background(self) -> dict[str, sympy.Expr | str]:
        """Each source's value before the default change.

        Examples
        --------
        >>> model = sr.Model('X: 0 -> x1; plan: "free" -> "pro"; Y = X*(plan == "pro")')
        >>> model.background, model.foreground
        ({'X': 0, 'plan': 'free'}, {'X': x1, 'plan': 'pro'})
        """
        return self._side(0)

    @property
    def foreground(self) -> dict[str, sympy.Expr | str]:
        """Each source's value after the default change. See `background`."""
        return self._side(1)

    def _side(self, side: int) -> dict[str, sympy.Expr | str]:
        terms = {name: change[side] for name, change in self.statements.changes.items()}
        return {
            name: term.text if isinstance(term, Label) else self._to_sympy(term)
            for name, term in terms.items()
        }

    @property
    def graph(self) -> "nx.DiGraph":
        """A new graph of every name without a default value, with an edge for each parent named.

        Examples
        --------
        >>> list(sr.Model("a = 2; M = a*X; Y = M + X").graph.edges)
        [('X', 'M'), ('X', 'Y'), ('M', 'Y')]
        """
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(name for name in self.names if name not in self.defaults)
        graph.add_edges_from(
            (parent, node) for node, parents in self.parents.items() for parent in parents if parent in graph
        )
        return graph

    def latex(self) -> str:
        """The equations in LaTeX.

        Examples
        --------
        >>> "\\\\alpha" in sr.Model("Y = alpha*X").latex()
        True
        """
        from symrsv.display.paper import model_latex

        return model_latex(self)

    def plot(
        self,
        path: FilePath | None = None,
        *,
        positions: Positions | None = None,
        direction: str | None = None,
    ) -> "Picture":
        """A picture of the graph.

        Parameters
        ----------
        path : str or path, optional
            Where to save it, as ``.svg``, ``.png``, ``.pdf`` or ``.tex``.
        positions : mapping, optional
            Each node's place, as (x, y). By default the nodes are laid out in layers.
        direction : {"right", "down", "left", "up"}, optional
            Where the edges point. By default it suits the shape of the graph.

        Examples
        --------
        >>> picture = sr.Model("M = a*X; Y = M + X").plot()
        """
        from symrsv.display.pictures import plot_model

        return plot_model(self, path, positions=positions, direction=direction)

    def tikz(self, *, positions: Positions | None = None, direction: str | None = None) -> str:
        """The graph as a TikZ picture, for a LaTeX document.

        Parameters
        ----------
        positions : mapping, optional
            Each node's place, as (x, y).
        direction : {"right", "down", "left", "up"}, optional
            Where the edges point.

        Examples
        --------
        >>> "tikzpicture" in sr.Model("M = a*X; Y = M + X").tikz()
        True
        """
        from symrsv.display.tikz import model_tikz

        return model_tikz(self, positions, direction)

    def diagram(self, sources: Key | Iterable[Key], hidden: Key | Iterable[Key] = ()) -> "Diagram":
        """The causal diagram of the model.

        Parameters
        ----------
        sources : str or list of str
            The names without an equation that count as nodes. The others are parameters.
        hidden : str or list of str, optional
            The nodes to project out.

        Examples
        --------
        >>> model = sr.Model("U = Normal(0, 1); M = a*X + U; Y = M + U")
        >>> model.diagram("X", hidden="U") == sr.Diagram("X -> M; M -> Y; M <-> Y")
        True
        """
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

    @checks_keywords
    def joint(
        self,
        nodes: Key | Iterable[Key] | None = None,
        *,
        params: Values | None = None,
        do: Values | None = None,
    ) -> "Joint":
        """The exact joint distribution of some nodes, in a model whose noise is finite.

        Parameters
        ----------
        nodes : str or list of str, optional
            By default, every node with an equation.
        params : mapping, optional
            Values of parameters. A parameter with no value stays a symbol.
        do : mapping, optional
            Values that replace the equations of some nodes.

        Examples
        --------
        >>> model = sr.Model("X = Bernoulli(p); Y = Bernoulli(b if X else a)")
        >>> model.joint().probability({"Y": 1}, given={"X": 1})
        b
        """
        from symrsv.identification.model_joint import model_joint

        return model_joint(self, nodes, params=params, do=do)

    def summary(self) -> Tabular:
        """What was fitted, for a model from `fit` or `from_statsmodels`.

        Examples
        --------
        >>> import pandas as pd
        >>> table = sr.fit("y ~ x", pd.DataFrame({"x": [0, 0, 1, 1], "y": [1.5, 2, 3, 5]})).summary()
        """
        if self.fitted is None:
            raise ModelError(
                "This model was not fitted. Print it to see its equations, or fit one with sr.fit."
            )
        return self.fitted.summary()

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
    def symbols(self) -> Mapping[str, sympy.Expr]:
        """The user's own SymPy symbols, by name."""
        return MappingProxyType(self.statements.symbols)

    @property
    def functions(self) -> dict[str, sympy.FunctionClass]:
        """The functions that are not built in, by name."""
        own = self.statements.classes
        return {name: own.get(name) or sympy.Function(name) for name in sorted(self.statements.functions)}

    @cached_property
    def estimated(self) -> frozenset[str]:
        """The parameters that stand for estimates, so that none of them is known exactly."""
        return frozenset(self.statements.estimated)

    @cached_property
    def assumptions(self) -> Assumptions:
        """What ``assume`` statements and SymPy symbols say of each name."""
        own = {name: Assumption.of_symbol(symbol) for name, symbol in self.symbols.items()}
        return MappingProxyType(combined(self.statements.assumptions, own))

    def _to_sympy(self, term: Term) -> sympy.Expr:
        """A term of this model, in the user's own symbols."""
        return to_sympy(term, self.statements.symbols, self.statements.classes)

    def known(self, keys: Key | Iterable[Key], role: str) -> list[str]:
        """One name or several as a list of text, after checking that the model has each.

        Parameters
        ----------
        keys : str, Symbol or list of them
            The names.
        role : str
            What to call an unknown one in the error.

        Examples
        --------
        >>> sr.Model("Y = a*X").known("X", "source")
        ['X']
        """
        found = names_of(keys)
        for name in sorted(set(found).difference(self.names)):
            raise unknown_name(name, role, self.names)
        return found

    def __str__(self) -> str:
        is_plain = (self.outcome,) == self.sinks and self.statements.outcome in (None, self.outcome)
        return show_statements(self.statements, None if is_plain else self.outcome)

    def __repr__(self) -> str:
        return f"Model({str(self)!r})"

    def _repr_html_(self) -> str:
        from symrsv.display.notebook import model_html

        return model_html(self)

    def _identity(self) -> tuple[object, ...]:
        said = self.statements
        items = said.definitions.items(), said.changes.items(), said.parameters, said.assumptions.items()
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
        said, covariance = self.statements, self.covariance and dict(self.covariance)
        extras = {"estimated": said.estimated, "origin": said.origin, "decimals": said.decimals}
        return _unpickle, (str(self), said.symbols, said.classes, covariance, self.fitted, extras)


def choose_outcome(model: Model, outcome: Key | None) -> str:
    """The outcome of a call that names ``outcome``, or none."""
    name = model.outcome if outcome is None else name_of(outcome)
    if name is None:
        raise ModelError(f"Name the outcome. These nodes have no children: {listed(model.sinks)}.")
    if name in model.defaults:
        raise ModelError(f"The outcome {name} is a constant. Name a node whose equation reads other names.")
    if name not in model.terms:
        raise ModelError(f"The outcome {name} has no equation.{suggestion(name, model.terms)}")
    return name


def _unpickle(
    text: str,
    symbols: dict[str, sympy.Expr],
    classes: dict[str, sympy.FunctionClass],
    covariance: Covariance | None,
    fitted: Fitted | None = None,
    extras: Mapping[str, object] = MappingProxyType({}),
) -> Model:
    """Stored models name this function, and give it at least its first four arguments."""
    statements = replace(parse_model(text, classes=classes), symbols=symbols, **extras)  # type: ignore[arg-type]
    return Model(statements, covariance=covariance, fitted=fitted)


def _read_sizes(sizes: Sizes | None) -> dict[str, int]:
    if sizes is not None and not isinstance(sizes, Mapping):
        raise ModelError(f"sizes must map names to whole numbers, as in {{'T': 50}}, not {sizes!r}.")
    for name, size in (sizes or {}).items():
        if not isinstance(size, Integral) or isinstance(size, bool):
            raise ModelError(f"The size {name} must be a whole number, not {size!r}.")
    return {name_of(name): int(size) for name, size in (sizes or {}).items()}
