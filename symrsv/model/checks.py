"""Checks on a model as a whole: cycles, categories, and parameters that look like typos."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from symrsv.core.terms import BRANCHING, Apply, Label, Name, Term, walk
from symrsv.errors import ModelError
from symrsv.model.parser import Statements


def categorical_names(statements: Statements) -> frozenset[str]:
    """The names whose values are categories. Mixing a category with numbers is an error."""
    definitions = statements.definitions
    if not any(type(part) is Label for term in definitions.values() for part in walk(term)):
        return frozenset()
    text, number = object(), object()

    def results(term: Term) -> list[object]:
        """What decides the kind of the term's value."""
        if isinstance(term, Apply) and term.op == "if":
            return results(term.args[1]) + results(term.args[2])
        return [term.name if isinstance(term, Name) else text if isinstance(term, Label) else number]

    def alike(node: str, term: Term) -> Iterator[list[object]]:
        yield [node, *results(term)]
        for part in walk(term):
            if isinstance(part, Apply) and set(part.op.split()) <= {"==", "!="}:
                yield [result for arg in part.args for result in results(arg)]
            elif isinstance(part, BRANCHING):
                args = part.args[:1] if isinstance(part, Apply) and part.op == "if" else part.args
                yield [number, *(result for arg in args for result in results(arg))]

    from networkx.utils import UnionFind

    kinds = UnionFind()
    for node, term in definitions.items():
        for group in alike(node, term):
            kinds.union(*group)
        if kinds[text] == kinds[number]:
            raise statements.error(
                f"The equation of {node} mixes a category with numbers. Categories only take == and !=.",
                node,
            )
    given = {label for term in definitions.values() for label in _given_labels(term)}
    for node, term in definitions.items():
        for label in (part.text for part in walk(term) if isinstance(part, Label)):
            check_category(label, given, f"A category in the equation of {node}")
    return frozenset(name for name in kinds if isinstance(name, str) and kinds[name] == kinds[text])


def _given_labels(term: Term) -> list[str]:
    """The categories that the term may have as its value."""
    if isinstance(term, Apply) and term.op == "if":
        return _given_labels(term.args[1]) + _given_labels(term.args[2])
    return [term.text] if isinstance(term, Label) else []


def check_category(text: str, known: Collection[str], what: str) -> None:
    def loose(label: str) -> str:
        return "".join(label.split()).casefold()

    for label in () if text in known else sorted(known):
        if loose(label) == loose(text):
            raise ModelError(f'{what} is "{text}", but the model has "{label}". Spell it as the model does.')


def find_typo(parameters: Iterable[str], nodes: Iterable[str]) -> tuple[str, str] | None:
    """A parameter that is nearly a node's name, and that node.

    Nearly means but for case, from three letters, or but for one edit without a digit, from five.
    """
    suspects = [name for name in parameters if _letters(name) >= 3]
    if not suspects:
        return None
    index = defaultdict(list)
    for node in nodes:
        for key in _spellings(node, "node"):
            index[key].append(node)
    for name in suspects:
        for key in _spellings(name, "parameter"):
            if key in index:
                return name, index[key][0]
    return None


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
            yield "replaced", f"{before}\n{after}"
            if after and not after[0].isdigit():
                yield f"swapped {role}", before + after[0] + letter + after[1:]
