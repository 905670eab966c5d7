"""The checks that every call on a fitted model passes, whichever engine answers it."""

import numpy as np
import pandas as pd
from flint import fmpq

from symrsv.core.inputs import listed
from symrsv.core.names import name_of
from symrsv.core.terms import Apply, Label, Name, Parameter, Term, is_comparison, walk
from symrsv.core.terms import Column as PopulationColumn
from symrsv.errors import ModelError, UndefinedValue
from symrsv.fitting.computed_columns import check_held_columns, check_sibling_dummies
from symrsv.fitting.noise_check import check_noise
from symrsv.fitting.record import Record
from symrsv.fitting.study import Study
from symrsv.formats.models.design_matrix import Level, cells_of
from symrsv.formats.models.regression import level_text
from symrsv.model.call import Setting, Values
from symrsv.model.problem import Problem
from symrsv.model.question import Outline
from symrsv.numeric.quadrature.linearity import outcome_degree

_TIES = 0.02
"""The share of rows at a threshold past which it matters on which side they fall."""


def vetted_study(
    record: Record, background: Values | None, foreground: Values | None, setting: Setting
) -> Study:
    """The call's study, unless the data show that its answer would be wrong."""
    study = Study.of_fitted(record, background, foreground, setting)
    _check_levels(record, study, setting)
    _check_tested_nodes(record, study)
    check_state(record, study.question.outline)
    problem = study.question.problem
    moving = [name for node in problem.parents for name in problem.members.get(node, (node,)) if name]
    held = [name for name in study.names if name in record.covariates and name not in moving]
    for table in record.tables:
        check_held_columns(table.frame, moving, held)
        for source in (name for name in study.question.changes if name in moving):
            check_sibling_dummies(
                table.frame, source, [name for name in held if _alters_effect(problem, name)]
            )
    check_noise(record, study)
    return study


def _alters_effect(problem: Problem, covariate: str) -> bool:
    """Whether the covariate and the change meet in a product or a function."""
    sources = problem.children[""]

    def is_variable(term: Term) -> bool:
        if isinstance(term, Parameter | PopulationColumn):
            return term.name == covariate
        return isinstance(term, Name) and term.name in sources

    return problem.functional != "mean" or outcome_degree(problem, is_variable) > 1


def check_state(record: Record, outline: Outline) -> None:
    """A continuous equation gives no one state a probability."""
    fitted = record.by_node.get(outline.outcome)
    if outline.state is not None and fitted and not (fitted.is_discrete or fitted.is_exact):
        raise ModelError(
            f"state= needs an outcome with states, but {fitted.node} has a {fitted.family} equation. Give it "
            "the "
            'family "logit", "ordinal" or "multinomial".'
        )


def _check_tested_nodes(record: Record, study: Study) -> None:
    """A node that another equation reads by its exact values must be drawn from those values."""
    regressions = {one.node: one for one in record.regressions if one.node in study.nodes}
    for reader in regressions.values():
        for part in (part for term in reader.design.terms for part in walk(term)):
            if not (isinstance(part, Apply) and is_comparison(part.op)):
                continue
            name, value = sorted(part.args, key=lambda arg: not isinstance(arg, Name))[:2]
            tested = regressions.get(name.name) if isinstance(name, Name) else None
            if tested is None or tested.states or tested.is_exact:
                continue

            ties = np.mean(cells_of(tested.frame[tested.node]) == _level(value))
            if name in reader.design.levels or (
                not tested.is_discrete and (part.op in ("==", "!=") or ties > _TIES)
            ):
                raise ModelError(
                    f"The fit of {reader.node} tells exact values of {tested.node} apart, but a "
                    f"{tested.family} "
                    'equation does not keep to them. Fit it as "ordinal" or "multinomial", use it as '
                    "a number, or make that test a node of its own."
                )


def _check_levels(record: Record, study: Study, setting: Setting) -> None:
    """A level that was never fitted would pass for the reference level."""
    given = {name_of(name): value for name, value in (setting.get("params") or {}).items()}
    population = setting.get("population")
    for regression in (one for one in record.regressions if one.node in study.nodes):
        for factor, levels in regression.design.levels.items():
            name = factor.name if isinstance(factor, Name) else ""
            if name in study.question.changes:
                if any(isinstance(term, Apply) for term in study.question.changes[name]):
                    raise ModelError(
                        f"{name} is fitted as a category, so give it two of its levels, not a formula."
                    )
                values = [*map(_level, study.question.changes[name])]
            elif name in given:
                values = [_given_level(given[name], levels)]
            elif population is not None and name in population.columns and name not in study.nodes:
                values = pd.unique(cells_of(population[name])).tolist()
            else:
                continue
            for value in values:
                if value is not None and value not in levels:
                    raise UndefinedValue(
                        f"{name} is never {level_text(value)} in the rows that {regression.node} was fitted "
                        f"to. Use one of its levels: {listed([*map(level_text, levels)])}."
                    )


def _level(term: Term) -> Level | None:
    return (
        term.text
        if isinstance(term, Label)
        else int(term.p) / int(term.q)
        if isinstance(term, fmpq)
        else None
    )


def _given_level(value: object, levels: tuple[Level, ...]) -> Level | None:
    if isinstance(value, str):
        return (value if value in levels else value.strip("\"'")) if isinstance(levels[0], str) else None
    return float(value) if isinstance(value, int | float | np.number) else None
