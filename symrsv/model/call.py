"""The call: a model, a change, and the keywords that every function of them shares.

A function collects the shared keywords in ``**setting`` and hands them to `ask`. `takes_call` shows them in
its signature and its docstring, so that each is declared and described in one place.
"""

import functools
import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, ParamSpec, TypeAlias, TypedDict, TypeVar

import sympy

from symrsv.core.inputs import listed, suggestion
from symrsv.errors import Error
from symrsv.model.problem import Functional

if TYPE_CHECKING:
    import pandas as pd

Key: TypeAlias = str | sympy.Symbol
Values: TypeAlias = Mapping[Key, object]

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_CHANGE = {
    "model": """Model
    The equations.""",
    "background": """mapping, optional
    Each source's value before the change, as in ``{"X": 0}``. By default the model's own change is used.""",
    "foreground": """mapping, optional
    Each source's value after the change. A source that is left out keeps its background value.""",
}
_KEYWORDS = {
    "params": """mapping, optional
    Values of parameters, which replace the model's defaults. A parameter with no value stays a symbol.""",
    "outcome": """str or Symbol, optional
    The node to explain. By default it is the model's outcome.""",
    "state": """str or number, optional
    Explain the probability that the outcome has this state.""",
    "cut": """list of str, optional
    Sources that descend from another source, and whose equations are to be cut all the same.""",
    "functional": """{"mean", "variance", "log-mean", "log-odds"} or Quantile, default "mean"
    The summary of the outcome's distribution whose change is explained.""",
    "observed": """mapping, optional
    One individual's data. The noise is conditioned on it.""",
    "population": """pandas.DataFrame, optional
    Rows to average over. A column gives the values of the parameter with its name.""",
    "weights": """str, optional
    The column of ``population`` that weights its rows.""",
    "groups": """mapping, optional
    Nodes that play as one, by the name of their group, as in ``{"price": ["p1", "p2"]}``.""",
}
_DEFAULTS = {"functional": "mean"}
_HEADING = re.compile(r"^(?=\w[\w ]*\n---+$)", re.MULTILINE)
_PARAMETERS = "Parameters\n----------\n"


class Setting(TypedDict, total=False):
    """The keywords of every function that takes a model and a change."""

    params: Values | None
    outcome: Key | None
    state: str | float | sympy.Expr | None
    cut: Iterable[Key] | None
    functional: Functional
    observed: Values | None
    population: "pd.DataFrame | None"
    weights: str | None
    groups: Mapping[str, Iterable[Key]] | None


class UnknownKeyword(Error, TypeError):
    """A keyword that the function does not take."""


def takes_call(
    *, without: Collection[str] = ()
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Decorate a function of ``(model, background, foreground, *, ..., **setting)``.

    The shared keywords replace ``**setting`` in its signature, and any other keyword is refused. The entries
    that its docstring lacks are added to the ``Parameters`` section.

    Parameters
    ----------
    without : collection of str
        The shared keywords that the function does not take.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        signature = inspect.signature(function)
        own = {name: p for name, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=_DEFAULTS.get(name))
            for name in _KEYWORDS
            if name not in {*own, *without}
        ]
        # Written out, the type aliases would bury the names. The docstring gives the types.
        plain = [parameter.replace(annotation=parameter.empty) for parameter in [*own.values(), *added]]
        signature = signature.replace(parameters=plain)
        function.__signature__ = signature  # type: ignore[attr-defined]
        function.__doc__ = _documented(inspect.cleandoc(function.__doc__ or ""), signature.parameters)
        return checks_keywords(function)

    return decorate


def checks_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a function so that a keyword outside its signature raises `UnknownKeyword`, with advice."""
    known = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]
    title = function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def checked(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for name in keywords:
            if name not in known:
                nearest = "" if name in _KEYWORDS else suggestion(name, known)
                raise UnknownKeyword(f"{title} has no keyword {name}.{nearest} It takes {listed(known, 30)}.")
        return function(*args, **keywords)

    return checked


def _documented(docstring: str, parameters: Collection[str]) -> str:
    """The docstring with the change described before its own parameters, and the shared keywords after."""
    summary, *sections = map(str.strip, _HEADING.split(docstring))
    own = "".join(text.removeprefix(_PARAMETERS) for text in sections if text.startswith(_PARAMETERS))
    heads = [line.partition(":")[0] for line in own.splitlines() if not line.startswith(" ")]
    missing = set(parameters).difference(name.strip() for head in heads for name in head.split(","))

    def entries(texts: dict[str, str]) -> list[str]:
        return [f"{name} : {text}" for name, text in texts.items() if name in missing]

    described = _PARAMETERS + "\n".join([*entries(_CHANGE), *own.splitlines(), *entries(_KEYWORDS)])
    return "\n\n".join([summary, described, *(text for text in sections if not text.startswith(_PARAMETERS))])
