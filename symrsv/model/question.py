"""A call's arguments, checked once and turned into a problem."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Unpack

import sympy

from symrsv.core.assumptions import Assumptions
from symrsv.core.inputs import suggestion
from symrsv.core.names import name_of
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Apply, Name, Term
from symrsv.errors import ModelError
from symrsv.model.bindings import Bindings
from symrsv.model.call import Setting, Values, takes_call
from symrsv.model.filling import fill_equations
from symrsv.model.groups import group_equations
from symrsv.model.model import Model, choose_outcome
from symrsv.model.population import column_labels
from symrsv.model.problem import NAMED_FUNCTIONALS, ROOT, Edge, Evidence, Functional, Problem, Quantile
from symrsv.model.states import with_state


@dataclass(frozen=True)
class Outline:
    """What a flow says of its question: the graph, the change, and how to show the values."""

    outcome: str
    sources: Mapping[str, tuple[str, str]]
    """Each source's background and foreground, as text."""
    nodes: tuple[str, ...]
    """Those on a path from a source to the outcome, parents first."""
    edges: tuple[Edge, ...]
    """Those on such a path."""
    all_parents: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The whole model's graph, whose other nodes and edges carry 0."""
    functional: Functional = "mean"
    decimals: bool = False
    """Whether the input had decimals, so that people expect them back."""
    parameters: tuple[str, ...] = ()
    """The parameters left without a value, whether or not the answer depends on them."""
    state: str | None = None
    """The state whose probability is explained, as model text: ``"Yes"`` with its quotes, or ``1``."""
    weights: str | None = None
    """The population's column of weights."""
    assumptions: Assumptions = field(default_factory=dict)
    """What is assumed of the parameters without a value."""


@dataclass(frozen=True)
class Question:
    """A problem for the methods, with what is needed to word their answer."""

    problem: Problem
    outline: Outline
    changes: Mapping[str, tuple[Term, Term]]
    """Each source's background and foreground."""
    symbols: Mapping[str, sympy.Symbol]
    """The user's own symbols, by name."""
    functions: Mapping[str, sympy.FunctionClass]

    @property
    def assumptions(self) -> Assumptions:
        """What is assumed of the parameters without a value."""
        return self.outline.assumptions


@takes_call()
def ask(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    **setting: Unpack[Setting],
) -> Question:
    """Check a call, and reduce it to the problem that the methods solve."""
    if not isinstance(model, Model):
        raise ModelError(f"Expected a Model, not {type(model).__name__}. Build one with Model or Model.read.")
    if model.fitted is not None:
        setting = model.fitted.vet(background, foreground, setting)
    functional, state, weights = (
        setting.get("functional", "mean"),
        setting.get("state"),
        setting.get("weights"),
    )
    _check_functional(functional)
    model = completed(model, background, setting)
    bindings = Bindings(
        model,
        background,
        foreground,
        setting.get("params"),
        setting.get("observed"),
        setting.get("population"),
        weights,
    )
    changes, cut = bindings.changes, setting.get("cut")
    if not changes:
        raise ModelError(
            "Name a change: a background and a foreground such as {'X': 0}, {'X': 1}, a line "
            "`X: 0 -> 1` in the model, or --change X=0:1 on the command line."
        )
    outcome = choose_outcome(model, setting.get("outcome"))
    if outcome in changes:
        raise ModelError(f"The outcome {outcome} cannot be a source. To condition on it, use observed=.")
    _check_cuts(model, changes, model.known(() if cut is None else cut, "node to cut"))

    parents = _node_parents(model, changes)
    order = ancestors_first(parents, [outcome])
    factual = ancestors_first(model.parents, bindings.observed)
    written = fill_equations({*factual, *order} - (changes.keys() - factual), bindings)
    equations = {node: _source(*changes[node]) if node in changes else written[node] for node in order}
    evidence = _evidence(model, factual, written, bindings)
    population = bindings.read_population()
    equations[outcome], shown_state = with_state(equations, outcome in model.categorical, state, population)
    all_parents = dict(model.parents)
    members: dict[str, tuple[str, ...]] = {}
    sources = {name: bindings.describe_change(name) for name in changes}
    if groups := setting.get("groups"):
        equations, members, parents, all_parents, sources = group_equations(
            model, groups, equations, parents, sources
        )
        order = list(equations)

    outline = Outline(
        outcome,
        sources,
        *_on_paths(order, parents, sources),
        all_parents,
        functional,
        decimals=bindings.reader.decimals,
        parameters=tuple(bindings.free),
        state=shown_state,
        weights=weights,
        assumptions=bindings.assumptions,
    )
    problem = Problem(equations, functional, evidence, population, members)
    return Question(problem, outline, changes, bindings.symbols, bindings.reader.functions)


def ask_for_nodes(model: Model, nodes: list[str], params: Values | None, do: Values | None) -> Question:
    """The equations of some nodes and their ancestors, with those in ``do`` held at their values."""
    model = completed(model, do, {"params": params})
    bindings = Bindings(model, {} if do is None else do, None, params)
    held = bindings.changes
    order = ancestors_first(_node_parents(model, held), nodes)
    written = fill_equations(set(order) - held.keys(), bindings)
    equations = {node: held[node][0] if node in held else written[node] for node in order}
    outline = Outline(
        order[-1],
        {},
        (),
        (),
        decimals=bindings.reader.decimals,
        parameters=tuple(bindings.free),
        assumptions=bindings.assumptions,
    )
    return Question(Problem(equations), outline, held, bindings.symbols, bindings.reader.functions)


def _node_parents(model: Model, sources: Mapping[str, object]) -> dict[str, tuple[str, ...]]:
    """The graph of one call, in which sources lose their parents and parameters are no nodes."""
    return dict.fromkeys(sources, ()) | {
        node: tuple(name for name in reads if name in sources or name in model.terms)
        for node, reads in model.parents.items()
        if node not in sources
    }


def completed(model: Model, background: Values | None, setting: Setting) -> Model:
    """The model that a call means. Only another tool's text, such as lavaan's, leaves some of that open."""
    origin, params = model.statements.origin, setting.get("params")
    if origin is None:
        return model

    def keys(values: Values | None) -> set[str]:
        return (
            {name_of(key) for key, _ in values.items()}
            if values is not None and hasattr(values, "items")
            else set()
        )

    sources = keys(background)
    statements = origin.completed(
        keys(params) - sources, column_labels(setting.get("population")).keys() - sources
    )
    return model if statements is None else Model(statements, model.outcome, covariance=model.covariance)


def _check_functional(functional: object) -> None:
    if not isinstance(functional, Quantile) and functional not in NAMED_FUNCTIONALS:
        advice = (
            " For the median, use Quantile(0.5)."
            if functional == "median"
            else suggestion(str(functional), NAMED_FUNCTIONALS)
        )
        raise ModelError(
            f'The functional is "mean", "variance", "log-mean", "log-odds" or a Quantile, '
            f"not {functional!r}.{advice}"
        )


def _on_paths(
    order: list[str], parents: Mapping[str, tuple[str, ...]], sources: Mapping[str, object]
) -> tuple[tuple[str, ...], tuple[Edge, ...]]:
    """Those of the outcome's ancestors that a source reaches, and the edges among them."""
    reached: dict[str, None] = {}
    for node in order:
        if node in sources or any(parent in reached for parent in parents[node]):
            reached[node] = None
    # Sources come first, in the user's order, unless one is a group with parents.
    nodes = tuple({name: None for name in sources if name in reached and not parents[name]} | reached)
    return nodes, tuple((parent, node) for node in nodes for parent in parents[node] if parent in reached)


def _source(background: Term, foreground: Term) -> Term:
    return background if background == foreground else Apply("if", (Name(ROOT), foreground, background))


def _check_cuts(model: Model, sources: Mapping[str, object], cut: list[str]) -> None:
    for name in cut:
        if name not in sources:
            raise ModelError(f"cut lists {name}, which is not a source. Give it a background value.")
    above: dict[str, str] = {}
    for node, parents in model.parents.items():
        source = next((above.get(name, name) for name in parents if name in sources or name in above), None)
        if source is None:
            continue
        above[node] = source
        if node in sources and node not in cut:
            raise ModelError(
                f"{node} descends from the source {source}, so giving it a value would cut its equation and "
                f"the paths through it. Leave it out; or, to intervene on it, pass cut=[{node!r}]; or, for "
                "an individual's data, use observed=."
            )


def _evidence(
    model: Model, above: list[str], written: dict[str, Term], bindings: Bindings
) -> Evidence | None:
    observed = {name: value for name, value in bindings.observed.items() if name in model.terms}
    if not observed:
        return None
    equations = {}
    for name in above:
        if name in model.terms:
            equations[name] = written[name]
        elif name in bindings.changes:
            if name not in bindings.observed:
                raise ModelError(
                    f"observed must include the source {name}, which lies above an observed node."
                )
            equations[name] = bindings.observed[name]
    return Evidence(equations, observed)


def edge_of(outline: Outline, key: object) -> Edge:
    """An edge of the model, given as a pair of names or symbols."""
    if not (isinstance(key, tuple | list) and len(key) == 2):
        raise ModelError(f"An edge is a pair of names, such as ('X', 'Y'), not {key!r}.")
    start, end = map(name_of, key)
    if start not in outline.all_parents.get(end, ()):
        known = [f"{parent} -> {node}" for node, parents in outline.all_parents.items() for parent in parents]
        raise ModelError(f"The model has no edge {start} -> {end}.{suggestion(f'{start} -> {end}', known)}")
    return start, end
