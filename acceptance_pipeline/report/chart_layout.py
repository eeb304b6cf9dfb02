"""A chart laid out in pixels, which the report draws as SVG and the preview as PNG."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from math import dist
from typing import ClassVar

from acceptance_pipeline.report.charts import Axis, Chart, Series, thinned_rows
from acceptance_pipeline.report.scales import Scale, Tick

Pixel = tuple[float, float]
Box = tuple[float, float, float, float]  # Left, top, right and bottom.
_FEW_POINTS = 12
_LETTER_PX = 8
_COLUMNS = 150
_MOST_MAP_POINTS = 500
_LEAST_DETOUR_PX = 0.0005


@dataclass(frozen=True)
class Line:
    """A line of few points is `dotted`, to show where it was measured."""

    name: str
    points: list[Pixel]
    dotted: bool = False

    @property
    def svg(self) -> str:
        """Less the points that lie on a straight stretch."""
        kept = self.points[:1]
        for point, following in pairwise(self.points[1:]):
            detour_px = dist(kept[-1], point) + dist(point, following) - dist(kept[-1], following)
            if detour_px > _LEAST_DETOUR_PX:
                kept.append(point)
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in [*kept, *self.points[1:][-1:]])


@dataclass(frozen=True)
class Note:
    """A marked point, and where its words go. They end there if `leftwards`, else start."""

    at: Pixel
    text: str
    text_at: Pixel
    leftwards: bool

    @property
    def box(self) -> Box:
        (across, foot), width = self.text_at, _LETTER_PX * len(self.text)
        left = across - width if self.leftwards else across
        return left, foot - 12, left + width, foot + 2


@dataclass(frozen=True)
class Drawing:
    """`band` outlines the tolerance. On a map, it is `corridor_px` wide around `required`."""

    width: ClassVar = 440
    height: ClassVar = 250
    left: ClassVar = 52
    right: ClassVar = 428
    top: ClassVar = 24
    bottom: ClassVar = 212

    chart: Chart
    x_title: str
    y_title: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: list[Line]
    required: Line | None
    band: Line | None
    corridor_px: float | None
    limit: Note | None
    witness: Note | None
    absences_px: list[float]


def draw(chart: Chart) -> Drawing:
    x, y = _scales(chart)
    x_ticks, x_unit = x.ticks(chart.x.unit, most=7)
    y_ticks, y_unit = y.ticks(chart.y.unit, most=7)
    lines = [_line(series, chart, x, y) for series in chart.series]
    required = _line(chart.required, chart, x, y) if chart.required else None
    ink = [box for line in (*lines[:1], required) if line for box in _boxes(line.points)]
    witness = _witness(chart, x, y, ink)
    corridor_px = None
    if chart.is_map and chart.tolerance and not chart.sampled:
        corridor_px = round(2 * chart.tolerance * x.px_per_unit, 1)
    return Drawing(
        chart=chart,
        x_title=_title(chart.x, x_unit),
        y_title=_title(chart.y, y_unit),
        x_ticks=x_ticks,
        y_ticks=y_ticks,
        lines=lines,
        required=required,
        band=None if chart.is_map else _band(chart, x, y),
        corridor_px=corridor_px,
        limit=_limit(chart, y, ink, witness),
        witness=witness,
        absences_px=[x.px(time_s) for time_s in chart.absences],
    )


def _scales(chart: Chart) -> tuple[Scale, Scale]:
    xs = list(chart.absences)
    ys: list[float] = []
    for series in chart.series:
        xs += min(series.x), max(series.x)
        ys += min(series.y), max(series.y)
    slack = chart.tolerance or 0.0
    if required := chart.required:
        sideways = slack if chart.is_map else 0.0
        xs += min(required.x) - sideways, max(required.x) + sideways
        ys += min(required.y) - slack, max(required.y) + slack
    if chart.limit:
        ys += chart.limit.y - slack, chart.limit.y + slack
    if chart.witness and chart.witness.x is not None:
        xs.append(chart.witness.x)
        ys.append(chart.witness.y)
    x = Scale.around(xs, Drawing.left, Drawing.right, pad=0.05 if chart.is_map else 0.015)
    y = Scale.around(ys, Drawing.bottom, Drawing.top, pad=0.12)
    if chart.is_map:
        px_per_m = min(x.px_per_unit, y.px_per_unit)
        return x.zoomed(px_per_m), y.zoomed(px_per_m)
    return x, y


def _title(axis: Axis, unit: str) -> str:
    return f"{axis.name} ({unit})" if axis.name and unit else axis.name or unit


def _line(series: Series, chart: Chart, x: Scale, y: Scale) -> Line:
    count = len(series.x)
    rows = thinned_rows(count, _MOST_MAP_POINTS) if chart.is_map else _extreme_rows(series, x)
    across = x.pixels([series.x[row] for row in rows])
    up = y.pixels([series.y[row] for row in rows])
    dotted = chart.sampled or count <= _FEW_POINTS
    return Line(series.name, list(zip(across, up, strict=True)), dotted)


def _extreme_rows(series: Series, x: Scale) -> list[int]:
    """The ends, and the highest and lowest point in each narrow column, so that spikes stay."""
    width_s = (x.high - x.low) / _COLUMNS
    edges = [bisect_left(series.x, x.low + column * width_s) for column in range(1, _COLUMNS)]
    rows = {0, len(series.x) - 1}
    for first, end in pairwise([0, *edges, len(series.x)]):
        if values := series.y[first:end]:
            rows.update((first + values.index(min(values)), first + values.index(max(values))))
    return sorted(rows)


def _band(chart: Chart, x: Scale, y: Scale) -> Line | None:
    if not chart.tolerance or (chart.sampled and chart.required):
        return None
    if chart.required:
        middle = _line(chart.required, chart, x, y).points
    elif chart.limit:
        middle = [(Drawing.left, y.px(chart.limit.y)), (Drawing.right, y.px(chart.limit.y))]
    else:
        return None
    half_px = chart.tolerance * y.px_per_unit
    upper = [(across, up - half_px) for across, up in middle]
    lower = [(across, up + half_px) for across, up in reversed(middle)]
    return Line("tolerance", upper + lower)


def _witness(chart: Chart, x: Scale, y: Scale, ink: list[Box]) -> Note | None:
    if chart.witness is None or chart.witness.x is None:
        return None
    at = across, up = x.px(chart.witness.x), y.px(chart.witness.y)
    notes = [
        Note(at, chart.witness.label, (round(across + side, 1), round(up + rise, 1)), side < 0)
        for rise in (-8, 17)
        for side in (8, -8)
    ]
    return min(notes, key=lambda note: _clutter(note, ink))


def _limit(chart: Chart, y: Scale, ink: list[Box], witness: Note | None) -> Note | None:
    if chart.limit is None:
        return None
    up = y.px(chart.limit.y)
    if witness:
        ink = [*ink, witness.box, witness.box]  # Words over words are the worst.
    notes = [
        Note((across, up), chart.limit.label, (across, round(up + rise, 1)), leftwards)
        for rise in (-6, 14)
        for across, leftwards in ((Drawing.right - 4, True), (Drawing.left + 4, False))
    ]
    return min(notes, key=lambda note: _clutter(note, ink))


def _boxes(points: list[Pixel]) -> list[Box]:
    """Around each few points of a line."""
    boxes = []
    for first in range(0, len(points), 4):
        across, up = zip(*points[first : first + 5], strict=True)
        boxes.append((min(across), min(up), max(across), max(up)))
    return boxes


def _clutter(note: Note, ink: list[Box]) -> tuple[bool, float]:
    """Whether the words would leave the plot, and how much they would hide."""
    left, top, right, bottom = note.box
    leaves = left < Drawing.left or right > Drawing.width or bottom > Drawing.bottom
    hidden = (
        min(box[2], right) - max(box[0], left)
        for box in ink
        if box[0] < right and box[2] > left and box[1] < bottom and box[3] > top
    )
    return leaves, sum(width + 1 for width in hidden)
