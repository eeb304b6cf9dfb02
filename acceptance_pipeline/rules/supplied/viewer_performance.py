"""How quickly a viewer drew the scene, by the frame times in a receipt."""

import math
import statistics
from dataclasses import replace
from typing import Literal

from pydantic import Field

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.model import Text
from acceptance_pipeline.contract.outcome import Measure, Outcome, judged, unknown
from acceptance_pipeline.contract.parameters import NonNegative, Positive
from acceptance_pipeline.contract.quantities import compared, counted, quantity
from acceptance_pipeline.rules.supplied.parameters import Side, System, ViewerPerformance
from acceptance_pipeline.rules.supplied.receipts import (
    Attachment,
    RunReceipt,
    on_the_owners_word,
    read_receipt,
    require_agreed_run,
)


class ViewerReceipt(RunReceipt):
    viewer: System
    resolution: tuple[Side, Side]
    camera_path: Attachment
    warmup_seconds: NonNegative
    frame_seconds: tuple[Positive, ...] = Field(min_length=1, max_length=100_000)
    method: Text
    measurement: Literal["rendered_frame_duration", "draw_callback_duration"]


def viewer_performance(context: CheckContext, parameters: ViewerPerformance) -> Outcome:
    name = parameters.receipt
    receipt = read_receipt(context, name, ViewerReceipt)
    fields = {
        "viewer": (receipt.viewer, parameters.viewer),
        "resolution": (receipt.resolution, parameters.resolution),
        "camera_path": (receipt.camera_path.sha256, parameters.camera_path_sha256),
    }
    require_agreed_run(context, name, receipt, fields, [receipt.camera_path])
    if faults := _shortcomings(receipt, parameters):
        reason = " ".join(f"{fault.finding} {fault.fix}" for fault in faults)
        return unknown("timing_insufficient", reason, faults=tuple(faults))
    reported = _judge(receipt, parameters)
    return on_the_owners_word(context, name, receipt, parameters.verification, reported)


def _shortcomings(receipt: ViewerReceipt, parameters: ViewerPerformance) -> list[Fault]:
    name, faults = parameters.receipt, []
    if receipt.measurement != "rendered_frame_duration":
        finding = f"{name} times draw callbacks, which return before a frame is drawn."
        faults.append(Fault(name, finding, "Time the rendered frames."))
    if len(receipt.frame_seconds) < parameters.min_frames:
        finding = f"{name} times {counted(len(receipt.frame_seconds), 'frame')}."
        faults.append(Fault(name, finding, f"Time at least {parameters.min_frames:,}."))
    if receipt.warmup_seconds < parameters.min_warmup_seconds:
        finding = f"The viewer warmed up for {quantity(receipt.warmup_seconds, 's')}."
        fix = f"Give it at least {quantity(parameters.min_warmup_seconds, 's')}."
        faults.append(Fault(name, finding, fix))
    return faults


def _judge(receipt: ViewerReceipt, parameters: ViewerPerformance) -> Outcome:
    name, times_s = parameters.receipt, sorted(receipt.frame_seconds)
    median_fps = 1 / statistics.median(times_s)
    p95_s = times_s[math.ceil(95 * len(times_s) / 100) - 1]
    rate = Measure(median_fps, parameters.minimum_median_fps, "fps", "at_least", subject=name)
    slowest = Measure(p95_s, parameters.maximum_p95_frame_seconds, "s", subject=name)
    of_rate = "The median frame rate is {}; the minimum is {}.".format(
        *compared(median_fps, parameters.minimum_median_fps, "fps")
    )
    of_slowest = "95% of the frames take at most {}; the limit is {}.".format(
        *compared(p95_s, parameters.maximum_p95_frame_seconds, "s")
    )
    faults = tuple(
        Fault(name, finding, fix, None, measure.observed, measure.limit, measure.unit)
        for measure, finding, fix in (
            (rate, of_rate, "Make the scene lighter to draw, and time it again."),
            (slowest, of_slowest, "Lighten the views with the slowest frames, and time it again."),
        )
        if measure.excess > 0
    )
    outcome = judged(
        not faults,
        "viewer_slow",
        f"{of_rate} {of_slowest}",
        measure=max(rate, slowest, key=lambda measure: measure.excess),
        faults=faults,
    )
    seen = {"frames": len(times_s), "median_fps": median_fps, "p95_frame_seconds": p95_s}
    return replace(outcome, observations=seen)
