"""From a diagram to its MAG and its PAG, and back to the members of the class.

Data show independences, and many diagrams have the same ones. The diagram ``A -> C; B -> C; C -> D`` is its
own MAG. Its PAG is ``A o-> C; B o-> C; C --> D``: A and B are independent until C is given, which puts two
arrowheads at C, and C separates them from D, which puts a tail there. The circles stay, since ``A <-> C``
would give the same independences.

References: Richardson and Spirtes, "Ancestral graph Markov models" (2002); Zhang, "On the completeness of
orientation rules for causal discovery in the presence of latent confounders and selection bias" (2008).
"""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence

from symrsv.graphs.structure import (
    Relation,
    Structure,
    closure,
    components,
    either,
    image,
    mask_of,
    members,
    transposed,
    without,
)


def latent_projection(diagram: Structure, hidden: int) -> Structure:
    """The diagram over the other nodes; the hidden ones keep their numbers and lose their edges."""
    # What a node stands for once hidden: the first observed nodes on the directed paths out of it.
    below = [1 << node for node in range(diagram.size)]
    for node in reversed(diagram.ordered(hidden)):
        below[node] = image(below, diagram.children[node])
    children, spouses = [0] * diagram.size, [0] * diagram.size
    for node in range(diagram.size):
        if not hidden >> node & 1:
            children[node] = image(below, diagram.children[node])
        confounded = below[node] | image(below, diagram.spouses[node])
        for observed in members(below[node]):
            spouses[observed] |= confounded & ~(1 << observed)
    return Structure(children, spouses)


def mag_of(diagram: Structure) -> Structure:
    """Join two nodes wherever a collider path does within their ancestors."""
    parents, spouses = [0] * diagram.size, [0] * diagram.size
    ancestors, descendants = diagram.ancestors, diagram.descendants
    for district in components(diagram.spouses, diagram.everything):
        for node in members(district):
            bit = 1 << node
            above = closure(diagram.spouses, bit, ancestors[node])
            parents[node] = (above | image(diagram.parents, above)) & ~bit
            # A path to any other node leaves this node's ancestors at an ancestor of that one.
            exits = image(diagram.spouses, above) & ~above
            unrelated = image(descendants, exits) & district & ~ancestors[node] & ~descendants[node]
            for other in members(unrelated & (bit - 1)):
                within = ancestors[node] | ancestors[other]
                if closure(diagram.spouses, exits & ancestors[other], within) >> other & 1:
                    spouses[node] |= 1 << other
                    spouses[other] |= bit
    return Structure(transposed(parents), spouses)


def is_ancestral(graph: Structure) -> bool:
    """Whether a graph has neither a directed nor an almost directed cycle."""
    return len(graph.order) == graph.size and not any(
        spouses & ancestors for spouses, ancestors in zip(graph.spouses, graph.ancestors, strict=True)
    )


def visible_children(graph: Structure) -> Relation:
    """The edges A --> B with a collider path into A, through parents of B, from a node not adjacent to B."""
    visible = [0] * graph.size
    for child, parents in enumerate(graph.parents):
        strangers = ~graph.neighbours[child] & ~(1 << child)
        for colliders in components(graph.spouses, parents):
            if image(graph.arrows_in, colliders) & strangers:
                for parent in members(colliders):
                    visible[parent] |= 1 << child
    return visible


def pag_of(mag: Structure) -> Structure:
    """The marks that all the MAGs equivalent to this one share."""
    marks = _Marks(mag)
    while marks.apply_arrowhead_rules():
        pass
    marks.apply_tail_rules()
    semichildren = without(without(marks.arrows_out, marks.arrows_in), marks.children)
    circles = without(without(mag.neighbours, marks.arrows_in), marks.arrows_out)
    return Structure(marks.children, marks.spouses, semichildren, circles)


class _Marks:
    """A PAG under construction by Zhang's rules. They are sound, so each only says when to copy the MAG."""

    def __init__(self, mag: Structure) -> None:
        self.mag, self.neighbours = mag, mag.neighbours
        self.strangers, self.has_strangers = mag.strangers, mag.has_strangers
        self.arrows_in, self.arrows_out = [0] * mag.size, [0] * mag.size
        self.parents, self.children, self.spouses = [0] * mag.size, [0] * mag.size, [0] * mag.size
        for node, arrows in enumerate(mag.arrows_in):
            for other in members(arrows):
                if arrows & self.strangers(other):
                    self.reveal(node, other)

    def circles_at(self, node: int) -> int:
        return self.neighbours[node] & ~self.arrows_in[node] & ~self.children[node]

    def reveal(self, node: int, other: int) -> None:
        """Copy the mark at ``node`` of its edge to ``other``. A tail brings the arrowhead across from it."""
        if self.mag.children[node] >> other & 1:
            self.children[node] |= 1 << other
            self.parents[other] |= 1 << node
            node, other = other, node
        self.arrows_in[node] |= 1 << other
        self.arrows_out[other] |= 1 << node
        if self.arrows_out[node] >> other & 1:
            self.spouses[node] |= 1 << other
            self.spouses[other] |= 1 << node

    def apply_arrowhead_rules(self) -> bool:
        """One pass of R1 to R4, each about the circle at B on its edge to C. Says whether any applied."""
        changed = False
        for b in self.mag.order:
            for c in members(self.circles_at(b)):
                if (
                    self.arrows_in[b] & self.strangers(c)  # R1
                    or self.children[c] & self.arrows_in[b]  # R2
                    or self.arrows_out[c] & self.parents[b]  # R2
                    or self.has_strangers(self.arrows_in[b] & self.circles_at(c))  # R3
                ):
                    self.reveal(b, c)
                    changed = True
                elif self.is_discriminated(b, c):  # R4
                    self.reveal(b, c)
                    self.reveal(c, b)
                    changed = True
        return changed

    def is_discriminated(self, b: int, c: int) -> bool:
        colliders = closure(self.spouses, self.arrows_out[b] & self.parents[c], self.parents[c])
        return bool(image(self.arrows_in, colliders) & self.strangers(c))

    def apply_tail_rules(self) -> None:
        """R8 to R10, which turn A o-> C into A --> C."""
        onward = without(self.neighbours, self.arrows_in)
        routes = {
            a: {first: self.routes(onward, a, first) for first in members(onward[a])}
            for a in reversed(self.mag.order)
            if self.undecided(a) and onward[a].bit_count() > 1
        }
        changed = True
        while changed:
            changed = False
            for a, ends in routes.items():
                for c in members(self.undecided(a)):
                    to_c = mask_of(first for first in ends if ends[first] >> c & 1)
                    to_parents = mask_of(first for first in ends if ends[first] & self.parents[c])
                    if (
                        self.children[a] & self.parents[c]  # R8
                        or to_c & self.strangers(c)  # R9
                        or self.has_strangers(to_parents)  # R10
                    ):
                        self.reveal(a, c)
                        changed = True

    def undecided(self, a: int) -> int:
        return self.arrows_out[a] & self.mag.children[a] & ~self.children[a]

    def routes(self, onward: Relation, start: int, first: int) -> int:
        """The ends of the uncovered, potentially directed paths that begin with one edge."""
        return self.mag.unshielded_ends(onward, [(start, first)], within=~(1 << start))


def oriented(pag: Structure, priority: Sequence[int] = ()) -> Structure:
    """A member of the class: o-> becomes -->, and each bucket a DAG with no unshielded collider.

    Buckets are ordered by maximum cardinality search, which reaches every such DAG as ``priority`` varies.
    Ties go to the node that comes first in it.
    """
    place = {node: place for place, node in enumerate(priority)}
    children = either(pag.children, pag.semichildren)
    queue = [(0, place.get(node, pag.size), node) for node in range(pag.size) if pag.circles[node]]
    heapq.heapify(queue)
    done = 0
    while queue:
        node = heapq.heappop(queue)[-1]
        if not done >> node & 1:
            done |= 1 << node
            children[node] |= pag.circles[node] & ~done
            for other in members(pag.circles[node] & ~done):
                heapq.heappush(
                    queue, (-(pag.circles[other] & done).bit_count(), place.get(other, pag.size), other)
                )
    return Structure(children, pag.spouses)


def class_members(pag: Structure) -> Iterator[Structure]:
    """Every MAG of a valid PAG, in polynomial time for each.

    Changes of one mark connect a class (Zhang and Spirtes, "A transformational characterization of Markov
    equivalence for directed acyclic graphs with latent variables", 2005).
    """
    first = oriented(pag)
    yield first
    seen, pending = {first}, deque([first])
    circled = either(pag.semichildren, pag.circles)
    while pending:
        mag = pending.popleft()
        for a in range(pag.size):
            for b in members(circled[a] & mag.arrows_out[a]):
                # A --> B and A <-> B are equivalent only if B shares all of A's arrowheads.
                if mag.arrows_in[a] & ~mag.arrows_in[b] & ~(1 << b):
                    continue
                children, spouses = list(mag.children), list(mag.spouses)
                children[a] ^= 1 << b
                spouses[a] ^= 1 << b
                spouses[b] ^= 1 << a
                other = Structure(children, spouses)
                if (
                    other not in seen
                    and is_ancestral(other)
                    and mag_of(other) == other
                    and pag_of(other) == pag
                ):
                    seen.add(other)
                    pending.append(other)
                    yield other
