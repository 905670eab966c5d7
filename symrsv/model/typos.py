"""Names without a value that are more likely mistakes than parameters.

A misspelt node, or an index that is off by one, would otherwise stay in the result as a symbol, and the paths
through the node that was meant would be missing from the total.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from symrsv.core.inputs import listed, suggestion
from symrsv.core.names import family_of, quote
from symrsv.errors import ModelError
from symrsv.model.statements import Statements


def check_unbound(unbound: Sequence[str], nodes: Sequence[str], statements: Statements) -> None:
    """Refuse a suspect among the names that have no equation, value or declaration."""
    for name in unbound if statements.families else ():
        if (family := family_of(name)) in statements.families and name not in statements.changes:
            members = [
                other for other in (*statements.definitions, *statements.sizes) if family_of(other) == family
            ]
            span = f"{members[0]} to {members[-1]}" if len(members) > 2 else listed(members)
            raise statements.error(
                f"{name} has no equation, value or change, while the model defines {span or 'no member'}. "
                "Is an index off by one? If it is a parameter, give it a value or "
                f"add the line `parameter {quote(name)}`.",
                name,
            )
    # A SymPy symbol was made on purpose.
    for name, node in typos([name for name in unbound if name not in statements.symbols], nodes):
        remedy = f"add the line `parameter {quote(name)}`"
        if not statements.source.text or statements.origin:
            remedy = f"keep it a symbol with params={{{name!r}: {quote(name)!r}}}"
        raise statements.error(
            f"{name} has no equation and no value. Did you mean {node}? "
            f"If it is a parameter, give it a value or {remedy}.",
            name,
        )


def unknown_name(name: str, role: str, known: Collection[str]) -> ModelError:
    """The error for a name in a call that is none of those ``known``."""
    member = min((other for other in known if family_of(other) == name), default=None)
    advice = suggestion(name, known)
    if member:
        advice = f" It is a family: name its members, such as {member}, or give a list of values."
    return ModelError(f"Unknown {role} {name}: no equation uses it.{advice}")


def typos(parameters: Iterable[str], nodes: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each parameter that is nearly a node's name, with that node.

    Nearly means but for case, from three letters, or but for one edit without a digit, from five.
    """
    suspects = [name for name in parameters if _letters(name) >= 3]
    index = defaultdict(list)
    for node in nodes if suspects else ():
        for key in _spellings(node, "node"):
            index[key].append(node)
    for name in suspects:
        near = (node for key in _spellings(name, "parameter") for node in index.get(key, ()) if node != name)
        if nearest := next(near, None):
            yield name, nearest


def _letters(name: str) -> int:
    return sum(map(str.isalpha, name))


def _spellings(name: str, role: str) -> Iterator[tuple[str, str]]:
    """Keys that a parameter and a node share exactly when they are nearly the same."""
    yield "case", name.casefold()
    if _letters(name) < 5 or len(name) > 200:
        return
    other = "node" if role == "parameter" else "parameter"
    yield f"longer {other}", name
    yield f"swapped {other}", name
    for place, letter in enumerate(name):
        if not letter.isdigit():
            before, after = name[:place], name[place + 1 :]
            yield f"longer {role}", before + after
            yield f"replaced at {place}", before + after
            if after and not after[0].isdigit():
                yield f"swapped {role}", before + after[0] + letter + after[1:]
