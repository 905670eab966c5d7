"""The probability of one state of the outcome, which is the mean of ``outcome == state``."""

from collections.abc import Mapping

from flint import fmpq

from symrsv.core.inputs import listed, suggestion
from symrsv.core.terms import Apply, Column, Label, Name, Parameter, Term
from symrsv.errors import ModelError
from symrsv.model.categories import branches
from symrsv.model.printer import show
from symrsv.model.problem import Population
from symrsv.model.values import ValueReader


def with_state(
    equations: Mapping[str, Term], is_category: bool, state: object, population: Population | None
) -> tuple[Term, str | None]:
    """The equation to explain in place of the last, which is the outcome's, and the state as text."""
    outcome = next(reversed(list(equations)))
    if state is None and not is_category:
        return equations[outcome], None
    reader = ValueReader()
    if is_category:
        wanted = _category(equations, outcome, state, population)
    elif type(wanted := reader.term(state, "The state")) is not fmpq:
        raise ModelError(f"The outcome {outcome} is a number, so its state must be one too, not {state!r}.")
    return Apply("==", (equations[outcome], wanted)), show(wanted, reader.decimals)


def _category(
    equations: Mapping[str, Term], outcome: str, state: object, population: Population | None
) -> Term:
    values: dict[Term, None] = {}
    pending = [outcome]
    while pending:
        for value in branches(equations[pending.pop()]):
            if isinstance(value, Name) and value not in values:
                pending.append(value.name)
            values[value] = None
            if isinstance(value, Column) and population:
                values |= dict.fromkeys(population.columns[value.name])
    states = sorted(value.text for value in values if isinstance(value, Label))
    if state is None:
        raise ModelError(
            f"The outcome {outcome} is a category. To explain the probability of one of its states, name it "
            f"with state= or --state.{f' They are: {listed(states)}.' * bool(states)}"
        )
    wanted = ValueReader().term(str(state), "The state", category=True)
    is_open = any(isinstance(value, Parameter) for value in values)
    if isinstance(wanted, Label) and wanted.text not in states and not is_open:
        advice = suggestion(wanted.text, states)
        raise ModelError(f"{outcome} is never {show(wanted)}.{advice} Its states are: {listed(states)}.")
    return wanted
