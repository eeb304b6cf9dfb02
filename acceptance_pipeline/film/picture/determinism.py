"""Judges whether two renders of a film decode to the same frames."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import IO

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import ContractError, DefectError, MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Assumption, Measure, Outcome, failed, passed
from acceptance_pipeline.contract.quantities import counted, number, quantity
from acceptance_pipeline.film.basis import rests_on
from acceptance_pipeline.film.decoder import Tap, every_frame_once
from acceptance_pipeline.film.delivered import film_named, film_of
from acceptance_pipeline.film.faults import on_frame, place, summary
from acceptance_pipeline.film.image_sequence import SequenceFeed
from acceptance_pipeline.film.parameters import DeterminismParameters
from acceptance_pipeline.film.picture.fault_pictures import fault_pictures
from acceptance_pipeline.film.picture.footage import FramesNeed, footage_of
from acceptance_pipeline.film.picture.frames import (
    ColourFrames,
    Pixels,
    decode_picture,
    difference,
    frames_tap,
    in_colour,
    renumbered,
)
from acceptance_pipeline.film.picture.stills import MOST_MEAN_LEVELS
from acceptance_pipeline.film.runs import runs_of
from acceptance_pipeline.film.streams import Floats, Video

# The size at which a render is compared with the film.
LIKENESS_SIZE = (96, 96)


@dataclass(frozen=True)
class _Render:
    """The frames within the interval: their times and hashes, and their distance from the film."""

    name: str
    times_s: Floats
    hashes: list[bytes]
    unlikeness_levels: Floats


def needs(context: CheckContext, parameters: DeterminismParameters) -> list[FramesNeed]:
    film = film_of(context, parameters).picture()
    renders = [film_named(context, name).picture() for name in parameters.renders]
    count = min(film.frame_count, max(render.frame_count for render in renders))
    return [FramesNeed(film.source.name, LIKENESS_SIZE, range(count))]


@rests_on("supplied")
def check_determinism(context: CheckContext, parameters: DeterminismParameters) -> Outcome:
    film = film_of(context, parameters).picture()
    footage = footage_of(context, film)
    try:
        videos = [film_named(context, name).picture() for name in parameters.renders]
        frames = footage.frames(LIKENESS_SIZE)
        renders = [_measure(context, one, film, frames, parameters.interval_s) for one in videos]
    except DefectError as error:
        # A broken render says nothing against the film.
        raise MissingEvidenceError(error.code, error.reason) from error
    if renders[0].name == renders[1].name:
        raise ContractError("contract_invalid", f"Both renders name {renders[0].name}.")
    short, long = sorted(renders, key=lambda render: len(render.hashes))
    differs = np.array(
        [one != other for one, other in zip_longest(short.hashes, long.hashes)], bool
    )
    differing = np.flatnonzero(differs)
    both, count = " and ".join(parameters.renders), len(long.hashes)
    # To fail, one render that is of this film is enough. To pass, every frame has to be.
    if len(differing) and any(_resembles(render) for render in renders):
        at_s = float(long.times_s[differing[0]])
        faults = [_fault(parameters.renders, long, run, film) for run in runs_of(differs)]
        return failed(
            "renders_differ",
            f"{both} differ in {len(differing):,} of {counted(count, 'frame')}, "
            f"first at {quantity(at_s, 's', 4)}.",
            subjects=count,
            measure=Measure(len(differing), 0, "frames", at_s=at_s),
            faults=tuple(faults),
            images=fault_pictures(context, film, footage.album, faults),
        )
    if parameters.interval_s is not None:
        _require_cover(videos, parameters.interval_s)
    for render in renders:
        _require_likeness(render, film)
    window = f"from {number(long.times_s[0], 4)} to {quantity(long.times_s[-1], 's', 4)}"
    is_same_file = (
        len({context.admission.files.get(name, name) for name in parameters.renders}) == 1
    )
    copy = Assumption(f"{both} are the same bytes because encoding repeats exactly, not a copy.")
    return passed(
        f"{both} are identical in {counted(count, 'frame')}, {window}.",
        subjects=count,
        measure=Measure(0, 0, "frames"),
        assumptions=(copy,) if is_same_file else (),
        proves=f"Two supplied renders that resemble the film have identical frames {window}.",
    )


def _measure(
    context: CheckContext,
    video: Video,
    film: Video,
    film_frames: ColourFrames,
    interval_s: tuple[float, float] | None,
) -> _Render:
    shared = min(video.frame_count, film.frame_count)
    drift_s = np.abs(video.times_s[:shared] - film.times_s[:shared]).max()
    if video.size != film.size or drift_s > film.frame_s / 2:
        raise MissingEvidenceError(
            "render_differs",
            f"{video.source.name} is {_format(video)}, but {film.source.name} is {_format(film)}.",
        )
    hashes: list[bytes] = []
    # A frame past the film's end is as unlike it as can be.
    unlikeness = np.full(video.frame_count, 255.0)

    def read_hashes(pipe: IO[bytes]) -> None:
        hashes.extend(line.split()[-1] for line in pipe if not line.startswith(b"#"))

    def compare(frame: int, rgb: Pixels) -> None:
        unlikeness[frame] = difference(rgb, film_frames[frame]).mean()

    taps = [frames_tap(range(shared), in_colour(LIKENESS_SIZE), film_frames.shape, compare)]
    if video.sequence is None:
        taps.append(Tap(renumbered, {"f": "framemd5", **every_frame_once()}, read_hashes))
        decode_picture(video, taps, None)
    else:
        feed = SequenceFeed(video, context.limits, wants_digests=True)
        decode_picture(video, taps, feed)
        if feed.faults:
            raise DefectError("frames_broken", summary(feed.faults))
        hashes = feed.digests
    within = slice(*map(video.first_frame_from, interval_s)) if interval_s else slice(None)
    return _Render(video.source.name, video.times_s[within], hashes[within], unlikeness[within])


def _fault(names: tuple[str, str], longer: _Render, run: range, film: Video) -> Fault:
    start_s, end_s = float(longer.times_s[run.start]), float(longer.times_s[run[-1]]) + film.frame_s
    where = place(film, start_s)
    fault = Fault(
        names[0],
        f"{names[0]} and {names[1]} differ in {counted(len(run), 'frame')} from {where}.",
        f"Make what is drawn from {where} depend on the frame's time alone, with no clock or "
        "unseeded chance, and render both again.",
        other=names[1],
        observed=len(run),
        limit=0,
        unit="frames",
        at_s=start_s,
        interval_s=(start_s, end_s),
    )
    return on_frame(fault, film)


def _format(video: Video) -> str:
    return f"{video.size[0]}×{video.size[1]} at {quantity(video.fps, 'fps')}"


def _resembles(render: _Render) -> bool:
    return bool(render.hashes) and float(np.median(render.unlikeness_levels)) <= MOST_MEAN_LEVELS


def _require_cover(videos: list[Video], interval_s: tuple[float, float]) -> None:
    for video in videos:
        if video.duration_s < interval_s[1] - video.frame_s / 2:
            raise MissingEvidenceError(
                "render_too_short",
                f"{video.source.name} lasts {quantity(video.duration_s, 's')}; "
                f"interval_s runs to {quantity(interval_s[1], 's')}.",
            )


def _require_likeness(render: _Render, film: Video) -> None:
    if not render.hashes:
        raise MissingEvidenceError("no_subjects", f"{render.name} has no frame in interval_s.")
    furthest = int(render.unlikeness_levels.argmax())
    if render.unlikeness_levels[furthest] > MOST_MEAN_LEVELS:
        raise MissingEvidenceError(
            "render_differs",
            f"{render.name} differs from {film.source.name} by a mean of "
            f"{number(render.unlikeness_levels[furthest], 3)} levels at "
            f"{quantity(render.times_s[furthest], 's', 4)}, over {number(MOST_MEAN_LEVELS)}. "
            "Supply renders of this film, from its start.",
        )
