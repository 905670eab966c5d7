"""The outcome's way from before to after, one edge at a time."""

from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from matplotlib.transforms import offset_copy

from symrsv.display.figures import DIGITS, FAINT, INK, MUTED, NEGATIVE, POSITIVE, Label, Picture
from symrsv.display.flows import title
from symrsv.display.numbers import as_float, decimal_text
from symrsv.errors import NotApplicable

if TYPE_CHECKING:
    from symrsv.model.flow import Flow, Value

_MOST_BARS = 15
_PLOT_WIDTH, _ROW, _MARGIN, _AXIS = 340, 26, 12, 38


class _Step(NamedTuple):
    name: str
    size: float
    error: float | None = None
    known: bool = True


def waterfall(flow: "Flow") -> Picture:
    steps = _steps(flow)
    outline, before = flow.outline, as_float(flow.before)
    quantity = (
        outline.outcome if outline.functional == "mean" else f"{outline.functional} of {outline.outcome}"
    )
    levels = list(accumulate((step.size for step in steps), initial=before or 0.0))
    names = [Label.plain(name, 10, width=40) for name in ["before", *(step.name for step in steps), "after"]]
    heading = Label.plain(title(flow).replace(" -> ", " → "), 12, width=70)

    left = max(name.size[0] for name in names) + 2 * _MARGIN
    rows = len(names) * max(_ROW, *(name.size[1] for name in names))
    width = max(left + _PLOT_WIDTH, heading.size[0] + _MARGIN) + _MARGIN
    height = rows + _AXIS + heading.size[1] + 2 * _MARGIN
    picture = Picture(figsize=(width / 72, height / 72), layout="none")
    axes = picture.add_axes((left / width, _AXIS / height, _PLOT_WIDTH / width, rows / height))
    heading.draw(picture, _MARGIN / width, 1 - (_MARGIN + heading.size[1] / 2) / height, "left")
    for row, name in enumerate(names):
        name.draw(axes, -0.02, row, "right", transform=axes.get_yaxis_transform())

    beside = offset_copy(axes.transData, picture, x=6, units="points")
    reach = [*levels]
    for row, (step, start) in enumerate(zip(steps, levels, strict=False), 1):
        colour = FAINT if not step.known else POSITIVE if step.size > 0 else NEGATIVE if step.size else MUTED
        end, error = start + step.size, step.error or 0
        axes.barh(row, step.size, 0.6, start, color=colour)
        if error:
            axes.errorbar(end, row, xerr=error, color=INK, capsize=2, linewidth=0.9)
        reach += [end - error, end + error]
        text = "+" * (step.size > 0) + decimal_text(step.size, DIGITS).replace("-", "−")
        label = Label(text, 10, colour if step.known else MUTED)
        label.draw(axes, max(start, end + error), row, "left", transform=beside)
    axes.vlines(levels, range(len(levels)), range(1, len(levels) + 1), MUTED, linewidth=0.7, zorder=0)
    for row, level in [(0, levels[0]), (len(levels), levels[-1])]:
        axes.plot(level, row, "o", color=INK, markersize=5)
        Label(decimal_text(level, 5).replace("-", "−"), 10).draw(axes, level, row, "left", transform=beside)

    span = max(reach) - min(reach) or abs(levels[0]) or 1
    axes.set(
        xlim=(min(reach) - 0.05 * span, max(reach) + 0.3 * span), ylim=(len(names) - 0.5, -0.5), yticks=[]
    )
    axis = Label.plain(quantity if before is not None else f"change in {quantity}", 10, MUTED, 60)
    axis.draw(picture, (left + _PLOT_WIDTH / 2) / width, _MARGIN / height)
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.locator_params(axis="x", nbins=6)
    axes.tick_params(labelsize=9, colors=MUTED)
    return picture


def _steps(flow: "Flow") -> list[_Step]:
    """Edges that sum to the total: those out of the sources or, if that is one, those into the outcome."""
    outline, errors = flow.outline, flow.stderr.edges if flow.stderr else {}
    edges = [edge for edge in outline.edges if edge[0] in outline.sources]
    if len(edges) < 2 or any(end in outline.sources for _, end in outline.edges):
        edges = [edge for edge in outline.edges if edge[1] == outline.outcome]
    elif (
        len(edges) > _MOST_BARS
        and 1 < len(sources := dict(edges)) <= _MOST_BARS
        and sources.keys() <= {*flow.nodes}
    ):
        by_source = flow.stderr.nodes if flow.stderr else {}
        steps = [_Step(name, _number(flow.nodes[name]), by_source.get(name)) for name in sources]
        return sorted(steps, key=lambda step: -abs(step.size))
    steps = [_Step(" → ".join(e), _number(flow.edges[e]), errors.get(e)) for e in edges if e in flow.edges]
    steps.sort(key=lambda step: -abs(step.size))
    if len(steps) > _MOST_BARS:
        steps, rest = steps[: _MOST_BARS - 1], steps[_MOST_BARS - 1 :]
        steps.append(_Step(f"{len(rest):,} smaller edges", sum(step.size for step in rest)))
    if not all(edge in flow.edges for edge in edges):
        name = "edges not identified" if flow.unidentified else "edges not asked for"
        steps.append(_Step(name, _number(flow.total) - sum(step.size for step in steps), known=False))
    return steps


def _number(value: "Value") -> float:
    number = as_float(value)
    if number is None:
        raise NotApplicable(
            "A waterfall needs numbers within a float's range. Give the parameters values with params= or "
            'flow.subs, or draw the formulas with kind="graph".'
        )
    return number
