"""Probes of clearance, penetration, planted feet and framing."""

import numpy as np

from trust.probe import (
    Question,
    least_allowed,
    most_allowed,
    probe,
    random_box,
    random_motion,
    unit_vector,
)
from trust.world import DURATION_S, Box, Camera, Motion, World

PIN_M = 0.0005


def door(random):
    return random_box(random, "Door", random_motion(random), centred=False)


def wall_beyond(box, times_s, gap_m):
    """A slab that the box comes no nearer to, or with a negative gap goes no further into."""
    corners_m = box.corners_m(times_s).reshape(-1, 3)
    middle_m = corners_m.mean(axis=0)
    middle_m[0] = corners_m[:, 0].max() + gap_m + 1
    return Box("Wall", np.array([2.0, 12, 12]), middle_m)


def obstacle(random, box, times_s):
    """A wall or a pin, and its least distance from the box."""
    if random.random() < 0.5:
        gap_m = random.uniform(0.02, 0.3)
        return wall_beyond(box, times_s, gap_m), gap_m
    while True:
        near_m = box.corners_m(random.uniform(0, DURATION_S))[0, random.integers(8)]
        place_m = near_m + unit_vector(random) * 0.3
        if (gap_m := box.distances_m(place_m, times_s).min()) > 0.02:
            return Box("Wall", np.full(3, PIN_M), place_m), gap_m


def _apart(random, faulty, times_s=None):
    box = door(random)
    other, gap_m = obstacle(random, box, box.dense_times_s() if times_s is None else times_s)
    return World([box, other]), least_allowed(random, gap_m, faulty, 0.004)


def _pair(say):
    return {"a": say.path("Door"), "b": say.path("Wall")}


@probe("geometry.clearance/distance")
def distance(random, faulty):
    time_s = random.uniform(0, DURATION_S)
    world, minimum_m = _apart(random, faulty, np.array([time_s]))
    asked = {"minimum_m": minimum_m, "time_s": time_s, "representation": "closed-solids"}
    return Question(world, lambda say: _pair(say) | asked)


@probe("geometry.clearance/sweep")
def sweep(random, faulty):
    world, minimum_m = _apart(random, faulty)
    asked = {"minimum_m": minimum_m, "representation": "surfaces"}
    return Question(world, lambda say: _pair(say) | asked)


@probe("geometry.clearance/sweep")
def sweep_through_a_sheet(random, faulty):
    """It is on one side at one frame, and on the other at the next. A sound one passes above."""
    start_s = random.integers(1, 46) / 24
    shifts_m = np.outer([0, 0, 1, 1], (2.0, 0, 0))
    dash = Motion(np.array([0, start_s, start_s + 1 / 24, DURATION_S]), shifts_m, np.zeros(4))
    box = Box("Door", np.full(3, 0.05), np.array([0, 0, 0.4 if faulty else 0.6]), motion=dash)
    sheet = Box("Wall", np.array([0.002, 1, 1]), np.array([random.uniform(0.2, 1.8), 0, 0]))
    asked = {"minimum_m": 0.01, "representation": "surfaces"}
    return Question(World([box, sheet]), lambda say: _pair(say) | asked)


@probe("geometry.clearance/all_pairs")
def all_pairs(random, faulty):
    world, minimum_m = _apart(random, faulty)
    return Question(world, lambda say: {"root": "/", "minimum_m": minimum_m})


@probe("geometry.contact/penetration")
def penetration(random, faulty):
    box, depth_m = door(random), random.uniform(0.02, 0.08)
    wall = wall_beyond(box, box.dense_times_s(), -depth_m)
    limit_m = most_allowed(random, depth_m, faulty)
    return Question(World([box, wall]), lambda say: _pair(say) | {"max_depth_m": limit_m})


@probe("motion.contact/planted")
def planted(random, faulty):
    """A foot steps a metre through the air, lands, and then slides."""
    slide_m, heading = random.uniform(0.02, 0.2), random.uniform(0, 2 * np.pi)
    landed_m = np.array([1.0, 0, 0])
    slid_m = landed_m + slide_m * np.array([np.cos(heading), np.sin(heading), 0])
    up_m = np.array([0, 0, 0.2])
    shifts_m = np.array([np.zeros(3), up_m, landed_m + up_m, landed_m, slid_m, slid_m + up_m])
    step = Motion(np.array([0, 0.25, 0.75, 1, 1.5, 2]), shifts_m, np.zeros(6))
    foot = Box("Foot", np.array([0.25, 0.1, 0.06]), np.array([0, 0, 0.03]), motion=step)
    floor = Box("Floor", np.array([8.0, 8, 0.2]), np.array([0, 0, -0.1]))
    limit_m = most_allowed(random, slide_m, faulty)

    def parameters(say):
        return {"path": say.path("Foot"), "ground": say.path("Floor"), "max_slide_m": limit_m}

    return Question(World([foot, floor]), parameters)


@probe("camera.view/framing")
def framing(random, faulty):
    box = door(random)
    place_m = box.pivot_m + np.array([0, -8, 0])
    seen_m = box.corners_m(box.dense_times_s()).reshape(-1, 3) - place_m
    widest = np.abs(seen_m[:, [0, 2]] / seen_m[:, 1:2]).max()
    camera = Camera(place_m, focal=0.5 / most_allowed(random, widest, faulty, 0.001))
    return Question(World([box], camera), lambda say: {"subject": say.path("Door")})
