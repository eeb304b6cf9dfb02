"""What simulating costs beyond the libraries' own work. All times are CPU times.

Trace: building the model and recording one body for 20 simulated seconds, against a bare Python
loop over `mj_step` on the same model. Memory: the growth of Python's peak between a short run and a
long one, over the bytes of the rows added.

Props: 100 different props go through `evaluate` with `sim-ready-prop` in one warm process. The
libraries' share is the time inside their main calls, which are timed in the worker, over that of
both processes. Those calls judge (OpenUSD, NVIDIA's rules, MuJoCo) or draw (Embree, Pillow's
encoder), and each part is printed. Small calls, such as reading an attribute, count as ours, and so
do tables, hashes and the report. Beside it stands a stricter figure: a bare script that opens each
stage, runs the same rules and the parser, and steps each run's `model.xml` without recording.

Robot: a six-joint arm with mesh colliders goes through `evaluate` with `sim-ready-robot`, against
a script that only loads each run's `model.xml` and steps it. Every verdict is asserted.
"""

import json
import math
import random
import tracemalloc

import mujoco
import usd_validation_nvidia
from pxr import Usd, UsdPhysics, UsdValidation

from acceptance_pipeline import evaluate
from acceptance_pipeline.catalogue.profile import profile
from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.result import Verdict
from acceptance_pipeline.evaluation.workers import borrow_worker, return_worker
from acceptance_pipeline.fixtures import machines, props, robots
from acceptance_pipeline.fixtures.ramp import ramp
from acceptance_pipeline.intake.admission import Admission
from acceptance_pipeline.intake.scene_source import SceneSource
from acceptance_pipeline.physics.engine.model import build_model
from acceptance_pipeline.physics.engine.plan import FrictionChoice, RunPlan, Watchlist
from acceptance_pipeline.physics.engine.rig import rig_of
from acceptance_pipeline.physics.engine.stepper import run_model
from acceptance_pipeline.physics.settings import RunSettings
from acceptance_pipeline.scene.stage import Scene
from benchmarks.ratio import Ratio, cpu_s, own_cpu_s

PROPS = 100
# Enough for each kind to have imported what it needs.
WARMING_PROPS = 20
ARMS = 24
ROW_BYTES = 8 * 8


def measure(scratch):
    arm = machines.transfer_arm(machines.STIFF_STIFFNESS)
    for name, text, body in (("ramp", ramp(0.65), "/World/Block"), ("arm", arm, "/World/Forearm")):
        rig = _rig(_delivery(scratch / name, text))
        yield _trace_speed(name, rig, body)
    yield _trace_memory(rig, body)
    yield _props(scratch)
    yield _robot(scratch)


def _delivery(folder, text):
    folder.mkdir()
    (folder / "scene.usda").write_text(text)
    return folder


def _rig(folder):
    scene, nothing = Scene(folder, "scene.usda"), Admission(files={})
    context = CheckContext(folder, nothing, folder, frozenset(), "owner", Limits(), lambda: scene)
    return rig_of(context, None, ())


def _model(rig, body, duration_s):
    watch = Watchlist(bodies=frozenset([body] if body else []))
    plan = RunPlan(rig, RunSettings(duration_s=duration_s), 0.001, FrictionChoice(), watch)
    return build_model(plan, Limits().max_friction_pairs)


def _trace_speed(name, rig, body):
    unwatched = _model(rig, None, 20)

    def bare():
        model, data = unwatched.compiled, mujoco.MjData(unwatched.compiled)
        for _ in range(unwatched.plan.steps):
            mujoco.mj_step(model, data)

    bare_s = own_cpu_s(bare, repeats=5)
    ours_s = own_cpu_s(lambda: run_model(_model(rig, body, 20), math.inf), repeats=5)
    detail = f"{20_000 / ours_s:,.0f} against {20_000 / bare_s:,.0f} steps a second"
    return Ratio(
        f"trace speed over a bare loop, {name}", bare_s / ours_s, 0.6, detail, at_least=True
    )


def _trace_memory(rig, body):
    peaks = []
    for duration_s in (10, 110):
        tracemalloc.start()
        run_model(_model(rig, body, duration_s), math.inf)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    per_step = (peaks[1] - peaks[0]) / 100_000
    detail = f"{per_step:.0f} bytes a step; a row holds {ROW_BYTES}"
    return Ratio("memory growth over the recorded rows", per_step / ROW_BYTES, 1.25, detail)


def _prop(generator):
    """A scene, and whether it is sound. A lamp stands unless its arm reaches far out."""
    reach_m = generator.choice([generator.uniform(0.05, 0.1), generator.uniform(0.35, 0.4)])
    kinds = (
        lambda: (props.crate(generator.uniform(0.2, 0.8), mass_kg=generator.uniform(4, 30)), True),
        lambda: (props.lamp(reach_m), reach_m < 0.2),
        lambda: (props.cabinet(generator.uniform(0.2, 0.6)), True),
        lambda: (props.stool(generator.uniform(0.008, 0.014)), True),
    )
    return generator.choice(kinds)()


def _judge(scratch, name, deliveries):
    contract = scratch / f"{name}.json"
    contract.write_text(json.dumps({"include": [name], "checks": []}))
    for folder, is_sound in deliveries:
        result = evaluate(folder, contract, out=scratch / "evidence" / folder.name).result
        assert result.verdict is (Verdict.ACCEPT if is_sound else Verdict.REJECT), folder.name


def _props(scratch):
    generator = random.Random(7)
    scenes = [_prop(generator) for _ in range(PROPS + WARMING_PROPS)]
    deliveries = [
        (_delivery(scratch / f"prop-{number}", text), is_sound)
        for number, (text, is_sound) in enumerate(scenes)
    ]
    others, warming = deliveries[:PROPS], deliveries[PROPS:]
    first = warming[0]

    def bare(some):
        for folder, _ in some:
            _libraries_alone(folder, scratch / "evidence" / folder.name)

    _judge(scratch, "sim-ready-prop", warming)
    bare([first])
    _in_the_worker("start", first[0])
    ours_s = cpu_s(lambda: _judge(scratch, "sim-ready-prop", others))
    inside_s = _in_the_worker("spent_s", first[0])
    bare_s = cpu_s(lambda: bare(others))
    detail = (
        f"of {ours_s:.1f} s, {inside_s['judging'] / ours_s:.2f} in judging and "
        f"{inside_s['drawing'] / ours_s:.2f} in drawing; a bare script takes {bare_s / ours_s:.2f}"
    )
    name = f"libraries' share of {PROPS} props"
    return Ratio(name, sum(inside_s.values()) / ours_s, 0.5, detail, at_least=True)


def _robot(scratch):
    first, *others = [
        (_delivery(scratch / f"robot-{number}", robots.arm(60 + number)), True)
        for number in range(ARMS + 1)
    ]
    holds = next(check for check in profile("sim-ready-robot").checks if check.id == "robot.holds")

    def bare():
        for folder, _ in others:
            _step_each_run(scratch / "evidence" / folder.name, holds.parameters["duration_s"])

    _judge(scratch, "sim-ready-robot", [first])
    _in_the_worker("spent_s", first[0])
    ours_s = cpu_s(lambda: _judge(scratch, "sim-ready-robot", others))
    inside_s = sum(_in_the_worker("spent_s", first[0]).values())
    bare_s = cpu_s(bare)
    detail = (
        f"{ours_s / ARMS:.2f} s against {bare_s / ARMS:.3f} s an arm; "
        f"the libraries' main calls alone take {inside_s / bare_s:.1f} times the script"
    )
    return Ratio("sim-ready-robot over a bare script, six joints", ours_s / bare_s, 3, detail)


def _in_the_worker(function, folder):
    worker = borrow_worker()
    arguments = (SceneSource(folder, "scene.usda"), f"benchmarks.library_time:{function}")
    answer = worker.call("with_source", arguments, "Timing the libraries", Limits())
    return_worker(worker)
    return answer


def _libraries_alone(folder, evidence):
    parameters = {check.id: check.parameters for check in profile("sim-ready-prop").checks}
    stage = Usd.Stage.Open(str(folder / "scene.usda"))
    names = parameters["prop.usd_rules"]["validators"]
    validators = UsdValidation.ValidationRegistry().GetOrLoadValidatorsByName(names)
    UsdValidation.ValidationContext(validators).Validate(stage)
    engine = usd_validation_nvidia.ValidationEngine(init_rules=False)
    for rule in parameters["prop.nvidia_rules"]["rules"]:
        engine.enable_rule(getattr(usd_validation_nvidia, rule))
    engine.validate(stage)
    UsdPhysics.UsdPhysicsLoadStageFromPrimRange(stage, ["/"])
    _step_each_run(evidence, parameters["prop.drop"]["duration_s"])


def _step_each_run(evidence, duration_s):
    for run in (evidence / "simulation").iterdir():
        model = mujoco.MjModel.from_xml_path(str(run / "model.xml"))
        mujoco.mj_step(model, mujoco.MjData(model), round(duration_s / model.opt.timestep))
