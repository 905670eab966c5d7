"""`verify`: every check on one attribution."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Unpack

from symrsv.analysis.portions import PAST_BUDGET, portion
from symrsv.analysis.theorems.axioms import Axioms, edge_name
from symrsv.analysis.theorems.judge import Counterexample, Finding, Judge
from symrsv.core.budget import DEFAULT_SECONDS, Budget, spend, working_on
from symrsv.core.table import Table, Tabular
from symrsv.core.terms import ZERO, Name, Parameter, Term, is_random, rename
from symrsv.errors import ModelError, NoClosedForm, NotApplicable, TooLarge
from symrsv.exact.algebra.polynomial import Scalar, total
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.methods.recursion import worlds_needed
from symrsv.exact.planner import solver_for
from symrsv.model.bindings import Bindings
from symrsv.model.call import Setting, Values, takes_call
from symrsv.model.flow import Flow
from symrsv.model.model import Model
from symrsv.model.problem import ROOT, Edge
from symrsv.model.question import ask, edge_of

Attribution = Flow | Mapping[tuple[str, ...], object]

CLAIMS = {
    "conservation": "What flows into each node flows out, and the sources add up to the effect.",
    "symmetry": "Edges with the same part in their node's game get the same value.",
    "nullity": "An edge that makes no difference in its node's game gets 0.",
    "linearity": "Each value is the sum of its values in the parts of its game.",
    "theorem-6": "The values are sums of products of coefficients.",
    "theorem-8": "The values are sums over paths of averaged mixed differences.",
    "appendix-f": "Each term of the effect splits equally among the edges that it uses.",
}
_GAMES = ("nullity", "symmetry", "linearity")
_THEOREMS = {"theorem-6": "linear", "theorem-8": "paths", "appendix-f": "monomials"}


@dataclass(frozen=True, repr=False)
class Report(Tabular):
    """The result of `verify`. It is true when no check failed."""

    checks: dict[str, str]
    """Each check as ``"proved"``, ``"failed"``, ``"undecided"`` or ``"not applicable"``."""
    reasons: dict[str, str]
    """For each check, what was proved, or why it was not."""
    counterexamples: dict[str, Counterexample]
    """One for each check that failed."""
    title: str

    def __bool__(self) -> bool:
        return "failed" not in self.checks.values()

    def table(self) -> Table:
        rows = [[name, status, self.reasons[name]] for name, status in self.checks.items()]
        return Table(["check", "result", "reason"], rows, self.title)


@takes_call()
def verify(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    flow: Attribution | None = None,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> Report:
    """Check the four axioms, Theorems 6 and 8, and the rule of Appendix F, for all values of the parameters.

    "Proved" means that a difference reduced to exactly 0, and a failure has a counterexample. On a model from
    `generic`, a proof holds for every model of that kind on the graph. For claims of your own, see `prove`.

    Parameters
    ----------
    flow : Flow or mapping, optional
        An attribution to check in place of the recursive Shapley values. A mapping gives edges or paths their
        values, and an edge that is left out has 0.
    budget : float, default 60
        About how many seconds of work to allow. A check that does not fit is undecided.

    Examples
    --------
    >>> model = sr.Model("X: 0 -> 1; M = X; Y = X*M")
    >>> sr.verify(model).checks["symmetry"]
    'proved'
    >>> print(sr.verify(model, flow={("X", "Y"): 2}).counterexamples["conservation"])
    The sum over the sources is 2, not 1.
    """
    with Budget(budget) as whole:
        question = ask(model, background, foreground, **setting)
        judge = Judge(model, question, Evaluator(question))
        if flow is None:
            values = _recursive_shapley_values(judge.evaluator)
        else:
            names = Bindings(
                model, background, foreground, setting.get("params"), setting.get("observed"), None, None
            )
            values = _read_flow(judge, names, flow)
        outline = question.outline
        edges = [*((ROOT, name) for name in outline.sources), *outline.edges]
        values = dict.fromkeys(edges, ZERO) | values
        axioms = Axioms(judge, values)
        judge.evaluator.y(frozenset())  # a model without a closed form is an error, not an undecided check
        in_reach = _steps_of_the_games(judge.evaluator, whole) < whole.limit - whole.spent

        findings = {}
        for name in "conservation", "theorem-6", *_GAMES, "appendix-f", "theorem-8":
            cases = _theorem(judge, values, name) if name in _THEOREMS else getattr(axioms, name)()
            # Where the games cannot all be played, only a quick look for a failure is worth the wait.
            share = 1 / 2 if in_reach or name not in (*_GAMES, "theorem-8") else 1 / 100
            findings[name] = _conclude(name, cases, portion(whole, share))
    others = {findings[name].status for name in ("conservation", "symmetry", "nullity")}
    if findings["linearity"].status == "failed" and others != {"proved"}:
        reason = "Without the other three axioms, one attribution does not show whether its rule is linear."
        findings["linearity"] = Finding("undecided", reason)
    subject = "the recursive Shapley values" if flow is None else "the given attribution"
    return Report(
        {name: findings[name].status for name in CLAIMS},
        {name: findings[name].reason for name in CLAIMS},
        {name: found for name in CLAIMS if (found := findings[name].counterexample)},
        f"Checks on {subject} for {outline.outcome}",
    )


def _steps_of_the_games(evaluator: Evaluator, budget: Budget) -> int:
    """At least: the worlds that they visit, times the steps that one is seen to take."""
    before = budget.spent
    evaluator.world(lambda edge: ZERO)
    return worlds_needed(evaluator.problem).get(evaluator.problem.outcome, 1) * int(budget.spent - before)


def _conclude(name: str, cases: Iterator[Finding], budget: Budget) -> Finding:
    """The first failure; or else the first doubt; or else a proof."""
    doubt = None
    try:
        with budget:
            working_on(f"The check of {name}")
            for finding in cases:
                if finding.status == "failed":
                    return finding
                doubt = doubt or (finding if finding.status == "undecided" else None)
    except NotApplicable as refusal:
        return Finding("not applicable", refusal.cause)
    except TooLarge:
        return Finding("undecided", PAST_BUDGET)
    except NoClosedForm:
        return Finding("undecided", "It needs a mean that has no closed form.")
    return doubt or Finding("proved", CLAIMS[name])


def _theorem(judge: Judge, values: Mapping[Edge, Scalar], name: str) -> Iterator[Finding]:
    formula = solver_for(judge.evaluator.problem, _THEOREMS[name]).solve(judge.evaluator).edges
    # A source's value follows from its edges', which make the plainer counterexample.
    for edge in sorted(values, key=lambda edge: edge[0] == ROOT):
        yield judge.equal(f"The value of {edge_name(edge)}", values[edge], formula.get(edge, ZERO))


def _recursive_shapley_values(evaluator: Evaluator) -> dict[Edge, Scalar]:
    """As the planner finds them, but never by Theorem 6, which would then be checked against itself."""
    problem = evaluator.problem
    solver = solver_for(problem)
    if solver.parts == [solver] and solver.name == "linear" and problem.edges:
        method = "monomial-sweep" if problem.functional == "mean" else "value-sweep"
        solver = solver_for(problem, method)
    return solver.solve(evaluator).edges


def _read_flow(judge: Judge, names: Bindings, flow: Attribution) -> dict[Edge, Scalar]:
    """The attribution's edges, and for each source what it sends on beyond what it receives."""
    listed = flow.edges if isinstance(flow, Flow) else flow
    if not isinstance(listed, Mapping):
        raise ModelError(f"flow maps edges to values, as in {{('X', 'Y'): 1}}, not {type(flow).__name__}.")
    outline, known = judge.question.outline, set(judge.question.outline.edges)

    def meaning(name: Name) -> Term:
        return Parameter(name.name) if name.name in names.nodes else names.meaning(name)

    parts: dict[Edge, list[Scalar]] = {}
    for key, value in listed.items():
        spend(50)
        steps = list(pairwise(key)) if isinstance(key, tuple) and len(key) > 2 else [key]
        edges = [step if step in known else edge_of(outline, step) for step in steps]
        what = f"The value of {' -> '.join(map(str, key))} in the flow"
        term = names.reader.term(value, what)
        if is_random(term):
            raise ModelError(f"{what} cannot be noise. Give a number or a formula.")
        scalar = judge.evaluator.constant(rename(term, meaning))
        for start, end in edges:
            parts.setdefault((start, end), []).append(scalar)
            for node, sign in (start, 1), (end, -1):
                if node in outline.sources:
                    parts.setdefault((ROOT, node), []).append(scalar * sign)
    return {edge: total(values) for edge, values in parts.items()}
