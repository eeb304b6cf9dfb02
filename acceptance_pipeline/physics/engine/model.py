"""One run's compiled model, with all that it is fed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.physics.engine.actuation import add_actuation
from acceptance_pipeline.physics.engine.breaches import add_breach_sensors
from acceptance_pipeline.physics.engine.contacts import add_colliders, geom_names
from acceptance_pipeline.physics.engine.linkage import Linkage, weigh_cones
from acceptance_pipeline.physics.engine.plan import RunPlan
from acceptance_pipeline.physics.engine.playback import Playback, playback_of
from acceptance_pipeline.physics.world.parsed_stage import Signal
from acceptance_pipeline.scene.geometry import Array

MUJOCO_VERSION: str = mujoco.__version__


@dataclass(frozen=True, eq=False)
class CompiledModel:
    """All that stepping needs.

    The sensors are each watched body's pose, each watched joint's position, a contact count for
    each entry of `sensed_colliders`, and then those for breaches. `controls` has a signal for each
    actuator.
    """

    plan: RunPlan
    compiled: Any
    xml: str
    start_velocity: Array
    controls: tuple[Signal, ...]
    loads: Array
    playbacks: tuple[Playback, ...]
    sensed_colliders: tuple[str, ...]
    assumptions: tuple[Assumption, ...]


def build_model(plan: RunPlan, max_friction_pairs: int) -> CompiledModel:
    _silence_mujoco()
    spec = _empty_spec(plan)
    linkage = Linkage(spec, plan.rig)
    add_colliders(spec, linkage, plan, max_friction_pairs)
    sensed_colliders = _add_sensors(spec, plan)
    add_breach_sensors(spec, plan)
    try:
        actuation = add_actuation(spec, plan)
        compiled = spec.compile()
    except ValueError as error:
        problem = " ".join(str(error).removeprefix("Error: ").split())
        raise MissingEvidenceError(
            "model_invalid", f"MuJoCo refuses the scene: {problem}"
        ) from error
    weigh_cones(compiled)

    world, rows = plan.rig.world, plan.steps + 1
    played = [body for body in world.bodies.values() if body.is_played]
    playbacks = tuple(playback_of(world.source, body, compiled, rows) for body in played)
    _scale_tolerance_by_dynamic_bodies(compiled, playbacks)
    loads = np.zeros((compiled.nbody, 6))
    for load in plan.settings.loads:
        loads[compiled.body(load.body).id, :3] += load.force_n
    return CompiledModel(
        plan,
        compiled,
        spec.to_xml(),
        _start_velocity(compiled, plan, linkage.twins, playbacks),
        tuple(actuation.controls),
        loads,
        playbacks,
        sensed_colliders,
        tuple(actuation.assumptions),
    )


def _silence_mujoco() -> None:
    """It would write MUJOCO_LOG.TXT into the working folder. Warnings are read from the data."""
    config = mujoco.MjLogConfig.get()
    config.logto_console = config.logto_file = False
    config.set()


def _empty_spec(plan: RunPlan) -> Any:
    spec, solver = mujoco.MjSpec(), plan.settings.solver
    spec.modelname = "scene"
    spec.compiler.degree = False
    spec.compiler.usethread = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    option = spec.option
    option.timestep = plan.timestep_s
    option.gravity = plan.rig.gravity_m_s2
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


def _scale_tolerance_by_dynamic_bodies(compiled: Any, playbacks: tuple[Playback, ...]) -> None:
    """The solver's tolerance is relative to the mean inertia, which a played body would swamp."""
    is_dynamic = np.ones(compiled.nv, dtype=bool)
    for playback in playbacks:
        is_dynamic[playback.dofs] = False
    if playbacks and is_dynamic.any():
        compiled.stat.meaninertia = compiled.dof_M0[is_dynamic].mean()


def _start_velocity(
    compiled: Any, plan: RunPlan, twins: Mapping[str, str], playbacks: tuple[Playback, ...]
) -> Array:
    """The joint velocities that keep the bodies' authored momentum."""
    bodies = {**plan.rig.world.bodies}
    bodies.update({twin: bodies[original] for twin, original in twins.items()})
    moving = {
        name: body
        for name, body in bodies.items()
        if not body.is_kinematic and (body.velocity_m_s.any() or body.spin_rad_s.any())
    }
    velocity = np.zeros((1, compiled.nv))
    if not (moving or playbacks):
        return velocity.ravel()
    data = mujoco.MjData(compiled)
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
