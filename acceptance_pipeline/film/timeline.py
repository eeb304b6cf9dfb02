"""A film's timeline. Each check validates only the keys that it reads."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.parameters import NonNegative, Positive
from acceptance_pipeline.contract.quantities import listed, quantity
from acceptance_pipeline.film.parameters import FilmParameters
from acceptance_pipeline.film.side_files import Section, SideFile, agreed_file
from acceptance_pipeline.film.streams import Video

MOST_CUES = 10_000
SLOWEST_FPS = 24.0  # assumed of a timeline that gives no rate
_CINEMA_FRAME_S = 1.001 / SLOWEST_FPS
_TEXT_SETTLES_S = 1.0
_TEXT_LEAVES_S = 0.3

Bpm = Annotated[float, Field(ge=1, le=2000)]


class FrameRate(Section):
    fps: Positive | None = None


class Loop(Section):
    loop: bool = False


class Tempo(Section):
    bpm: Bpm | None = None
    beats_per_bar: float = Field(default=4, ge=1, alias="beatsPerBar")


class _CueRow(Section):
    name: str
    beat: NonNegative | None = None
    t: NonNegative | None = None
    sfx: Annotated[str | None, BeforeValidator(lambda sfx: sfx or None)] = None


class _Cues(Section):
    bpm: Bpm | None = None
    cues: list[_CueRow] = Field(default=[], max_length=MOST_CUES)


class PictureFormat(Section):
    name: str
    width: Positive
    height: Positive


class _Formats(Section):
    width: Positive | None = None
    height: Positive | None = None
    formats: list[PictureFormat] = []


class _Moment(Section):
    t: NonNegative
    name: str = ""


class _Scene(Section):
    name: str = ""
    end: NonNegative | None = None
    settle: NonNegative | None = None


def _bare_name(scene: Any) -> Any:
    return {"name": scene} if isinstance(scene, str) else scene


class _TextMoments(Section):
    states: list[_Moment] = []
    scenes: list[Annotated[_Scene, BeforeValidator(_bare_name)]] = []


@dataclass(frozen=True)
class Cue:
    name: str
    time_s: float


@dataclass(frozen=True)
class Moment:
    name: str
    time_s: float


def timeline_of(context: CheckContext, parameters: FilmParameters) -> SideFile:
    name = parameters.timeline
    return context.shared(("timeline", name), lambda: agreed_file(context, name))


def cues_of(timeline: SideFile, answered_by: Literal["picture", "sound"]) -> list[Cue]:
    """In order of time. There is at least one."""
    section = timeline.read(_Cues)
    cues = []
    for index, row in enumerate(section.cues):
        if row.beat is not None and section.bpm is not None:
            time_s = row.beat * 60 / section.bpm
        elif row.t is not None:
            time_s = row.t
        else:
            field = f"cues[{index}].beat" if row.beat is None else "bpm"
            raise timeline.error(f"{field} is missing.")
        if answered_by == "picture" or row.sfx:
            cues.append(Cue(row.name, time_s))
    if not cues:
        wanted = "cues" if answered_by == "picture" else "cues that name a sound (`sfx`)"
        raise MissingEvidenceError("no_subjects", f"{timeline.name} lists no {wanted}.")
    return sorted(cues, key=lambda cue: cue.time_s)


def text_moments(timeline: SideFile) -> list[Moment]:
    """When the text of each state, or else of each scene, stands still. There is at least one."""
    section = timeline.read(_TextMoments)
    if section.states:
        return [Moment(state.name, state.t + _TEXT_SETTLES_S) for state in section.states]
    moments = []
    for index, scene in enumerate(section.scenes):
        if scene.settle is not None:
            moments.append(Moment(scene.name, scene.settle))
        elif scene.end is not None:
            moments.append(Moment(scene.name, max(0.0, scene.end - _TEXT_LEAVES_S)))
        else:
            raise MissingEvidenceError(
                "no_subjects",
                f"{timeline.name}: scenes[{index}] ({scene.name}) has neither `settle` nor `end`, "
                "so there is no time at which to look at its text.",
            )
    if not moments:
        raise MissingEvidenceError("no_subjects", f"{timeline.name} lists no states or scenes.")
    return moments


def one_frame_s(timeline: SideFile, video: Video | None) -> float:
    """The film's own frame. The timeline's stands in for none, and bounds a slow or variable one.

    A draft rendered at a few frames a second must not widen its own limit.
    """
    if video and video.is_constant_rate and video.frame_s <= _CINEMA_FRAME_S:
        return video.frame_s
    fps = timeline.read(FrameRate).fps
    if video and video.is_constant_rate:
        return min(video.frame_s, max(1 / fps, _CINEMA_FRAME_S)) if fps else video.frame_s
    if video:
        return min(video.frame_s, 1 / (fps or SLOWEST_FPS))
    if fps is None:
        raise timeline.error("fps is missing, and there is no picture to take one frame from.")
    return 1 / fps


def formats_of(timeline: SideFile) -> list[PictureFormat]:
    """The master comes first. Empty if the timeline gives no size."""
    section = timeline.read(_Formats)
    if section.formats or section.width is None or section.height is None:
        return section.formats
    return [PictureFormat(name="master", width=section.width, height=section.height)]


def format_named(timeline: SideFile, name: str) -> PictureFormat:
    formats = {one.name: one for one in formats_of(timeline)}
    if name not in formats:
        known = listed(list(formats)) or "none"
        raise timeline.error(f"formats has none named {name!r}; it has {known}.")
    return formats[name]


def format_shown(timeline: SideFile, name: str | None, video: Video) -> PictureFormat:
    """The format in whose pixels the side files are given. The film may be a scaled copy."""
    width, height = video.size
    formats = formats_of(timeline) if name is None else [format_named(timeline, name)]
    if not formats:
        return PictureFormat(name="master", width=width, height=height)
    fitting = [one for one in formats if abs(one.width * height / (one.height * width) - 1) < 0.01]
    if not fitting:
        sizes = listed([f"{one.name} ({one.width:g}×{one.height:g})" for one in formats])
        raise MissingEvidenceError(
            "format_mismatch",
            f"{video.source.name} is {width}×{height}, but {timeline.name} describes {sizes}.",
        )
    return next((one for one in fitting if one.width == width), fitting[0])


def frame_of(moment: Moment, video: Video) -> int:
    if not 0 <= moment.time_s <= video.duration_s + 1e-6:
        raise MissingEvidenceError(
            "frame_absent",
            f"{video.source.name} lasts {quantity(video.duration_s, 's')}, so it has no frame "
            f"for {moment.name or 'the still'} at {quantity(moment.time_s, 's')}.",
        )
    return video.nearest_frame(moment.time_s)
