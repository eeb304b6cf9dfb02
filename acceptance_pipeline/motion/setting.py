"""What the all-time checks share: their window, their budget, and the words for "undecided"."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pxr import Usd, UsdGeom

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Action, Outcome, Status, unknown
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.motion.proof.chains import Chain, Kinematics, unexplained_op
from acceptance_pipeline.motion.proof.points import WatchedPoint
from acceptance_pipeline.motion.proof.search import AT_MOST, Claim, SearchResult
from acceptance_pipeline.motion.proof.timeline import CodeWindow, Spans
from acceptance_pipeline.scene.authored_time import describe_key_span
from acceptance_pipeline.scene.clock import Clock
from acceptance_pipeline.scene.geometry import is_skinned
from acceptance_pipeline.scene.meshes import shape_attributes
from acceptance_pipeline.scene.transforms import transformable, varies

# Limits are inclusive. A value that meets one exactly passes, despite a nanometre of rounding.
RESOLUTION_M = 1e-9


@dataclass(frozen=True)
class Setting:
    """One check's scene, over the window that it asks about."""

    context: CheckContext
    clock: Clock
    meters: float
    kinematics: Kinematics

    @classmethod
    def over(cls, context: CheckContext, interval_s: Sequence[float] | None) -> "Setting":
        """Without an interval, the whole range."""
        scene = context.scene
        is_start = interval_s is not None and not any(interval_s)
        clock = scene.clock_or_still() if is_start else scene.clock()
        meters = scene.meters_per_unit()
        if interval_s is not None:
            window = CodeWindow(*clock.codes_of(interval_s))
        elif clock.start_code < clock.end_code:
            window = CodeWindow(clock.start_code, clock.end_code)
        else:
            raise MissingEvidenceError(
                "range_collapsed",
                "The time range has no length. Author an endTimeCode after startTimeCode."
                + describe_key_span(context.scene.stage),
            )
        return cls(context, clock, meters, context.shared(window, lambda: Kinematics(window)))

    @property
    def window(self) -> CodeWindow:
        return self.kinematics.window

    @property
    def during(self) -> str:
        return f"from {self.moment(self.window.start)} to {self.moment(self.window.end)}"

    def moment(self, code: float) -> str:
        return quantity(round(self.clock.elapsed_s(code), 9), "s")

    def point(self, path: str, local_point: Sequence[float] = (0, 0, 0)) -> WatchedPoint:
        prim = transformable(self.context.scene, path)
        return WatchedPoint(prim, np.array(local_point, dtype=float), self.kinematics.chain(prim))

    def claim(self, spans: Spans, holds_to: float, fails_above: float) -> Claim:
        budget = self.context.limits.max_proof_samples
        return Claim(
            holds_to,
            fails_above,
            budget,
            polish_pass=min(budget, 500 + 4 * len(spans)),
            polish_fail=min(budget, 20_000 + 20 * len(spans)),
            shortest_span=4 * self.window.nudge,
            of_interest=holds_to / 100,
        )

    def undecided(
        self,
        finding: SearchResult,
        subject: str,
        chains: Iterable[Chain],
        detail: str,
        **fields: Any,
    ) -> Outcome:
        """UNKNOWN, with its cause. `detail` says what was seen, and what was proved."""
        not_finite = ~np.isfinite(finding.samples[:, AT_MOST])
        if not_finite.any():
            moment = self.moment(finding.codes[np.argmax(not_finite)])
            reason = f"{subject} has a transform that is not finite at {moment}."
            return unknown("transform_not_finite", f"{reason} Author finite values.", **fields)
        if math.isinf(finding.bound):
            cause = (
                f"{op} is not interpolated in a way that we can bound"
                if (op := unexplained_op(chains))
                else "a transform there is projective or nearly singular, a spline is vertical, "
                "or quaternion keys are blended at the identity"
            )
            return unknown(
                "motion_unbounded",
                f"No bound is known for {subject} after {self.moment(finding.bound_at)}: {cause}. "
                "No fault was found; supply plain translate and rotate keys.",
                **fields,
            )
        if finding.samples[:, AT_MOST].max() > finding.claim.holds_to:
            reason = f"{detail} That is too near to the limit to decide."
            return unknown("within_margin", reason, action=Action.FIX_CONTRACT, **fields)
        return unknown(
            "proof_incomplete",
            f"{detail} Rounding in the keys, or the budget of {finding.claim.budget:,} samples, "
            "leaves it undecided: supply double-precision keys, or raise the budget.",
            **fields,
        )


def deformation(prim: Usd.Prim) -> str | None:
    """Why a prim's surface does not simply follow its transform, if it does not."""
    if is_skinned(prim) and prim.IsA(UsdGeom.Gprim):
        return f"{prim.GetPath()} is skinned"
    for attribute in shape_attributes(prim):
        if varies(attribute):
            return f"{attribute.GetPath()} is animated"
    return None


def unless_deforming(outcome: Outcome, prims: Iterable[Usd.Prim]) -> Outcome:
    """A proof about a transform says nothing of points that leave it behind."""
    cause = next(filter(None, map(deformation, prims)), None)
    if cause is None or outcome.status is not Status.PASS:
        return outcome
    return unknown(
        "geometry_deforms",
        f"{cause}, so its transform does not say where it is. No fault was found; supply it as a "
        "rigid part, or watch the Xform that carries it.",
    )
