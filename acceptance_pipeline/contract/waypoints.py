"""A required path: waypoints joined by straight lines at constant speed."""

from itertools import pairwise
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from acceptance_pipeline.contract.errors import ContractError, ErrorType
from acceptance_pipeline.contract.parameters import NonNegative, Parameters, RelativeFile, Vec3
from acceptance_pipeline.contract.typed_table import read_table

COLUMNS = ("elapsed_s", "x_m", "y_m", "z_m")


class Waypoint(Parameters):
    elapsed_s: NonNegative
    world_m: Vec3


class PathParameters(Parameters):
    """The base of the checks that take a path. `CheckContext.waypoints` reads either form."""

    waypoints: tuple[Waypoint, ...] | None = Field(
        default=None, min_length=2, description="The required path, or else `waypoints_file`."
    )
    waypoints_file: RelativeFile | None = Field(
        default=None, description="A table beside the contract: `elapsed_s, x_m, y_m, z_m`."
    )

    @model_validator(mode="after")
    def _one_rising_path(self) -> Self:
        if (self.waypoints is None) == (self.waypoints_file is None):
            raise ValueError("give either waypoints or waypoints_file")
        for index, (earlier, later) in enumerate(pairwise(self.waypoints or ()), start=1):
            if later.elapsed_s <= earlier.elapsed_s:
                raise ValueError(f"waypoints[{index}].elapsed_s must be later than the one before")
        return self

    def owner_files(self) -> tuple[str, ...]:
        return (self.waypoints_file,) if self.waypoints_file else ()


def read_waypoints(
    path: Path, max_bytes: int, error_type: ErrorType = ContractError
) -> tuple[Waypoint, ...]:
    table = read_table(path, COLUMNS, max_bytes, error_type)
    if len(table.rows) < 2:
        raise error_type("table_invalid", f"{path.name} needs at least two rows.")
    times_s = table.rising_numbers("elapsed_s")
    if times_s[0] < 0:
        raise table.error(table.rows[0], "elapsed_s cannot be negative.")
    points_m = zip(table.numbers("x_m"), table.numbers("y_m"), table.numbers("z_m"), strict=True)
    return tuple(
        Waypoint(elapsed_s=time_s, world_m=point_m)
        for time_s, point_m in zip(times_s, points_m, strict=True)
    )
