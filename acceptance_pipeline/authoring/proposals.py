"""Checks that hold a delivery to what a good scene's summary shows."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from acceptance_pipeline.authoring.specimen import Entry
from acceptance_pipeline.authoring.summary.model import (
    BonePath,
    Item,
    Moment,
    Part,
    PhysicalValue,
    Swing,
    round_tolerance,
)
from acceptance_pipeline.contract.model import SELECTABLE
from acceptance_pipeline.scene.clock import Clock

_SPARE_DEG = 2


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


def swing_range(part: Part) -> Entry | None:
    if part.swing is None:
        return None
    least_deg, most_deg = part.swing.range_deg
    return entry(
        f"{_stem(part.path)}.range",
        "motion.pose/range",
        path=part.path,
        axis_world=_axis_of(part.swing),
        range_deg=[round(least_deg) - _SPARE_DEG, round(most_deg) + _SPARE_DEG],
    )


def whole_turn(part: Part) -> Entry | None:
    """None if it ends as it began."""
    if part.swing is None or abs(part.swing.final_deg) <= _SPARE_DEG:
        return None
    return entry(
        f"{_stem(part.path)}.turns",
        "motion.pose/turns",
        path=part.path,
        axis_world=_axis_of(part.swing),
        turns=round(part.swing.final_deg / 360, 4),
        tolerance_deg=_SPARE_DEG,
    )


def bone_path(bone: BonePath) -> Entry | None:
    if not bone.moments:
        return None
    return entry(
        f"{_stem(bone.path)}.path",
        "motion.path/follows",
        path=bone.path,
        tolerance_m=bone.tolerance_m,
        waypoints=_waypoints(bone.moments, bone.tolerance_m),
    )


def active(item: Item, clock: Clock) -> Entry:
    duration_s = round(clock.duration_s, 3)
    return entry(
        f"{_stem(item.path)}.moves",
        "motion.timing/active",
        path=item.path,
        drawn=True,
        duration_s=duration_s,
        tolerance_s=round_tolerance(duration_s / 10),
    )


def size(item: Item) -> Entry:
    def span(length_m: float) -> list[float]:
        spare_m = round_tolerance(max(length_m / 100, item.tolerance_m / 10))
        least_m, most_m = _metres((length_m - spare_m, length_m + spare_m), spare_m * 10)
        return [max(least_m, 0), most_m]

    lengths = {"height_m": span(item.size_m[item.up]), "longest_m": span(max(item.size_m))}
    return _of_item(item, "size", "geometry.asset/size", **lengths)


def budget(whole: Item) -> Entry:
    """Half as much again, rounded up to two digits."""
    step = 10 ** max(len(str(whole.triangles * 3 // 2)) - 2, 0)
    most = math.ceil(whole.triangles * 1.5 / step) * step
    return entry("budget", "geometry.asset/budget", max_triangles=max(most, 1))


def meshes() -> Entry:
    return entry("meshes", "geometry.asset/meshes")


def connected(item: Item) -> Entry:
    return _of_item(item, "connected", "geometry.asset/connected", max_gap_m=item.tolerance_m)


def grounded(item: Item) -> Entry:
    return _of_item(item, "grounded", "geometry.asset/grounded", tolerance_m=item.tolerance_m)


def clearance(mover: Item, other: Item, minimum_m: float) -> Entry:
    return entry(
        f"{_stem(mover.path)}.clears-{_stem(other.path)}",
        "geometry.clearance/sweep",
        a=mover.path,
        b=other.path,
        representation="surfaces",
        minimum_m=minimum_m,
    )


def penetration(mover: Item, other: Item) -> Entry:
    return entry(
        f"{_stem(mover.path)}.outside-{_stem(other.path)}",
        "geometry.contact/penetration",
        a=mover.path,
        b=other.path,
        max_depth_m=round_tolerance(mover.tolerance_m / (2 if mover.deforms else 10)),
    )


def planted(item: Item, ground: Item) -> Entry:
    asked = {"ground": ground.path, "max_slide_m": 2 * item.tolerance_m}
    return _of_item(item, "planted", "motion.contact/planted", **asked)


def framing(item: Item) -> Entry:
    return entry(f"{_stem(item.path)}.in-frame", "camera.view/framing", subject=item.path)


def sanity() -> Entry:
    return entry("sanity", "physics.model/sanity")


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


def with_lasting_names(proposal: Entry, selectors: Mapping[str, Any]) -> Entry:
    """With a selector in the place of each path that has one."""
    parameters = {
        key: selectors.get(value, value) if key in SELECTABLE and isinstance(value, str) else value
        for key, value in proposal["parameters"].items()
    }
    return {**proposal, "parameters": parameters}


def _of_item(item: Item, suffix: str, name: str, **parameters: Any) -> Entry:
    if item.path == "/":
        return entry(suffix, name, **parameters)
    return entry(f"{_stem(item.path)}.{suffix}", name, path=item.path, **parameters)


def _follows(part: Part, at_tip: bool) -> Entry | None:
    moments = part.tip_path if at_tip else part.origin_path
    if not moments:
        return None
    watched: dict[str, Any] = {"path": part.path}
    if at_tip and part.tip_m:
        watched["local_point_m"] = list(part.tip_m)
    elif at_tip:
        watched["local_point"] = list(part.tip)
    if part.is_drawn:
        watched["drawn"] = True
    return entry(
        f"{_stem(part.path)}.{'off-origin-path' if at_tip else 'path'}",
        "motion.path/follows",
        **watched,
        tolerance_m=part.tolerance_m,
        waypoints=_waypoints(moments, part.tolerance_m),
    )


def _axis_of(swing: Swing) -> str | list[float]:
    return "up" if swing.is_about_up else list(swing.axis_world)


def _waypoints(moments: Iterable[Moment], tolerance_m: float) -> list[dict[str, Any]]:
    return [
        {"elapsed_s": _seconds(time_s), "world_m": _metres(point_m, tolerance_m)}
        for time_s, point_m in moments
    ]


def _stem(path: str) -> str:
    """A prim's name as the start of a check's id."""
    name = re.sub(r"[^a-z0-9_]+", "-", path.rpartition("/")[2].lower())
    return name.lstrip("0123456789_-").rstrip("-") or "part"


def _seconds(time_s: float) -> float:
    """Never rounded up, which could take the last waypoint out of the scene's range."""
    rounded = round(time_s, 7)
    return rounded if rounded <= time_s + math.ulp(time_s) else round(rounded - 1e-7, 7)


def _metres(point_m: Iterable[float], tolerance_m: float) -> list[float]:
    digits = 2 - math.floor(math.log10(tolerance_m))
    return [round(value, digits) for value in point_m]
