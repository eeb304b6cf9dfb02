"""Sample statistics and the true peak, gathered as the sound streams by."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Samples = NDArray[np.float32]  # a row per channel

_OVERSAMPLING = 4
_TAPS = 32
_GROUP = 32
_BURSTS_APART = 1 << 15


def _interpolator() -> Samples:
    """Maps a run of samples to the oversampled points of the group in its middle."""
    points = _TAPS // 2 - 1 + np.arange(_GROUP * _OVERSAMPLING) / _OVERSAMPLING
    distance = np.arange(_GROUP + _TAPS)[:, None] - points
    inside = np.clip(1 - (distance / (_TAPS / 2)) ** 2, 0, None)
    kaiser = np.where(inside > 0, np.i0(7 * np.sqrt(inside)) / np.i0(7), 0)
    return (np.sinc(distance) * kaiser).astype(np.float32)


def decibels(amplitude: float) -> float:
    return 20 * math.log10(amplitude) if amplitude > 0 else -math.inf


@dataclass(frozen=True)
class Burst:
    """Clipped samples that lie close together: the places of the first and last, and how many."""

    first: int
    last: int
    count: int


class PeakMeter:
    """The true peak is measured here because ffmpeg's readings omit the last partial 0.1 s."""

    def __init__(self, channels: int, full_scale: float) -> None:
        self.count = 0
        self.clipped = 0
        self.bursts: list[Burst] = []
        self.not_finite = 0
        self.sample_peak = 0.0
        self.true_peak = 0.0
        self.true_peak_at = 0
        self._full_scale = full_scale
        self._sums = np.zeros(channels)
        self._squares = 0.0
        self._at_peak = 0
        self._runs_at_peak = 0
        self._was_at_peak = np.zeros((channels, 1), bool)
        self._interpolator = _interpolator()
        self._waiting: Samples = np.zeros((channels, 0), np.float32)

    def add(self, samples: Samples) -> None:
        self.not_finite += int(np.count_nonzero(~np.isfinite(samples)))
        samples = np.nan_to_num(samples, nan=0, posinf=0, neginf=0)
        clipped = (samples >= self._full_scale) | (samples <= -1)
        if clipped.any():
            self._note_burst(clipped)
        self.clipped += int(np.count_nonzero(clipped))
        self._sums += samples.sum(axis=1, dtype=np.float64)
        self._squares += float(np.square(samples, dtype=np.float64).sum())
        self._follow_sample_peak(np.abs(samples))
        self._oversample(samples)
        self.count += samples.shape[1]

    def finish(self) -> None:
        """Silence follows the last sample, as it does in a player."""
        self._oversample(np.zeros((len(self._sums), _GROUP + _TAPS), np.float32))

    @property
    def dc_offset(self) -> float:
        """Of the channel that has most."""
        return float(self._sums[np.abs(self._sums).argmax()] / self.count)

    @property
    def crest_factor(self) -> float | None:
        """Peak over RMS."""
        rms = math.sqrt(self._squares / (self.count * len(self._sums)))
        return self.sample_peak / rms if rms else None

    @property
    def flat_factor_db(self) -> float | None:
        """The mean length of a run of samples at the peak level: 0 dB if each stands alone."""
        return decibels(self._at_peak / self._runs_at_peak) if self.sample_peak else None

    def _note_burst(self, clipped: NDArray[np.bool_]) -> None:
        places = self.count + np.flatnonzero(clipped.any(axis=0))
        burst = Burst(int(places[0]), int(places[-1]), int(np.count_nonzero(clipped)))
        if self.bursts and burst.first - self.bursts[-1].last < _BURSTS_APART:
            earlier = self.bursts.pop()
            burst = Burst(earlier.first, burst.last, earlier.count + burst.count)
        self.bursts.append(burst)

    def _follow_sample_peak(self, sizes: Samples) -> None:
        if sizes.max() > self.sample_peak:
            self.sample_peak = float(sizes.max())
            self._at_peak = self._runs_at_peak = 0
            self._was_at_peak[:] = False
        at_peak = np.hstack([self._was_at_peak, sizes == self.sample_peak])
        self._at_peak += int(np.count_nonzero(at_peak[:, 1:]))
        self._runs_at_peak += int(np.count_nonzero(at_peak[:, 1:] & ~at_peak[:, :-1]))
        self._was_at_peak = at_peak[:, -1:].copy()

    def _oversample(self, samples: Samples) -> None:
        if not self.count:
            self._waiting = np.zeros((len(samples), _TAPS), np.float32)
        start = self.count - self._waiting.shape[1]
        pending = np.hstack([self._waiting, samples])
        groups = max(0, (pending.shape[1] - _TAPS) // _GROUP)
        self._waiting = pending[:, groups * _GROUP :].copy()
        if not groups:
            return
        for channel in pending:
            runs = np.ascontiguousarray(sliding_window_view(channel, _GROUP + _TAPS)[::_GROUP])
            sizes = np.abs(runs @ self._interpolator).ravel()
            highest = int(sizes.argmax())
            if sizes[highest] > self.true_peak:
                self.true_peak = float(sizes[highest])
                self.true_peak_at = max(0, start + _TAPS // 2 - 1 + highest // _OVERSAMPLING)
