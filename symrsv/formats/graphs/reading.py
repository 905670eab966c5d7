"""``read_graph``: tell a file's format from its text, and settle which kind of graph it holds."""

import os

from symrsv.core.inputs import FilePath, read_text
from symrsv.errors import InvalidGraph
from symrsv.formats.graphs import dagitty, dot, dot_syntax, matrix, networkx, tetrad
from symrsv.graphs.graph import Graph
from symrsv.graphs.kinds import KINDS, Diagram
from symrsv.graphs.listing import Listing
from symrsv.graphs.text import parse_graph_text


def read_graph(path: FilePath, kind: str | None = None, coding: str | None = None) -> Graph:
    """Read a graph in the package's own text, Tetrad's text, dagitty, DOT, GML, GraphML or a matrix.

    Parameters
    ----------
    path : str or path
        A file, or ``example:NAME``. Its format is told from its text.
    kind : {"diagram", "cpdag", "mag", "pag"}, optional
        Needed only where the file cannot tell. It is never guessed.
    coding : {"causal-learn", "pcalg", "amat.pag", "amat.cpdag"}, optional
        Needed only for a matrix whose values fit more than one.

    Examples
    --------
    >>> sr.read_graph("example:bow")
    Diagram('X --> Y; X <-> Y')
    """
    if not isinstance(path, str | os.PathLike):
        raise InvalidGraph("read_graph takes a file's path. For a matrix in memory, use PAG.from_matrix.")
    kind, coding = (option.lower() if isinstance(option, str) else option for option in (kind, coding))
    for option, value, allowed in ("kind", kind, list(KINDS)), ("coding", coding, list(matrix.CODINGS)):
        if value is not None and value not in allowed:
            raise InvalidGraph(f"{option} must be one of {', '.join(allowed)}, not {value!r}.")
    text = read_text(path, InvalidGraph)
    try:
        listing, default = _parse(text, kind, coding)
        return _build(listing, kind, default)
    except InvalidGraph as error:
        raise InvalidGraph(f"{os.fspath(path)}: {error}") from None


def _parse(text: str, kind: str | None, coding: str | None) -> tuple[Listing, str | None]:
    """The file's contents, and the kind that its format means by a graph without circles or ``---``."""
    keyword = dot_syntax.keyword(text)
    if keyword in dot.KEYWORDS:
        return dot.parse_dot(text), None
    if keyword in dagitty.KINDS:
        return dagitty.parse_dagitty(text), None
    if networkx.is_gml(text) or networkx.is_graphml(text):
        return networkx.parse_markup(text, kind), None
    if tetrad.is_tetrad(text):
        return tetrad.parse_tetrad(text), None
    if matrix.is_matrix(text):
        return matrix.parse_matrix(text, coding, kind), None
    return parse_graph_text(text), "diagram"


def _build(listing: Listing, asked: str | None, default: str | None) -> Graph:
    if not listing.nodes:
        raise InvalidGraph("There is no graph in the file. Write one edge a line, as in A -> B.")
    if asked and listing.kind and asked != listing.kind:
        raise InvalidGraph(
            f"The file says that it holds a {listing.kind}, not a {asked}. Leave out the kind."
        )
    kind = asked or listing.kind or listing.kind_by_marks or default
    if kind:
        return KINDS[kind](listing)
    diagram = Diagram(listing)  # A cycle is the greater fault, so it is named first.
    # Only a diagram has latent nodes, or two edges between one pair.
    if listing.hidden or len({frozenset((a, b)) for a, _, b in listing.edges}) < len(listing.edges):
        return diagram
    raise InvalidGraph(
        "With neither a circle nor --- in it, this graph may be of any kind, and their answers differ. Say "
        'which: kind="diagram" for one that was drawn, "cpdag" for one from PC or GES, "pag" for one from '
        'FCI, or "mag" (--kind on the command line).'
    )
