"""A derivation as a reader would follow it: one step for each use of a rule, a lemma or a theorem."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import sympy
from sympy.printing.printer import Printer

from symrsv.core.latex import latex_words
from symrsv.graphs.graph import Graph
from symrsv.graphs.listing import edge_text
from symrsv.graphs.structure import closure, members
from symrsv.identification.algorithms import Derivation
from symrsv.identification.estimands import Algebra, free_in
from symrsv.identification.exchange import Query
from symrsv.identification.formulas import q_formula
from symrsv.identification.notation import Notation
from symrsv.identification.terms import P, Q, QConditional, Term
from symrsv.identification.typesetting import aligned, spaced

# On larger graphs, one step stands for all the removals that lead to a Q term.
MAX_NODES_SHOWN_ONE_BY_ONE = 30


class Effect(sympy.Expr):
    """P(outcome | do(treatment), given), the left side of an answer."""

    is_commutative = True
    is_number = False

    @classmethod
    def of(cls, notation: Notation, query: Query) -> Effect:
        return cls(*map(notation.events, query))

    def _written(self, printer: Printer, comma: str, bar: str, do: str) -> str:
        treatment, outcome, given = (comma.join(map(printer._print, part)) for part in self.args)
        condition = ", ".join(filter(None, [treatment and f"{do}({treatment})", given]))
        return f"P({outcome}{condition and bar}{condition})"

    def _sympystr(self, printer: Printer) -> str:
        return self._written(printer, ",", " | ", "do")

    def _latex(self, printer: Printer) -> str:
        return self._written(printer, ", ", r" \mid ", r"\mathrm{do}")


@dataclass(frozen=True, repr=False)
class Step:
    """``left = right``, by ``rule``, because of what ``text`` says. A failure has no equation."""

    rule: str
    text: str
    left: sympy.Expr | None = None
    right: sympy.Expr | None = None

    def __repr__(self) -> str:
        return f"{self.rule}: {self.text}" + (
            "" if self.left is None else f"\n    {self.left} = {self.right}"
        )

    def latex(self) -> str:
        """The step as a paragraph of LaTeX text."""
        equation = "" if self.left is None else rf" \[{aligned(self.left, [self.right])}\]"
        return rf"{{\raggedright\textbf{{{self.rule}}}: {latex_words(spaced(self.text))}{equation}\par}}"

    def to_dict(self) -> dict[str, str | None]:
        equation = None if self.left is None else f"{self.left} = {self.right}"
        return {"rule": self.rule, "text": self.text, "equation": equation}


def q_form(graph: Graph, query: Query, product: dict[int, int]) -> sympy.Expr:
    """The effect, from Q[D] as a product: summed over the rest of D, and normalised for a condition."""
    rest = query.relevant(graph.structure) & ~query.outcome & ~query.given

    def summed_over(nodes: int) -> sympy.Expr:
        notation = Notation(graph.names).inside(nodes)
        return notation.summed(nodes, notation.q_product(product))

    return summed_over(rest) / summed_over(rest | query.outcome) if query.given else summed_over(rest)


def derivation_steps(graph: Graph, derivation: Derivation) -> Iterator[Step]:
    notation = Notation(graph.names)
    is_diagram = graph.kind == "diagram"
    for before, after in zip(derivation.queries, derivation.queries[1:], strict=False):
        text = f"setting {graph.listed(before.given ^ after.given)} is the same as observing it."
        yield Step("Rule 2", text, Effect.of(notation, before), Effect.of(notation, after))
    if derivation.split_bucket or derivation.open_edge:
        return
    query = derivation.queries[-1]
    relevant = query.relevant(graph.structure)
    if graph.kind == "cpdag":
        text = "no possibly causal path from the treatment starts with ---, so all the DAGs agree."
        yield Step("Amenability", text, Effect.of(notation, query), q_form(graph, query, derivation.pieces))
        return
    yield Step(
        "Algorithm 1" if is_diagram else "Algorithm 2",
        f"keep the {'ancestors' if is_diagram else 'possible ancestors'} of "
        f"{graph.listed(query.outcome | query.given)} that remain without the treatment.",
        Effect.of(notation, query),
        q_form(graph, query, {relevant: 1}),
    )
    for target, parts in derivation.splits.items():
        rule, text = (
            ("Equation 1", "split into c-components.") if is_diagram else ("Theorem 1", "split into regions.")
        )
        yield Step(rule, text, notation.term(Q, target), notation.q_product(parts))

    algebra = Algebra(graph.representative())
    rule = "Lemma 1" if is_diagram else "Theorem 2"
    detailed = len(graph.names) <= MAX_NODES_SHOWN_ONE_BY_ONE
    shown: set[int] = set()
    for target in derivation.pieces:
        text = "remove the other nodes in turn, and simplify."
        if detailed:
            yield from _removals(graph, rule, target, shown)
            text = "simplify by the graph's independences."
        formula = algebra.merged(q_formula(algebra, target))
        right = Notation(graph.names, free_in(formula)).formula(formula)
        yield Step("m-separation" if detailed else rule, text, notation.term(Q, target), right)
    if derivation.stuck and detailed:
        yield from _removals(graph, rule, derivation.stuck.target, shown)


def _removals(graph: Graph, rule: str, target: int, shown: set[int]) -> Iterator[Step]:
    """Remove one bucket at a time from the whole graph down to ``target``, skipping sets already shown."""
    structure, reached = graph.structure, graph.structure.everything
    while True:
        candidates = [bucket for bucket in structure.ordered_buckets(reached) if not bucket & target]
        removable = [bucket for bucket in candidates if not graph.confounding.blockers(bucket, reached)]
        if not removable:
            return
        bucket = removable[-1]
        if reached & ~bucket not in shown:
            shown.add(reached & ~bucket)
            yield _removal(graph, rule, bucket, reached)
        reached &= ~bucket


def _removal(graph: Graph, rule: str, bucket: int, nodes: int) -> Step:
    """Lemma 1 and Theorem 2: Q[T without B] = Q[T] / F · Σ_b F, with F the factor of B's dc-component."""
    structure, outer = graph.structure, Notation(graph.names)
    inner = outer.inside(bucket)
    whole: type[Term] = P if nodes == structure.everything else Q
    left, name = outer.term(Q, nodes & ~bucket), graph.listed(bucket)
    possible = "" if graph.kind == "diagram" else "possible "
    if not any(structure.possible_children[node] & nodes & ~bucket for node in members(bucket)):
        right = inner.summed(bucket, inner.term(whole, nodes))
        return Step(rule, f"sum out {name}, which has no {possible}child left.", left, right)
    confounded = closure(structure.spouses, bucket, nodes)
    conditionals, earlier = [], 0
    for other in structure.ordered_buckets(nodes):
        if other & confounded:
            conditionals.append((P if whole is P else QConditional, other, earlier))
        earlier |= other
    outside, inside = (sympy.Mul(*(scope.term(*term) for term in conditionals)) for scope in (outer, inner))
    right = outer.term(whole, nodes) / outside * inner.summed(bucket, inside)
    component = "pc-component" if possible else "c-component"
    return Step(rule, f"remove {name}, which has no {possible}child in its {component}.", left, right)


def failure(graph: Graph, derivation: Derivation) -> str:
    """Where and why the algorithm stopped."""
    if derivation.open_edge:
        start, end = (graph.names[node] for node in derivation.open_edge)
        return (
            f"The direction of {edge_text((start, '---', end))} is unknown, and the DAGs of the class differ "
            "on a path that starts with it."
        )
    if derivation.stuck is None:
        treated = derivation.split_bucket & derivation.queries[-1].treatment
        return (
            f"The direction of the edges among {graph.listed(derivation.split_bucket)} is unknown, and rule "
            f"2 of the do-calculus cannot trade setting {graph.listed(treated)} for observing it."
        )
    target, reached = derivation.stuck
    start = f"Q[{graph.listed(target).replace(', ', ',')}] cannot be computed: "
    if graph.kind == "diagram":
        return start + (
            f"among {graph.listed(reached)}, each node to remove ({graph.listed(reached & ~target)}) shares "
            "a c-component with a child of its own, so Lemma 1 does not apply."
        )
    causes = []
    for bucket in graph.structure.ordered_buckets(reached):
        if bucket & target and bucket & ~target:
            causes.append(
                f"{graph.listed(bucket & ~target)} shares a bucket with {graph.listed(bucket & target)}"
            )
        elif not bucket & target:
            blockers = graph.confounding.blockers(bucket, reached)
            causes.append(
                f"{graph.listed(bucket)} has a possible child in its pc-component ({graph.listed(blockers)})"
            )
    listed = "; ".join(causes if len(causes) <= 5 else [*causes[:5], f"and so on for {len(causes) - 5} more"])
    return f"{start}{listed}. So Theorem 2 removes nothing more, and Theorem 1 finds no smaller region."
