"""The words and the order in which results name a flow's question."""

from typing import TYPE_CHECKING

from symrsv.model.problem import Edge

if TYPE_CHECKING:
    from symrsv.model.flow import Flow


def quantity(flow: "Flow") -> str:
    """What changes, in words: the outcome, its state's probability, or a functional of either."""
    outline = flow.outline
    if outline.state is not None and outline.functional != "mean":
        return f"the {outline.functional} of {outline.outcome} = {outline.state}"
    if outline.state is not None:
        return f"P({outline.outcome} = {outline.state})"
    return (
        outline.outcome if outline.functional == "mean" else f"the {outline.functional} of {outline.outcome}"
    )


def title(flow: "Flow") -> str:
    effect, sources = f"Effect on {quantity(flow)}", flow.outline.sources
    return f"{effect} of {change_text(flow, *sources)}" if len(sources) == 1 else effect


def change_text(flow: "Flow", source: str) -> str:
    old, new = (text if len(text) < 80 else text[:60] + "..." for text in flow.outline.sources[source])
    return (
        f"{source}: stays {old}" if len({*flow.outline.sources[source]}) == 1 else f"{source}: {old} -> {new}"
    )


def listed_edges(flow: "Flow") -> list[Edge]:
    """The edges that have a value or a reason for having none, from the sources down."""
    place = {node: number for number, node in enumerate(flow.outline.nodes)}
    return sorted([*flow.edges, *flow.unidentified], key=lambda edge: [place.get(end, -1) for end in edge])
