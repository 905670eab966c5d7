"""The outcome's way from before to after, one edge at a time."""

from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from matplotlib.transforms import offset_copy

from symrsv.core.decimals import decimal_text, measured_text
from symrsv.core.floats import rounded_float
from symrsv.display.figures import Label, Picture
from symrsv.display.flows import Entry, entries
from symrsv.display.scenes import DIGITS, FAINT, INK, MUTED, NEGATIVE, POSITIVE
from symrsv.errors import NotApplicable
from symrsv.model.captions import quantity, title

if TYPE_CHECKING:
    from symrsv.model.flow import Flow

_MOST_BARS = 15
_PLOT_WIDTH, _ROW, _MARGIN, _AXIS = 340, 26, 12, 38


class _Step(NamedTuple):
    name: str
    size: float
    reach: tuple[float, float] = (0, 0)
    """How far its error bar goes down and up."""
    known: bool = True


def waterfall(flow: "Flow") -> Picture:
    steps = _steps(flow)
    before, measured = rounded_float(flow.unwritten.before), quantity(flow).removeprefix("the ")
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
        end, (down, up) = start + step.size, step.reach
        axes.barh(row, step.size, 0.6, start, color=colour)
        if down or up:
            axes.errorbar(end, row, xerr=[[down], [up]], color=INK, capsize=2, linewidth=0.9)
        reach += [end - down, end + up]
        text = "+" * (step.size > 0) + _figure(step).replace("-", "−")
        label = Label(text, 10, colour if step.known else MUTED)
        label.draw(axes, max(start, end + up), row, "left", transform=beside)
    axes.vlines(levels, range(len(levels)), range(1, len(levels) + 1), MUTED, linewidth=0.7, zorder=0)
    for row, level in [(0, levels[0]), (len(levels), levels[-1])]:
        axes.plot(level, row, "o", color=INK, markersize=5)
        Label(decimal_text(level, 5).replace("-", "−"), 10).draw(axes, level, row, "left", transform=beside)

    span = max(reach) - min(reach) or abs(levels[0]) or 1
    axes.set(
        xlim=(min(reach) - 0.05 * span, max(reach) + 0.3 * span), ylim=(len(names) - 0.5, -0.5), yticks=[]
    )
    bars = {None: "", "statistical": " (bars: 95% intervals)"}.get(
        flow.stderr.kind if flow.stderr else None, " (bars: errors)"
    )
    axis = Label.plain("change in " * (before is None) + measured + bars, 10, MUTED, 60)
    axis.draw(picture, (left + _PLOT_WIDTH / 2) / width, _MARGIN / height)
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.locator_params(axis="x", nbins=6)
    axes.tick_params(labelsize=9, colors=MUTED)
    return picture


def _figure(step: _Step) -> str:
    """The size, to no more digits than its error leaves."""
    error = max(step.reach)
    is_rough = error > abs(step.size) / 10**DIGITS
    return measured_text(step.size, error, 2) if is_rough else decimal_text(step.size, DIGITS)


def _steps(flow: "Flow") -> list[_Step]:
    """Edges that sum to the total: those out of the sources or, if that is one, those into the outcome."""
    outline, found = flow.outline, entries(flow)

    def step(name: str, entry: Entry) -> _Step:
        size = _number(entry.value)
        if not (entry.error and entry.error > 0 and entry.interval and flow.stderr):
            return _Step(name, size)
        low, high = (
            entry.interval if flow.stderr.kind == "statistical" else (size - entry.error, size + entry.error)
        )
        return _Step(name, size, (max(size - low, 0), max(high - size, 0)))

    edges = [edge for edge in outline.edges if edge[0] in outline.sources]
    if len(edges) < 2 or any(end in outline.sources for _, end in outline.edges):
        edges = [edge for edge in outline.edges if edge[1] == outline.outcome]
    elif (
        len(edges) > _MOST_BARS
        and 1 < len(sources := dict(edges)) <= _MOST_BARS
        and sources.keys() <= {*flow.nodes}
    ):
        steps = [step(name, found.nodes[name]) for name in sources]
        return sorted(steps, key=lambda bar: -abs(bar.size))
    steps = [step(" → ".join(e), found.edges[e]) for e in edges if e in flow.edges]
    steps.sort(key=lambda bar: -abs(bar.size))
    if len(steps) > _MOST_BARS:
        steps, rest = steps[: _MOST_BARS - 1], steps[_MOST_BARS - 1 :]
        steps.append(_Step(f"{len(rest):,} smaller edges", sum(bar.size for bar in rest)))
    if not all(edge in flow.edges for edge in edges):
        name = "edges not identified" if flow.unidentified else "edges not asked for"
        steps.append(_Step(name, _number(found.total.value) - sum(bar.size for bar in steps), known=False))
    return steps


def _number(value: object) -> float:
    number = rounded_float(value)
    if number is None:
        raise NotApplicable(
            "A waterfall needs numbers within a float's range. Give the parameters values with params= or "
            'flow.subs, or draw the formulas with kind="graph".'
        )
    return number
