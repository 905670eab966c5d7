"""What is to be fitted: a graph, formulas, known equations and correlated noise, in any mix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from symrsv.core.inputs import MAX_FILE_BYTES, normalise
from symrsv.core.names import PLAIN_NAME
from symrsv.core.order import ancestors_first
from symrsv.core.terms import Draw, names, walk
from symrsv.errors import InvalidGraph, ModelError, NotIdentifiable, TooLarge
from symrsv.fitting.formulas import QUOTED, Formula, parse_formula
from symrsv.graphs.graph import Graph
from symrsv.graphs.kinds import Diagram
from symrsv.model.parser import parse_model
from symrsv.model.statements import Statements

_PIECE = re.compile(rf"{QUOTED}|#[^\n]*|[^`\"'#;\n()]+|.|\n")
_NAME = rf"\s*(?:`([^`]+)`|({PLAIN_NAME}))\s*"


@dataclass
class Specification:
    formulas: dict[str, Formula] = field(default_factory=dict)
    drawn: dict[str, list[str]] = field(default_factory=dict)
    """The parents of each node that only a graph describes."""
    known: Statements = field(default_factory=Statements)
    links: list[tuple[str, str]] = field(default_factory=list)
    """The pairs that share a hidden cause."""
    logged: set[str] = field(default_factory=set)
    """The nodes whose logarithm stands on the left of their formula."""
    outcome: str | None = None
    """A node that counts even if it has no equation and no children."""

    @cached_property
    def constants(self) -> set[str]:
        """The parameters of the known equations."""
        return self.known.parameters.union(
            name
            for name, term in self.known.definitions.items()
            if not names(term) and not any(isinstance(part, Draw) for part in walk(term))
        )

    @cached_property
    def parents(self) -> dict[str, list[str]]:
        """Of each node with an equation."""
        known = {
            node: [name for name in names(term) if name not in self.constants]
            for node, term in self.known.definitions.items()
            if node not in self.constants
        }
        return self.drawn | {node: formula.variables for node, formula in self.formulas.items()} | known

    @cached_property
    def order(self) -> list[str]:
        """Every variable, parents first."""

        def cycle_error(cycle: list[str]) -> ModelError:
            return ModelError(
                f"The equations have a cycle: {' -> '.join(cycle)}. Remove one of its edges, or use the "
                "earlier value of one of these as a column of its own."
            )

        return ancestors_first(self.parents, [*self.parents, *filter(None, [self.outcome])], cycle_error)

    @property
    def fitted(self) -> list[str]:
        """The nodes that get a regression."""
        return [node for node in self.order if node in self.formulas or node in self.drawn]

    @property
    def roots(self) -> list[str]:
        return [name for name in self.order if name not in self.parents]

    def ancestors(self, node: str) -> list[str]:
        """They end with the node itself."""
        return ancestors_first(self.parents, [node])

    def above(self, outcome: str) -> "Specification":
        """Only what bears on the outcome."""
        kept = set(self.ancestors(outcome))
        definitions = {n: t for n, t in self.known.definitions.items() if n in kept or n in self.constants}
        return Specification(
            {node: formula for node, formula in self.formulas.items() if node in kept},
            {node: parents for node, parents in self.drawn.items() if node in kept},
            Statements(definitions=definitions, parameters=self.known.parameters),
            self.links,
            self.logged,
            outcome,
        )

    def blocks(self) -> list[list[str]]:
        """The sets of variables that hidden causes join, after checking that they can be fitted."""
        place = {name: number for number, name in enumerate(self.order)}
        block_of = {name: [name] for name in self.order}
        for pair in self.links:
            if not set(pair) <= place.keys():
                continue
            first, last = sorted(pair, key=place.__getitem__)
            if first in self.ancestors(last):
                raise NotIdentifiable(
                    f"{first} <-> {last} is a hidden common cause of {last} and its ancestor {first}, so no "
                    "regression gives their effect. Measure that cause and add it; or, for discrete data, "
                    "use `attribute` for what the graph identifies, or `bounds`."
                )
            if (first in self.parents) != (last in self.parents):
                root, node = (last, first) if first in self.parents else (first, last)
                raise ModelError(
                    f"{first} <-> {last} joins the noise of {node} to {root}, which has no equation. If "
                    f"{root} is only a covariate, write {root} -> {node} instead; otherwise add `{root} ~ 1`."
                )
            joined = sorted({*block_of[first], *block_of[last]}, key=place.__getitem__)
            block_of |= dict.fromkeys(joined, joined)
        return [block for name, block in block_of.items() if len(block) > 1 and name == block[0]]


def read_specification(spec: object) -> Specification:
    """From a diagram, from text, or from a list of statements."""
    found = Specification()
    if isinstance(spec, list | tuple) and all(isinstance(line, str) for line in spec):
        spec = "\n".join(spec)
    if isinstance(spec, str):
        spec = _read_text(spec, found)
    if isinstance(spec, Graph) and not isinstance(spec, Diagram):
        raise InvalidGraph(
            f"A {spec.title} stands for many diagrams, whose regressions differ. Choose one, as a Diagram; "
            "or, for discrete data, use `attribute`."
        )
    if not isinstance(spec, Diagram):
        raise ModelError(
            f'Give a Diagram, or text such as "x -> m -> y" or "m ~ x; y ~ x + m", not {type(spec).__name__}.'
        )
    _add_graph(spec, found)
    if not found.order:
        raise ModelError('There is nothing to fit. Write an edge such as "x -> y", or a formula "y ~ x".')
    return found


def _add_graph(graph: Diagram, found: Specification) -> None:
    for start, edge, end in graph.edges:
        if edge == "<->":
            found.links.append((start, end))
        elif end in found.formulas or end in found.known.definitions:
            read = (
                found.formulas[end].variables
                if end in found.formulas
                else names(found.known.definitions[end])
            )
            if start not in read:
                raise ModelError(
                    f"The equation of {end} lacks its parent {start}. Add it, or remove the edge."
                )
        else:
            found.drawn.setdefault(end, []).append(start)


def _read_text(text: str, found: Specification) -> Diagram:
    """Adds the text's formulas and equations, and gives its graph."""
    if len(text) > MAX_FILE_BYTES // 20:
        raise TooLarge(f"The specification is past the limit of {MAX_FILE_BYTES // 20:,} characters.")
    edges, equations = [], []
    for statement in _statements(normalise(text)):
        bare = re.sub(QUOTED, lambda match: "_" * len(match[0]), statement)
        if sign := re.search("=~|~~|~", bare):
            left, right = statement[: sign.start()], statement[sign.end() :]
            if sign[0] == "=~":
                raise ModelError(
                    f"{statement} defines a latent variable, which `fit` cannot. Use a score column."
                )
            if sign[0] == "~":
                _add_formula(left, right, statement, found)
            else:
                pairs = [(a, b) for a in _names(left, statement) for b in _names(right, statement)]
                found.links += [pair for pair in pairs if pair[0] != pair[1]]
        elif re.search(r"[=:]|^(outcome|parameter|assume) +\w", bare):
            equations.append(statement)
        else:
            edges.append(statement)
    found.known = parse_model("\n".join(equations))
    for node in found.formulas.keys() & found.known.definitions.keys():
        raise ModelError(f"{node} has both a formula and a known equation. Remove one.")
    mentioned = {*found.formulas, *found.known.definitions, *found.known.offsets}
    mentioned.update(name for formula in found.formulas.values() for name in formula.variables)
    graph = Diagram("\n".join(edges))
    for name in sorted({name for pair in found.links for name in pair} - mentioned - set(graph.nodes)):
        raise ModelError(f"{name} stands beside ~~, but in no formula. Check its spelling.")
    return graph


def _statements(text: str) -> Iterator[str]:
    """They end at a semicolon or a line break, but go on inside brackets and around a + or a ~."""
    pieces = [piece for piece in _PIECE.findall(text) if not piece.startswith("#")]
    current: list[str] = []
    depth, last = 0, ""
    for piece, following in zip([*pieces, ";"], [*pieces[1:], "", ""], strict=False):
        depth += (piece == "(") - (piece == ")")
        goes_on = depth > 0 or last in ("+", "~", "*") or following.lstrip().startswith("+")
        if piece == ";" or (piece == "\n" and not goes_on):
            if statement := "".join(current).strip():
                yield statement
            current, depth, last = [], 0, ""
        else:
            current.append(" " if piece == "\n" else piece)
            last = piece.rstrip()[-1:] or last


def _names(text: str, statement: str) -> list[str]:
    if not re.fullmatch(rf"{_NAME}(?:[+,]{_NAME})*", text):
        raise ModelError(
            f"In {statement[:120]}: expected a column's name, but found {text.strip()[:60] or 'nothing'}. "
            "Store it as a column, or put backticks around a name with spaces or signs."
        )
    return [quoted or plain for quoted, plain in re.findall(_NAME, text)]


def _add_formula(left: str, right: str, statement: str, found: Specification) -> None:
    logged = re.fullmatch(r"\s*(?:np\.)?log\((.*)\)\s*", left)
    left = re.sub(r"""Q\(["'](.*?)["']\)""", r"`\1`", logged[1] if logged else left)
    for node in _names(left, statement):
        if node in found.formulas:
            raise ModelError(f"{node} has two formulas. Join their terms with +.")
        found.formulas[node] = parse_formula(right, statement)
        if logged:
            found.logged.add(node)
