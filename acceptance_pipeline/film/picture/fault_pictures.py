"""Shows faults: marked along a strip of the film, and each frame between its neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from PIL import Image, ImageDraw, ImageFont

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Picture
from acceptance_pipeline.contract.quantities import counted
from acceptance_pipeline.film.figures import EDGE, FAULT, INK, WIDTH_PX, attach_image
from acceptance_pipeline.film.picture.thumbnails import Album
from acceptance_pipeline.film.streams import Size, Video
from acceptance_pipeline.film.timecode import timecode_at

_MOST_SHOWN = 3
_GUTTER_PX = 12
_LABEL_PX = 26
_BAR_PX = 14
_STRIP_PX = 64
_TALLEST_PANEL_PX = 260
_NARROWEST_MARK_PX = 3


@dataclass(frozen=True)
class _Panel:
    """`image` is None where a frame is missing."""

    image: Image.Image | None
    label: str
    is_at_fault: bool = False


def fault_pictures(
    context: CheckContext, video: Video, album: Album, faults: Sequence[Fault]
) -> tuple[Picture, ...]:
    """The strip, then the first few faults. There are none unless some fault has a frame."""
    placed = [fault for fault in faults if fault.frame is not None]
    if not placed:
        return ()
    caption = f"{video.source.name} from start to end, with {counted(len(placed), 'fault')} in red."
    pictures = [attach_image(context, _strip(video, album, placed), caption, "strip")]
    for rank, fault in enumerate(placed[:_MOST_SHOWN], start=1):
        figure = _side_by_side(video, _panels(video, album, fault))
        caption = f"Fault {rank}, at frame {fault.frame} ({fault.timecode}), with its neighbours."
        pictures.append(attach_image(context, figure, caption, f"fault-{rank}"))
    return tuple(pictures)


def seam_picture(context: CheckContext, video: Video, album: Album) -> Picture:
    last = video.frame_count - 1
    frames = (last - 1, last, 0, 1)
    panels = [one for frame in frames for one in _panel(video, album, frame, frame in (last, 0))]
    caption = f"The last two frames of {video.source.name}, and its first two."
    return attach_image(context, _side_by_side(video, panels), caption)


def _strip(video: Video, album: Album, faults: Sequence[Fault]) -> Image.Image:
    length_px = WIDTH_PX - 2 * _GUTTER_PX
    count = max(1, round(length_px * video.size[1] / (_STRIP_PX * video.size[0])))
    bar_top = _GUTTER_PX + _STRIP_PX + 4
    figure = Image.new("RGB", (WIDTH_PX, bar_top + _BAR_PX + _LABEL_PX), "white")
    pen, font = ImageDraw.Draw(figure), ImageFont.load_default(13)

    def x_of(share: float) -> int:
        return _GUTTER_PX + round(length_px * min(1.0, share))

    for index in range(count):
        left, right = x_of(index / count), x_of((index + 1) / count)
        tile = album[video.frame_showing((index + 0.5) / count * video.duration_s)]
        figure.paste(tile.resize((max(1, right - left - 1), _STRIP_PX)), (left, _GUTTER_PX))
    pen.rectangle((x_of(0) - 1, _GUTTER_PX - 1, x_of(1) - 1, _GUTTER_PX + _STRIP_PX), outline=EDGE)
    pen.rectangle((x_of(0), bar_top, x_of(1) - 1, bar_top + _BAR_PX), fill=EDGE)
    for fault in faults:
        at_s = fault.at_s or 0.0
        left, right = (x_of(time_s / video.duration_s) for time_s in fault.interval_s or [at_s] * 2)
        right = max(right, left + _NARROWEST_MARK_PX)
        pen.rectangle((left, bar_top, right - 1, bar_top + _BAR_PX), fill=FAULT)
    for share, anchor in ((0, "la"), (0.25, "ma"), (0.5, "ma"), (0.75, "ma"), (1, "ra")):
        time_s = min(share * video.duration_s, video.duration_s - video.frame_s)
        corner = (x_of(share), bar_top + _BAR_PX + 5)
        pen.text(corner, timecode_at(video, time_s), fill=INK, font=font, anchor=anchor)
    return figure


def _panels(video: Video, album: Album, fault: Fault) -> list[_Panel]:
    panel = partial(_panel, video, album)
    at_s = fault.at_s or 0.0
    first = video.frame_showing(at_s)
    if at_s - video.start_of(first) > 0.99 * video.frame_s and first + 1 < video.frame_count:
        absent = _Panel(None, f"No frame at {fault.timecode}", is_at_fault=True)
        return [*panel(first), absent, *panel(first + 1)]
    lasts_s = fault.interval_s[1] - fault.interval_s[0] if fault.interval_s else 0
    count = 2 if round(lasts_s / video.frame_s) == 2 else 1
    faulty = [one for frame in range(first, first + count) for one in panel(frame, True)]
    return [*panel(first - 1), *faulty, *panel(first + count)]


def _panel(video: Video, album: Album, frame: int, is_at_fault: bool = False) -> list[_Panel]:
    """One, or none beyond the film's ends."""
    if not 0 <= frame < video.frame_count:
        return []
    time_s = video.start_of(frame)
    label = f"Frame {video.number_at(time_s)}, {timecode_at(video, time_s)}"
    return [_Panel(album[frame], label, is_at_fault)]


def _side_by_side(video: Video, panels: Sequence[_Panel]) -> Image.Image:
    across_px = (WIDTH_PX - _GUTTER_PX) // max(3, len(panels))
    width, height = size = _fitted(video.size, across_px - _GUTTER_PX)
    figure = Image.new("RGB", (WIDTH_PX, _GUTTER_PX + height + _LABEL_PX + 4), "white")
    pen, font = ImageDraw.Draw(figure), ImageFont.load_default(14)
    for index, panel in enumerate(panels):
        middle = WIDTH_PX // 2 + (2 * index + 1 - len(panels)) * across_px // 2
        left, top = middle - width // 2, _GUTTER_PX
        if panel.image:
            figure.paste(panel.image.resize(size, Image.Resampling.LANCZOS), (left, top))
        else:
            pen.line((left, top, left + width, top + height), fill=FAULT)
            pen.line((left, top + height, left + width, top), fill=FAULT)
        line_px, colour = (3, FAULT) if panel.is_at_fault else (1, EDGE)
        box = (
            left - line_px,
            top - line_px,
            left + width + line_px - 1,
            top + height + line_px - 1,
        )
        pen.rectangle(box, outline=colour, width=line_px)
        ink = FAULT if panel.is_at_fault else INK
        pen.text((middle, top + height + 8), panel.label, fill=ink, font=font, anchor="ma")
    return figure


def _fitted(size: Size, widest_px: int) -> Size:
    scale = min(widest_px / size[0], _TALLEST_PANEL_PX / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
