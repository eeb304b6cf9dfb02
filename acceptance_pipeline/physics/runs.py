"""Every run that a check must be judged on: each timestep, with each friction that could apply."""

import math
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.digests import digest_of_bytes
from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.quantities import listed, number
from acceptance_pipeline.physics.engine.model import CompiledModel, build_model
from acceptance_pipeline.physics.engine.plan import (
    FRICTION_CHOICES,
    Command,
    FrictionChoice,
    RunPlan,
    Watch,
)
from acceptance_pipeline.physics.engine.rig import PhysicsRig, rig_of
from acceptance_pipeline.physics.engine.stepper import Trace, run_model
from acceptance_pipeline.physics.settings import RunSettings, steps_in
from acceptance_pipeline.physics.world.colliders import Collider


@dataclass(frozen=True, eq=False)
class Run:
    """`name` is its folder in the evidence, and `label` how a reason speaks of it."""

    name: str
    label: str
    plan: RunPlan
    xml: str
    trace: Trace
    assumptions: tuple[Assumption, ...]


@dataclass(frozen=True, eq=False)
class RunNeed:
    """What a check wants simulated, and kept of it."""

    rig: PhysicsRig
    settings: RunSettings
    watch: Watch


def rig_for(context: CheckContext, settings: RunSettings, subject: str) -> PhysicsRig:
    """Raises unless the subject exists, the scene can be run, and every load has its effect."""
    most_steps = steps_in(settings.duration_s, min(settings.timesteps_s))
    if most_steps > context.limits.max_simulation_steps:
        raise ContractError(
            "limit_exceeded",
            f"duration_s and timesteps_s ask for {number(most_steps)} steps in a run; "
            f"max_simulation_steps is {context.limits.max_simulation_steps:,}.",
        )
    for path in (subject, *(load.body for load in settings.loads)):
        context.scene.prim(path)
    rig = rig_of(context, settings.environment, settings.ignore_schemas)
    for load in settings.loads:
        rig.require_moving_body(load.body, role="loaded")
    return rig


def shared_runs(context: CheckContext, need: RunNeed) -> tuple[Run, ...]:
    """The first check with these settings runs them, watching what all of the others need."""
    alike = (other.watch for other in context.needs(RunNeed) if other.settings == need.settings)
    watch = reduce(Watch.__or__, alike, need.watch)
    key = (Run, need.settings, watch)
    return context.shared(key, lambda: simulate(context, need.rig, need.settings, watch))


def simulate(
    context: CheckContext,
    rig: PhysicsRig,
    settings: RunSettings,
    watch: Watch,
    command: Command | None = None,
) -> tuple[Run, ...]:
    """Another choice of friction is run only once a collider that it changes has touched."""
    deadline = time.monotonic() + (settings.timeout_s or math.inf)
    doubtful = {
        path: collider
        for path, collider in rig.colliders.items()
        if len({choice.of(collider) for choice in FRICTION_CHOICES}) > 1
    }
    watch |= Watch(colliders=frozenset(doubtful))
    done: list[tuple[CompiledModel, Trace]] = []
    chosen: list[FrictionChoice] = []
    touching: list[Collider] = []
    while choices := _choices_left(chosen, touching):
        chosen += choices
        _require_room(context, settings, watch, len(chosen))
        plans = [
            RunPlan(rig, settings, timestep_s, choice, watch, command)
            for choice in choices
            for timestep_s in settings.timesteps_s
        ]
        models = [build_model(plan, context.limits.max_friction_pairs) for plan in plans]
        with ThreadPoolExecutor(min(len(models), os.cpu_count() or 1)) as threads:
            traces = list(threads.map(lambda model: run_model(model, deadline), models))
        done += zip(models, traces, strict=True)
        touched = frozenset().union(*(trace.touched for _, trace in done))
        touching = [collider for path, collider in doubtful.items() if path in touched]
    variant = repr(context.variant) if context.variant else ""
    return tuple(_named(variant, model, trace, chosen, touching) for model, trace in done)


def _choices_left(
    chosen: Sequence[FrictionChoice], touching: Sequence[Collider]
) -> list[FrictionChoice]:
    distinct: dict[tuple[float, ...], FrictionChoice] = {}
    for choice in (*chosen, *FRICTION_CHOICES):
        distinct.setdefault(tuple(map(choice.of, touching)), choice)
    return [choice for choice in distinct.values() if choice not in chosen]


def _require_room(context: CheckContext, settings: RunSettings, watch: Watch, choices: int) -> None:
    steps = sum(steps_in(settings.duration_s, timestep_s) for timestep_s in settings.timesteps_s)
    rows = choices * steps * (len(watch.bodies) + len(watch.joints))
    if rows > context.limits.max_trace_rows:
        reason = f"The traces would hold {rows:,} rows; max_trace_rows is "
        raise ContractError("limit_exceeded", f"{reason}{context.limits.max_trace_rows:,}.")


def _named(
    variant: str,
    model: CompiledModel,
    trace: Trace,
    chosen: Sequence[FrictionChoice],
    touching: Sequence[Collider],
) -> Run:
    plan = model.plan
    described = plan.settings.model_dump_json() + repr(plan.command) + variant
    milliseconds = number(plan.timestep_s * 1000, 12)
    name = f"{digest_of_bytes(described.encode())[:8]}-{milliseconds}ms"
    details = []
    assumptions = [*plan.rig.assumptions, *model.assumptions]
    if len({choice.is_static for choice in chosen}) > 1:
        kind = "static" if plan.friction.is_static else "dynamic"
        name += f"-{kind}"
        details.append(f"{kind} friction")
    if bare := [collider.path for collider in touching if not collider.has_friction]:
        name += f"-friction{plan.friction.unauthored:g}"
        details.append(f"friction {plan.friction.unauthored:g} on {listed(bare, 1)}")
        text = f"Friction is not authored on {listed(bare)}, so both 0 and 1 were run."
        assumptions.append(Assumption(text))
    if trace.breach:
        assumptions.append(Assumption(f"At {milliseconds} ms, {trace.breach}."))
    label = f"{milliseconds} ms" + (f" with {' and '.join(details)}" if details else "")
    return Run(name, label, plan, model.xml, trace, tuple(assumptions))
