"""The exact motion of a damped spring: acceleration = ω²(target − x) − 2·damping·ω·velocity."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from acceptance_pipeline.film.streams import Floats

_CRITICAL_WITHIN = 1e-6
_SETTLED_WITHIN = 0.02


@dataclass(frozen=True)
class Spring:
    freq_hz: float
    damping: float

    @property
    def omega(self) -> float:
        return 2 * math.pi * self.freq_hz

    @property
    def rings(self) -> bool:
        return self.damping <= 1 - _CRITICAL_WITHIN

    def transition(self, elapsed_s: Floats | float) -> Floats:
        """The 2×2 matrices that carry (distance from the target, velocity) forward in time."""
        time_s = np.asarray(elapsed_s, dtype=np.float64)
        decay = self.damping * self.omega
        spread = self.omega * math.sqrt(abs(1 - self.damping**2))
        if self.rings:
            even = np.exp(-decay * time_s) * np.cos(spread * time_s)
            odd = np.exp(-decay * time_s) * np.sin(spread * time_s) / spread
        elif self.damping < 1 + _CRITICAL_WITHIN:
            even = np.exp(-decay * time_s)
            odd = even * time_s
        else:
            # As two decays, since cosh and sinh overflow.
            slow, fast = np.exp((spread - decay) * time_s), np.exp(-(spread + decay) * time_s)
            even, odd = (slow + fast) / 2, (slow - fast) / (2 * spread)
        rows = [[even + decay * odd, odd], [-(self.omega**2) * odd, even - decay * odd]]
        return np.moveaxis(np.array(rows), (0, 1), (-2, -1))

    def overshoot(self) -> float:
        """How far a step from rest passes its target, as a share of the step."""
        if not self.rings:
            return 0.0
        return math.exp(-math.pi * self.damping / math.sqrt(1 - self.damping**2))

    def settling_time_s(self) -> float:
        """When a step from rest comes within 2% of its target for good."""

        def remaining(time_s: float) -> float:
            return float(self.transition(time_s)[0, 0])

        if self.rings:
            # Between two extremes the motion is monotonic. Take the last one outside the band.
            half_cycle_s = math.pi / (self.omega * math.sqrt(1 - self.damping**2))
            extreme = int(-math.log(_SETTLED_WITHIN) / (self.damping * self.omega * half_cycle_s))
            early_s, late_s = extreme * half_cycle_s, (extreme + 1) * half_cycle_s
        else:
            early_s, late_s = 0.0, 1 / self.omega
            while remaining(late_s) > _SETTLED_WITHIN:
                late_s *= 2
        side = math.copysign(1, remaining(early_s))
        for _ in range(60):
            middle_s = (early_s + late_s) / 2
            if side * remaining(middle_s) > _SETTLED_WITHIN:
                early_s = middle_s
            else:
                late_s = middle_s
        return late_s

    def follow(
        self, keys: Sequence[tuple[float, float]], times_s: Floats, period_s: float | None = None
    ) -> Floats:
        """Rows of (value, velocity) as the spring chases keys of (time, target).

        It rests at the first target; with a period, it is in the cycle that repeats for ever.
        """
        before = keys[0][1] if period_s is None else keys[-1][1]
        starts_s = np.array([0.0, *(time_s for time_s, _ in keys)])
        targets = np.array([[before, 0.0], *([target, 0.0] for _, target in keys)])
        first = targets[0]
        if period_s is None:
            times_s = np.maximum(times_s, 0)
        else:
            # One cycle maps a state s to Φ·s + drift. The repeating cycle is its fixed point.
            ends_s = np.append(starts_s, period_s)
            drift = self._states_at(ends_s, targets, np.zeros(2))[-1]
            first = np.linalg.solve(np.eye(2) - self.transition(period_s), drift)
            times_s = np.mod(times_s, period_s)
        states = self._states_at(starts_s, targets, first)
        leg = np.searchsorted(starts_s, times_s, side="right") - 1
        carried = self.transition(times_s - starts_s[leg]) @ (states - targets)[leg, :, None]
        followed: Floats = targets[leg] + carried[..., 0]
        return followed

    def _states_at(self, starts_s: Floats, targets: Floats, first: Floats) -> Floats:
        states = [first]
        for target, carry in zip(targets, self.transition(np.diff(starts_s)), strict=False):
            states.append(target + carry @ (states[-1] - target))
        return np.array(states)
