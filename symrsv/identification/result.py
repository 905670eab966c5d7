"""``identify``, and the answer that it gives."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import sympy

from symrsv.errors import InvalidGraph, NotApplicable, NotIdentifiable, TooLarge
from symrsv.graphs.base import Names
from symrsv.graphs.graph import Graph, distinct_sets
from symrsv.graphs.kinds import Diagram
from symrsv.graphs.listing import name_of, quoted
from symrsv.identification.algorithms import Derivation, derive
from symrsv.identification.counterexamples import counterexample
from symrsv.identification.estimands import Algebra, Product, free_in
from symrsv.identification.evaluation import tabulate
from symrsv.identification.exchange import Query
from symrsv.identification.formulas import effect_formula
from symrsv.identification.joint import Joint, rows_of
from symrsv.identification.notation import Notation
from symrsv.identification.steps import Effect, Step, derivation_steps, failure, q_form
from symrsv.identification.typesetting import aligned


def identify(graph: Graph, treatment: Names, outcome: Names, given: Names = ()) -> Identification:
    """Whether the graph and the observed distribution determine P(outcome | do(treatment), given), and how.

    From a CPDAG, a MAG or a PAG, the effect is identifiable if one formula gives it in every diagram of the
    class.

    Parameters
    ----------
    graph : Diagram, CPDAG, MAG or PAG
    treatment : name or names
        The nodes that are set by intervention.
    outcome : name or names
        The nodes whose distribution is wanted.
    given : name or names, optional
        Nodes that are observed.

    Examples
    --------
    >>> sr.identify(sr.Diagram("Z -> X -> Y; Z -> Y"), "X", "Y").expr
    Sum[Z](P(Y | X,Z)*P(Z))
    >>> sr.identify(sr.Diagram("X -> Y; X <-> Y"), "X", "Y").identifiable
    False
    """
    if not isinstance(graph, Graph):
        raise InvalidGraph('identify takes a Diagram, CPDAG, MAG or PAG, such as Diagram("Z -> X; X -> Y").')
    graph.representative()
    outcomes, treated, observed = distinct_sets(graph, {"outcome": outcome}, treatment=treatment, given=given)
    query = Query(treated, outcomes, observed)
    return Identification(graph, derive(graph.confounding, query))


class Identification:
    """The answer of `identify`. Formulas, steps and counterexamples are worked out when first asked for.

    Parameters
    ----------
    graph : Graph
        The graph that was asked about.
    derivation : Derivation
        What the algorithm did.

    Examples
    --------
    >>> result = sr.identify(sr.read_graph("example:front-door"), "X", "Y")
    >>> result.identifiable, result.q_expr
    (True, Sum[M](Q[M]*Q[Y]))
    """

    def __init__(self, graph: Graph, derivation: Derivation) -> None:
        self.graph, self._derivation, self._query = graph, derivation, derivation.queries[0]
        self.treatment, self.outcome, self.given = map(graph.named, self._query)
        self.identifiable: bool = derivation.identifiable

    def __bool__(self) -> bool:
        return self.identifiable

    @property
    def effect(self) -> sympy.Expr:
        """The quantity asked for, such as ``P(Y | do(X))``."""
        return Effect.of(Notation(self.graph.names), self._query)

    @property
    def reason(self) -> str | None:
        """Where the algorithm stuck; None if the effect is identifiable."""
        return None if self.identifiable else failure(self.graph, self._derivation)

    def _require_identifiable(self) -> None:
        if not self.identifiable:
            raise NotIdentifiable(f"{self._verdict()}. {self.reason} {self._advice()}")

    def _advice(self) -> str:
        if self.graph.kind == "diagram":
            return "For discrete nodes, sr.bounds (symrsv bounds) gives the range that the data still allow."
        if self.graph.kind == "cpdag":
            return "If you know the direction, add it with orient; each of the graph's dags() has a formula."
        return "counterexample() gives a diagram of the class in which it fails, and sr.bounds takes that."

    @cached_property
    def q_expr(self) -> sympy.Expr:
        """The effect in terms Q[C], each the distribution of C when all other variables are set."""
        self._require_identifiable()
        return q_form(self.graph, self._derivation.queries[-1], self._derivation.pieces)

    @cached_property
    def _formula(self) -> Product:
        self._require_identifiable()
        return effect_formula(Algebra(self.graph.representative()), self._query, self._derivation.queries[-1])

    @cached_property
    def expr(self) -> sympy.Expr:
        """The effect in the observed distribution."""
        taken = free_in(self._formula) | sum(self._query)
        return Notation(self.graph.names, taken).formula(self._formula)

    @property
    def idle(self) -> list[str]:
        """Variables that appear in ``expr`` although its value does not depend on them."""
        return self.graph.named(free_in(self._formula) & ~sum(self._query))

    @cached_property
    def steps(self) -> list[Step]:
        """The derivation. Each step has a ``rule``, a ``text`` and an equation ``left = right``."""
        steps = list(derivation_steps(self.graph, self._derivation))
        if self.reason:
            return [*steps, Step("Fail", self.reason)]
        return [*steps, Step("Result", "substitute, and simplify.", self.effect, self.expr)]

    def evaluate(self, joint: Joint, at: Mapping[Any, Any]) -> Any:
        """The effect's value at the states in ``at``: exact for an exact table, and otherwise a float.

        Parameters
        ----------
        joint : Joint
            The observed distribution.
        at : mapping
            A state for each node of the query. An idle variable that is left out takes its likeliest state at
            which the formula is defined.

        Examples
        --------
        >>> joint = sr.Model("X = Bernoulli(p); Y = Bernoulli(b if X else a)").joint()
        >>> sr.identify(sr.Diagram("X -> Y"), "X", "Y").evaluate(joint, {"X": 1, "Y": 1})
        b
        """
        expression, rows = self.expr, rows_of(joint)
        if not isinstance(at, Mapping):
            raise InvalidGraph('at must map names to states, as in {"X": 1, "Y": 0}.')
        at = {name_of(name): state for name, state in at.items()}
        asked, free = sum(self._query), free_in(self._formula)
        if stray := self.graph.mask(at) & ~asked & ~free:
            warnings.warn(
                f"{self.effect} does not involve {self.graph.listed(stray)}. Leave that out of at, or to "
                "condition on it, pass it to identify as given.",
                stacklevel=2,
            )
        if missing := asked & free & ~self.graph.mask(at):
            raise InvalidGraph(f"{self.effect} needs a state for {self.graph.listed(missing)}. Add it to at.")
        needed = {*self.graph.named(free), *joint.variables}
        states = {sympy.Symbol(name): [state] for name, state in at.items() if name in needed}
        value = tabulate(expression, rows, states).item()
        return sympy.factor(value) if rows.exact else value

    def counterexample(self) -> Diagram:
        """A diagram of the graph's class in which the effect is not identifiable.

        For a MAG or a PAG this is a bounded search, which on a large graph may raise ``TooLarge``.

        Examples
        --------
        >>> sr.identify(sr.MAG("X -> Y"), "X", "Y").counterexample()
        Diagram('X --> Y; X <-> Y')
        """
        if self.identifiable:
            raise NotApplicable(f"{self._verdict()}, so there is no counterexample. See expr.")
        if isinstance(self.graph, Diagram):
            return self.graph
        if self.graph.kind == "cpdag":
            raise NotApplicable(
                "Each DAG of a CPDAG identifies the effect; they only disagree. See its dags()."
            )
        return Diagram._from_structure(counterexample(self.graph.structure, self._derivation), self.graph)

    def _verdict(self) -> str:
        return f"{self.effect} is {self._finding()}"

    def _finding(self) -> str:
        return f"{'' if self.identifiable else 'not '}identifiable from this {self.graph.title}"

    def _forms(self) -> tuple[list[sympy.Expr], str | None]:
        """The formulas that can be written, and a remark on them."""
        if not self.identifiable:
            return [], self.reason
        try:
            idle = ", ".join(map(quoted, self.idle))
        except TooLarge as error:
            return [self.q_expr], str(error)
        return [self.q_expr, self.expr], f"The value does not depend on {idle}." if idle else None

    def __repr__(self) -> str:
        forms, remark = self._forms()
        lines = [self._verdict() + (":" if forms else "."), *(f"  = {form}" for form in forms)]
        return "\n".join(filter(None, [*lines, remark, None if self.identifiable else self._advice()]))

    def latex(self) -> str:
        r"""The answer for LaTeX's math mode, within an article's width. It needs the package amsmath.

        Examples
        --------
        >>> print(sr.identify(sr.Diagram("X -> Y"), "X", "Y").latex())
        \begin{aligned}
        P(Y \mid \mathrm{do}(X)) &= Q[Y] \\
        &= P(Y \mid X) \\
        &\quad \text{identifiable from this diagram.}
        \end{aligned}
        """
        forms, remark = self._forms()
        verdict = f"{'' if forms else 'is '}{self._finding()}."
        return aligned(self.effect, forms, [verdict, remark] if remark else [verdict])

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

    def to_dict(self, steps: bool = False) -> dict[str, Any]:
        """The answer as data that ``json.dumps`` takes.

        Parameters
        ----------
        steps : bool, default False
            Whether to include the derivation.

        Examples
        --------
        >>> sr.identify(sr.Diagram("X -> Y"), "X", "Y").to_dict()["expr"]
        'P(Y | X)'
        """
        forms, remark = self._forms()
        texts = [*map(str, forms), None, None]
        answer: dict[str, Any] = {
            "kind": self.graph.kind,
            "treatment": self.treatment,
            "outcome": self.outcome,
            "given": self.given,
            "identifiable": self.identifiable,
            "q_expr": texts[0],
            "expr": texts[1],
            "idle": self.idle if texts[1] else [],
            "reason": None if texts[1] else remark,
        }
        return answer | {"steps": [step.to_dict() for step in self.steps]} if steps else answer
