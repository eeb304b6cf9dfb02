"""What the all-time checks share: their window, their budget, and the words for "undecided"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.outcome import Action, Outcome, unknown
from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.motion.proof.chains import Keyed, has_converted_keys
from acceptance_pipeline.motion.proof.kinematics import Kinematics
from acceptance_pipeline.motion.proof.search import AT_MOST, Claim, SearchResult
from acceptance_pipeline.motion.proof.timeline import CodeWindow, Spans
from acceptance_pipeline.scene.authored_time import describe_key_span
from acceptance_pipeline.scene.clock import Clock

# Limits are inclusive. A value that meets one exactly passes, despite a nanometre of rounding.
RESOLUTION_M = 1e-9
# However coarse the keys, a shake of this size is a movement.
MOST_SCATTER_M = 1e-4


@dataclass(frozen=True)
class Setting:
    """One check's scene, over the window that it asks about."""

    context: CheckContext
    clock: Clock
    window: CodeWindow

    @classmethod
    def over(cls, context: CheckContext, interval_s: Sequence[float] | None) -> "Setting":
        """Without an interval, the whole range."""
        scene = context.scene
        is_start = interval_s is not None and not any(interval_s)
        clock = scene.clock_or_still() if is_start else scene.clock()
        scene.meters_per_unit()
        window = window_of(context, clock, interval_s)
        is_moment = interval_s is not None and interval_s[0] == interval_s[-1]
        if clock.start_code == clock.end_code and not is_moment:
            raise MissingEvidenceError(
                "range_collapsed",
                "The time range has no length. Author an endTimeCode after startTimeCode."
                + describe_key_span(scene.stage),
            )
        if interval_s is not None and window.start == window.end and not is_moment:
            # An interval that begins at the end of the range lies outside it.
            clock.time_code(interval_s[-1])
        return cls(context, clock, window)

    @cached_property
    def meters(self) -> float:
        return self.context.scene.meters_per_unit()

    @cached_property
    def kinematics(self) -> Kinematics:
        return self.context.shared(self.window, lambda: Kinematics(self.window))

    @property
    def whole_range(self) -> "Setting":
        return replace(self, window=CodeWindow(self.clock.start_code, self.clock.end_code))

    @property
    def during(self) -> str:
        return f"from {self.moment(self.window.start)} to {self.moment(self.window.end)}"

    def moment(self, code: float) -> str:
        return quantity(round(self.clock.elapsed_s(code), 3), "s", digits=9)

    def frames(self, start: float, end: float) -> str:
        """A stretch of time, in the producer's own numbers."""
        first, last = (number(round(self.clock.frame(code), 1), 9) for code in (start, end))
        return f"at frame {first}" if first == last else f"from frame {first} to {last}"

    def seconds(self, start: float, end: float) -> tuple[float, float]:
        return float(self.clock.elapsed_s(start)), float(self.clock.elapsed_s(end))

    def claim(
        self, spans: Spans, holds_to: float, fails_above: float, most_samples: float = math.inf
    ) -> Claim:
        """Samples that are costly, and so limited to `most_samples`, tighten a figure less."""
        budget = int(min(self.context.limits.max_proof_samples, most_samples))
        most_polish = budget if math.isinf(most_samples) else min(budget, 500)
        return Claim(
            holds_to,
            fails_above,
            budget,
            polish_pass=min(most_polish, 500 + 4 * len(spans)),
            polish_fail=min(most_polish, 20_000 + 20 * len(spans)),
            shortest_span=4 * self.window.nudge,
            of_interest=holds_to / 100,
        )

    def undecided(
        self,
        finding: SearchResult,
        subject: str,
        things: Sequence[Keyed],
        detail: str,
        unbounded_cause: str | None = None,
        **fields: Any,
    ) -> Outcome:
        """UNKNOWN, with its cause. `detail` says what was seen, and what was proved."""
        not_finite = ~np.isfinite(finding.samples[:, AT_MOST])
        if not_finite.any():
            moment = self.moment(finding.codes[np.argmax(not_finite)])
            reason = f"{subject} has a transform that is not finite at {moment}."
            return unknown("transform_not_finite", f"{reason} Author finite values.", **fields)
        if math.isinf(finding.bound):
            unbounded = f"No bound is known for {subject} after {self.moment(finding.bound_at)}"
            if unbounded_cause:
                reason = f"{unbounded}: {unbounded_cause}. No fault was found; supply it as a "
                return unknown("geometry_deforms", f"{reason}point cache.", **fields)
            untrusted = (op for each in things for op in each.animated if not op.trusted.all())
            cause = (
                f"{op.name} is not interpolated in a way that we can bound"
                if (op := next(untrusted, None))
                else "a transform there is projective or nearly singular, a spline is vertical, "
                "or quaternion keys are blended at the identity"
            )
            reason = f"{unbounded}: {cause}. No fault was found; supply plain translate and rotate"
            return unknown("motion_unbounded", f"{reason} keys.", **fields)
        if has_converted_keys(*things):
            return unknown(
                "within_margin",
                f"{detail} Its cubic keys are not followed closely enough to decide: export it "
                "sampled at each frame.",
                **fields,
            )
        if finding.samples[:, AT_MOST].max() > finding.claim.holds_to:
            return too_near(detail, **fields)
        return unknown(
            "proof_incomplete",
            f"{detail} Rounding in the keys, or the budget of {finding.claim.budget:,} samples, "
            "leaves it undecided: supply double-precision keys, or raise the budget.",
            **fields,
        )


def window_of(
    context: CheckContext, clock: Clock, interval_s: Sequence[float] | None
) -> CodeWindow:
    if context.exact_times and interval_s is not None:
        return CodeWindow(clock.time_code(interval_s[0]), clock.time_code(interval_s[-1]))
    return CodeWindow(*clock.codes_of(interval_s))


def too_near(detail: str, **fields: Any) -> Outcome:
    reason = f"{detail} That is too near to the limit to decide."
    return unknown("within_margin", reason, action=Action.FIX_CONTRACT, **fields)
