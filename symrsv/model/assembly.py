"""Parsed statements as `Statements`: first the sizes, then each statement once for each member."""

from collections.abc import Iterator, Mapping, Sequence

from flint import fmpq

from symrsv.core.assumptions import combined
from symrsv.core.inputs import listed, suggestion
from symrsv.core.names import family_of, member_name, quote
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Name, Term, is_random, names, walk
from symrsv.errors import ModelError
from symrsv.model.assume import assumed_by
from symrsv.model.families import Expander
from symrsv.model.statements import Statements
from symrsv.model.templates import Entries, Member, Reduction, Statement


def assemble(parsed: Sequence[Statement], statements: Statements, sizes: Mapping[str, int]) -> Statements:
    """Fill in ``statements``, which has the source and what the parser saw in passing."""
    assembly = _Assembly(statements)
    if not any(statement.is_template for statement in parsed) and not sizes:
        for statement in parsed:
            assembly.add(statement)
        return statements
    rest = assembly.settle_sizes(parsed, sizes)
    assembly.keep_text(parsed, sizes)
    for statement in rest:
        if statement.is_template:
            heads = [] if statement.head is None else [statement.head]
            assembly.expander.reserve([*heads, *statement.terms], statement.loops)
    for statement in rest:
        for _ in assembly.expander.each(statement.loops):
            assembly.add(statement)
    return statements


class _Assembly:
    def __init__(self, statements: Statements) -> None:
        self.statements, self.source = statements, statements.source
        self.expander = Expander(statements.source, statements.offsets)

    def settle_sizes(self, parsed: Sequence[Statement], given: Mapping[str, int]) -> Sequence[Statement]:
        """Give a number to each name that a range or an index reads. Return the other statements."""
        counted = sorted({name for statement in parsed for name in statement.counted})
        defaults: dict[str, Statement] = {}
        for statement in parsed:
            if statement.kind == "=" and isinstance(statement.head, Name) and not statement.loops:
                defaults.setdefault(statement.head.name, statement)
        reads = {name: _free_names(statement.terms[0]) for name, statement in defaults.items()}

        def cycle_error(cycle: list[str]) -> ModelError:
            return self.statements.error(f"The sizes depend on each other: {' -> '.join(cycle)}.", cycle[0])

        order = ancestors_first(reads, counted, cycle_error)
        for name in given.keys() - order:
            known = f"The sizes are: {listed(order)}." if order else "No range uses a name."
            raise ModelError(f"Unknown size {name}.{suggestion(name, order)} {known}")
        for name in order:
            if name in given:
                self._set_size(name, fmpq(given[name]), name)
            elif name in defaults:
                self.expander.reserve(defaults[name].terms, ())
                for member, value in _members(name, defaults[name].terms[0]):
                    self._set_size(member, self.expander.term(value), name)
                self.statements.families.update([name] * (name not in self.statements.sizes))
            else:
                self._set_size(name, Name(name), name)
        settled = {id(defaults[name]) for name in order if name in defaults}
        return [statement for statement in parsed if id(statement) not in settled]

    def _set_size(self, name: str, value: Term, written: str) -> None:
        if type(value) is not fmpq or value.q != 1:
            raise self.statements.error(
                f"A range or an index depends on {name}, so it needs a whole number as its default, as in "
                f"`{name} = 10`. If it is meant as an index, add `for {name} in 1..10`.",
                written,
            )
        self.expander.numbers[name], self.statements.sizes[name] = value, int(value.p)

    def keep_text(self, parsed: Sequence[Statement], sizes: Mapping[str, int]) -> None:
        resized = {Name(name) for name in sizes}
        self.statements.written += [("=", f"{quote(name)} = {fmpq(size)}") for name, size in sizes.items()]
        self.statements.written += [
            (statement.kind, self.source.text[statement.start : statement.end].strip())
            for statement in parsed
            if statement.head not in resized
        ]

    def add(self, statement: Statement) -> None:
        """Add the statement, with the indices as they are now."""
        statements, expander = self.statements, self.expander
        match statement.kind:
            case "=":
                for name, term in _members(self._head(statement), statement.terms[0]):
                    self._define(name, self._written_out(term, statement), statement)
            case ":":
                self._change(self._head(statement), statement)
            case "parameter":
                statements.parameters.update(map(expander.name, statement.terms))
            case "outcome":
                if statements.outcome is not None:
                    raise self.source.error("The outcome is named twice. Remove one.", statement.start)
                statements.outcome = expander.name(statement.terms[0])
            case "assume":
                for claim in statement.terms:
                    self._assume(claim, statement)

    def _head(self, statement: Statement) -> str:
        assert statement.head is not None
        name = self.expander.name(statement.head)
        if name in self.statements.sizes or (statement.loops and name in self.expander.numbers):
            role = "a size, with one default" if name in self.statements.sizes else "the index here"
            raise self.source.error(f"{name} is {role}. Use another name.", statement.start)
        return name

    def _written_out(self, term: Term, statement: Statement) -> Term:
        sizes = self.statements.sizes
        if statement.is_template or (sizes and not sizes.keys().isdisjoint(names(term))):
            return self.expander.term(term)
        return term

    def _define(self, name: str, term: Term, statement: Statement) -> None:
        statements = self.statements
        if name in statements.definitions:
            first = statements.error("", name).line
            advice = "Remove one."
            if statements.offsets[name] == statement.start:
                advice = "Put each index of the range in the brackets on the left."
            raise self.source.error(
                f"{name} is defined twice, first on line {first}. {advice}", statement.start
            )
        statements.definitions[name], statements.offsets[name] = term, statement.start
        family = family_of(name) if statement.is_template else None
        if family and family not in statements.families:
            is_list = isinstance(statement.terms[0], Entries)
            if is_list or (isinstance(statement.head, Member) and (names(term) or is_random(term))):
                statements.families.add(family)

    def _change(self, head: str, statement: Statement) -> None:
        sides = [dict(_members(head, side)) for side in statement.terms]
        for place, side in enumerate(sides):
            if head in side:  # One value stands for every member that the other side lists.
                sides[place] = dict.fromkeys(sides[1 - place], side[head])
        old, new = sides
        if old.keys() != new.keys():
            raise self.source.error("The two lists of this change differ in length.", statement.start)
        for name in old:
            if name in self.statements.changes:
                raise self.source.error(f"{name} has two default changes. Remove one.", statement.start)
            self.statements.changes[name] = (
                self._written_out(old[name], statement),
                self._written_out(new[name], statement),
            )
            self.statements.offsets.setdefault(name, statement.start)

    def _assume(self, claim: Term, statement: Statement) -> None:
        assumptions, term = self.statements.assumptions, self._written_out(claim, statement)
        if type(term) is fmpq and term is not claim:  # It is about sizes and indices alone.
            if not term:
                raise self.source.error("The sizes contradict this assumption. Change one.", statement.start)
            return
        try:
            assumed = assumed_by(term)
        except ModelError as fault:
            raise self.source.error(str(fault), statement.start) from None
        assumptions |= combined({name: assumptions[name] for name in assumed if name in assumptions}, assumed)
        for name in assumed:
            if assumptions[name].is_empty:
                raise self.source.error(f"The assumptions leave no value for {name}.", statement.start)


def _members(name: str, value: Term) -> Iterator[tuple[str, Term]]:
    """The name with its value; or for a list, each member with its entry. Indices count from 1."""
    if not isinstance(value, Entries):
        yield name, value
        return
    for place, entry in enumerate(value.args, 1):
        member = f"{name[:-1]},{place}]" if family_of(name) else member_name(name, [place])
        yield from _members(member, entry)


def _free_names(template: Term) -> list[str]:
    """The names and families that the template reads, but for its own indices."""
    loops = [loop for part in walk(template) if isinstance(part, Reduction) for loop in part.loops]
    terms = [template, *(end for loop in loops for end in (loop.low, loop.high))]
    read = [name for term in terms for name in names(term)]
    read += [part.function for term in terms for part in walk(term) if isinstance(part, Member)]
    indices = {loop.name for loop in loops}
    return [name for name in read if name not in indices]
