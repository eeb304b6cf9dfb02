"""What the geometry checks look at: the surfaces beneath a prim, and their clock."""

from collections.abc import Sequence

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.surface import Surface

# Points are authored in single precision. A limit that is met to within this share is met.
ROUNDING = 1e-6


def title(path: str) -> str:
    """A prim's path, or a name for the whole stage, to start a sentence with."""
    return "The scene" if path == "/" else path


def nothing_drawn(path: str, when: str = "") -> MissingEvidenceError:
    return MissingEvidenceError(
        "nothing_drawn",
        f"{title(path)} draws nothing{when}. Supply visible geometry of the purpose default or "
        "render.",
    )


def drawn_beneath(context: CheckContext, path: str) -> list[Surface]:
    if not (surfaces := context.drawn.beneath(path)):
        raise nothing_drawn(path)
    return surfaces


def clock_of(context: CheckContext, surfaces: Sequence[Surface]) -> Clock:
    """Surfaces that never change need no clock: their one moment is 0 s."""
    try:
        return context.scene.clock()
    except MissingEvidenceError:
        if any(surface.changes for surface in surfaces):
            raise
    return Clock(0.0, 0.0, context.scene.stage.GetTimeCodesPerSecond())
