"""Which names hold categories, and whether the model spells and uses them consistently."""

from collections.abc import Collection, Iterator

from symrsv.core.terms import BRANCHING, Apply, Label, Name, Term, walk
from symrsv.errors import ModelError
from symrsv.model.statements import Statements


def categorical_names(statements: Statements) -> frozenset[str]:
    """The names whose values are categories. Mixing a category with numbers is an error."""
    definitions = statements.definitions
    if not any(Label in map(type, walk(term)) for term in definitions.values()):
        return frozenset()
    text, number = object(), object()

    def results(term: Term) -> list[object]:
        """What decides the kind of the term's value."""
        return [
            value.name if isinstance(value, Name) else text if isinstance(value, Label) else number
            for value in branches(term)
        ]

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
    given = {value.text for term in definitions.values() for value in branches(term) if type(value) is Label}
    for node, term in definitions.items():
        for label in (part.text for part in walk(term) if isinstance(part, Label)):
            check_category(label, given, f"A category in the equation of {node}")
    return frozenset(name for name in kinds if isinstance(name, str) and kinds[name] == kinds[text])


def branches(term: Term) -> Iterator[Term]:
    """The terms among which the term's ``if`` and ``else`` choose."""
    pending = [term]
    while pending:
        term = pending.pop()
        if isinstance(term, Apply) and term.op == "if":
            pending += term.args[:0:-1]
        else:
            yield term


def check_category(text: str, known: Collection[str], what: str) -> None:
    def loose(label: str) -> str:
        return "".join(label.split()).casefold()

    for label in () if text in known else sorted(known):
        if loose(label) == loose(text):
            raise ModelError(f'{what} is "{text}", but the model has "{label}". Spell it as the model does.')
