"""Checks that hold a delivery to what a good scene's summary shows."""

import math
import re
from collections.abc import Collection, Iterable
from typing import Any

from acceptance_pipeline.authoring.specimen import Entry
from acceptance_pipeline.authoring.summary.model import Part, PhysicalValue, Solid
from acceptance_pipeline.contract.parameters import Vec3
from acceptance_pipeline.scene.clock import Clock


def entry(check_id: str, name: str, **parameters: Any) -> Entry:
    """`name` is "pack/check"."""
    pack, check = name.split("/")
    return {"id": check_id, "pack": pack, "check": check, "parameters": parameters}


def duration(clock: Clock) -> Entry:
    duration_s = round(clock.duration_s, 9)
    return entry("clock", "motion.timing/clock", duration_s=duration_s, tolerance_s=0.001)


def origin_path(part: Part) -> Entry | None:
    return _follows(part, at_tip=False)


def tip_path(part: Part) -> Entry | None:
    return _follows(part, at_tip=True)


def checkpoints(part: Part) -> Entry:
    samples = [
        {"elapsed_s": _seconds(time_s), "world_origin_m": _metres(point_m, part.tolerance_m)}
        for time_s, point_m in part.checkpoints
    ]
    return entry(
        f"{_stem(part.path)}.checkpoints",
        "motion.timing/positions",
        path=part.path,
        tolerance_m=part.tolerance_m,
        samples=samples,
    )


def orientations(part: Part) -> Entry | None:
    if not part.orientations:
        return None
    samples = [
        {
            "elapsed_s": _seconds(each.elapsed_s),
            "axis_world": [round(value, 5) for value in each.axis_world],
            "angle_deg": round(each.angle_deg, 3),
        }
        for each in part.orientations
    ]
    return entry(
        f"{_stem(part.path)}.orientation",
        "motion.pose/orientations",
        path=part.path,
        tolerance_deg=1,
        samples=samples,
    )


def size(solid: Solid) -> Entry:
    tolerance_m = float(f"{max(solid.size_m) / 100:.1g}") or 1e-6
    return entry(
        f"{_stem(solid.path)}.size",
        "brief.measurements/bounds",
        path=solid.path,
        time_code=0,
        size_m=_metres(solid.size_m, tolerance_m),
        tolerance_m=tolerance_m,
    )


def units(meters_per_unit: float) -> Entry:
    values = {"metersPerUnit": meters_per_unit}
    return entry("units", "brief.measurements/metadata", values=values, tolerance=0)


def provenance(check_id: str, values: Iterable[PhysicalValue]) -> Entry:
    rows = [
        {"attribute": each.attribute, "value": each.value, "basis": "assumed"} for each in values
    ]
    return entry(check_id, "physics.provenance/parameters", parameters=rows)


def with_free_id(proposal: Entry, taken: Collection[str]) -> Entry:
    check_id, count = proposal["id"], 1
    while check_id in taken:
        count += 1
        check_id = f"{proposal['id']}-{count}"
    return {**proposal, "id": check_id}


def _follows(part: Part, at_tip: bool) -> Entry | None:
    moments = part.tip_path if at_tip else part.origin_path
    if not moments:
        return None
    waypoints = [
        {"elapsed_s": _seconds(time_s), "world_m": _metres(point_m, part.tolerance_m)}
        for time_s, point_m in moments
    ]
    return entry(
        f"{_stem(part.path)}.{'off-origin-path' if at_tip else 'path'}",
        "motion.path/follows",
        path=part.path,
        **({"local_point": list(part.tip)} if at_tip else {}),
        tolerance_m=part.tolerance_m,
        waypoints=waypoints,
    )


def _stem(path: str) -> str:
    """A prim's name as the start of a check's id."""
    name = re.sub(r"[^a-z0-9_]+", "-", path.rpartition("/")[2].lower())
    return name.lstrip("0123456789_-").rstrip("-") or "part"


def _seconds(time_s: float) -> float:
    """Never rounded up, which could take the last waypoint out of the scene's range."""
    rounded = round(time_s, 7)
    return rounded if rounded <= time_s + math.ulp(time_s) else round(rounded - 1e-7, 7)


def _metres(point_m: Vec3, tolerance_m: float) -> list[float]:
    digits = 2 - math.floor(math.log10(tolerance_m))
    return [round(value, digits) for value in point_m]
