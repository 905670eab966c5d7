"""The statements of a model that is given as Python objects: a mapping, or a list of `sympy.Eq`."""

from collections.abc import Iterable, Mapping

import sympy

from symrsv.core.functions import OwnName
from symrsv.core.names import name_of
from symrsv.core.terms import Apply, Term, walk
from symrsv.errors import ModelError
from symrsv.model.random_variables import with_one_draw_each
from symrsv.model.statements import Statements
from symrsv.model.values import ValueReader


def read_objects(equations: object) -> Statements:
    values: dict[str, object] = {}
    for key, value in _pairs(equations):
        name = name_of(key)
        if name in values:
            raise ModelError(f"{name} is defined twice. Remove one of its equations.")
        values[name] = value
    # Text comes last, since it may call a function that a SymPy expression brings.
    reader, order = ValueReader(), sorted(values, key=lambda name: isinstance(values[name], str))
    terms = {name: reader.term(values[name], f"The equation of {name}") for name in order}
    return statements_of({name: terms[name] for name in values}, reader)


def statements_of(definitions: dict[str, Term], reader: ValueReader) -> Statements:
    """The statements with these definitions, and with the SymPy objects that ``reader`` met in them."""
    if reader.has_random_variables:
        definitions = with_one_draw_each(definitions)
    for node, term in definitions.items() if reader.functions else ():
        for part in walk(term):
            if isinstance(part, Apply) and not isinstance(part.op, OwnName) and part.op in reader.functions:
                raise ModelError(
                    f"The equation of {node} uses the built-in {part.op}, and the model has a function of "
                    "its own with that name. Rename yours."
                )
    return Statements(
        definitions=definitions,
        functions=set(reader.functions),
        decimals=reader.decimals,
        symbols=reader.symbols,
        classes=reader.functions,
    )


def _pairs(equations: object) -> Iterable[tuple[object, object]]:
    if isinstance(equations, Mapping):
        return equations.items()
    items = list(equations) if isinstance(equations, Iterable) else [equations]
    listed: list[sympy.Eq] = [item for item in items if isinstance(item, sympy.Eq)]
    if len(listed) < len(items):
        raise ModelError(
            "Give a model as text, a mapping from names to expressions, or a list of sympy.Eq. "
            "For a file, use Model.read."
        )
    return [equation.args for equation in listed]
