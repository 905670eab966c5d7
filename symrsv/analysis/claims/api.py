"""`prove`: a verdict on the user's own relations."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

import sympy
from flint import fmpq
from sympy.functions.elementary.piecewise import ExprCondPair

from symrsv.analysis.claims.deciding import Validity
from symrsv.analysis.claims.relations import Relation, choices_of, symbols_of
from symrsv.analysis.claims.verdict import Verdict
from symrsv.analysis.portions import PAST_BUDGET
from symrsv.core.assumptions import Assumption, combined
from symrsv.core.budget import DEFAULT_SECONDS, Budget, working_on
from symrsv.core.formulas import all_parts
from symrsv.core.names import name_of
from symrsv.core.terms import ZERO, Apply, Name
from symrsv.errors import ModelError, TooLarge
from symrsv.exact.algebra.polynomial import Scalar
from symrsv.exact.algebra.symbols import Known
from symrsv.exact.ranges import parameter_ranges, requirements
from symrsv.model.call import checks_keywords
from symrsv.model.model import Model
from symrsv.model.parser import parse_assumptions
from symrsv.model.question import ask
from symrsv.model.statements import Statements

Claims: TypeAlias = sympy.Basic | Iterable[sympy.Basic]
Margins: TypeAlias = list[tuple[Scalar, bool]]


@checks_keywords
def prove(
    claim: Claims, model: Model | None = None, *, assume: str | None = None, budget: float = DEFAULT_SECONDS
) -> Verdict:
    """Prove a relation for all real values of its symbols, or find values at which it fails.

    "Proved" rests on exact algebra and proved bounds, never on trying values. "Refuted" comes with exact
    values at which the claim was checked. Anything else is "undecided". A claim speaks of the values at which
    both of its sides are defined.

    Parameters
    ----------
    claim : SymPy relation, or list of them
        Such as ``flow["X", "M"] > 0`` or ``sympy.Eq(flow.total, a*b)``. A list claims all of its relations.
    model : Model, optional
        Its ``assume`` lines hold, and so does what it needs to be valid, such as that a rate is positive.
    assume : str, optional
        Further assumptions, as in an ``assume`` line: ``"a > 0, 0 < p < 1"``.
    budget : float, default 60
        About how many seconds of work to allow. Past that, the verdict is "undecided".

    Returns
    -------
    Verdict
        With ``result``, ``reason`` and ``counterexample``. It is true only if the claim was proved.

    Examples
    --------
    >>> model = sr.Model("M = a*X + Normal(0, s); Y = Phi(c*X + b*M)")
    >>> flow = sr.rsv(model, {"X": 0}, {"X": 1})
    >>> sr.prove(flow["X", "M"] > 0, model, assume="a > 0, b > 0").result
    'proved'
    >>> sr.prove(flow["X", "M"] > 0, model, assume="a > 0").counterexample["b"]
    0
    """
    relations = _relations(claim)
    with Budget(budget):
        symbols = {symbol for relation in relations for symbol in symbols_of(relation)}
        known, margins = _known(symbols, model, assume)
        working_on("The proof")
        try:
            return _joined([*_verdicts(relations, known, margins)])
        except (TooLarge, RecursionError):
            return Verdict("undecided", PAST_BUDGET)


def _relations(claim: Claims) -> list[sympy.Basic]:
    relations = [*claim] if isinstance(claim, Iterable) and not isinstance(claim, str) else [claim]
    for relation in relations:
        if isinstance(relation, bool):
            raise ModelError(
                f"The claim is {relation}, since == and != only compare two formulas' spelling. "
                "Write sympy.Eq(left, right) or sympy.Ne(left, right)."
            )
        if not isinstance(relation, sympy.logic.boolalg.Boolean) or isinstance(relation, sympy.Symbol):
            raise ModelError(
                f"A claim is a SymPy relation, such as flow['X', 'Y'] > 0 or sympy.Eq(a, b), "
                f"not {relation!r}."
            )
        # As a case of a Piecewise, nan only marks where a mean does not exist.
        wholes = [part for part in all_parts([relation]) if not isinstance(part, ExprCondPair)]
        if any(part in (sympy.I, sympy.zoo) or sympy.nan in part.args for part in wholes):
            raise ModelError("The claim holds a number that is not real. Claims are about real numbers.")
    if not relations:
        raise ModelError("The list of claims is empty. Give at least one relation.")
    return [part for relation in relations for part in sympy.And.make_args(_with_members_named(relation))]


def _with_members_named(relation: sympy.Basic) -> sympy.Basic:
    """The relation with a plain symbol for each member of a family, such as ``IndexedBase("w")[1]``."""
    members = {
        part: sympy.Symbol(name_of(part), **part.base.assumptions0)
        for part in all_parts([relation])
        if isinstance(part, sympy.Indexed) and all(index.is_Integer for index in part.indices)
    }
    return relation.xreplace(members) if members else relation


def _known(
    symbols: set[sympy.Symbol], model: Model | None, assume: str | None
) -> tuple[dict[str, Known], Margins]:
    if not (model is None or isinstance(model, Model)):
        raise ModelError(f"Expected a Model, not {type(model).__name__}. Give assumptions as assume='a > 0'.")
    if not isinstance(assume, str | None):
        raise ModelError(f"assume is text, such as 'a > 0, 0 < p < 1', not {assume!r}.")
    names, given = {symbol.name for symbol in symbols}, parse_assumptions(assume) if assume else {}
    for name, times in Counter(symbol.name for symbol in symbols).items():
        if times > 1 and any(symbol.is_Dummy and symbol.name == name for symbol in symbols):
            raise ModelError(f"Two different symbols of the claim are both named {name}. Rename one.")
    own = [{symbol.name: Assumption.of_symbol(symbol)} for symbol in symbols]
    assumed = combined(given, model.assumptions if model else {}, *own)
    implied, margins = _implied(model, names, assumed) if model else ({}, [])
    known = {name: implied.get(name, Known(name)) for name in {*names, *implied, *assumed}}
    known = {
        name: one._replace(assumption=one.assumption & assumed.get(name, Assumption()))
        for name, one in known.items()
    }
    for name in sorted(known):
        if known[name].assumption.is_empty:
            raise ModelError(f"No value of {name} meets all that is assumed of it. Drop one assumption.")
    return known, margins


def _implied(
    model: Model, symbols: set[str], assumed: Mapping[str, Assumption]
) -> tuple[dict[str, Known], Margins]:
    """What must hold for all of the model's equations to be valid, under its own change if it has one."""
    whole, still = "(the whole model)", "(no change)"
    defaults = {name: value for name, value in model.defaults.items() if name not in symbols}
    sinks = [Apply("==", (Name(sink), Name(sink))) for sink in model.sinks]
    statements = Statements(
        definitions={**defaults, **model.terms, whole: Apply("+", (*sinks, Name(still)))},
        changes={**model.statements.changes, still: (ZERO, fmpq(1))},
        parameters={*model.names} - {*model.terms, *model.statements.changes},
        functions=model.statements.functions,
    )
    question = ask(Model(statements), outcome=whole, cut=[*model.statements.changes])
    question = replace(question, outline=replace(question.outline, assumptions=assumed))
    ranges = parameter_ranges(question)
    return ranges, requirements(question, ranges)


def _verdicts(
    relations: list[sympy.Basic], known: Mapping[str, Known], margins: Margins
) -> Iterable[Verdict]:
    validity = Validity(margins, choices_of(relations, known))
    for relation in relations:
        yield (verdict := Relation(relation, known, validity).verdict())
        if verdict.result == "refuted":
            return


def _joined(verdicts: list[Verdict]) -> Verdict:
    """The refutation, or else the first doubt, or else all the proofs."""
    for result in ("refuted", "undecided"):
        for number, verdict in enumerate(verdicts, 1):
            if verdict.result == result:
                place = f"Claim {number}: " * (len(verdicts) > 1)
                return replace(verdict, reason=place + verdict.reason)
    reasons = [*dict.fromkeys(verdict.reason for verdict in verdicts)]
    if len(verdicts) > 1 and len(reasons) == 1:
        return Verdict("proved", f"In each of the {len(verdicts):,} claims: {reasons[0]}")
    return Verdict(
        "proved", "\n".join(reasons[:5] + ["And so on for the other claims."] * (len(reasons) > 5))
    )
