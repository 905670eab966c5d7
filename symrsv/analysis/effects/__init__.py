"""The other ways to split an effect, with which Singal and Michailidis compare recursive Shapley values.

Each function takes a model, a change and the keywords of `rsv`, and is exact. Natural, path-specific and
k-way effects are differences between worlds (`contrasts`). The selection gradient is the path coefficients of
the model's tangent (`tangent`), and the degree of responsibility is a search (`contingencies`).
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Unpack

import sympy

from symrsv.analysis.effects import contrasts, paths
from symrsv.analysis.effects.contingencies import Domains, degrees, read_domains
from symrsv.analysis.effects.tangent import gradient
from symrsv.core.budget import DEFAULT_SECONDS, Budget
from symrsv.core.inputs import suggestion
from symrsv.core.symbols import name_of, names_of
from symrsv.core.table import Table, Tabular
from symrsv.errors import ModelError, NotApplicable
from symrsv.exact.evaluator import Evaluator
from symrsv.model.model import Key, Model
from symrsv.model.question import Outline, Question, Setting, Values, ask

__all__ = [
    "NaturalEffects",
    "k_way",
    "natural",
    "path_coefficients",
    "path_specific",
    "responsibility",
    "selection_gradient",
]


@dataclass(frozen=True, repr=False)
class NaturalEffects(Tabular):
    """``total`` is ``direct - reverse_indirect``, and also ``indirect - reverse_direct``."""

    direct: sympy.Expr
    indirect: sympy.Expr
    reverse_direct: sympy.Expr
    reverse_indirect: sympy.Expr
    total: sympy.Expr
    source: str
    mediators: tuple[str, ...]
    outline: Outline = field(compare=False)

    def table(self) -> Table:
        rows = [[name.replace("_", " "), getattr(self, name)] for name in contrasts.NATURAL]
        title = f"Natural effects of {self.source} on {self.outline.outcome}"
        notes = [f"Mediators: {', '.join(self.mediators) or 'none'}"]
        return Table(["", "value"], rows, title, notes, self.outline.decimals)


def natural(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    source: Key | None = None,
    mediators: Key | Iterable[Key] | None = None,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> NaturalEffects:
    """The natural direct and indirect effects of one source, and their reverses (Pearl, 2001 and 2010).

    In y(d, i) the ``mediators`` take the values that they would have with the source at i, every other node
    sees the source at d, and other sources stay at their background. With 0 for the background and 1 for the
    foreground, the direct effect is y(1, 0) - y(0, 0) and the indirect one y(0, 1) - y(0, 0). Their reverses,
    met on the way back, are y(0, 1) - y(1, 1) and y(1, 0) - y(1, 1).

    ``source`` may be left out where only one changes. ``mediators`` defaults to every node between, but must
    be given if the source has no edge into the outcome.
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        name = _source(question, source)
        held = _mediators(model, question.outline, name, mediators)
        question, effects = contrasts.natural(question, name, held)
        evaluator = Evaluator(question)
        values = _written(evaluator, contrasts.evaluate(evaluator, effects))
        return NaturalEffects(**values, source=name, mediators=tuple(held), outline=question.outline)


def path_specific(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> dict[paths.Path, sympy.Expr]:
    """For each path from a source to the outcome, the effect with that path alone active (Pearl, 2001)."""
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        evaluator = Evaluator(question)
        return _written(evaluator, paths.specific(question, evaluator))


def path_coefficients(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> dict[paths.Path, sympy.Expr]:
    """For each path of a linear model, the source's change times the coefficients along it (Wright, 1934)."""
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        evaluator = Evaluator(question)
        return _written(evaluator, paths.coefficients(question, evaluator))


def selection_gradient(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> dict[paths.Path, sympy.Expr]:
    """For each path, the source's change times the expected product of the slopes at the background.

    A slope is a partial derivative of a node's mean given its parents, or a difference where the parent is
    binary (Henshaw, Morrissey and Jones, 2020). A corner or a jump at the background is `NotApplicable`.
    """
    with Budget(budget):
        return _written(*gradient(model, ask(model, background, foreground, **setting)))


def k_way(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    k: int = 2,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> dict[tuple[str, ...], sympy.Expr]:
    """For each set of ``k`` sources, the effect of changing them along their direct edges to the outcome."""
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        evaluator = Evaluator(question)
        effects = contrasts.k_way(question.outline, list(question.outline.sources), k)
        return _written(evaluator, contrasts.evaluate(evaluator, effects))


def responsibility(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    domains: Domains | None = None,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> dict[str, sympy.Expr]:
    """Each source's degree of responsibility for the foreground outcome (Chockler and Halpern, 2004).

    It is 1/(κ + 1), where κ is the fewest other variables that must be set for the source to decide the
    outcome; or 0 if the source is no cause. The model must be deterministic. A source ranges over its two
    values, and a mediator over what its equation gives; ``domains`` adds values to either.
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        evaluator = Evaluator(question)
        return _written(evaluator, degrees(question, evaluator, read_domains(model, question, domains)))


def _written(evaluator: Evaluator, values: Mapping[Any, Any]) -> dict[Any, sympy.Expr]:
    return {key: evaluator.write(value) for key, value in values.items()}


def _source(question: Question, source: Key | None) -> str:
    sources = question.outline.sources
    if source is None:
        changing = contrasts.changing(question.outline) or list(sources)
        if len(changing) > 1:
            raise NotApplicable(
                f"Natural effects are those of one source. Give source=, one of {', '.join(changing)}."
            )
        return changing[0]
    name = name_of(source)
    if name not in sources:
        raise ModelError(f"{name} is not a source.{suggestion(name, sources)} Give it a change.")
    return name


def _mediators(model: Model, outline: Outline, source: str, listed: Key | Iterable[Key] | None) -> list[str]:
    between = contrasts.between(outline, source)
    if listed is None:
        if between and (source, outline.outcome) not in outline.edges:
            raise NotApplicable(
                f"{source} has no edge into {outline.outcome}, so with every node between as a mediator all "
                f"of its effect is indirect. Give mediators=, from {', '.join(between)}."
            )
        return between
    names = dict.fromkeys(names_of(listed))
    model.known(names.keys() - set(outline.nodes), "mediator")
    held = [node for node in between if node in names]
    # Beside a true mediator, a node that the source does not reach is harmless.
    for name in names:
        if not held or name in (source, outline.outcome):
            raise NotApplicable(
                f"{name} does not lie between {source} and {outline.outcome}, so it is no mediator. "
                f"The nodes between are: {', '.join(between) or 'none'}."
            )
    return held
