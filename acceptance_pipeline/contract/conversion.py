"""What the evidence says of a scene that was converted to OpenUSD, or read only in part."""

from dataclasses import dataclass
from enum import StrEnum


class Facet(StrEnum):
    """A side of a scene that a check can depend on, and that a reader can lose."""

    SHAPE = "shape"
    MOTION = "motion"
    PHYSICS = "physics"
    LOOKS = "looks"
    FRAMING = "framing"  # What a camera sees.


@dataclass(frozen=True)
class Loss:
    """Something delivered that the scene lacks. `text` names it, and says what to send instead.

    A check that depends on one of the `facets` is UNKNOWN. With none, the loss is only listed.
    """

    text: str
    facets: tuple[Facet, ...] = ()


@dataclass(frozen=True)
class Conversion:
    """`source` is the delivered file, and `version` that of our reader of its `format`."""

    format: str
    version: str
    source: str
    losses: tuple[Loss, ...] = ()
