"""What a simulation leaves in the evidence: its traces, its readback and its model."""

from typing import Any

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.tables import POSE_COLUMNS
from acceptance_pipeline.physics.engine.contacts import softness
from acceptance_pipeline.physics.engine.model import MUJOCO_VERSION
from acceptance_pipeline.physics.readback import Readback
from acceptance_pipeline.physics.runs import Run


def solver_of(run: Run) -> dict[str, Any]:
    """Every option that the run used, defaults included."""
    contacts = {name: list(values) for name, values in softness(run.plan).items()}
    return {**run.plan.settings.solver.model_dump(), **contacts, "algorithm": "newton"}


def record_run(context: CheckContext, run: Run) -> None:
    """Once, however many checks share the run."""
    context.shared((Readback, run.name), lambda: _record(context, run))


def _record(context: CheckContext, run: Run) -> None:
    plan, trace, world = run.plan, run.trace, run.plan.rig.world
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
        assumptions=run.assumptions,
    )
    folder = f"simulation/{run.name}"
    context.attach(f"{folder}/readback.json", readback.model_dump_json(indent=1).encode())
    context.attach(f"{folder}/model.xml", run.xml.encode())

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
        joint = world.joints[path]
        context.record(
            "simulation_joints",
            f"{run.name} {path}",
            joint=path,
            position=positions * joint.per_si,
            unit=joint.unit,
            **steps,
        )
