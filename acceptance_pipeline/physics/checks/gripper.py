"""Our own two-jaw gripper: two pads on a carriage that closes, lifts, shakes and opens."""

import math

import numpy as np

from acceptance_pipeline.physics.checks.grasps import PAD_SIDE_M, PAD_THICKNESS_M, Grasp
from acceptance_pipeline.physics.engine.apparatus import Apparatus, box_body
from acceptance_pipeline.physics.engine.contact_laws import ALWAYS_MEAN
from acceptance_pipeline.physics.engine.rig import FLOOR
from acceptance_pipeline.physics.engine.steering import constant, eased
from acceptance_pipeline.physics.parameters import Graspable
from acceptance_pipeline.physics.world.contact_surfaces import ContactSurface
from acceptance_pipeline.physics.world.drives import Drive, Passive
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.physics.world.mimics import Mimic
from acceptance_pipeline.physics.world.parsed_stage import Signal
from acceptance_pipeline.scene.geometry import Array
from acceptance_pipeline.scene.pose import Pose

CARRIAGE, JAWS = "gripper", ("left jaw", "right jaw")
LIFT_M = 0.1
# As shares of the run. The jaws close before the lift, and open after the shake.
LIFT, SHAKE, OPENING = (0.15, 0.45), (0.45, 0.75), 0.8
_SHAKES = 2
_SHAKE_M_S2 = 1.0
_CARRIAGE_KG, _JAW_KG = 1.0, 0.1
_CARRIAGE_RAD_S = 300
_CLOSING_M_S = 0.05
_STEPS_OF_LAG = 4
_MOST_CLEARANCE_M = 0.002
# A rubber pad also resists twisting.
_PAD = ContactSurface(patch_radius_m=0.005, friction_mode=ALWAYS_MEAN)


def gripper_for(grasp: Grasp, up: Array, load_kg: float, parameters: Graspable) -> Apparatus:
    opening_m = min(parameters.max_opening_m, grasp.width_m + 2 * _MOST_CLEARANCE_M)
    axes = np.column_stack([grasp.axis, np.cross(up, grasp.axis), up])
    pad_m = np.array([PAD_THICKNESS_M, PAD_SIDE_M, PAD_SIDE_M])
    carriage, _ = box_body(CARRIAGE, Pose(grasp.centre_m, axes), pad_m, _CARRIAGE_KG, 0, _PAD)
    bodies, pads, joints = [carriage], [], []
    moved_kg = _CARRIAGE_KG + 2 * _JAW_KG + load_kg
    for name, way, path in zip(
        ("lift", "shake"), (up, axes[:, 1]), _paths(parameters.duration_s), strict=True
    ):
        stiffness, damping = moved_kg * _CARRIAGE_RAD_S**2, 2 * moved_kg * _CARRIAGE_RAD_S
        drive = Drive(stiffness, damping, math.inf, path, constant(0))
        frames = _frames(grasp.centre_m, way)
        joints.append(Joint(name, "prismatic", None, CARRIAGE, frames, drive=drive, stack=CARRIAGE))
    drive = _jaw_drive(parameters)
    # With less inertia than this beside its damping, a jaw would chatter on a hard contact.
    steady = Passive(armature=_STEPS_OF_LAG * drive.damping * max(parameters.timesteps_s))
    for name, inward in zip(JAWS, (grasp.axis, -grasp.axis), strict=True):
        place = Pose(grasp.centre_m - inward * (opening_m + PAD_THICKNESS_M) / 2, axes)
        jaw, pad = box_body(name, place, pad_m, _JAW_KG, parameters.friction, _PAD)
        frames, limits = _frames(place.position_m, inward), (0.0, opening_m / 2)
        joints.append(
            Joint(f"{name} slide", "prismatic", CARRIAGE, name, frames, 0.0, limits, drive, steady)
        )
        bodies.append(jaw)
        pads.append(pad)
    return Apparatus(
        f"{grasp} {opening_m} {parameters.force_n} {parameters.friction}",
        tuple(bodies),
        tuple(pads),
        tuple(joints),
        mimics=(Mimic(joints[-1].path, joints[-2].path, 0.0, 1.0),),
        filters=((frozenset(JAWS), frozenset([*JAWS, FLOOR])),),
        has_hard_contacts=True,
    )


def _frames(place_m: Array, way: Array) -> tuple[Pose, Pose]:
    side = np.cross(way, np.eye(3)[np.abs(way).argmin()])
    side /= np.linalg.norm(side)
    frame = Pose(place_m, np.column_stack([side, np.cross(way, side), way]))
    return frame, frame


def _paths(duration_s: float) -> tuple[Signal, Signal]:
    def progress(times_s: Array, span: tuple[float, float]) -> Array:
        return ((times_s / duration_s - span[0]) / (span[1] - span[0])).clip(0, 1)

    def shake(times_s: Array) -> Array:
        rate = math.tau * _SHAKES / ((SHAKE[1] - SHAKE[0]) * duration_s)
        turns = progress(times_s, SHAKE) * _SHAKES
        offsets_m: Array = (1 - np.cos(math.tau * turns)) * min(_SHAKE_M_S2 / rate**2, LIFT_M / 4)
        return offsets_m

    return lambda times_s: LIFT_M * eased(progress(times_s, LIFT)), shake


def _jaw_drive(parameters: Graspable) -> Drive:
    """It closes slowly, and presses with the whole force once it is stopped."""

    def speed(times_s: Array) -> Array:
        return np.where(times_s < OPENING * parameters.duration_s, _CLOSING_M_S, -_CLOSING_M_S)

    damping = parameters.force_n / _CLOSING_M_S
    return Drive(0, damping, math.inf, constant(0), speed, has_velocity_target=True)
