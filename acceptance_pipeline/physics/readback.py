"""The format of `simulation/<run>/readback.json`: what one run gave to the engine."""

from typing import Any

from pydantic import Field

from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.physics.settings import Load

Fact = str | tuple[float, ...]
Structure = dict[str, dict[str, Fact]]
"""By prim and then by name. A text that starts with # is a digest."""


class ReadbackValue(Stored):
    """One value in SI, as the scene states it. `prim` and `quantity` together are unique.

    `value` is None where the scene is silent and no one default stands in, as for friction.
    `attributes` are the full paths of the authored attributes that decide it.
    """

    prim: str
    quantity: str
    value: float | tuple[float, ...] | None
    unit: str
    authored: bool
    attributes: tuple[str, ...] = ()


class Readback(Stored):
    """`values`, `colliders` and `joints` are the scene's, and the same in each run of a check.

    `run_friction` holds the one coefficient that this run gave to each collider. `structure` holds
    all else that the scene gave to the engine; the first release wrote none. `layout` is not in the
    file: it is read from the `model.xml` beside it, to stand in for a structure that is lacking.
    """

    schema_version: str = "1.0"
    run: str = ""
    mujoco_version: str = ""
    timestep_s: float = 0
    steps: int = 0
    meters_per_unit: float = 1
    kilograms_per_unit: float = 1
    solver: dict[str, Any] = {}
    loads: tuple[Load, ...] = ()
    run_friction: dict[str, float] = {}
    values: tuple[ReadbackValue, ...] = ()
    colliders: tuple[str, ...] = ()
    joints: tuple[str, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    structure: Structure | None = None
    layout: Structure | None = Field(default=None, exclude_if=lambda layout: layout is None)
