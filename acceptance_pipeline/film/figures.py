"""The pictures that film checks leave in the evidence."""

import io
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.digests import digest_of_bytes
from acceptance_pipeline.film.streams import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH_PX = 900
INK = "#24292f"
FAULT = "#cf222e"
_LINE = "#0969da"
_FAINT = "#afb8c1"
_ALLOWED = "#dafbe1"
_MOST_NAMED = 8
_MOST_POINTS = 2000


def attach_image(context: CheckContext, image: Image.Image, caption: str) -> dict[str, str]:
    """Attach the running check's picture, and return its entry for `observations["images"]`."""
    name = re.sub(r"[^a-z0-9_.-]+", "-", context.check_id.lower()).strip(".-")[:80]
    if name != context.check_id:
        name = f"{name or 'check'}-{digest_of_bytes(context.check_id.encode())[:6]}"
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    path = f"images/{name}.png"
    context.attach(path, buffer.getvalue())
    return {"path": path, "caption": caption}


def offsets_chart(
    points: Sequence[tuple[str, float, float | None]], limit_s: float, medium: str
) -> Image.Image:
    """Each point is a cue's name, its time, and its offset if it was answered."""
    axes = _axes(f"{medium.capitalize()} after its cue (ms)")
    limit_ms = limit_s * 1000
    found = [(time_s, offset_s * 1000) for _, time_s, offset_s in points if offset_s is not None]
    reach_ms = 1.4 * max(limit_ms, 5, *(abs(offset_ms) for _, offset_ms in found))
    end_s = 1.08 * max(time_s for _, time_s, _ in points)
    axes.set(xlim=(0, end_s), ylim=(-reach_ms, reach_ms))
    axes.axhspan(-limit_ms, limit_ms, color=_ALLOWED, label="allowed")
    axes.axhline(0, color=_FAINT, linewidth=0.8)
    absent_ms = 0.8 * reach_ms
    groups = (
        ("on time", "o", _LINE, [point for point in found if abs(point[1]) <= limit_ms]),
        ("off time", "o", FAULT, [point for point in found if abs(point[1]) > limit_ms]),
        ("not found", "x", FAULT, [(at_s, absent_ms) for _, at_s, off in points if off is None]),
    )
    for label, marker, colour, members in groups:
        if members:
            axes.plot(*zip(*members, strict=True), marker, color=colour, markersize=5, label=label)
    faults = [point for point in points if point[2] is None or abs(point[2]) > limit_s]
    for name, time_s, offset_s in faults[:_MOST_NAMED]:
        height_ms = (absent_ms if offset_s is None else offset_s * 1000) + 0.07 * reach_ms
        axes.text(time_s, height_ms, name[:24], ha="center", color=FAULT, parse_math=False)
    return _drawn(axes)


def loudness_chart(
    times_s: Floats,
    momentary_lufs: Floats,
    short_term_lufs: Floats,
    integrated_lufs: float,
    allowed_lufs: tuple[float, float],
) -> Image.Image:
    axes = _axes("Loudness (LUFS)")
    every = slice(None, None, 1 + len(times_s) // _MOST_POINTS)
    axes.axhspan(*allowed_lufs, color=_ALLOWED, label="allowed for the whole")
    axes.plot(times_s[every], momentary_lufs[every], color=_FAINT, linewidth=1, label="over 0.4 s")
    if np.isfinite(short_term_lufs).any():
        axes.plot(times_s[every], short_term_lufs[every], color=_LINE, label="over 3 s")
    whole = f"the whole: {integrated_lufs:.2f}"
    axes.axhline(integrated_lufs, color=INK, linestyle="--", linewidth=1, label=whole)
    quietest_lufs = max(float(np.nanmin(momentary_lufs)), integrated_lufs - 20)
    loudest_lufs = float(np.nanmax(momentary_lufs))
    span = (min(quietest_lufs, allowed_lufs[0]) - 2, max(loudest_lufs, allowed_lufs[1]) + 2)
    axes.set(xlim=(0, times_s[-1]), ylim=span)
    return _drawn(axes)


def _axes(label: str) -> "Axes":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(WIDTH_PX / 100, 3), dpi=100, facecolor="white")
    axes = figure.add_axes((0.085, 0.16, 0.895, 0.72), xlabel="Time (s)", ylabel=label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params(nbins=6)
    return axes


def _drawn(axes: "Axes") -> Image.Image:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, borderaxespad=0.2)
    figure = axes.get_figure(root=True)
    assert figure is not None
    buffer, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return Image.frombytes("RGBA", size, buffer).convert("RGB")
