"""What a simulation leaves in the evidence: its traces, its readback and its model."""

from dataclasses import asdict
from typing import Any

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.tables import POSE_COLUMNS
from acceptance_pipeline.physics.engine.contact_laws import contact_softness
from acceptance_pipeline.physics.engine.model import MUJOCO_VERSION
from acceptance_pipeline.physics.engine.moments import kept_poses
from acceptance_pipeline.physics.readback import Readback
from acceptance_pipeline.physics.runs import Run
from acceptance_pipeline.physics.structure import structure_of
from acceptance_pipeline.physics.world.world import world_of


def solver_of(run: Run) -> dict[str, Any]:
    """Every option that the run used, defaults included."""
    contacts = {name: list(values) for name, values in asdict(contact_softness(run.plan)).items()}
    return {**run.plan.settings.solver.model_dump(), **contacts, "algorithm": "newton"}


def record_run(context: CheckContext, run: Run) -> None:
    """Once, however many checks share the run."""
    context.shared((Readback, run.name), lambda: _record(context, run))


def _record(context: CheckContext, run: Run) -> None:
    plan, trace, world = run.plan, run.trace, world_of(context)
    readback = Readback(
        run=run.name,
        mujoco_version=MUJOCO_VERSION,
        timestep_s=plan.timestep_s,
        steps=plan.steps,
        meters_per_unit=world.source.meters,
        kilograms_per_unit=world.source.kilograms,
        solver=solver_of(run),
        loads=plan.settings.loads,
        run_friction={path: plan.friction.of(found) for path, found in plan.rig.colliders.items()},
        values=plan.rig.values,
        colliders=tuple(collider.path for collider in world.colliders),
        joints=tuple(world.joints),
        structure=context.shared(structure_of, lambda: structure_of(world)),
        assumptions=run.assumptions,
    )
    folder = f"simulation/{run.name}"
    context.attach(f"{folder}/readback.json", readback.model_dump_json(indent=1).encode())
    context.attach(f"{folder}/model.xml", run.model.xml.encode())

    _record_poses(context, run)
    steps: dict[str, Any] = {
        "run": run.name,
        "timestep_s": plan.timestep_s,
        "step": np.arange(len(trace.times_s)),
        "time_s": trace.times_s,
    }
    for body, poses in trace.poses.items():
        columns = dict(zip(POSE_COLUMNS, poses.T, strict=True))
        context.record("simulation_traces", f"{run.name} {body}", body=body, **steps, **columns)
    for path, positions in trace.joint_positions.items():
        joint = plan.rig.world.joints[path]
        context.record(
            "simulation_joints",
            f"{run.name} {path}",
            joint=path,
            position=positions * joint.per_si,
            unit=joint.unit,
            **steps,
        )


def _record_poses(context: CheckContext, run: Run) -> None:
    """Of all that moves, at a few steps, for the report to draw."""
    rig = run.plan.rig
    played = {path for path, body in rig.world.bodies.items() if body.is_played}
    carried = {path for root in played for path in rig.mechanism.assembly_of(root)}
    bodies = sorted({*rig.moving_bodies, *carried})
    times_s = run.trace.times_s[list(run.trace.states)]
    poses = kept_poses(run.model, run.trace, bodies).reshape(-1, len(POSE_COLUMNS))
    context.record(
        "simulation_poses",
        run.name,
        run=run.name,
        time_s=np.tile(times_s, len(bodies)),
        body=np.repeat(bodies, len(times_s)).tolist(),
        **dict(zip(POSE_COLUMNS, poses.T, strict=True)),
    )
    for box in rig.apparatus.colliders:
        x_m, y_m, z_m = 2 * np.array(box.shape.size_m if box.shape else (0, 0, 0))
        sizes = {"size_x_m": [x_m], "size_y_m": [y_m], "size_z_m": [z_m]}
        context.record(
            "simulation_props", f"{run.name} {box.path}", run=run.name, body=box.path, **sizes
        )
