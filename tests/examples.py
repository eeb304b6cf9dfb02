"""Contracts and scenes that many tests of the engine share."""

import os
from pathlib import Path

from acceptance_pipeline.fixtures.panel import panel_scene

GOOD = panel_scene("correct")
BAD = panel_scene("wrong-midpoint")
CLOCK = {
    "id": "clock",
    "pack": "motion.timing",
    "check": "clock",
    "parameters": {"duration_s": 2, "tolerance_s": 1e-6},
}
CLOCK_CONTRACT = {"checks": [CLOCK]}
FAULTS = ["example.faults"]


def acting(check_id, act=None, stage="rule", **fields):
    """A check of the pack `example.faults`."""
    parameters = {"act": act} if act else {}
    entry = {"id": check_id, "pack": "example.faults", "check": stage, "parameters": parameters}
    return {**entry, **fields}


def with_packs():
    """The environment of a process that finds the example packs installed."""
    return {**os.environ, "PYTHONPATH": str(Path(__file__).parent / "packs")}


def scene(body="", metadata=""):
    """A two-second scene in metres."""
    return f"""#usda 1.0
(
    defaultPrim = "World"
    metersPerUnit = 1
    upAxis = "Z"
    startTimeCode = 0
    endTimeCode = 2
    timeCodesPerSecond = 1
    {metadata}
)
def Xform "World"
{{
{body}
}}
"""


def statuses(evidence):
    return {record.id: record.status.value for record in evidence.result.checks}
