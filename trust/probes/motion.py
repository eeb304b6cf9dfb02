"""Probes of time, paths and turns."""

import numpy as np

from trust.dialect import BAKED
from trust.probe import (
    Question,
    error_for,
    key_times_s,
    most_allowed,
    probe,
    random_box,
    random_motion,
    unit_vector,
)
from trust.world import DURATION_S, FRAME_TIMES_S, Motion, World


def cart(random, **options):
    return random_box(random, motion=random_motion(random), **options)


def add_bump(random, motion, size_m):
    """A detour that lasts less than a frame, and lies between two frames."""
    middle_s = (random.integers(1, 47) + 0.5) / 24
    around_s = middle_s + np.array([-0.01, 0, 0.01])
    times_s = np.union1d(motion.times_s, around_s)
    shifts_m = motion.shift_m(times_s)
    shifts_m[times_s == around_s[1]] += unit_vector(random) * size_m
    return Motion(times_s, shifts_m, motion.angle_deg(times_s), motion.axis)


@probe("motion.timing/clock")
def clock(random, faulty):
    asked = {"duration_s": DURATION_S + error_for(random, 0.01, faulty), "tolerance_s": 0.01}
    return Question(World([cart(random)]), lambda say: asked)


@probe("motion.timing/active")
def active(random, faulty):
    first_s, last_s = random.integers(1, 16) / 24, random.integers(30, 47) / 24
    shifts_m = np.outer([0, 0, 1, 1], unit_vector(random))
    motion = Motion(np.array([0, first_s, last_s, DURATION_S]), shifts_m, np.zeros(4))
    asked = {"duration_s": last_s - first_s + error_for(random, 0.1, faulty), "tolerance_s": 0.1}
    world = World([random_box(random, motion=motion)])
    return Question(world, lambda say: {"path": say.path("Cart"), **asked})


def _position(random, faulty, moment):
    box, time_s = cart(random), random.uniform(0, DURATION_S)
    wanted_m = box.origins_m(time_s)[0] + unit_vector(random) * error_for(random, 0.01, faulty)

    def parameters(say):
        sample = {**moment(say, time_s), "world_origin_m": say.point_m(wanted_m)}
        return {"path": say.path("Cart"), "tolerance_m": 0.01, "samples": [sample]}

    # These checks judge each axis by itself, so a fault must be one on some axis.
    if faulty:
        wanted_m = box.origins_m(time_s)[0] + np.eye(3)[0] * error_for(random, 0.01, True)
    return Question(World([box]), parameters)


@probe("motion.timing/positions", reads_transforms=True)
def positions(random, faulty):
    return _position(random, faulty, lambda say, time_s: {"elapsed_s": time_s})


@probe("motion/positions", never=["gltf"], reads_transforms=True)
def positions_by_time_code(random, faulty):
    return _position(random, faulty, lambda say, time_s: {"time_code": say.code(time_s)})


@probe("motion.path/follows")
def follows(random, faulty):
    box = cart(random)
    rows = list(zip(box.motion.times_s, box.origins_m(box.motion.times_s), strict=True))
    box.motion = add_bump(random, box.motion, abs(error_for(random, 0.02, faulty)))

    def parameters(say):
        waypoints = [{"elapsed_s": time_s, "world_m": say.point_m(at_m)} for time_s, at_m in rows]
        return {"path": say.path("Cart"), "tolerance_m": 0.02, "waypoints": waypoints}

    return Question(World([box]), parameters)


@probe("motion.path/follows", reads_transforms=True)
def follows_at_a_local_point(random, faulty):
    box, local_m = cart(random, centred=False), random.uniform(-0.5, 0.5, 3)
    times_s = FRAME_TIMES_S[::4]
    wanted_m = box.points_m(local_m, times_s)[:, 0]
    dense_s = box.dense_times_s()
    chords_m = np.stack([np.interp(dense_s, times_s, each) for each in wanted_m.T], axis=1)
    wanted_m += (offset_m := unit_vector(random) * 0.05)
    worst_m = np.linalg.norm(
        box.points_m(local_m, dense_s)[:, 0] - chords_m - offset_m, axis=1
    ).max()
    tolerance_m = most_allowed(random, worst_m, faulty)

    def parameters(say):
        rows = zip(times_s, say.point_m(wanted_m), strict=True)
        return {
            "path": say.path("Cart"),
            "local_point_m": say.direction(local_m),
            "tolerance_m": tolerance_m,
            "waypoints": [{"elapsed_s": time_s, "world_m": at_m} for time_s, at_m in rows],
        }

    return Question(World([box]), parameters)


@probe("motion.path/speed")
def speed(random, faulty):
    box = cart(random)
    if random.random() < 0.5:
        box.motion = add_bump(random, box.motion, 0.03)
    steps_m = np.linalg.norm(np.diff(box.motion.shifts_m, axis=0), axis=1)
    limit = most_allowed(random, (steps_m / np.diff(box.motion.times_s)).max(), faulty)
    return Question(World([box]), lambda say: {"path": say.path("Cart"), "max_m_s": limit})


@probe("motion.path/loops")
def loops(random, faulty):
    heading = unit_vector(random)
    shifts_m = np.outer([0, 0.5, -0.5, 0], heading)
    shifts_m[2:] += unit_vector(random) * error_for(random, 0.01, faulty)
    motion = Motion(np.array([0, 0.5, 1.5, 2]), shifts_m, np.zeros(4))
    asked = {"tolerance_m": 0.01, "tolerance_m_s": 0.05}
    world = World([random_box(random, motion=motion)])
    return Question(world, lambda say: {"path": say.path("Cart"), **asked})


def _about_its_axis(box, **asked):
    def parameters(say):
        axis = "up" if box.motion.axis == 2 else say.direction(np.eye(3)[box.motion.axis])
        return {"path": say.path("Cart"), "axis_world": axis, **asked}

    return Question(World([box]), parameters)


@probe("motion.pose/turns", reads_transforms=True)
def turns(random, faulty):
    box = cart(random)
    if random.random() < 0.5:
        box.motion.angles_deg = box.motion.angles_deg * 6
    turned_deg = box.motion.angles_deg[-1] + error_for(random, 2, faulty)
    return _about_its_axis(box, turns=turned_deg / 360, tolerance_deg=2)


@probe("motion.pose/range", reads_transforms=True)
def rotation_range(random, faulty):
    box = cart(random)
    ends_deg = np.array([box.motion.angles_deg.min() - 1, box.motion.angles_deg.max() + 1])
    if faulty:
        furthest = int(np.abs(ends_deg).argmax())
        ends_deg[furthest] -= np.sign(ends_deg[furthest]) * random.uniform(1.5, 3)
    return _about_its_axis(box, range_deg=ends_deg.tolist())


@probe("motion.pose/orientations", reads_transforms=True)
def orientations(random, faulty):
    box, time_s = cart(random), random.uniform(0, DURATION_S)
    angle_deg = box.motion.angle_deg(time_s) + error_for(random, 3, faulty)

    def parameters(say):
        axis = say.direction(np.eye(3)[box.motion.axis])
        sample = {"elapsed_s": time_s, "axis_world": axis, "angle_deg": angle_deg}
        return {"path": say.path("Cart"), "samples": [sample], "tolerance_deg": 3}

    return Question(World([box]), parameters)


@probe("motion.keys/wraps", never=["quaternion", "gltf", *BAKED])
def wraps(random, faulty):
    angles_deg = FRAME_TIMES_S * random.uniform(200, 900) * random.choice((-1, 1))
    if faulty:
        angles_deg = (angles_deg + 180) % 360 - 180
    motion = Motion(FRAME_TIMES_S, np.zeros((49, 3)), angles_deg, int(random.integers(3)))
    return Question(World([random_box(random, motion=motion)]), lambda say: {})


def _pinned(random, faulty, **more):
    """A crank's pin, and a rod whose origin meets it at the keys and cuts the corners between."""
    times_s = key_times_s(random)
    turning = Motion(times_s, np.zeros((len(times_s), 3)), times_s * random.uniform(50, 90))
    crank = random_box(random, "Crank", turning)
    pin_m = np.array([random.uniform(0.5, 0.9), 0, 0])
    rod = random_box(random, "Rod")
    at_keys_m = crank.points_m(pin_m, times_s)[:, 0] + (0, 0, 0.02)
    rod.motion = Motion(times_s, at_keys_m - rod.pivot_m, np.zeros(len(times_s)))
    sampled_s = np.linspace(0, DURATION_S, more["segments"] + 1) if more else crank.dense_times_s()
    gaps_m = crank.points_m(pin_m, sampled_s)[:, 0] - rod.origins_m(sampled_s)
    limit_m = most_allowed(random, np.linalg.norm(gaps_m, axis=1).max(), faulty)

    def parameters(say):
        a = {"path": say.path("Crank"), "local_point_m": say.direction(pin_m)}
        return {"a": a, "b": {"path": say.path("Rod")}, "max_gap_m": limit_m, **more}

    return Question(World([crank, rod]), parameters)


@probe("motion.continuous/connection", reads_transforms=True)
def connection(random, faulty):
    return _pinned(random, faulty)


@probe("mechanical.relationships/attachment", reads_transforms=True)
def attachment(random, faulty):
    return _pinned(random, faulty)


@probe("motion.connection/distance", reads_transforms=True)
def sampled_connection(random, faulty):
    return _pinned(random, faulty, segments=int(random.integers(5, 40)), schedule="uniform")
