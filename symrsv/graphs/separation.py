"""Which nodes a graph shows to be independent: d-separation, and m-separation where there is ``<->``.

A node on a path is a *collider* if both of its edges point at it. Given some nodes, a path is *open* if each
collider on it is given or has a given descendant, and no other node on it is given. Two sets with no open
path between them are *separated*, and then independent in every distribution that the graph generates. In
``A -> C <- B; C -> D``, A and B are separated by the empty set, but not given C or D.

The functions here take a diagram. All the members of a class have the same separations, so any one of them
serves for a MAG, a PAG or a CPDAG. The searches for separating sets are those of van der Zander, Liśkiewicz
and Textor, "Separators and adjustment sets in causal graphs" (2019).
"""

from collections.abc import Iterator

from symrsv.graphs.structure import Relation, Structure, closure, components, image, members


def separated(diagram: Structure, start: int, end: int, given: int) -> bool:
    if _share_free_ancestor(diagram, start, end, given):
        return False
    return not any((by_tail | by_arrow) & end for by_tail, by_arrow in _layers(diagram, start, end, given))


def _share_free_ancestor(diagram: Structure, start: int, end: int, given: int) -> bool:
    """A quick sign of an open path, however long: a common ancestor, and nothing given above either set."""
    above_start, above_end = image(diagram.ancestors, start), image(diagram.ancestors, end)
    return bool(above_start & above_end) and not (above_start | above_end) & given


def open_path(diagram: Structure, start: int, end: int, given: int) -> list[int] | None:
    """A shortest open path. The search follows walks, but a shortest open walk repeats no node."""
    layers = []
    for by_tail, by_arrow in _layers(diagram, start, end, given):
        if (by_tail | by_arrow) & end:
            break
        layers.append((by_tail, by_arrow))
    else:
        return None
    open_colliders = image(diagram.ancestors, given)
    path = [next(members((by_tail | by_arrow) & end))]
    has_arrow = not by_tail >> path[-1] & 1
    for by_tail, by_arrow in reversed(layers):
        node = path[-1]
        parents = diagram.parents[node] & ~given if has_arrow else 0
        with_arrowhead = diagram.spouses[node] if has_arrow else diagram.children[node]
        from_tail = by_tail & (parents | with_arrowhead & ~given)
        from_arrow = by_arrow & (parents | with_arrowhead & open_colliders)
        path.append(next(members(from_tail or from_arrow)))
        has_arrow = not from_tail
    return path[::-1]


def _layers(diagram: Structure, start: int, end: int, given: int) -> Iterator[tuple[int, int]]:
    """The nodes that open walks first reach in 0, 1, ... steps: by a tail, and by an arrowhead."""
    open_colliders = image(diagram.ancestors, given)
    relevant = open_colliders | image(diagram.ancestors, start | end)
    by_tail, by_arrow = start, 0
    seen_by_tail = seen_by_arrow = start
    while by_tail or by_arrow:
        yield by_tail, by_arrow
        may_leave_by_tail = (by_tail | by_arrow) & ~given
        may_leave_by_arrow = by_tail & ~given | by_arrow & open_colliders
        by_tail = image(diagram.parents, may_leave_by_arrow) & ~seen_by_tail
        by_arrow = image(diagram.children, may_leave_by_tail) | image(diagram.spouses, may_leave_by_arrow)
        by_arrow &= relevant & ~seen_by_arrow
        seen_by_tail |= by_tail
        seen_by_arrow |= by_arrow


def nearest_separator(diagram: Structure, near: int, far: int, allowed: int, given: int = 0) -> int | None:
    """The minimal set of allowed nodes that, with ``given``, separates two sets and lies nearest the first.

    If any set separates them, their ancestors do. Keep those that can be reached from one side, and of these,
    those that can be reached from the other.
    """
    relevant = image(diagram.ancestors, near | far | given)
    reached = diagram.boundary(near, (allowed & relevant | given | far) & ~near, relevant)
    if reached & far:
        return None
    kept, blocked = reached & ~given, reached | given | near
    if all(_share_free_ancestor(diagram, 1 << node, far, blocked ^ 1 << node) for node in members(kept)):
        return kept
    return diagram.boundary(far, blocked, relevant) & ~given


def independences(diagram: Structure) -> Iterator[tuple[int, int, int]]:
    """Each pair that some set separates, with a minimal such set."""
    for a in range(diagram.size):
        for b in members(diagram.strangers(a) & diagram.everything >> a << a):
            # The nodes nearest to the later of the two are few: without <->, its parents.
            near, far = (a, b) if diagram.rank[a] > diagram.rank[b] else (b, a)
            separator = nearest_separator(diagram, 1 << near, 1 << far, diagram.everything)
            if separator is not None:
                yield a, b, separator


def separators(diagram: Structure, start: int, end: int, allowed: int) -> Iterator[int]:
    """Every set of allowed nodes that separates two sets, in polynomial time for each.

    The nodes are decided one at a time, and a branch is entered only if it holds a separator.
    """
    pending = [(0, allowed)]
    while pending:
        chosen, undecided = pending.pop()
        best = chosen | undecided & image(diagram.ancestors, start | end | chosen)
        if not separated(diagram, start, end, best):
            continue
        if undecided:
            node = 1 << undecided.bit_length() - 1
            pending += [(chosen | node, undecided ^ node), (chosen, undecided ^ node)]
        else:
            yield chosen


def minimal_separators(diagram: Structure, start: int, end: int, allowed: int) -> Iterator[int]:
    """Every separator of allowed nodes that has none to spare, in polynomial time for each.

    These are the minimal cuts of the moral graph. From the cut nearest to ``start``, every other is found by
    pushing one of its nodes to that side while the nodes pushed before it stay (Takata 2010).
    """
    moral = _moral_graph(diagram, image(diagram.ancestors, start | end))
    pending = [(start, 0)]
    while pending:
        inside, kept_out = pending.pop()
        inside = closure(moral, inside, ~allowed)
        if inside & end:
            continue
        outside = closure(moral, end, ~(inside | image(moral, inside)))
        cut = image(moral, outside) & ~outside
        inside = closure(moral, inside, ~cut)
        if inside & kept_out:
            continue
        yield cut
        for node in members(cut & ~kept_out):
            pending.append((inside | 1 << node, kept_out))
            kept_out |= 1 << node


def _moral_graph(diagram: Structure, relevant: int) -> Relation:
    """Among some nodes that hold their own ancestors, join each c-component and its parents to each other."""
    moral = [0] * diagram.size
    for district in components(diagram.spouses, relevant):
        clique = district | image(diagram.parents, district)
        for node in members(clique):
            moral[node] |= clique
    return moral
