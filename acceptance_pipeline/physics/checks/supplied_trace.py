"""Another engine's recorded trace, tied by a receipt to the delivered bytes."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.documents import read_document, validate
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import Assumption, Outcome, failed, passed, unknown
from acceptance_pipeline.contract.parameters import Positive, RelativeFile, Sha256
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.contract.waypoints import read_waypoints
from acceptance_pipeline.physics.distances import polyline, stated, straying
from acceptance_pipeline.physics.parameters import TraceTracking
from acceptance_pipeline.scene.geometry import Array

# Times are rounded when they are written, but a missing row doubles a gap.
_LONGEST_GAP_STEPS = 1.5
_END_SLACK_S = 1e-3


class TraceEngine(Stored):
    name: str = Field(min_length=1, max_length=200)
    version: str = Field(min_length=1, max_length=200)


class TraceFile(Stored):
    path: RelativeFile
    sha256: Sha256


class Receipt(Stored):
    """Paths are relative to the delivery."""

    engine: TraceEngine
    timestep_s: Positive = Field(allow_inf_nan=False)
    files: dict[RelativeFile, Sha256]
    trace: TraceFile
    assumptions: tuple[str, ...] = ()


def tracking(context: CheckContext, parameters: TraceTracking) -> Outcome:
    path_s, path_m = polyline(context.waypoints(parameters))
    receipt = _receipt(context, parameters.receipt)
    name, most_bytes = receipt.trace.path, context.limits.max_table_bytes
    rows = read_waypoints(context.delivered_file(name), most_bytes, MissingEvidenceError)
    times_s, points_m = polyline(rows)
    _require_coverage(name, times_s, path_s, receipt.timestep_s)

    measure, at_s, errors_m = straying(times_s, points_m, path_s, path_m, parameters.tolerance_m)
    context.record_curve(name, at_s, errors_m, "m")
    context.record_path("required", path_s, path_m)
    context.record_path(name, times_s, points_m)
    engine = f"{receipt.engine.name} {receipt.engine.version}"
    receipt_sha256 = context.admission.files[parameters.receipt]
    reason = f"{name} {stated('is {} off the path', measure)} The trace was supplied, and not rerun"
    if not measure.observed <= parameters.tolerance_m:
        fix = "Correct the mechanism or its commands, and supply a new run."
        fault = Fault(name, f"{reason}.", fix, None, measure.observed, measure.limit, "m")
        outcome = failed(
            "path_off",
            f"{reason}.",
            faults=(replace(fault, at_s=measure.at_s, world_m=measure.actual_m),),
        )
    elif parameters.receipt_sha256 not in (None, receipt_sha256):
        outcome = unknown("trace_unvouched", f"{reason}, and receipt_sha256 names another receipt.")
    elif parameters.receipt_sha256 or parameters.trust_supplied:
        outcome = passed(f"{reason}.")
    else:
        advice = "it passes only if the contract has its receipt_sha256, or trust_supplied"
        outcome = unknown("trace_unvouched", f"{reason}: {advice}.")
    return replace(
        outcome,
        measure=replace(measure, subject=name),
        observations={
            "basis": "supplied",
            "engine": receipt.engine.model_dump(),
            "timestep_s": receipt.timestep_s,
            "rows": len(times_s),
            "receipt_sha256": receipt_sha256,
        },
        assumptions=tuple(
            Assumption(f"The receipt says: {text:.500}") for text in receipt.assumptions[:50]
        ),
        proves=f"The trace that the receipt credits to {engine}, at steps of "
        f"{quantity(receipt.timestep_s, 's')}, follows the path until {quantity(path_s[-1], 's')}.",
    )


def _receipt(context: CheckContext, name: str) -> Receipt:
    """A receipt that matches the delivery."""
    fault, delivered = MissingEvidenceError, context.admission.files
    data = read_document(context.delivered_file(name), context.limits.max_table_bytes, fault)
    receipt = validate(Receipt, data, name, fault)
    for path in context.admission.scene_files():
        if path not in receipt.files:
            raise fault("receipt_stale", f"{name} does not list {path}, which the scene uses.")
    for path, sha256 in [*receipt.files.items(), (receipt.trace.path, receipt.trace.sha256)]:
        context.delivered_file(path)
        if delivered[path] != sha256:
            reason = f"{path} is not the file that {name} lists. Supply a run of these bytes."
            raise fault("receipt_stale", reason)
    return receipt


def _require_coverage(name: str, times_s: Array, path_s: Array, timestep_s: float) -> None:
    slack_s = min(timestep_s / 2, _END_SLACK_S)
    if times_s[0] > path_s[0] + slack_s or times_s[-1] < path_s[-1] - slack_s:
        raise MissingEvidenceError(
            "trace_incomplete",
            f"{name} runs from {quantity(times_s[0], 's')} to {quantity(times_s[-1], 's')}, but "
            f"the path from {quantity(path_s[0], 's')} to {quantity(path_s[-1], 's')}.",
        )
    is_needed = (times_s[1:] > path_s[0]) & (times_s[:-1] < path_s[-1])
    is_gap = is_needed & (np.diff(times_s) > _LONGEST_GAP_STEPS * timestep_s)
    if is_gap.any():
        row = is_gap.argmax()
        raise MissingEvidenceError(
            "trace_incomplete",
            f"{name} has no rows between {quantity(times_s[row], 's')} and "
            f"{quantity(times_s[row + 1], 's')}, but its step is {quantity(timestep_s, 's')}.",
        )
