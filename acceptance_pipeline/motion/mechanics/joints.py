"""Two points that must stay together, or that may only slide apart along one axis."""

from dataclasses import dataclass, field, replace

import numpy as np

from acceptance_pipeline.checking.absence import absence_as_missing_evidence
from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.outcome import Outcome, Status, worst_first
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.motion import causes
from acceptance_pipeline.motion.gaps import connection
from acceptance_pipeline.motion.mechanics.parameters import SlidingParameters
from acceptance_pipeline.motion.mechanics.stops import Proof, Stop, scatter
from acceptance_pipeline.motion.parameters import ConnectionParameters
from acceptance_pipeline.motion.proof.envelope import length
from acceptance_pipeline.motion.proof.points import Gap, OtherPoint, WatchedPoint
from acceptance_pipeline.motion.setting import Setting
from acceptance_pipeline.motion.watch import conversion_error, watch_anchors, with_evidence
from acceptance_pipeline.scene.geometry import Array, unit


@dataclass(frozen=True)
class _Travel(Gap):
    """The signed part of a gap along an axis.

    A gap's bounds hold for any measure that is convex and changes no faster than the gap does.
    """

    axis: Array = field(kw_only=True)

    def _norm(self, vectors: Array) -> Array:
        return vectors @ self.axis


@dataclass(frozen=True)
class _Lateral(_Travel):
    """The rest of the gap."""

    def _norm(self, vectors: Array) -> Array:
        return length(self.across(vectors))

    def across(self, vectors: Array) -> Array:
        return vectors - np.outer(vectors @ self.axis, self.axis)


@absence_as_missing_evidence()
def attachment(context: CheckContext, parameters: ConnectionParameters) -> Outcome:
    return connection(context, parameters)


@absence_as_missing_evidence()
@causes.diagnosed(causes.wrapped_keys, causes.radians)
def sliding(context: CheckContext, parameters: SlidingParameters) -> Outcome:
    setting = Setting.over(context, parameters.interval_s)
    watches, points = watch_anchors(setting, parameters)
    spans = setting.kinematics.spans(points)
    doubt_m = sum(conversion_error(point, spans) for point in points) * setting.meters
    paths = (point.envelope(spans.starts, spans.ends) for point in points)
    scatter_m = sum(map(scatter, paths)) * setting.meters
    proof = Proof(setting, points[::-1], spans, parameters.numeric_margin_m, doubt_m, scatter_m)
    stops = _stops(parameters, points[0], points[1], setting.meters)
    findings = list(map(proof.search, stops))
    outcomes = list(map(proof.judge, stops, findings))
    ranked = worst_first(outcomes, key=lambda each: each)
    outcome = replace(ranked[0], faults=tuple(fault for each in ranked for fault in each.faults))
    if outcome.status is Status.PASS:
        outcome = replace(outcome, reason=_all_well(setting, parameters, outcomes))
    outcome = with_evidence(outcome, watches[::-1], [finding.at for finding in findings])
    return watches[0].unless_hidden(watches[1].unless_hidden(outcome))


def _all_well(setting: Setting, parameters: SlidingParameters, outcomes: list[Outcome]) -> str:
    lengths_m = (each.measure.observed for each in outcomes if each.measure)
    widest, least, most = (quantity(round(each, 7), "m", 4) for each in lengths_m)
    return (
        f"At every moment {setting.during}, {parameters.b.path} is within {widest} of the axis "
        f"through {parameters.a.path}, and between {least} and {most} along it."
    )


def _stops(
    parameters: SlidingParameters, a: WatchedPoint, b: WatchedPoint, meters: float
) -> list[Stop]:
    axis, guide, slider = np.array(parameters.axis_world), OtherPoint(a), b.mover
    lateral = _Lateral(b, guide, meters, axis=axis)
    forward, back = (_Travel(b, guide, meters, axis=sign * axis) for sign in (1, -1))

    def towards_the_axis(code: float) -> Array:
        codes = np.array([code])
        direction: Array = unit(lateral.across(a.positions(codes) - b.positions(codes)))[0]
        return direction

    off = f"{slider.path} is {{}} off the axis through {a.mover.path}"
    along = f"{slider.path} is {{}} along the axis from {a.mover.path}"
    widest_m = parameters.max_lateral_m
    least_m, most_m = parameters.minimum_travel_m, parameters.maximum_travel_m
    return [
        Stop("off_axis", "lateral", off, widest_m, "at_most", lateral, slider, towards_the_axis),
        Stop("travel_exceeded", "", along, least_m, "at_least", back, slider, lambda _: axis),
        Stop(
            "travel_exceeded", "travel", along, most_m, "at_most", forward, slider, lambda _: -axis
        ),
    ]
