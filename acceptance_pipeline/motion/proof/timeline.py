"""Time, cut at every key and on both sides of every jump."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acceptance_pipeline.scene.geometry import Array

_STRETCHES = 32


@dataclass(frozen=True)
class CodeWindow:
    """The time codes that a claim covers, both ends included."""

    start: float
    end: float

    @property
    def nudge(self) -> float:
        """A step in time that outlasts rounding, yet fits in the 4e-9 before a clip's jump."""
        return max(1e-10, 16 * math.ulp(max(abs(self.start), abs(self.end))))

    @property
    def stretches(self) -> Array:
        """The edges of equal stretches, for bounds that are worked out once for each."""
        return np.linspace(self.start, self.end, (_STRETCHES if self.start < self.end else 1) + 1)

    def edges(self, keys: Array) -> Array:
        """The keys that matter to the window. A made-up edge closes a piece that has no end."""
        low, high = self.start - 1, self.end + 1
        first = max(int(np.searchsorted(keys, low, side="right")) - 1, 0)
        kept = keys[first : np.searchsorted(keys, high) + 1]
        before = [low] if not len(kept) or kept[0] > low else []
        after = [high] if not len(kept) or kept[-1] < high else []
        return np.concatenate([before, kept, after])


@dataclass(frozen=True)
class Spans:
    """Stretches of time with no key inside. Those that are `at_jump` last a nudge at most."""

    starts: Array
    ends: Array
    at_jump: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def codes(self) -> Array:
        """Both ends of every span, in order."""
        return np.union1d(self.starts, self.ends)

    def only(self, chosen: NDArray[np.bool_]) -> "Spans":
        return Spans(self.starts[chosen], self.ends[chosen], self.at_jump[chosen])


def cut(window: CodeWindow, keys: Iterable[Array], jumps: Iterable[Array]) -> Spans:
    """Spans that cover the window in order. A window of one moment gives one span of no length."""
    if window.start == window.end:
        return Spans(np.array([window.start]), np.array([window.end]), np.array([True]))
    sudden = np.unique(np.concatenate([np.empty(0), *jumps]))
    crowded = np.diff(sudden) < 2 * window.nudge
    between = (sudden[:-1][crowded] + sudden[1:][crowded]) / 2
    sides = [sudden - window.nudge, sudden, between, sudden + window.nudge]
    codes = np.unique(np.concatenate([[window.start, window.end], *keys, *sides]))
    codes = codes[(codes >= window.start) & (codes <= window.end)]
    starts, ends = codes[:-1], codes[1:]
    # The last jump whose stretch has begun is the one whose stretch ends latest.
    begun = np.searchsorted(sudden - window.nudge, starts, side="right")
    return Spans(starts, ends, ends <= np.append(-np.inf, sudden + window.nudge)[begun])
