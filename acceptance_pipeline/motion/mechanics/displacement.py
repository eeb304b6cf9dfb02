"""How far a prim has moved between two moments, wherever it started."""

import numpy as np

from acceptance_pipeline.checking.absence import absence_as_missing_evidence
from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged
from acceptance_pipeline.contract.quantities import compared, quantity
from acceptance_pipeline.motion.faults import authored_motion, unit_vector, vector, way
from acceptance_pipeline.motion.mechanics.parameters import DisplacementParameters
from acceptance_pipeline.motion.parameters import Anchor
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.timeline import CodeWindow
from acceptance_pipeline.motion.setting import RESOLUTION_M, Setting, too_near
from acceptance_pipeline.motion.watch import Watch, conversion_error, with_evidence


@absence_as_missing_evidence()
def relative_motion(context: CheckContext, parameters: DisplacementParameters) -> Outcome:
    clock, path, tolerance_m = context.scene.clock(), parameters.path, parameters.tolerance_m
    codes = [clock.time_code(time_s) for time_s in (parameters.start_s, parameters.end_s)]
    setting = Setting(context, clock, CodeWindow(*codes))
    watch = Watch.of(setting, path, parameters.drawn)
    point = watch.riding_point(Anchor(path=path))
    first_m, last_m = point.positions(np.array(codes)) * setting.meters
    moved_m = last_m - first_m
    if not np.isfinite(moved_m).all():
        reason = f"{path} has no usable transform {setting.during}. Author finite values."
        raise MissingEvidenceError("transform_not_finite", reason)
    asked = [axis for axis, delta_m in enumerate(parameters.delta_m) if delta_m is not None]
    wanted_m = moved_m.copy()
    wanted_m[asked] = [parameters.delta_m[axis] for axis in asked]
    lacking_m = wanted_m - moved_m
    axis = max(asked, key=lambda axis: (abs(lacking_m[axis]), abs(wanted_m[axis])))
    error_m = abs(float(lacking_m[axis]))
    moved, wanted = compared(round(moved_m[axis], 9), wanted_m[axis], "m")
    reason = (
        f"{path} moves {moved} along {'XYZ'[axis]} {setting.during}; it must move {wanted}, to "
        f"within {quantity(tolerance_m, 'm')}."
    )
    measure = Measure(
        error_m,
        tolerance_m,
        "m",
        at_s=parameters.end_s,
        subject=path,
        expected_m=vector(first_m + wanted_m),
        actual_m=vector(last_m),
    )
    faults = []
    if direction := unit_vector(lacking_m):
        distance, at = quantity(float(length(lacking_m)), "m", 3), setting.frames(*[codes[1]] * 2)
        fault = Fault(
            path,
            reason,
            f"Move {path} {distance} along {way(direction)} {at}.",
            observed=error_m,
            limit=tolerance_m,
            unit="m",
            at_s=parameters.end_s,
            world_m=vector(last_m),
            direction=direction,
            authored=authored_motion(setting, [point], codes[1], watch.mover.prim),
        )
        faults.append(fault)
    is_within = error_m <= tolerance_m + RESOLUTION_M
    outcome = judged(is_within, "displacement_off", reason, measure=measure, faults=tuple(faults))
    doubt_m = 2 * conversion_error(point, setting.kinematics.spans([point])) * setting.meters
    if abs(error_m - tolerance_m) < doubt_m:
        outcome = too_near(reason, measure=measure)
    return watch.unless_hidden(with_evidence(outcome, [watch], codes), codes)
