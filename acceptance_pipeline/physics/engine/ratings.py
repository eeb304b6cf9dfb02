"""Velocity limits, and ratings that matter only in a run that reaches them."""

import math
from typing import Any, NamedTuple

import mujoco
import numpy as np

from acceptance_pipeline.physics.engine.breaches import Breach
from acceptance_pipeline.physics.engine.linkage import overwhelming_inertia
from acceptance_pipeline.physics.engine.passives import add_sum_of_joints
from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.world.joints import Joint
from acceptance_pipeline.scene.geometry import Array

CLOCKWORK = "#clockwork"
_SPEED_NAMES = (
    "newton:velocityLimit",
    "NewtonJointAPI",
    "physxJoint:maxJointVelocity",
    "PhysxJointAPI",
    "PhysxJointAxisAPI",
)
_SPRING_NAMES = ("newton:limitStiffness", "NewtonJointAPI", "PhysxLimitAPI")
_ALWAYS_PAST = 1e6
_CLOCKWORK_HEFT = 1e4
_MOST_GIVE = {"deg": math.radians(0.5), "m": 0.001}
_SLACK = 1.001


def _speed_limited(plan: RunPlan) -> list[Joint]:
    joints = [joint for joint in plan.rig.moving_joints if math.isfinite(joint.max_speed)]
    return [] if plan.ignores(*_SPEED_NAMES) else joints


def add_governors(spec: Any, plan: RunPlan) -> None:
    """MuJoCo has no limit on speed, so each is made from two limits on a length.

    The clockwork slides at 1 m/s for ever. A joint's position less its top speed times the
    clockwork's must not grow: a limit that is always passed, with a damper and no spring.
    """
    clockwork = spec.worldbody.add_body(
        name=CLOCKWORK, explicitinertial=True, mass=1e-6, inertia=[1e-6] * 3
    )
    joints = [joint for joint in _speed_limited(plan) if joint.has_one_axis]
    armature = _CLOCKWORK_HEFT * overwhelming_inertia(plan.rig, joints[0].frames[0].position_m)
    clockwork.add_joint(name=CLOCKWORK, type=mujoco.mjtJoint.mjJNT_SLIDE, armature=armature)
    for joint in joints:
        for sign in (1, -1):
            add_sum_of_joints(
                spec,
                f"{joint.path}#{sign:+}",
                {joint.path: sign, CLOCKWORK: -joint.max_speed},
                range=(-(_ALWAYS_PAST**2), -_ALWAYS_PAST),
                solref_limit=(0, -1 / plan.timestep_s),
                solimp_limit=(0.9999, 0.9999, 0.001, 0.5, 2),
            )


class _Rating(NamedTuple):
    """A sensor and its bound, with the bound's name and the schema by which to ignore it."""

    sensor_type: Any
    object_type: Any
    path: str
    most: float
    what: str
    schema: str


def _rated(plan: RunPlan) -> list[_Rating]:
    kinds, objects = mujoco.mjtSensor, mujoco.mjtObj
    rated = []
    for path in [] if plan.ignores("PhysxRigidBodyAPI") else plan.rig.moving_bodies:
        dynamics = plan.rig.world.bodies[path].dynamics
        for kind, most, name in (
            (kinds.mjSENS_FRAMELINVEL, dynamics.max_speed_m_s, "maxLinearVelocity"),
            (kinds.mjSENS_FRAMEANGVEL, dynamics.max_spin_rad_s, "maxAngularVelocity"),
        ):
            rated.append(_Rating(kind, objects.mjOBJ_BODY, path, most, name, "PhysxRigidBodyAPI"))
    for joint in _speed_limited(plan):
        if joint.kind == "spherical":
            sensor = (kinds.mjSENS_BALLANGVEL, objects.mjOBJ_JOINT, joint.path)
            rated.append(_Rating(*sensor, joint.max_speed, "velocity limit", _SPEED_NAMES[0]))
    for joint in [] if plan.ignores(*_SPRING_NAMES) else plan.rig.moving_joints:
        if joint.has_one_axis and joint.is_limited:
            sensor = (kinds.mjSENS_JOINTLIMITFRC, objects.mjOBJ_JOINT, joint.path)
            most = joint.ratings.limit_stiffness * _MOST_GIVE[joint.unit]
            rated.append(_Rating(*sensor, most, "springy limit", "PhysxLimitAPI or NewtonJointAPI"))
    return [entry for entry in rated if math.isfinite(entry.most)]


def add_rating_sensors(spec: Any, plan: RunPlan) -> None:
    for index, (kind, of, path, *_) in enumerate(_rated(plan)):
        spec.add_sensor(name=f"rating {index}", type=kind, objtype=of, objname=path)


class RatingWatch:
    """`is_speeding` says that the run must be made again with governors."""

    def __init__(self, plan: RunPlan, compiled: Any) -> None:
        self.found: Breach | None = None
        self.is_speeding = False
        self._compiled, self._rated = compiled, _rated(plan)
        joints = [joint for joint in _speed_limited(plan) if joint.has_one_axis]
        joints = [] if plan.is_governed else joints
        self._columns = [1 + compiled.nq + compiled.joint(joint.path).dofadr[0] for joint in joints]
        self._speeds = np.array([joint.max_speed * _SLACK for joint in joints])

    def look(self, sensed: Array, states: Array) -> None:
        """`states` has a row for each of `sensed`, and one more."""
        if self._columns:
            self.is_speeding |= bool((np.abs(states[:, self._columns]) > self._speeds).any())
        for index, (_, _, path, most, what, schema) in enumerate(self._rated):
            sensor = self._compiled.sensor(f"rating {index}")
            sizes = np.linalg.norm(sensed[:, sensor.adr[0] : sensor.adr[0] + sensor.dim[0]], axis=1)
            if not self.found and sizes.max() > most * _SLACK:
                self.found = Breach(
                    "physics_untranslated",
                    path,
                    f"{path} reaches its {what}, which is not simulated",
                    f"Remove that, or list {schema} in the contract's ignore_schemas.",
                    float(states[(sizes > most * _SLACK).argmax(), 0]),
                )
