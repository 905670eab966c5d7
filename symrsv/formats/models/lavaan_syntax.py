"""lavaan's model syntax as a list of relations, like the rows of its parameter table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from symrsv.core.terms import ZERO, Term, names
from symrsv.errors import ModelError
from symrsv.model.parser import parse_expression
from symrsv.model.printer import show
from symrsv.model.tokens import Source, Token

_TOKEN = re.compile(
    r"""[^\S\n]*(?:
      (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
    | (?P<name>(?:[^\W\d]|\.)[\w.]*)
    | (?P<quoted>`[^`\n]+`)
    | (?P<text>"[^"\n]*"|'[^'\n]*')
    | (?P<comment>[\#!][^\n]*|\Z)
    | (?P<end>[;\n])
    | (?P<operator>=[ ]*~|~\*~|~[ ]*~|<~|:=|==|\|~|.)
    )""",
    re.VERBOSE,
)
_RELATIONS = ("=~", "~~", "~")
_IGNORED = (":=", "<", ">")  # Defined quantities and bounds on estimates alter no equation.
_REFUSED = {
    "==": "Equality constraints (==) are not supported. Give both coefficients one label, or fix the value.",
    "<~": "Composites (<~) are not supported. Write `f ~ a*x1 + b*x2` and `f ~~ 0*f`.",
    "|": "Thresholds (|) of ordered variables are not supported. Write the equation in a Model instead.",
    "~*~": "Scaling factors (~*~) are not supported. Write the equation in a Model instead.",
    "|~": "Instruments (|~) are not supported. Remove the line; the equations do not need it.",
}
_OPERATORS = {*_RELATIONS, *_IGNORED, *_REFUSED}
_JOINING = {*_OPERATORS, "+", "*", "?", "-", "/", "^"}
_ARITHMETIC = ("number", "+", "-", "*", "/", "^", "(", ")")
_R_FUNCTIONS = [("name", function) for function in ("c", "sqrt", "exp", "log")]
_HINTS_TO_THE_FIT = ("lower", "upper", "prior")
_BLOCKS = ("group", "level", "class", "block")
_MAX_RELATIONS = 100_000


@dataclass
class Relation:
    """``left operator right``. A side is one name, the names of a product, or none for an intercept."""

    left: tuple[str, ...]
    operator: str
    right: tuple[str, ...]
    offset: int
    label: str | None = None
    value: Term | None = None
    """A fixed value."""
    start: Term | None = None
    """Where the fit starts, which is also where a first loading stays."""
    is_freed: bool = False
    """Whether ``NA`` frees what lavaan would fix."""

    @property
    def key(self) -> tuple[object, ...]:
        """The same for every way to write the relation."""
        sides = [tuple(sorted(self.left)), tuple(sorted(self.right))]
        return self.operator, *(sorted(sides) if self.operator == "~~" else sides)

    @property
    def name(self) -> str:
        """What lavaan's ``coef`` calls the parameter if it has no label."""
        return ":".join(self.left) + self.operator + (":".join(self.right) or "1")


def read_relations(source: Source) -> list[Relation]:
    """Each relation once, with the modifiers of all its mentions."""
    relations: dict[object, Relation] = {}
    count = 0
    for statement in _statements(source):
        for relation in _relations(statement, source):
            if (count := count + 1) > _MAX_RELATIONS:
                raise source.error(f"The model has more than {_MAX_RELATIONS:,} terms.", relation.offset)
            first = relations.setdefault(relation.key, relation)
            first.is_freed |= relation.is_freed
            first.start = relation.start if first.start is None else first.start
            _modify(first, "label", relation.label, source, relation.offset)
            _modify(first, "value", relation.value, source, relation.offset)
    return list(relations.values())


def _statements(source: Source) -> list[list[Token]]:
    """A line goes on after an operator, before one, and inside brackets."""
    statements: list[list[Token]] = []
    depth, ended = 0, True
    for match in _TOKEN.finditer(source.text):
        kind = str(match.lastgroup)
        text, offset = match[kind], match.start(kind)
        if kind == "operator":
            kind = text.replace(" ", "").replace("−", "-")
        elif kind in ("quoted", "text"):
            kind, text = "name" if kind == "quoted" else kind, text[1:-1]
        if kind == "end":
            ended = ended or not (depth or statements[-1][-1].kind in _JOINING)
        elif kind != "comment":
            if ended and (kind not in _JOINING or not statements):
                statements.append([])
            elif (
                kind == "+" == statements[-1][-1].kind
                and "\n" in source.text[statements[-1][-1].offset : offset]
            ):
                continue
            statements[-1].append(Token(kind, text, offset))
            depth, ended = depth + (kind == "(") - (kind == ")"), False
            if depth < 0:
                raise source.error("This bracket was never opened. Remove it.", offset)
    if depth:
        raise source.error("A bracket in this formula is never closed.", statements[-1][0].offset)
    return statements


def _split(tokens: list[Token], separators: str, source: Source) -> list[list[Token]]:
    """The parts between the separators that are outside brackets. None may be empty."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.kind == "(") - (token.kind == ")")
        if depth or len(token.kind) > 1 or token.kind not in separators:
            parts[-1].append(token)
        elif parts[-1] and token is not tokens[-1]:
            parts.append([token] if token.kind == "?" else [])
        else:
            raise source.error(f"A term is missing beside this {token.kind}.", token.offset)
    return parts


def _relations(statement: list[Token], source: Source) -> Iterator[Relation]:
    head = statement[0]
    if head.text.lower() in _BLOCKS and [token.kind for token in statement[1:2]] == [":"]:
        raise source.error(
            f"Blocks ({head.text}:) are not supported. Read each {head.text} as a model of its own.",
            head.offset,
        )
    places = [place for place, token in enumerate(statement) if token.kind in _OPERATORS]
    if places and statement[places[0]].kind == ":=":
        # The R expression of a defined quantity may compare.
        places[1:] = [place for place in places[1:] if statement[place].kind not in ("<", ">", "==", "|")]
    if not places:
        raise source.error("Expected a formula, such as `y ~ a*x + w`.", head.offset)
    place, operator = places[0], statement[places[0]]
    if [token.kind for token in statement[place : place + 2]] == ["<", "-"] and any(
        token.kind in ("text", "'", '"') for token in statement[place + 2 : place + 3]
    ):
        raise source.error("This is R code. Give only the formulas between its quotes.", operator.offset)
    for token in (statement[place] for place in places):
        if token.kind in _REFUSED:
            raise source.error(_REFUSED[token.kind], token.offset)
    if len(places) > 1:
        raise source.error(
            "A formula has one operator. Put each on a line of its own, with no + at its end.",
            statement[places[1]].offset,
        )
    if place in (0, len(statement) - 1):
        raise source.error(f"{operator.kind} needs something on each side.", operator.offset)
    if operator.kind in _IGNORED:
        return
    for left in _split(statement[:place], "+,", source):  # semopy lists outcomes with commas
        for right in _split(statement[place + 1 :], "+", source):
            yield _relation(_variable(left, source), operator.kind, right, source)


def _relation(left: tuple[str, ...], operator: str, term: list[Token], source: Source) -> Relation:
    relation = Relation(left, operator, (), term[0].offset)
    *modifiers, last = _split(term, "*?", source)
    for modifier, following in zip(modifiers, [*modifiers, last][1:], strict=True):
        tokens = modifier[modifier[0].kind == "?" :]
        if following[0].kind == "?":
            relation.start = _constant(tokens, source)
        else:
            _read_modifier(relation, tokens, source)
    last = last[last[0].kind == "?" :]
    match [token[:2] for token in last]:
        case [("number", "1")] if operator == "~":
            pass
        case [("number", "0")] if operator == "~" and not modifiers:
            relation.value = ZERO
        case [("number", "0" | "1")] if operator == "=~":
            pass  # a factor without indicators
        case _:
            relation.right = _variable(last or term, source)
    return relation


def _read_modifier(relation: Relation, tokens: list[Token], source: Source) -> None:
    offset = tokens[0].offset if tokens else relation.offset
    if (value := _constant(tokens, source)) is not None:
        _modify(relation, "value", value, source, offset)
        return
    tokens = _unwrapped(tokens)
    match [token[:2] for token in tokens]:
        case [("name", "NA")]:
            relation.is_freed = True
        case [("name", "start"), ("(", _), *_, (")", _)]:
            relation.start = _constant(tokens[2:-1], source)
        case [("name" | "text", label)] | [("name", "label" | "equal"), ("(", _), ("text", label), (")", _)]:
            _modify(relation, "label", "".join(label.split()) or None, source, offset)
        case [("name", function), ("(", _), *_, (")", _)] if function in _HINTS_TO_THE_FIT:
            pass
        case [("name", "c"), ("(", _), *_]:
            raise source.error(
                "Several groups, as in c(...), are not supported. Read each group as a model of its own.",
                offset,
            )
        case _:
            raise _unreadable(tokens, source, offset)


def _unwrapped(tokens: list[Token]) -> list[Token]:
    """The tokens without brackets around them, or the ``c(...)`` of a single group."""
    inner = tokens[[token[:2] for token in tokens[:1]] == [("name", "c")] :]
    kinds = [token.kind for token in inner]
    is_wrapped = kinds[:1] + kinds[-1:] == ["(", ")"] and "," not in kinds
    return inner[1:-1] if is_wrapped else tokens


def _constant(tokens: list[Token], source: Source) -> Term | None:
    """The value of arithmetic on numbers, such as ``-1/3`` or ``sqrt(0.5)``. None for anything else."""
    words = [token.text.removesuffix("L") if token.kind == "number" else token.text for token in tokens]
    is_arithmetic = all(token.kind in _ARITHMETIC or token[:2] in _R_FUNCTIONS for token in tokens)
    if not is_arithmetic or not any(token.kind == "number" for token in tokens):
        return None
    try:
        value = parse_expression(" ".join(word for word in words if word != "c"), "")[0]
    except ModelError:
        raise _unreadable(tokens, source, tokens[0].offset) from None
    return None if names(value) else value


def _modify(relation: Relation, field: str, new: str | Term | None, source: Source, offset: int) -> None:
    old = getattr(relation, field)
    if old is None:
        setattr(relation, field, new)
    elif new is not None and old != new:
        shown = [part if isinstance(part, str) else show(part, decimals=True) for part in (old, new)]
        raise source.error(f"{relation.name} has two {field}s, {' and '.join(shown)}. Remove one.", offset)


def _variable(tokens: list[Token], source: Source) -> tuple[str, ...]:
    if [token.kind for token in tokens] != ["name", *[":", "name"] * (len(tokens) // 2)]:
        raise _unreadable(tokens, source, tokens[0].offset)
    return tuple(token.text for token in tokens[::2])


def _unreadable(tokens: list[Token], source: Source, offset: int) -> ModelError:
    kinds = [token.kind for token in tokens]
    if kinds[:2] == ["name", "("]:
        return source.error(f"{tokens[0].text}(...) is not supported. Write the equation in a Model.", offset)
    if "," in kinds:
        return source.error("A decimal comma? Write 0.5, not 0,5, and join terms with +.", offset)
    return source.error(
        "Expected a term such as x, x:w, a*x or -0.5*x. Join terms with +; odd names need backticks.",
        offset,
    )
