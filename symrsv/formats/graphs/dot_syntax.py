"""The grammar that DOT and dagitty share: ``KEYWORD { statements }``, with chains, groups and attributes."""

import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple, NoReturn

from symrsv.errors import InvalidGraph, TooLarge
from symrsv.graphs.listing import MAX_EDGES, MAX_NODES, NAME_CHARACTER, excerpt

MAX_NESTING = 50

Attributes = dict[str, str]

_GAP = r"(?:\s++|//[^\n]*+|\#[^\n]*+|/\*(?>.*?\*/))*+"
_HEADER = re.compile(
    rf'{_GAP}(?P<strict>strict\b{_GAP})?(?P<keyword>[a-z]++){_GAP}(?:(?:[\w.]++|"[^"]*+"){_GAP})?\{{',
    re.S | re.I,
)
_TOKEN = re.compile(
    rf"""{_GAP}(?:
        (?P<edge><->|<-@|@->|@-@|@--|--@|->|<-|--)
      | (?P<word>-?{NAME_CHARACTER}++)
      | "(?P<text>(?:[^"\\]|\\.)*+)"
      | (?P<sign>.)
      | (?P<end>\Z))""",
    re.S | re.X,
)
_ANGLE = re.compile("[<>]")


class Token(NamedTuple):
    kind: str
    text: str
    position: int


class Html(str):
    """A DOT string written between angle brackets."""


@dataclass
class Statements:
    """Each node's attributes, and each edge as ``(first, sign, second, attributes)``."""

    nodes: dict[str, Attributes] = field(default_factory=dict)
    edges: list[tuple[str, str, str, Attributes]] = field(default_factory=list)


@dataclass
class Scope:
    """A graph or a subgraph. Its defaults go to each node and edge that is first named in it after them."""

    node_defaults: ChainMap[str, str] = field(default_factory=ChainMap)
    edge_defaults: ChainMap[str, str] = field(default_factory=ChainMap)
    nodes: dict[str, None] = field(default_factory=dict)
    subgraphs: dict[str, "Scope"] = field(default_factory=dict)

    def inner(self, name: str | None) -> "Scope":
        """A subgraph. One with a name goes on from where it was left."""
        if len(self.node_defaults.maps) == MAX_NESTING:
            raise TooLarge(f"The braces are nested past the limit of {MAX_NESTING}.")
        scope = Scope(self.node_defaults.new_child(), self.edge_defaults.new_child())
        return scope if name is None else self.subgraphs.setdefault(name, scope)


def keyword(text: str) -> str | None:
    """The word that opens a graph in this grammar, such as ``digraph`` or ``pag``."""
    header = _HEADER.match(text)
    return header["keyword"].lower() if header else None


def parse_statements(text: str, dot: bool) -> Statements:
    """``graph`` is a keyword and not a name; with ``dot``, so are ``node``, ``edge`` and ``subgraph``."""
    header = _HEADER.match(text)
    assert header
    parser = _Parser(text, header.end(), dot, strict=dot and bool(header["strict"]))
    parser.block(Scope())
    while parser.accept(";"):
        pass
    if parser.token.kind != "end":
        parser.fail("the end of the file, which may hold only one graph")
    return parser.result


def _tokens(text: str, position: int) -> Iterator[Token]:
    while (match := _TOKEN.match(text, position)) and (kind := match.lastgroup):
        value, start, position = match[kind], match.start(kind), match.end()
        if kind == "text":
            value = value.replace("\\\n", "").replace('\\"', '"')
        elif kind == "sign" and value == "<":
            depth = 0
            for angle in _ANGLE.finditer(text, start):
                depth += 1 if angle[0] == "<" else -1
                if not depth:
                    kind, value, position = "text", Html(text[start + 1 : angle.start()]), angle.end()
                    break
        yield Token(kind, value, start)


class _Parser:
    def __init__(self, text: str, position: int, dot: bool, strict: bool) -> None:
        self.text, self.dot, self.strict, self.result = text, dot, strict, Statements()
        self.known_edges: dict[object, Attributes] = {}
        self.edges_written = 0
        self.tokens = _tokens(text, position)
        self.token = next(self.tokens)

    def advance(self) -> str:
        taken, self.token = self.token, next(self.tokens)
        return taken.text

    def at(self, sign: str) -> bool:
        return self.token.kind == "sign" and self.token.text == sign

    def accept(self, sign: str) -> bool:
        return self.at(sign) and bool(self.advance())

    def at_keyword(self, *words: str) -> bool:
        word = self.token.text if self.token.kind == "word" else None
        if self.dot:
            return word is not None and word.lower() in words
        return word == "graph" and word in words

    def fail(self, expected: str) -> NoReturn:
        line = self.text.count("\n", 0, self.token.position) + 1
        found = "the end of the file" if self.token.kind == "end" else excerpt(self.token.text)
        raise InvalidGraph(f"Line {line}: expected {expected}, but found {found}.")

    def name(self) -> str:
        # Outside a number, a hyphen would silently split a name such as IL-6 in two.
        stray_hyphen = self.token.text.startswith("-") and self.text[self.token.position - 1].isalnum()
        if self.token.kind not in ("word", "text") or (self.token.kind == "word" and stray_hyphen):
            self.fail("a name (in double quotes, if it holds spaces or signs) or a closing bracket")
        parts = [self.advance()]
        while self.accept("+"):
            parts.append(self.advance())
        return "".join(parts) if parts[1:] else parts[0]

    def attributes(self) -> Attributes:
        found = {}
        while self.accept("["):
            while not self.accept("]"):
                if not (self.accept(",") or self.accept(";")):
                    key = self.name()
                    found[key] = self.name() if self.accept("=") else "true"
        return found

    def block(self, scope: Scope) -> None:
        """Read up to the closing brace."""
        while not self.accept("}"):
            if self.accept(";") or self.accept(","):
                continue
            if self.at_keyword("graph", "node", "edge"):
                subject, defaults = self.advance().lower(), self.attributes()
                if subject != "graph":
                    (scope.node_defaults if subject == "node" else scope.edge_defaults).update(defaults)
            else:
                self.statement(scope)

    def statement(self, scope: Scope) -> None:
        groups, signs = [self.group(scope)], []
        while self.token.kind == "edge":
            signs.append(self.advance())
            groups.append(self.group(scope))
        attributes = self.attributes()
        for group in groups:
            scope.nodes |= group
        if attributes and not signs:
            for node in groups[0]:
                self.result.nodes[node] |= attributes
        for first, sign, second in zip(groups, signs, groups[1:], strict=False):
            self.edges_written += len(first) * len(second)
            if self.edges_written > MAX_EDGES:
                raise TooLarge(f"The graph is past the limit of {MAX_EDGES:,} edges.")
            for a, b in product(first, second):
                self.edge(a, sign, b, attributes.get("key"), scope).update(attributes)

    def edge(self, a: str, sign: str, b: str, key: str | None, scope: Scope) -> Attributes:
        """The attributes of a new edge; or of an earlier one, in a strict graph or under the same key."""
        ends = frozenset((a, b)) if sign == "--" else (a, sign, b)
        identity = ends if self.strict else (ends, key or self.edges_written)
        if identity not in self.known_edges:
            self.known_edges[identity] = dict(scope.edge_defaults)
            self.result.edges.append((a, sign, b, self.known_edges[identity]))
        return self.known_edges[identity]

    def group(self, scope: Scope) -> dict[str, None]:
        """One end of an edge: a node, a block, or in DOT a list with commas."""
        name = None
        if self.at_keyword("subgraph"):
            self.advance()
            name = None if self.at("{") else self.name()
            if not self.at("{"):
                self.fail("the subgraph's statements in braces")
        if self.accept("{"):
            inner = scope.inner(name)
            self.block(inner)
            return inner.nodes
        nodes: dict[str, None] = {}
        while not nodes or (self.dot and self.accept(",") and not self.at("}")):
            node = str(self.name())
            if self.accept("="):  # An attribute of the graph.
                self.name()
                break
            while self.dot and self.accept(":"):  # A port.
                self.name()
            nodes[node] = None
            if node not in self.result.nodes:
                self.result.nodes[node] = dict(scope.node_defaults)
            if len(self.result.nodes) > MAX_NODES:
                raise TooLarge(f"The graph is past the limit of {MAX_NODES:,} nodes.")
        return nodes
