"""Probes of physics, on mechanisms whose behaviour follows from school formulas."""

import math

import numpy as np

from trust.dialect import ROBOT_FORMATS
from trust.probe import Question, error_for, least_allowed, most_allowed, probe, unit_vector
from trust.robot_scene import mjcf_text
from trust.world import GRAVITY_M_S2, Body, Box, Hinge, World

_NEVER = ["gltf", "carrier"]
_ARM_M = 0.6


def physical(check, formats=(), never=()):
    return probe(check, never=[*_NEVER, *never], formats=formats)


def crate(random, height_m=0.0, **body):
    size_m = np.array([*random.uniform(0.3, 0.5, 2), 0.1])
    body = Body(**{"mass_kg": random.uniform(2, 20), **body})
    return Box("Crate", size_m, np.array([0, 0, 0.05 + height_m]), body=body)


def floor(friction=0.5):
    return Box("Floor", np.array([20.0, 20, 1]), np.array([0, 0, -0.5]), body=Body(None, friction))


def arm(random, hinge):
    """A bar along X on a static base, with its inertia about the hinge."""
    base = Box("Base", np.full(3, 0.05), np.array([-0.2, 0, 1.0]), body=Body())
    bar = Box("Arm", np.array([_ARM_M, 0.05, 0.05]), np.array([0, 0, 1.0]), hinge=hinge)
    bar.centre_m = np.array([_ARM_M / 2, 0, 0])
    bar.body = Body(random.uniform(1, 5))
    inertia = bar.inertia_kg_m2()[hinge.axis] + bar.body.mass_kg * (_ARM_M / 2) ** 2
    return World([base, bar]), inertia


def driven(random, rate_per_s=20.0, damping_ratio=1.0, **hinge):
    """It turns about the vertical, so gravity plays no part: a damped spring."""
    made = Hinge(axis=2, **hinge)
    world, inertia = arm(random, made)
    made.stiffness = inertia * rate_per_s**2
    made.damping = 2 * damping_ratio * rate_per_s * inertia
    return world


def _of_crate(world, **asked):
    return Question(world, lambda say: {"body": say.path("Crate"), **asked})


def _of_hinge(world, **asked):
    return Question(world, lambda say: {"joint": say.path("ArmHinge"), **asked})


@physical("physics.simulation/displacement")
def slides_to_a_stop(random, faulty):
    friction, speed_m_s = random.uniform(0.3, 0.6), random.uniform(0.8, 1.4)
    box = crate(random, friction=friction, velocity_m_s=(speed_m_s, 0, 0))
    slide_m = speed_m_s**2 / (2 * friction * GRAVITY_M_S2)
    limit_m = most_allowed(random, slide_m, faulty, 0.1 * slide_m)
    return _of_crate(World([box, floor(friction)]), max_m=limit_m, duration_s=0.6)


@physical("physics.simulation/final_position")
def hits_a_thin_guard(random, faulty):
    """The owner wants it beyond the guard, which a sound scene leaves a gap under."""
    speed_m_s = random.uniform(10, 40)
    dart = Box("Crate", np.full(3, 0.01), np.array([0, 0, 1.0]))
    dart.body = Body(0.01, velocity_m_s=(speed_m_s, 0, 0))
    place_m = np.array([random.uniform(0.3, 0.6), 0, 1.0 if faulty else 1.6])
    guard = Box("Guard", np.array([0.002, 1, 1]), place_m, body=Body())
    end_m = dart.pivot_m + np.array([speed_m_s * 0.1, 0, -GRAVITY_M_S2 * 0.1**2 / 2])

    def parameters(say):
        asked = {"world_m": say.point_m(end_m), "tolerance_m": 0.1, "duration_s": 0.1}
        return {"body": say.path("Crate"), **asked}

    return Question(World([dart, guard]), parameters)


@physical("physics.simulation/tracking")
def flies(random, faulty):
    velocity = unit_vector(random) * 2
    box = crate(random, 5, velocity_m_s=velocity)
    times_s = np.linspace(0, 0.3, 16)
    path_m = box.pivot_m + np.outer(times_s, velocity)
    path_m[:, 2] -= GRAVITY_M_S2 * times_s**2 / 2
    path_m[random.integers(1, 16)] += unit_vector(random) * error_for(random, 0.05, faulty)

    def parameters(say):
        rows = zip(times_s, say.point_m(path_m), strict=True)
        waypoints = [{"elapsed_s": time_s, "world_m": at_m} for time_s, at_m in rows]
        asked = {"waypoints": waypoints, "tolerance_m": 0.05, "duration_s": 0.3}
        return {"body": say.path("Crate"), **asked}

    return Question(World([box]), parameters)


@physical("physics.simulation/settles")
def settles(random, faulty):
    friction = random.uniform(0.02, 0.1) if faulty else random.uniform(0.4, 0.8)
    box = crate(random, friction=friction, velocity_m_s=(1, 0, 0))
    asked = {"duration_s": 0.6, "window_s": 0.2, "max_drift_m": 0.005}
    return _of_crate(World([box, floor(friction)]), **asked)


@physical("physics.simulation/rests", ["mjcf"])
def rests(random, faulty):
    """With a collider smaller than what is drawn, what is drawn sinks into the floor."""
    share = random.uniform(0.4, 0.8) if faulty else random.uniform(0.96, 1)
    asked = {"duration_s": 0.6, "window_s": 0.1, "max_drift_m": 0.002, "max_sink_m": 0.005}
    environment = {"ground": {"friction": 0.5}, "drop_height_m": 0.01}
    return _of_crate(World([crate(random, collider_share=share)]), environment=environment, **asked)


@physical("physics.simulation/joint_final")
def reaches_its_target(random, faulty):
    target_deg = random.uniform(30, 80)
    stop_deg = target_deg - random.uniform(8, 20) if faulty else 120
    world = driven(random, target_deg=target_deg, limits_deg=(-10, stop_deg))
    return _of_hinge(world, expected_deg=target_deg, tolerance_deg=2, duration_s=0.6)


@physical("physics.simulation/stroke")
def stroke(random, faulty):
    target_deg = random.uniform(30, 80)
    least_deg = least_allowed(random, target_deg, faulty)
    return _of_hinge(
        driven(random, target_deg=target_deg), min_travel_deg=least_deg, duration_s=0.6
    )


@physical("physics.simulation/joint_sweep", ["mjcf"])
def sweep_past_a_post(random, faulty):
    world = driven(random, limits_deg=(-60, 60), max_torque=50)
    angle = math.radians(random.uniform(20, 45) if faulty else random.uniform(85, 150))
    place_m = np.array([0.45 * math.cos(angle), 0.45 * math.sin(angle) * random.choice((-1, 1)), 1])
    world.boxes.append(Box("Post", np.array([0.1, 0.1, 0.5]), place_m, body=Body()))
    return _of_hinge(world, duration_s=2, timesteps_s=[0.002])


@physical("physics.simulation/holds_pose", ROBOT_FORMATS)
def holds_its_own_weight(random, faulty):
    hinge = Hinge(axis=1, stiffness=50, damping=5)
    world, _ = arm(random, hinge)
    needed = world.boxes[1].body.mass_kg * GRAVITY_M_S2 * _ARM_M / 2
    hinge.max_torque = most_allowed(random, needed, faulty, 0.1 * needed)
    # The root link of a URDF is free.
    asked = {"max_m": 0.02, "duration_s": 0.6, "environment": {"servo": True, "fix_base": True}}
    return Question(world, lambda say: asked)


@physical("physics.simulation/step_response")
def overshoots(random, faulty):
    ratio = random.uniform(0.3, 0.55)
    overshoot = math.exp(-math.pi * ratio / math.sqrt(1 - ratio**2))
    limit = most_allowed(random, overshoot, faulty, 0.03)
    asked = {"step_deg": 10, "max_overshoot": limit, "settle_s": 0.7, "duration_s": 0.9}
    return _of_hinge(driven(random, damping_ratio=ratio), **asked)


@physical("physics.simulation/grips")
def grips(random, faulty):
    """Two fingers press with their torque over their reach, and hold twice that times friction."""
    friction, torque, reach_m = random.uniform(0.4, 1), random.uniform(3, 6), 0.3
    boxes = [Box("Base", np.full(3, 0.02), np.array([-0.2, 0, 1.0]), body=Body())]
    for name, side in (("Left", 1), ("Right", -1)):
        hinge = Hinge(2, (-30, 30), 100, 2, max_torque=torque, target_deg=-20 * side)
        finger = Box(name, np.array([0.4, 0.02, 0.1]), np.array([0, 0.031 * side, 1]), hinge=hinge)
        finger.centre_m, finger.body = np.array([0.2, 0, 0]), Body(0.5, friction)
        boxes.append(finger)
    most_kg = 2 * friction * torque / reach_m / GRAVITY_M_S2
    mass_kg = most_kg * (random.uniform(1.3, 2) if faulty else random.uniform(0.1, 0.5))

    def parameters(say):
        held = {"size_m": [0.04] * 3, "mass_kg": mass_kg, "friction": friction}
        held["world_m"] = say.point_m((reach_m, 0, 1))
        return {"object": held, "max_slip_m": 0.01, "duration_s": 0.8}

    return Question(World(boxes), parameters)


@physical("physics.simulation/graspable", ["mjcf"])
def graspable(random, faulty):
    """Two jaws of 40 N hold 80 N times the mean of their friction, 1, and the prop's."""
    friction = random.uniform(0.2, 1)
    most_kg = 40 * (1 + friction) / GRAVITY_M_S2
    cube = Box("Crate", np.full(3, 0.05), np.array([0, 0, 0.025]))
    cube.body = Body(most_kg * random.uniform(0.02, 0.3), friction)
    if faulty and random.random() < 0.5:
        cube.body.mass_kg = most_kg * random.uniform(1.1, 2)
    elif faulty:
        cube.size_m = np.full(3, random.uniform(0.085, 0.12))
        cube.pivot_m[2] = cube.size_m[2] / 2
    return Question(World([cube]), lambda say: {})


@physical("physics.model/mass", ["mjcf"])
def mass(random, faulty):
    box = crate(random)
    asked = {"total_kg": box.body.mass_kg + error_for(random, 0.1, faulty), "tolerance_kg": 0.1}
    return Question(World([box, floor()]), lambda say: asked)


@physical("physics.model/sanity", ROBOT_FORMATS)
def density(random, faulty):
    box = crate(random)
    most = most_allowed(random, box.body.mass_kg / box.size_m.prod(), faulty)
    return Question(World([box]), lambda say: {"density_range_kg_m3": [1, most]})


@physical("physics.model/inertia", ROBOT_FORMATS)
def inertia(random, faulty):
    ratio = random.uniform(3, 30)
    limit = most_allowed(random, ratio, faulty)
    return _of_crate(World([crate(random, inertia_share=1 / ratio)]), max_ratio=limit)


@physical("physics.model/colliders", ROBOT_FORMATS)
def colliders(random, faulty):
    box = crate(random, collider_share=random.uniform(0.5, 0.85))
    uncovered_m = np.linalg.norm(box.size_m) / 2 * (1 - box.body.collider_share)
    return _of_crate(World([box]), max_uncovered_m=most_allowed(random, uncovered_m, faulty))


@physical("physics.model/drives", ROBOT_FORMATS)
def drives(random, faulty):
    world = driven(random, max_torque=10)
    if faulty:
        hinge = world.boxes[1].hinge
        hinge.stiffness, hinge.max_torque = random.choice((0, hinge.stiffness)), None
    return Question(world, lambda say: {})


@physical("physics.model/matches_source", never=["up", "offset_m"])
def matches_source(random, faulty):
    world = driven(random, limits_deg=(-60, 90), max_torque=20)
    source, bar = mjcf_text(world), world.boxes[1]
    kind = random.choice(["mass", "axis", "range", "effort", "place", "size"]) if faulty else None
    if kind == "mass":
        bar.body.mass_kg *= 1.03
    elif kind == "axis":
        bar.hinge.axis = 1
    elif kind == "range":
        bar.hinge.limits_deg = (-60, 85)
    elif kind == "effort":
        bar.hinge.max_torque = 21
    elif kind == "place":
        bar.pivot_m = bar.pivot_m + np.array([0.004, 0, 0])
    elif kind == "size":
        bar.body.collider_share = 0.98
    return Question(world, lambda say: {"source": "source.xml"}, beside={"source.xml": source})


@physical("physics.provenance/parameters")
def provenance(random, faulty):
    box = crate(random, mass_kg=float(random.integers(2, 20)))
    value = box.body.mass_kg * (1.01 if faulty else 1)
    row = {"attribute": "/World/Crate.physics:mass", "value": value, "basis": "measured"}
    return Question(World([box]), lambda say: {"parameters": [{**row, "reference": "scale"}]})
