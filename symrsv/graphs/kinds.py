"""The four kinds of causal graph. Diagrams and CPDAGs are defined here, and MAGs and PAGs in ``ancestral``.

A *diagram* states every direct cause (``-->``) and every hidden common cause (``<->``). A *CPDAG* stands for
the diagrams without hidden causes that have the same independences, with ``---`` wherever they disagree.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from symrsv.errors import InvalidGraph, NotApplicable
from symrsv.graphs import equivalence, orientation, validity
from symrsv.graphs.ancestral import MAG, PAG
from symrsv.graphs.base import Names
from symrsv.graphs.graph import Graph
from symrsv.graphs.listing import Listing, edge_text, excerpt, quoted
from symrsv.graphs.structure import Structure


class Diagram(Graph):
    """A causal diagram: ``A -> B`` is a direct cause, and ``A <-> B`` a hidden common cause.

    Parameters
    ----------
    text : str
        Edges, chains of edges or lone nodes, one a line or split by ``;``.
    hidden : name or names, optional
        Nodes that are not observed. They give way to the edges that they imply.

    Examples
    --------
    >>> sr.Diagram("U -> X -> Y; U -> Y", hidden="U")
    Diagram('X --> Y; X <-> Y')
    """

    kind = title = "diagram"

    def __init__(self, text: str | Listing, hidden: Names = ()) -> None:
        super().__init__(text)
        removed = self.mask(hidden) | self.mask(text.hidden if isinstance(text, Listing) else ())
        if removed:
            edges = self._edges_of(equivalence.latent_projection(self.structure, removed))
            observed = (node for node in self._nodes if not removed >> self._numbers[node] & 1)
            super().__init__(Listing.of(edges, observed))

    def _finish(self, listing: Listing) -> None:
        if cycle := validity.directed_cycle(self.structure, self.names):
            raise InvalidGraph(f"{cycle} Remove one of its edges; for a hidden common cause, write <->.")

    def hide(self, nodes: Names) -> Diagram:
        """The diagram of the other nodes, when these are not observed (the latent projection).

        Parameters
        ----------
        nodes : name or names

        Examples
        --------
        >>> sr.Diagram("X -> M -> Y").hide("M")
        Diagram('X --> Y')
        """
        return self.from_edges(self._edges, self._nodes, hidden=nodes)

    def c_components(self) -> list[set[str]]:
        """The sets of nodes that paths of ``<->`` edges join.

        Examples
        --------
        >>> sr.Diagram("X -> M -> Y; X <-> Y").c_components() == [{"M"}, {"X", "Y"}]
        True
        """
        return self._parts(self.structure.spouses)

    def to_cpdag(self) -> CPDAG:
        """What PC or GES would learn from unlimited data that this diagram, with no ``<->``, generated.

        Examples
        --------
        >>> sr.Diagram("A -> B -> C <- D").to_cpdag()
        CPDAG('A --- B; B --> C; D --> C')
        """
        for edge in self._edges:
            if edge[1] == "<->":
                raise NotApplicable(
                    f"A CPDAG has no hidden causes, and {edge_text(edge)} is one. Use to_pag()."
                )
        return CPDAG._from_structure(orientation.cpdag_of(self.structure), self)

    def to_mag(self) -> MAG:
        """The MAG with the same independences and the same ancestors.

        Examples
        --------
        >>> sr.Diagram("Z -> X -> Y; X <-> Y").to_mag()
        MAG('X --> Y; Z --> X; Z --> Y')
        """
        return MAG._from_structure(equivalence.mag_of(self.structure), self)

    def to_pag(self) -> PAG:
        """What FCI would learn from unlimited data that this diagram generated.

        Examples
        --------
        >>> sr.Diagram("A -> X <- B; X -> Y").to_pag()
        PAG('A o-> X; B o-> X; X --> Y')
        """
        return self.to_mag().to_pag()


class CPDAG(Graph):
    """A class of DAGs, such as PC and GES learn: ``A --- B`` is an edge whose direction is not known.

    There are no hidden causes. The graph may hold background knowledge, and every direction that follows from
    the given ones is filled in. On finite data, PC may return marks that no DAG has. Such a graph can be read
    and drawn, and ``fault`` says what is wrong with it; ``identify`` refuses it.

    Parameters
    ----------
    text : str
        Edges ``-->`` and ``---``, one a line or split by ``;``.

    Examples
    --------
    >>> sr.CPDAG("A --> B --- C")
    CPDAG('A --> B; B --> C')
    """

    kind, title = "cpdag", "CPDAG"
    _edge_kinds = ("-->", "---")

    def _finish(self, listing: Listing) -> None:
        super()._finish(listing)
        if self._member is None:
            return
        self.structure = orientation.closed(self.structure)
        directed = {frozenset(edge[::2]): edge for edge in self._edges_of(self.structure) if edge[1] == "-->"}
        self._edges = tuple(directed.get(frozenset(edge[::2]), edge) for edge in self._edges)
        del self._member  # Equal graphs must choose the same member, however much of them was written.

    @cached_property
    def _member(self) -> Structure | None:
        return orientation.extension(self.structure, self.structure.everything)

    @cached_property
    def fault(self) -> str | None:
        """Why no DAG has these marks, or None if the graph is valid."""
        if self._member is not None:
            return None
        return (
            f"This is not a valid CPDAG: {validity.cpdag_fault(self.structure, self.names)} No DAG has these "
            "marks. Correct those edges, or learn the graph again with more data or with GES."
        )

    def representative(self) -> Structure:
        if self._member is None:
            raise InvalidGraph(self.fault)
        return self._member

    def dags(self) -> Iterator[Diagram]:
        """Every member of the class, one at a time. There may be exponentially many.

        Examples
        --------
        >>> list(sr.CPDAG("A --- B --- C").dags())
        [Diagram('A --> B; B --> C'), Diagram('B --> A; B --> C'), Diagram('B --> A; C --> B')]
        """
        self.representative()
        return (Diagram._from_structure(dag, self) for dag in orientation.class_dags(self.structure))

    def orient(self, edges: Iterable[Sequence[object]]) -> CPDAG:
        """A new graph in which some edges have a known direction, with all that follows from that.

        Parameters
        ----------
        edges : list of pairs
            ``("A", "B")`` says that A causes B.

        Examples
        --------
        >>> sr.CPDAG("A --- B --- C").orient([("A", "B")])
        CPDAG('A --> B; B --> C')
        """
        self.representative()
        structure = self.structure
        for start, edge, end in Listing.of(edges).edges:
            if edge != "-->":
                raise InvalidGraph(f'{excerpt(edge)} is no direction. Write ("A", "B") for A --> B.')
            a, b = (self.mask(name).bit_length() - 1 for name in (start, end))
            if structure.circles[a] >> b & 1:
                structure = orientation.closed(structure, [(a, b)])
            elif structure.parents[a] >> b & 1:
                cause = "The graph has" if self.structure.parents[a] >> b & 1 else "The edges before it force"
                raise InvalidGraph(
                    f"No DAG of the class has {edge_text((start, edge, end))}. {cause} "
                    f"{edge_text((end, edge, start))}."
                )
            elif not structure.children[a] >> b & 1:
                raise InvalidGraph(
                    f"No edge joins {quoted(start)} and {quoted(end)}, so none can be oriented."
                )
        return self._from_structure(structure, self)


KINDS: dict[str, type[Graph]] = {"diagram": Diagram, "cpdag": CPDAG, "mag": MAG, "pag": PAG}
