"""The Parquet tables of the evidence: their columns, and the stages that write them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from acceptance_pipeline.contract.declaration import Stage

ColumnType = Literal["string", "int", "float", "bool"]


@dataclass(frozen=True)
class Table:
    """A table of a `stage` is always in the evidence. One with none is there if it has rows."""

    name: str
    stage: Stage | None
    description: str
    columns: Mapping[str, ColumnType]


def is_column(value: Any) -> bool:
    """Whether a recorded value has one entry a row. If not, it stands for every row."""
    return hasattr(value, "__len__") and not isinstance(value, str)


POSITION_COLUMNS = ("x_m", "y_m", "z_m")
POSE_COLUMNS = (*POSITION_COLUMNS, "qw", "qx", "qy", "qz")
SEGMENT_COLUMNS = ("x0_m", "y0_m", "z0_m", "x1_m", "y1_m", "z1_m")

_POSITION: Mapping[str, ColumnType] = dict.fromkeys(POSITION_COLUMNS, "float")
_POSE: Mapping[str, ColumnType] = dict.fromkeys(POSE_COLUMNS, "float")
_STEP: Mapping[str, ColumnType] = {
    "run": "string",
    "timestep_s": "float",
    "step": "int",
    "time_s": "float",
}

_ALL = (
    Table(
        "inputs",
        Stage.INPUTS,
        "Each delivered file, and each file that the contract names.",
        {"path": "string", "role": "string", "bytes": "int", "sha256": "string"},
    ),
    Table(
        "rule_findings",
        Stage.RULES,
        "Each finding of each rule.",
        {
            "check": "string",
            "rule": "string",
            "severity": "string",
            "prim": "string",
            "message": "string",
        },
    ),
    Table(
        "motion_samples",
        Stage.MOTION,
        "The world pose of each watched prim at its keys, its frames and the witness times.",
        {"check": "string", "prim": "string", "elapsed_s": "float", "time_code": "float", **_POSE},
    ),
    Table(
        "simulation_traces",
        Stage.SIMULATION,
        "The world pose of each watched body at every step of every run.",
        {**_STEP, "body": "string", **_POSE},
    ),
    Table(
        "simulation_joints",
        Stage.SIMULATION,
        "The position of each watched joint at every step of every run, in `deg` or `m`.",
        {**_STEP, "joint": "string", "position": "float", "unit": "string"},
    ),
    Table(
        "simulation_poses",
        None,
        "The world pose of every body that moves, at about a hundred steps of each run.",
        {"run": "string", "time_s": "float", "body": "string", **_POSE},
    ),
    Table(
        "simulation_props",
        None,
        "Boxes that a run adds to the scene, by their names in `simulation_poses`.",
        {
            "run": "string",
            "body": "string",
            **dict.fromkeys(("size_x_m", "size_y_m", "size_z_m"), "float"),
        },
    ),
    Table(
        "film_frames",
        Stage.FILM,
        "Each frame's time, its mean grey level, and its mean change from the frame before.",
        {
            "film": "string",
            "frame": "int",
            "time_s": "float",
            "mean_level": "float",
            "change_levels": "float",
        },
    ),
    Table(
        "film_cues",
        Stage.FILM,
        "When each cue was due, and when the picture, the sound or the score answered it.",
        {
            "check": "string",
            "cue": "string",
            "cue_s": "float",
            "onset_s": "float",
            "offset_s": "float",
            "finding": "string",
        },
    ),
    Table(
        "film_loudness",
        Stage.FILM,
        "The loudness of the 0.4 s and the 3 s that end at each tenth of a second.",
        {
            "film": "string",
            "time_s": "float",
            "momentary_lufs": "float",
            "short_term_lufs": "float",
        },
    ),
    Table(
        "curves",
        None,
        "The quantity that a check judged, over time: one curve per subject or run.",
        {
            "check": "string",
            "curve": "string",
            "time_s": "float",
            "value": "float",
            "unit": "string",
        },
    ),
    Table(
        "paths",
        None,
        "Where a watched point was. The curve named `required` is where it should have been.",
        {"check": "string", "curve": "string", "time_s": "float", **_POSITION},
    ),
    Table(
        "outlines",
        None,
        "Line segments for the replay: of each watched prim in its `own` unscaled frame, and of "
        "still shapes near it in the `world` frame.",
        {
            "prim": "string",
            "frame": "string",
            **dict.fromkeys(SEGMENT_COLUMNS, "float"),
        },
    ),
    Table(
        "checks",
        Stage.VERDICT,
        "One row per check.",
        {
            "check": "string",
            "pack": "string",
            "kind": "string",
            "required": "bool",
            "status": "string",
            "observed": "float",
            "limit": "float",
            "unit": "string",
            "at_s": "float",
            "subject": "string",
            "subjects": "int",
            "code": "string",
            "action": "string",
            "reason": "string",
        },
    ),
)

TABLES: Mapping[str, Table] = {table.name: table for table in _ALL}
