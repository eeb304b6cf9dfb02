"""The declarations of this package's checks."""

from acceptance_pipeline.contract.declaration import Aspect, Check, Pack, Stage
from acceptance_pipeline.contract.parameters import Parameters
from acceptance_pipeline.physics import parameters
from acceptance_pipeline.physics.inspection import packs as inspection

_ONLY_SIMULATED = (
    "It does not show what a real object or another engine does, or what happens after the run "
    "ends. Masses and frictions are taken as authored."
)


def _check(
    name: str,
    model: type[Parameters],
    run: str,
    proves: str,
    does_not_prove: str = _ONLY_SIMULATED,
    shares_runs: bool = True,
) -> Check:
    """A check that shares its runs states what it watches in the `needs` of its module."""
    function = f"acceptance_pipeline.physics.checks.{run}"
    return Check(
        name,
        Stage.SIMULATION,
        model,
        proves,
        does_not_prove,
        function,
        reads=(Aspect.PHYSICS,),
        needs=f"{function.partition(':')[0]}:needs" if shares_runs else None,
    )


_SIMULATION = (
    _check(
        "displacement",
        parameters.Displacement,
        "bodies:displacement",
        "In MuJoCo, the body's origin stays within the limit of its start at every step.",
    ),
    _check(
        "final_position",
        parameters.FinalPosition,
        "bodies:final_position",
        "In MuJoCo, the body's origin ends within tolerance of the required point.",
    ),
    _check(
        "settles",
        parameters.Settles,
        "bodies:settles",
        "In MuJoCo, the body's origin drifts no more than the limit over the last window.",
    ),
    _check(
        "tracking",
        parameters.Tracking,
        "bodies:tracking",
        "In MuJoCo, the point is within tolerance of the path at every step along it.",
    ),
    _check(
        "joint_final",
        parameters.JointFinal,
        "joints:joint_final",
        "In MuJoCo, the joint ends within tolerance of the required position.",
    ),
    _check(
        "stroke",
        parameters.Stroke,
        "joints:stroke",
        "In MuJoCo, the joint's highest and lowest positions lie at least that far apart.",
    ),
    _check(
        "rests",
        parameters.Rests,
        "rests:rests",
        "In MuJoCo, the body comes to rest with its visible geometry on the owner's floor.",
    ),
    _check(
        "joint_sweep",
        parameters.JointSweep,
        "sweep:joint_sweep",
        "In MuJoCo, the joint reaches both ends of its range when it alone is commanded.",
        shares_runs=False,
    ),
    _check(
        "holds_pose",
        parameters.HoldsPose,
        "holds:holds_pose",
        "In MuJoCo, no point of a moving body gets further than the limit from its start.",
    ),
    _check(
        "step_response",
        parameters.StepResponse,
        "step:step_response",
        "In MuJoCo, the joint's drive answers a step with no more overshoot, and settles in time.",
        shares_runs=False,
    ),
    _check(
        "grips",
        parameters.Grips,
        "grips:grips",
        "In MuJoCo, the delivered gripper keeps hold of the owner's box once that is let go.",
        shares_runs=False,
    ),
    _check(
        "graspable",
        parameters.Graspable,
        "graspable:graspable",
        "In MuJoCo, two jaws lift the prop, hold it through a gentle shake and let it go.",
        shares_runs=False,
    ),
)

_TRACE = _check(
    "tracking",
    parameters.TraceTracking,
    "supplied_trace:tracking",
    "A supplied trace, whose receipt names these bytes, is within tolerance of the path.",
    "It does not show that any engine produced the trace: it was supplied, and not rerun.",
    shares_runs=False,
)

_INCLINE = _check(
    "displacement",
    parameters.Incline,
    "incline:displacement",
    "In MuJoCo, the block on the fixed 20° ramp stays within the limit along the slope.",
    shares_runs=False,
)

PACKS: tuple[Pack, ...] = (
    Pack("physics.simulation", ("1.0.0",), _SIMULATION),
    inspection.MODEL,
    Pack("physics.trace", ("1.0.0",), (_TRACE,)),
    inspection.PROVENANCE,
    Pack("physics.incline-worker", ("0.1.0", "0.2.0"), (_INCLINE,)),
)
