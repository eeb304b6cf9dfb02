"""Probes of slides, engagement, displacement, rates and clear zones."""

import numpy as np

from trust.dialect import BAKED
from trust.probe import (
    Question,
    error_for,
    key_times_s,
    least_allowed,
    margin,
    most_allowed,
    probe,
    random_box,
    random_motion,
    unit_vector,
)
from trust.world import DURATION_S, Box, Motion, World


def _mover(random, name):
    return random_box(random, name, random_motion(random), centred=False)


@probe("mechanical.relationships/sliding", reads_transforms=True)
def sliding(random, faulty):
    """A point of a box that turns. A faulty one breaks one of the three limits."""
    guide, slider = _mover(random, "Guide"), _mover(random, "Slider")
    local_m, axis = random.uniform(-0.5, 0.5, 3), unit_vector(random)
    times_s = np.union1d(guide.dense_times_s(), slider.motion.times_s)
    apart_m = slider.points_m(local_m, times_s)[:, 0] - guide.origins_m(times_s)
    travel_m = apart_m @ axis
    lateral_m = np.linalg.norm(apart_m - np.outer(travel_m, axis), axis=1)
    broken, room_m = random.integers(3) if faulty else None, margin(random, np.ptp(travel_m), 0.005)
    asked = {
        "max_lateral_m": most_allowed(random, lateral_m.max(), broken == 0, 0.005),
        "minimum_travel_m": travel_m.min() + (room_m if broken == 1 else -room_m),
        "maximum_travel_m": travel_m.max() + (-room_m if broken == 2 else room_m),
    }

    def parameters(say):
        b = {"path": say.path("Slider"), "local_point_m": say.direction(local_m)}
        return {
            "a": {"path": say.path("Guide")},
            "b": b,
            "axis_world": say.direction(axis),
            **asked,
        }

    return Question(World([guide, slider]), parameters)


@probe("mechanical.relationships/engagement")
def engagement(random, faulty):
    """Two boxes that both turn, about nearly one place."""
    axis = unit_vector(random)
    while True:
        bush, pin = (
            random_box(random, name, random_motion(random, 0.2)) for name in ("Bush", "Pin")
        )
        pin.pivot_m = bush.pivot_m + axis * 0.2
        times_s = np.union1d(bush.dense_times_s(), pin.motion.times_s)
        heights_m = np.array([box.corners_m(times_s) @ axis for box in (bush, pin)])
        overlaps_m = heights_m.max(axis=2).min(axis=0) - heights_m.min(axis=2).max(axis=0)
        if overlaps_m.min() > 0.05:
            break
    minimum_m = least_allowed(random, overlaps_m.min(), faulty, 0.004)

    def parameters(say):
        pair = {"a": say.path("Bush"), "b": say.path("Pin")}
        return {**pair, "axis_world": say.direction(axis), "minimum_overlap_m": minimum_m}

    return Question(World([bush, pin]), parameters)


@probe("brief.measurements/relative_motion", reads_transforms=True)
def relative_motion(random, faulty):
    box, times_s = _mover(random, "Cart"), np.sort(random.uniform(0, DURATION_S, 2))
    delta_m = np.diff(box.origins_m(times_s), axis=0)[0]
    delta_m[random.integers(3)] += error_for(random, 0.01, faulty)
    asked = {"start_s": times_s[0], "end_s": times_s[1], "tolerance_m": 0.01}

    def parameters(say):
        return {"path": say.path("Cart"), "delta_m": say.direction(delta_m), **asked}

    return Question(World([box]), parameters)


@probe("brief.measurements/rotation_rate", never=["gltf", "quaternion", *BAKED])
def rotation_rate(random, faulty):
    """Each stretch between keys has a rate of its own, and a faulty one is off in just one."""
    times_s, rpm = key_times_s(random), random.uniform(-300, 300)
    errors_rpm = [error_for(random, 2, False) for _ in times_s[1:]]
    errors_rpm[random.integers(len(errors_rpm))] = error_for(random, 2, faulty)
    angles_deg = np.append(0, np.cumsum(np.add(rpm, errors_rpm) * 6 * np.diff(times_s)))
    spin = Motion(times_s, np.zeros((len(times_s), 3)), angles_deg, int(random.integers(3)), True)

    def parameters(say):
        letter, sign = say.axis(spin.axis)
        name = f"/World/Fan.xformOp:rotate{letter}"
        return {"attribute": name, "expected_rpm": sign * rpm, "tolerance_rpm": 2}

    return Question(World([random_box(random, "Fan", spin)]), parameters)


@probe("geometry.clearance/clear_zone")
def clear_zone(random, faulty):
    """The furthest corner of a turning box is just inside one side of the zone, or just outside."""
    box, time_s, axis = _mover(random, "Crate"), random.uniform(0, DURATION_S), random.integers(3)
    corners_m = box.corners_m(time_s)[0]
    centre_m, half_m = corners_m[corners_m[:, axis].argmax()], random.uniform(0.1, 1, 3)
    depth_m = margin(random, 0.1, 0.004) * (1 if faulty else -1)
    centre_m = centre_m + np.eye(3)[axis] * (half_m[axis] - depth_m)
    bystander = Box("Post", np.ones(3), centre_m + 5)

    def parameters(say):
        ends_m = np.array([say.point_m(centre_m - half_m), say.point_m(centre_m + half_m)])
        return {
            "zone_min_m": ends_m.min(axis=0),
            "zone_max_m": ends_m.max(axis=0),
            "time_s": time_s,
        }

    return Question(World([box, bystander]), parameters)
