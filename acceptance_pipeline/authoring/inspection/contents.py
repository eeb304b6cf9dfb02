"""What a delivery holds: the format of `acceptance inspect --json`."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from acceptance_pipeline.contract.parameters import Vec3
from acceptance_pipeline.contract.result import Stored, VariantSet

Row = TypeVar("Row")
MOST_LISTED = 20


class Sample(Stored, Generic[Row]):
    """How many there are, and the first few."""

    count: int = 0
    first: tuple[Row, ...] = ()

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Sample[Row]":
        return cls(count=len(rows), first=tuple(rows[:MOST_LISTED]))


class ClockFacts(Stored):
    duration_s: float
    frames_per_s: float
    first_frame: float
    last_frame: float


class PartFacts(Stored):
    """`size_m` is in world axes, at the start."""

    path: str
    size_m: Vec3
    triangles: int
    moves: bool
    deforms: bool


class JointFacts(Stored):
    """`limits` are in degrees or in metres, as `unit` says."""

    path: str
    kind: str
    limits: tuple[float, float] | None = None
    unit: str | None = None


class SceneContents(Stored):
    """`lacks` says what the scene does not author, and some checks would need."""

    meters_per_unit: float | None
    up_axis: str
    clock: ClockFacts | None
    lacks: tuple[str, ...]
    prims: int
    size_m: Vec3 | None
    height_m: float | None
    triangles: int
    parts: Sample[PartFacts]
    moving: Sample[str]
    bones: Sample[str]
    cameras: Sample[str]
    materials: Sample[str]
    variants: Sample[VariantSet]
    bodies: Sample[str]
    joints: Sample[JointFacts]
    is_robot: bool


class StreamFacts(Stored):
    """One stream of a film. A picture has a size and a rate, and a sound has channels."""

    film: str
    kind: str
    codec: str
    duration_s: float | None = None
    size_px: tuple[int, int] | None = None
    fps: float | None = None
    frames: int | None = None
    pixel_format: str | None = None
    channels: int | None = None
    sample_rate_hz: int | None = None


class Contents(Stored):
    """`root` is the scene's root file. `problems` say what could not be read, or is absent."""

    name: str
    files: Sample[str]
    bytes: int
    root: str | None
    scene: SceneContents | None
    streams: tuple[StreamFacts, ...]
    profiles: tuple[str, ...]
    problems: Sample[str]
