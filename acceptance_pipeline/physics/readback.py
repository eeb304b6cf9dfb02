"""The format of `simulation/<run>/readback.json`: what one run gave to the engine."""

from typing import Any

from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.physics.settings import Load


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

    `run_friction` holds the one coefficient that this run gave to each collider.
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
