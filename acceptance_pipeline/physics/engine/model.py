"""One run's compiled model, with all that it is fed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.intake.formats.robots.reader import silence_mujoco
from acceptance_pipeline.physics.engine.actuation import add_actuation, weigh_holds
from acceptance_pipeline.physics.engine.breaches import add_breach_sensors
from acceptance_pipeline.physics.engine.contacts import add_colliders, geom_names
from acceptance_pipeline.physics.engine.linkage import Linkage, weigh_cords
from acceptance_pipeline.physics.engine.passives import add_body_damping, add_passives
from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.engine.playback import Playback, playback_of
from acceptance_pipeline.physics.engine.ratings import CLOCKWORK, add_governors, add_rating_sensors
from acceptance_pipeline.physics.world.parsed_stage import Signal
from acceptance_pipeline.scene.geometry import Array

MUJOCO_VERSION: str = mujoco.__version__
WHOLE_STATE = mujoco.mjtState.mjSTATE_FULLPHYSICS


@dataclass(frozen=True, eq=False)
class CompiledModel:
    """All that stepping needs.

    The sensors are each watched body's pose, each watched joint's position, a contact count for
    each entry of `sensed_colliders`, and then those for ratings and breaches. `controls` has a
    signal for each of the first actuators, and `start` is the whole state at the first row.
    """

    plan: RunPlan
    compiled: Any
    xml: str
    start: Array
    controls: tuple[Signal, ...]
    loads: Array
    playbacks: tuple[Playback, ...]
    sensed_colliders: tuple[str, ...]
    assumptions: tuple[Assumption, ...]

    @cached_property
    def input_kinds(self) -> int:
        kinds = mujoco.mjtState
        wanted = (
            (kinds.mjSTATE_CTRL, True),
            (kinds.mjSTATE_QFRC_APPLIED, self.playbacks),
            (kinds.mjSTATE_XFRC_APPLIED, self.loads.any()),
            (kinds.mjSTATE_EQ_ACTIVE, self.plan.rig.apparatus.released_s),
        )
        return int(sum(kind.value for kind, is_used in wanted if is_used))

    def inputs(self, first: int, count: int) -> Array:
        """A row for each of these steps, of the parts of the state that `input_kinds` names."""
        compiled = self.compiled
        times_s = np.arange(first, first + count, dtype=np.float64) * self.plan.timestep_s
        columns = [np.zeros((count, compiled.nu))]
        for index, control in enumerate(self.controls):
            columns[0][:, index] = control(times_s)
        if self.playbacks:
            columns.append(np.zeros((count, compiled.nv)))
            for playback in self.playbacks:
                columns[-1][:, playback.dofs] = playback.forces(first, count)
        if self.loads.any():
            columns.append(np.broadcast_to(self.loads.ravel(), (count, self.loads.size)))
        if releases := self.plan.rig.apparatus.released_s:
            columns.append(np.ones((count, compiled.neq)))
            for body, at_s in releases.items():
                columns[-1][:, compiled.equality(body).id] = times_s < at_s
        return np.ascontiguousarray(np.hstack(columns))


def build_model(plan: RunPlan, max_friction_pairs: int) -> CompiledModel:
    silence_mujoco()
    spec = _empty_spec(plan)
    linkage = Linkage(spec, plan)
    try:
        # These compile the model for its inertias, which is quicker before it has its shapes.
        add_passives(spec, plan)
        actuation = add_actuation(spec, plan)
        add_body_damping(spec, linkage, plan.rig)
        if plan.is_governed:
            add_governors(spec, plan)
        add_colliders(spec, linkage, plan, max_friction_pairs)
        sensed_colliders = _add_sensors(spec, plan)
        add_rating_sensors(spec, plan)
        add_breach_sensors(spec, plan)
        compiled = spec.compile()
    except ValueError as error:
        problem = " ".join(str(error).removeprefix("Error: ").split())
        raise MissingEvidenceError(
            "model_invalid", f"MuJoCo refuses the scene: {problem}"
        ) from error
    weigh_cords(compiled, plan.rig)
    weigh_holds(compiled, actuation.held)

    world, rows = plan.rig.world, plan.steps + 1
    played = [body for body in world.bodies.values() if body.is_played]
    playbacks = tuple(playback_of(world.source, body, compiled, rows) for body in played)
    _scale_tolerance_by_dynamic_bodies(compiled, plan, playbacks)
    loads = np.zeros((compiled.nbody, 6))
    for load in plan.settings.loads:
        loads[compiled.body(load.body).id, :3] += load.force_n
    return CompiledModel(
        plan,
        compiled,
        spec.to_xml(),
        _start_state(compiled, plan, linkage.twins, playbacks, actuation.activations),
        tuple(actuation.controls),
        loads,
        playbacks,
        sensed_colliders,
        tuple(actuation.assumptions),
    )


def _empty_spec(plan: RunPlan) -> Any:
    spec, solver = mujoco.MjSpec(), plan.settings.solver
    spec.modelname = "scene"
    spec.compiler.degree = False
    spec.compiler.usethread = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    option = spec.option
    option.timestep = plan.timestep_s
    option.gravity = plan.rig.gravity_m_s2
    medium = plan.rig.world.medium
    option.density, option.viscosity = medium.density_kg_m3, medium.viscosity_pa_s
    option.wind = medium.wind_m_s
    option.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{solver.integrator.upper()}")
    option.cone = getattr(mujoco.mjtCone, f"mjCONE_{solver.cone.upper()}")
    option.solver = mujoco.mjtSolver.mjSOL_NEWTON
    option.iterations, option.tolerance = solver.iterations, solver.tolerance
    option.impratio, option.noslip_iterations = solver.impratio, solver.noslip_iterations
    # A diverged run must not start again, and only UsdPhysics' own filters may apply.
    flags = mujoco.mjtDisableBit
    option.disableflags |= flags.mjDSBL_AUTORESET.value | flags.mjDSBL_FILTERPARENT.value
    return spec


def _add_sensors(spec: Any, plan: RunPlan) -> tuple[str, ...]:
    kinds, objects = mujoco.mjtSensor, mujoco.mjtObj
    for body in sorted(plan.watch.bodies):
        for kind in (kinds.mjSENS_FRAMEPOS, kinds.mjSENS_FRAMEQUAT):
            spec.add_sensor(type=kind, objtype=objects.mjOBJ_XBODY, objname=body)
    for joint in sorted(plan.watch.joints):
        spec.add_sensor(type=kinds.mjSENS_JOINTPOS, objtype=objects.mjOBJ_JOINT, objname=joint)
    sensed = []
    count_only = (1 << mujoco.mjtConDataField.mjCONDATA_FOUND.value, 0, 1)
    for collider in sorted(plan.watch.colliders):
        for name in geom_names(plan.rig, collider):
            spec.add_sensor(
                type=kinds.mjSENS_CONTACT,
                objtype=objects.mjOBJ_GEOM,
                objname=name,
                intprm=count_only,
            )
            sensed.append(collider)
    return tuple(sensed)


def _scale_tolerance_by_dynamic_bodies(
    compiled: Any, plan: RunPlan, playbacks: tuple[Playback, ...]
) -> None:
    """The solver's tolerance is relative to the mean inertia, which a played body would swamp."""
    is_dynamic = np.ones(compiled.nv, dtype=bool)
    for playback in playbacks:
        is_dynamic[playback.dofs] = False
    if plan.is_governed:
        is_dynamic[compiled.joint(CLOCKWORK).dofadr] = False
    if is_dynamic.any() and not is_dynamic.all():
        compiled.stat.meaninertia = compiled.dof_M0[is_dynamic].mean()


def _start_state(
    compiled: Any,
    plan: RunPlan,
    twins: Mapping[str, str],
    playbacks: tuple[Playback, ...],
    activations: Mapping[str, float],
) -> Array:
    data = mujoco.MjData(compiled)
    for joint in plan.rig.moving_joints:
        if joint.has_one_axis:
            data.joint(joint.path).qpos = plan.rig.start.of(joint)
    data.qvel = _start_velocity(compiled, data, plan, twins, playbacks)
    for joint in () if plan.starts_at_rest else plan.rig.moving_joints:
        if joint.state and joint.state[1] and joint.path not in plan.rig.orders.pose:
            data.joint(joint.path).qvel = joint.state[1]
    if plan.is_governed:
        data.joint(CLOCKWORK).qvel = 1
    for name, activation in activations.items():
        data.act[compiled.actuator(name).actadr] = activation
    state = np.empty(mujoco.mj_stateSize(compiled, WHOLE_STATE))
    mujoco.mj_getState(compiled, data, state, WHOLE_STATE)
    return state


def _start_velocity(
    compiled: Any,
    data: Any,
    plan: RunPlan,
    twins: Mapping[str, str],
    playbacks: tuple[Playback, ...],
) -> Array:
    """The joint velocities that keep the bodies' authored momentum."""
    bodies = {**plan.rig.world.bodies}
    bodies.update({twin: bodies[original] for twin, original in twins.items()})
    moving = {
        name: body
        for name, body in bodies.items()
        if not (body.is_kinematic or plan.starts_at_rest)
        and (body.velocity_m_s.any() or body.spin_rad_s.any())
    }
    velocity = np.zeros((1, compiled.nv))
    if not (moving or playbacks):
        return velocity.ravel()
    mujoco.mj_fwdPosition(compiled, data)
    momentum = np.zeros(compiled.nv)
    linear, angular = np.zeros((2, 3, compiled.nv))
    for name, body in moving.items():
        index = compiled.body(name).id
        mujoco.mj_jacBodyCom(compiled, data, linear, angular, index)
        axes = data.ximat[index].reshape(3, 3)
        momentum += compiled.body_mass[index] * body.velocity_m_s @ linear
        momentum += axes @ (compiled.body_inertia[index] * (body.spin_rad_s @ axes)) @ angular
    for playback in playbacks:
        momentum[playback.dofs] = compiled.dof_armature[playback.dofs] * playback.velocities[0]
    mujoco.mj_solveM(compiled, data, velocity, momentum[None])
    return velocity.ravel()
