"""A timeline's morphing container: its states, and when each is looked at."""

from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator, Field

from acceptance_pipeline.contract.parameters import NonNegative, Positive
from acceptance_pipeline.film.side_files import Section, SideFile
from acceptance_pipeline.film.streams import Video
from acceptance_pipeline.film.timeline import Moment


def _colour(text: str) -> str:
    digits = text.removeprefix("#")
    if len(digits) not in (3, 6) or not set(digits.lower()) <= set("0123456789abcdef"):
        raise ValueError(f"{text!r:.40} is not a colour such as #1a2b3c")
    return f"#{digits}"


HexColour = Annotated[str, AfterValidator(_colour)]


class State(Section):
    t: NonNegative
    name: str
    w: Positive
    h: Positive
    r: NonNegative
    fill: HexColour


class Centre(Section):
    cx: float
    cy: float


class Morph(Section):
    states: list[State] = Field(min_length=1)
    container: Centre
    ground: HexColour


def state_moments(timeline: SideFile, video: Video) -> list[Moment]:
    """Each state is looked at two frames before the next begins, or the film ends."""
    states = timeline.read(Morph).states
    for index, (earlier, later) in enumerate(pairwise(states), start=1):
        if later.t <= earlier.t:
            raise timeline.error(f"states[{index}].t must be later than the one before.")
    ends_s = [*(state.t for state in states[1:]), max(video.duration_s, states[-1].t)]
    return [
        Moment(state.name, max(state.t, end_s - 2 * video.frame_s))
        for state, end_s in zip(states, ends_s, strict=True)
    ]
