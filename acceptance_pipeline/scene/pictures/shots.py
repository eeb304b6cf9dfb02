"""What pictures are asked for, and what comes back. This loads without OpenUSD."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.variants import Variant


@dataclass(frozen=True, eq=False)
class RunPoses:
    """One simulation. Each body has a row of position and quaternion for each of `times_s`.

    `boxes_m` are the sizes of the bodies that the run added, and `floor_m` its floor's height.
    """

    name: str
    times_s: NDArray[np.float64]
    poses: Mapping[str, NDArray[np.float64]]
    boxes_m: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    floor_m: float | None = None


@dataclass(frozen=True)
class Shot:
    """A fault to show: in the scene's own animation, or else in the simulation named `run`.

    `expected_m` is where the faulty point should have been.
    """

    fault: Fault
    run: str | None = None
    expected_m: tuple[float, ...] | None = None
    variant: Variant = ()


@dataclass(frozen=True)
class Commission:
    """What the evidence needs. The first few `shots` that show anything are drawn.

    The replay can mark each of `subjects`, and includes the moments `telling_s`. The `watched`
    prims get wireframes.
    """

    shots: Sequence[Shot] = ()
    runs: Sequence[RunPoses] = ()
    subjects: Sequence[str] = ()
    telling_s: Sequence[float] = ()
    watched: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Wireframe:
    prim: str
    frame: Literal["own", "world"]
    segments_m: NDArray[np.float64]


@dataclass(frozen=True)
class Illustration:
    """PNG files, and `replay.bin`. `views` are by the shot's place; not every shot gives one."""

    portrait: bytes | None = None
    views: Mapping[int, bytes] = field(default_factory=dict)
    replay: bytes | None = None
    wireframes: tuple[Wireframe, ...] = ()
    notes: tuple[str, ...] = ()
