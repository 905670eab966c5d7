"""`Flow.subs`: values for the parameters of a whole flow."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy

from symrsv.core.budget import Budget
from symrsv.core.deferred import written
from symrsv.core.formulas import free_symbols, shared_parts
from symrsv.core.inputs import suggestion
from symrsv.core.names import name_of
from symrsv.core.symbols import CategoryName
from symrsv.errors import ModelError
from symrsv.exact.algebra.polynomial import Scalar, atoms_within
from symrsv.exact.results import ExactValue
from symrsv.exact.substitution import Substitution
from symrsv.model.bindings import spread_over_members
from symrsv.model.flow import Flow


def substituted(flow: Flow, args: tuple[Any, ...], named: Mapping[str, object]) -> Flow:
    try:
        given = dict([args] if len(args) == 2 else args[0] if args else ()) | dict(named)
    except (TypeError, ValueError):
        raise ModelError("Give subs a mapping from parameters to values, such as {'a': 0.5}.") from None
    values: dict[Any, Any] = {}
    for key, value in given.items():
        is_name = isinstance(key, str | sympy.Symbol | sympy.Indexed | sympy.IndexedBase)
        is_list = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
        values.update(spread_over_members(key, value) if is_name and is_list else {key: value})
    parameters = flow.parameters
    symbols = [*parameters, *free_symbols(fault for fault, _ in flow.assumptions)]
    known = {*map(name_of, symbols), *flow.outline.parameters}
    for name in (name_of(key) for key in values if isinstance(key, str | sympy.Symbol | sympy.Indexed)):
        if name not in known:
            raise ModelError(f"The flow has no parameter {name}.{suggestion(name, known)}")
    with Budget(advice="Give the values to the call as params=."):
        substitution = Substitution(values, symbols, _categorical(flow))
        outline, in_text = flow.outline, substitution.in_text
        outline = replace(
            outline,
            decimals=outline.decimals or substitution.reader.decimals,
            sources={name: (in_text(old), in_text(new)) for name, (old, new) in outline.sources.items()},
            assumptions={
                name: a for name, a in outline.assumptions.items() if name not in substitution.names
            },
        )
        still_open = substitution.still_open(flow.assumptions)
        values = flow.unwritten.map(substitution) if symbols or substitution.others else {}
        dropped = dict.fromkeys(("stderr", "draws", "known_interval")) if values and parameters else {}
        return flow.replace(**values, **dropped, outline=outline, assumptions=still_open)


def _has_equalities(value: Scalar) -> bool:
    return any(factor.op == "zero" for factor in atoms_within([value], lambda factor: factor.args))


def _categorical(flow: Flow) -> dict[sympy.Symbol, set[str]]:
    """The parameters that are compared with categories, or with such parameters, each with its categories."""
    values = {id(value): value for value in flow.unwritten.values()}.values()
    held = [v for v in values if not isinstance(v, ExactValue) or _has_equalities(v.scalar)]
    formulas = [value for value in map(written, held) if isinstance(value, sympy.Basic)]
    tests = [part for part in shared_parts(formulas) if isinstance(part, sympy.Eq | sympy.Ne)]
    found: dict[sympy.Symbol, set[str]] = {}
    for test in tests:
        if labels := {part.text for part in shared_parts([test]) if isinstance(part, CategoryName)}:
            for symbol in free_symbols([test]):
                found.setdefault(symbol, set()).update(labels)
    for test in tests:
        if any(side in found for side in test.args):
            found |= {
                side: set()
                for side in test.args
                if side.is_symbol and side.free_symbols and side not in found
            }
    return found
