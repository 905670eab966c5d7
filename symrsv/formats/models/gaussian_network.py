"""Gaussian networks in the JSON layout that pgmpy uses for the bnlearn repository.

Each node has an intercept, a coefficient for each parent, and the variance of its normal noise.
"""

import json
from typing import Any

from flint import fmpq

from symrsv.core.names import name_of
from symrsv.core.terms import ZERO, Apply, Draw, Name, Term, apply
from symrsv.errors import ModelError
from symrsv.model.expressions import decimal
from symrsv.model.statements import Statements
from symrsv.model.tokens import Source

_LAYOUT = (
    '{"nodes": [...], "arcs": [[parent, child], ...], "cpds": {node: {"coefficients": ..., "variance": ...}}}'
)
_INTERCEPT = "(Intercept)"


def network_statements(text: str, file: str) -> Statements:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        for key, value in pairs:
            if key in seen:
                raise ModelError(f"{file} has two entries for {key}. Remove one.", file)
            seen[key] = value
        return seen

    try:
        network = json.loads(text, parse_float=decimal, parse_int=decimal, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        advice = "Plain JSON has no comments, trailing commas or decimal commas"
        raise Source(text, file).error(f"{error.msg}. {advice}.", error.pos) from None
    except RecursionError:
        raise ModelError(f"{file} is nested too deeply. A Gaussian network is {_LAYOUT}.", file) from None
    try:
        definitions = {name_of(node): _equation(node, cpd, file) for node, cpd in network["cpds"].items()}
        _check_structure(network, file)
    except (KeyError, TypeError, AttributeError, ValueError):
        raise ModelError(f"{file} is not a Gaussian network, which is {_LAYOUT}.", file) from None
    return Statements(Source("", file), definitions, decimals=True)


def _equation(node: str, cpd: dict[str, Any], file: str) -> Term:
    def number(entry: object, what: str) -> fmpq:
        value = entry[0] if isinstance(entry, list) and len(entry) == 1 else entry
        if not isinstance(value, fmpq):
            raise ModelError(f"{file}: {what} of {node} must be one number, with a decimal point.", file)
        return value

    variance = number(cpd["variance"], "the variance")
    if variance < 0:
        raise ModelError(f"{file}: the variance of {node} must not be negative.", file)
    terms: list[Term] = []
    for parent, entry in cpd["coefficients"].items():
        coefficient = number(entry, f"the coefficient {parent}")
        terms.append(coefficient if parent == _INTERCEPT else apply("*", coefficient, Name(name_of(parent))))
    return apply("+", *terms, Draw("Normal", (ZERO, Apply("sqrt", (variance,)))))


def _check_structure(network: dict[str, Any], file: str) -> None:
    """The file states its graph three times over, and they must agree."""
    cpds = network["cpds"]
    arcs = {(parent, node) for node in cpds for parent in cpds[node]["coefficients"] if parent != _INTERCEPT}
    for node in sorted({*map(str, network.get("nodes", ())), *(parent for parent, _ in arcs)} - set(cpds)):
        raise ModelError(f"{file}: the node {node} has no entry in cpds. Add one.", file)
    stated = [{(str(parent), str(node)) for parent, node in network.get("arcs", arcs)}]
    if all("parents" in cpd for cpd in cpds.values()):
        stated.append({(str(parent), node) for node in cpds for parent in cpds[node]["parents"]})
    for parent, node in sorted(arc for listed in stated for arc in listed ^ arcs):
        raise ModelError(f"{file}: arcs, parents and coefficients disagree on {parent} -> {node}.", file)
