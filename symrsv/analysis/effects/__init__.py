"""The other ways to split an effect, with which Singal and Michailidis compare recursive Shapley values.

Each function takes a model, a change and the keywords of `rsv`, and is exact. Natural, path-specific and
k-way effects are differences between worlds (`contrasts`). The selection gradient is the path coefficients of
the model's tangent (`tangent`), and the degree of responsibility is a search (`contingencies`).
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Unpack

import sympy

from symrsv.analysis.effects import contrasts, paths
from symrsv.analysis.effects.contingencies import Domains, degrees, read_domains
from symrsv.analysis.effects.tangent import gradient
from symrsv.core.budget import DEFAULT_SECONDS, Budget
from symrsv.core.inputs import suggestion
from symrsv.core.names import name_of, names_of
from symrsv.core.table import Table, Tabular
from symrsv.errors import ModelError, NotApplicable
from symrsv.exact.algebra.polynomial import Scalar
from symrsv.exact.evaluator import Evaluator
from symrsv.exact.path_values import PathValues
from symrsv.model.call import Key, Setting, Values, takes_call
from symrsv.model.model import Model
from symrsv.model.question import Outline, Question, ask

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


@takes_call()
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

    Parameters
    ----------
    source : str, optional
        It may be left out where only one source changes.
    mediators : list of str, optional
        By default every node between the source and the outcome. They must be given if the source has no edge
        into the outcome.
    budget : float, default 60
        About how many seconds of work to allow.

    Examples
    --------
    >>> model = sr.Model("X: 0 -> 1; M = a*X; Y = c*X + b*M + d*X*M")
    >>> effects = sr.effects.natural(model)
    >>> effects.direct, effects.indirect
    (c, a*b)
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        name = _source(question, source)
        held = _mediators(model, question.outline, name, mediators)
        question, effects = contrasts.natural(question, name, held)
        evaluator = Evaluator(question)
        values = _written(evaluator, contrasts.evaluate(evaluator, effects))
        return NaturalEffects(**values, source=name, mediators=tuple(held), outline=question.outline)


@takes_call()
def path_specific(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> dict[paths.Path, sympy.Expr]:
    """For each path from a source to the outcome, the effect with that path alone active (Pearl, 2001).

    Parameters
    ----------
    budget : float, default 60
        About how many seconds of work to allow.

    Examples
    --------
    >>> model = sr.Model("X: 0 -> 1; M = a*X; Y = c*X + b*M + d*X*M")
    >>> sr.effects.path_specific(model)['X', 'M', 'Y']
    a*b
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        evaluator = Evaluator(question)
        return _by_path(evaluator, question, paths.specific(question, evaluator))


@takes_call()
def path_coefficients(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> dict[paths.Path, sympy.Expr]:
    """For each path of a linear model, the source's change times the coefficients along it (Wright, 1934).

    Parameters
    ----------
    budget : float, default 60
        About how many seconds of work to allow.

    Examples
    --------
    >>> model = sr.Model("X: 0 -> 2; M = a*X; Y = c*X + b*M")
    >>> sr.effects.path_coefficients(model)['X', 'M', 'Y']
    2*a*b
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        evaluator = Evaluator(question)
        return _by_path(evaluator, question, paths.coefficients(question, evaluator))


@takes_call()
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

    Parameters
    ----------
    budget : float, default 60
        About how many seconds of work to allow.

    Examples
    --------
    >>> sr.effects.selection_gradient(sr.Model("X: 1 -> 2; Y = X**3"))
    {('X', 'Y'): 3}
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        evaluator, values = gradient(model, question)
        return _by_path(evaluator, question, values)


@takes_call()
def k_way(
    model: Model,
    background: Values | None = None,
    foreground: Values | None = None,
    *,
    k: int = 2,
    budget: float = DEFAULT_SECONDS,
    **setting: Unpack[Setting],
) -> dict[tuple[str, ...], sympy.Expr]:
    """For each set of ``k`` sources, the effect of changing them along their direct edges to the outcome.

    Parameters
    ----------
    k : int, default 2
        How many sources change together.
    budget : float, default 60
        About how many seconds of work to allow.

    Examples
    --------
    >>> sr.effects.k_way(sr.Model("A: 0 -> 1; B: 0 -> 2; Y = A*B"))
    {('A', 'B'): 2}
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        evaluator = Evaluator(question)
        effects = contrasts.k_way(question.outline, list(question.outline.sources), k)
        return _by_path(evaluator, question, contrasts.evaluate(evaluator, effects), _JointValues)


@takes_call()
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
    values, and a mediator over what its equation gives.

    Parameters
    ----------
    domains : mapping, optional
        Further values that a source or a mediator ranges over.
    budget : float, default 60
        About how many seconds of work to allow.

    Examples
    --------
    >>> sr.effects.responsibility(sr.Model("A: 0 -> 1; B: 0 -> 1; Y = A or B"))
    {'A': 1/2, 'B': 1/2}
    """
    with Budget(budget):
        question = ask(model, background, foreground, **setting)
        evaluator = Evaluator(question)
        return _written(evaluator, degrees(question, evaluator, read_domains(model, question, domains)))


def _written(
    evaluator: Evaluator, values: Mapping[contrasts.Part, Scalar]
) -> dict[contrasts.Part, sympy.Expr]:
    return {key: evaluator.write(value) for key, value in values.items()}


class _JointValues(PathValues):
    heading, joiner = "sources", " & "


def _by_path(
    evaluator: Evaluator,
    question: Question,
    values: Mapping[paths.Path, Scalar],
    kind: type[PathValues] = PathValues,
) -> PathValues:
    """A dict that prints as decimals where the model has them."""
    result = kind(_written(evaluator, values))
    result.decimals = question.outline.decimals
    return result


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
