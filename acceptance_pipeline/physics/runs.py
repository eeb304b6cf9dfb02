"""Every run that a check must be judged on: each timestep, with each friction that could apply."""

import math
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.digests import digest_of_bytes
from acceptance_pipeline.contract.errors import ContractError, ToolError
from acceptance_pipeline.contract.outcome import Assumption
from acceptance_pipeline.contract.quantities import listed, number
from acceptance_pipeline.physics.engine.contact_laws import ignores_restitution
from acceptance_pipeline.physics.engine.model import CompiledModel, build_model
from acceptance_pipeline.physics.engine.moments import RunMoment
from acceptance_pipeline.physics.engine.passives import approximated
from acceptance_pipeline.physics.engine.plan import (
    FRICTION_CHOICES,
    Command,
    FrictionChoice,
    RunPlan,
    Watchlist,
)
from acceptance_pipeline.physics.engine.rig import PhysicsRig, rig_of, with_hulls_split
from acceptance_pipeline.physics.engine.stepper import Trace, run_model
from acceptance_pipeline.physics.settings import RunSettings, steps_in
from acceptance_pipeline.physics.world.colliders import Collider

_MOST_REFINED_STEPS = 200_000
_THREADS = ThreadPoolExecutor(os.cpu_count())


@dataclass(frozen=True, eq=False)
class Run:
    """`name` is its folder in the evidence, and `label` how a reason speaks of it.

    `approximated` names what this run adds to its twin, which MuJoCo can only come near to.
    """

    name: str
    label: str
    model: CompiledModel
    trace: Trace
    assumptions: tuple[Assumption, ...]
    approximated: tuple[str, ...] = ()

    @property
    def plan(self) -> RunPlan:
        return self.model.plan

    def moment(self, row: int) -> RunMoment:
        return RunMoment(self.model, self.trace, row)


@dataclass(frozen=True, eq=False)
class RunNeed:
    """What a check wants simulated, and kept of it."""

    rig: PhysicsRig
    settings: RunSettings
    watch: Watchlist


def rig_for(context: CheckContext, settings: RunSettings, *subjects: str) -> PhysicsRig:
    """Raises unless the subjects exist, the scene can be run, and every load has its effect."""
    most_steps = steps_in(settings.duration_s, min(settings.timesteps_s))
    if most_steps > context.limits.max_simulation_steps:
        raise ContractError(
            "limit_exceeded",
            f"duration_s and timesteps_s ask for {number(most_steps)} steps in a run; "
            f"max_simulation_steps is {context.limits.max_simulation_steps:,}.",
        )
    for path in (*subjects, *(load.body for load in settings.loads)):
        context.scene.prim(path)
    rig = rig_of(context, settings.environment, settings.ignore_schemas)
    for load in settings.loads:
        rig.require_moving_body(load.body, role="loaded")
    return rig


def shared_runs(context: CheckContext, need: RunNeed) -> tuple[Run, ...]:
    """The first check with these settings runs them, watching what all of the others need."""
    alike = (other.watch for other in context.needs(RunNeed) if other.settings == need.settings)
    watch = reduce(Watchlist.__or__, alike, need.watch)
    key = (Run, need.settings, watch)
    return context.shared(key, lambda: simulate(context, need.rig, need.settings, watch))


def commanded_runs(
    context: CheckContext, rig: PhysicsRig, settings: RunSettings, command: Command
) -> tuple[Run, ...]:
    watch, key = Watchlist(joints=frozenset([command.joint])), (Command, settings, repr(command))
    return context.shared(key, lambda: simulate(context, rig, settings, watch, command))


def simulate(
    context: CheckContext,
    rig: PhysicsRig,
    settings: RunSettings,
    watch: Watchlist,
    command: Command | None = None,
) -> tuple[Run, ...]:
    """If a hull that stands in for a concave mesh is touched, all is run again with its parts."""
    if not rig.hulled:
        return _refined_runs(context, rig, settings, watch, command)
    sensing = watch | Watchlist(colliders=rig.hulled)
    try:
        runs = _refined_runs(context, rig, settings, sensing, command)
        met = rig.hulled & frozenset().union(*(run.trace.touched for run in runs))
    except ToolError:
        met = rig.hulled  # The hulls may be what broke the run.
    if not met:
        return runs
    return simulate(context, with_hulls_split(context, rig, met), settings, watch, command)


def _refined_runs(
    context: CheckContext,
    rig: PhysicsRig,
    settings: RunSettings,
    watch: Watchlist,
    command: Command | None,
) -> tuple[Run, ...]:
    """If a constraint gives way, all is run again with shorter steps and stiffer contacts."""
    deadline = time.monotonic() + (settings.timeout_s or math.inf)
    plan = RunPlan(rig, settings, 0.0, FrictionChoice(), watch, command)
    runs = _every_run(context, plan, settings.timesteps_s, deadline)
    breaches = [run.trace.breach for run in runs if run.trace.breach]
    steps = steps_in(settings.duration_s, min(settings.timesteps_s))
    affordable = min(context.limits.max_simulation_steps, _MOST_REFINED_STEPS) // steps
    if not breaches or affordable < 1 or not all(breach.refinement for breach in breaches):
        return runs
    factor = min(2 ** math.ceil(math.log2(max(each.refinement for each in breaches))), affordable)
    timesteps_s = [timestep_s / factor for timestep_s in settings.timesteps_s]
    try:
        refined = _every_run(context, replace(plan, is_refined=True), timesteps_s, deadline)
    except (ToolError, ContractError):
        return runs  # Whose breach then keeps them from deciding.
    why = Assumption(f"At the contract's timesteps {breaches[0].clause}, so finer ones were run.")
    return tuple(replace(run, assumptions=(why, *run.assumptions)) for run in refined)


def _every_run(
    context: CheckContext, plan: RunPlan, timesteps_s: Sequence[float], deadline: float
) -> tuple[Run, ...]:
    """Another friction, or a bounce, is run only once a collider that it changes has touched."""
    colliders = plan.rig.colliders
    doubtful = [
        collider
        for collider in colliders.values()
        if len({choice.of(collider) for choice in FRICTION_CHOICES}) > 1
    ]
    bouncy = [found for found in colliders.values() if found.surface.restitution]
    bouncy = [] if ignores_restitution(plan) else bouncy
    sensed = frozenset(collider.path for collider in (*doubtful, *bouncy))
    plan = replace(plan, watch=plan.watch | Watchlist(colliders=sensed))
    done: dict[tuple[FrictionChoice, bool, float], tuple[CompiledModel, Trace]] = {}
    chosen: list[FrictionChoice] = []
    touched = frozenset[str]()
    while True:
        touching = [collider for collider in doubtful if collider.path in touched]
        chosen += _choices_left(chosen, touching)
        bounces = [f"the restitution of {each.path}" for each in bouncy if each.path in touched]
        inexact = (*bounces, *approximated(plan.rig))
        wanted = list(product(chosen, (False, True) if inexact else (False,), timesteps_s))
        if not (left := [key for key in wanted if key not in done]):
            break
        _require_room(context, plan, [timestep_s for *_, timestep_s in wanted])
        plans = [
            replace(plan, friction=friction, approximates=approximates, timestep_s=timestep_s)
            for friction, approximates, timestep_s in left
        ]
        done.update(zip(left, _run_side_by_side(context, plans, deadline), strict=True))
        touched = touched.union(*(trace.touched for _, trace in done.values()))
    return tuple(_named(context, *each, chosen, touching, inexact) for each in done.values())


def _run_side_by_side(
    context: CheckContext, plans: Sequence[RunPlan], deadline: float
) -> list[tuple[CompiledModel, Trace]]:
    models = [build_model(plan, context.limits.max_friction_pairs) for plan in plans]
    started = [_THREADS.submit(run_model, model, deadline) for model in models]
    wait(started)
    traces = [each.result() for each in started]
    if any(trace.is_speeding for trace in traces):
        governed = [replace(plan, is_governed=True) for plan in plans]
        return _run_side_by_side(context, governed, deadline)
    return list(zip(models, traces, strict=True))


def _choices_left(
    chosen: Sequence[FrictionChoice], touching: Sequence[Collider]
) -> list[FrictionChoice]:
    distinct: dict[tuple[float, ...], FrictionChoice] = {}
    for choice in (*chosen, *FRICTION_CHOICES):
        distinct.setdefault(tuple(map(choice.of, touching)), choice)
    return [choice for choice in distinct.values() if choice not in chosen]


def _require_room(context: CheckContext, plan: RunPlan, timesteps_s: Sequence[float]) -> None:
    steps = sum(steps_in(plan.settings.duration_s, timestep_s) for timestep_s in timesteps_s)
    rows = steps * (len(plan.watch.bodies) + len(plan.watch.joints))
    if rows > context.limits.max_trace_rows:
        reason = f"The traces would hold {rows:,} rows; max_trace_rows is "
        raise ContractError("limit_exceeded", f"{reason}{context.limits.max_trace_rows:,}.")


def _named(
    context: CheckContext,
    model: CompiledModel,
    trace: Trace,
    chosen: Sequence[FrictionChoice],
    touching: Sequence[Collider],
    inexact: tuple[str, ...],
) -> Run:
    plan = model.plan
    described = plan.settings.model_dump_json() + repr(plan.command) + plan.rig.apparatus.name
    described += repr(context.variant) if context.variant else ""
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
    if plan.approximates:
        name += "-approximate"
        details.append(listed(inexact, 1))
        text = f"MuJoCo only comes near to {listed(inexact, 3)}, so it was run with and without."
        assumptions.append(Assumption(text))
    if plan.is_refined:
        name += "-stiff"
        details.append("stiff contacts")
    if plan.is_governed:
        assumptions.append(Assumption("A joint reaches its velocity limit, and is held to it."))
    if trace.breach:
        assumptions.append(Assumption(f"At {milliseconds} ms, {trace.breach.clause}."))
    label = f"{milliseconds} ms" + (f" with {' and '.join(details)}" if details else "")
    return Run(name, label, model, trace, tuple(assumptions), inexact if plan.approximates else ())
