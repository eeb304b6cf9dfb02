"""A small picture of the deciding curve, for places that cannot show the report itself."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import polars as pl
from PIL import Image, ImageDraw, ImageFont

from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.report.chart_layout import Drawing, Note, Pixel, draw
from acceptance_pipeline.report.charts import curve_charts, drawable
from acceptance_pipeline.report.phrases import shortened

# Drawn large and then reduced, since Pillow does not smooth its lines.
_OVERSAMPLING = 2
_SERIES = ("#2563c9", "#c2620a", "#0d8a7b", "#8a4fd0", "#b3367f", "#667085")
_INK, _MUTED, _GRID, _BAND, _BAD = "#1a2230", "#5b6575", "#e4e7ec", "#dcf1e3", "#b9271c"


def preview_png(tables_folder: Path, records: Sequence[CheckRecord]) -> bytes | None:
    """The curve of the check that is furthest past its limit, or else nearest to it."""
    path = tables_folder / "curves.parquet"
    if not path.exists():
        return None
    curves = drawable(pl.read_parquet(path, glob=False))
    plotted = set(curves["check"].unique())
    numeric = [record for record in records if record.id in plotted and record.evidence.measure]
    if not numeric:
        return None
    record = max(numeric, key=_gravity)
    chart = curve_charts(record, curves.filter(pl.col("check") == record.id))[0]
    return _paint(draw(chart), record)


def _gravity(record: CheckRecord) -> tuple[bool, bool, bool, float]:
    measure = record.evidence.measure
    excess = measure.excess if measure else 0.0
    return record.stands_in_the_way, record.status is Status.FAIL, record.required, excess


def _paint(drawing: Drawing, record: CheckRecord) -> bytes:
    size = (drawing.width * _OVERSAMPLING, drawing.height * _OVERSAMPLING)
    large = Image.new("RGB", size, "white")
    accent = _INK if record.status is Status.PASS else _BAD
    _paint_lines(ImageDraw.Draw(large), drawing, accent)
    image = large.reduce(_OVERSAMPLING)
    _paint_words(ImageDraw.Draw(image), drawing, record.id, accent)
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def _paint_lines(pen: ImageDraw.ImageDraw, drawing: Drawing, accent: str) -> None:
    def enlarged(points: Sequence[Pixel]) -> list[Pixel]:
        return [(x * _OVERSAMPLING, y * _OVERSAMPLING) for x, y in points]

    if drawing.band:
        pen.polygon(enlarged(drawing.band.points), fill=_BAND)
    for tick in drawing.y_ticks:
        pen.line(enlarged([(drawing.left, tick.px), (drawing.right, tick.px)]), _GRID, 2)
    if drawing.required:
        pen.line(enlarged(drawing.required.points), _MUTED, 2)
    for line, colour in zip(drawing.lines, _SERIES, strict=False):
        if not drawing.chart.sampled:
            pen.line(enlarged(line.points), colour, 4)
        for point in enlarged(line.points) if line.dotted else ():
            pen.circle(point, 5, colour)
    if drawing.limit:
        up = drawing.limit.at[1]
        for across in range(drawing.left, drawing.right, 10):
            pen.line(enlarged([(across, up), (across + 6, up)]), _INK, 2)
    if drawing.witness:
        pen.circle(enlarged([drawing.witness.at])[0], 8, accent)


def _paint_words(pen: ImageDraw.ImageDraw, drawing: Drawing, title: str, accent: str) -> None:
    def write(at: Pixel, text: str, anchor: str, colour: str = _MUTED) -> None:
        # Pillow's own font has no µ.
        pen.text(at, " ".join(text.replace("µ", "u").split()), colour, _font(), anchor)

    def annotate(note: Note | None, colour: str) -> None:
        if note:
            write(note.text_at, note.text, "rs" if note.leftwards else "ls", colour)

    for tick in drawing.y_ticks:
        write((drawing.left - 6, tick.px), tick.label, "rm")
    for tick in drawing.x_ticks:
        write((tick.px, drawing.bottom + 16), tick.label, "ms")
    write((drawing.right, drawing.height - 6), drawing.x_title, "rs")
    write((8, 15), drawing.y_title, "ls")
    write((drawing.right, 15), shortened(title, 48), "rs", _INK)
    annotate(drawing.limit, _INK)
    annotate(drawing.witness, accent)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(12)
