"""Loudness after ITU-R BS.1770 and EBU R 128, from the readings of ffmpeg's `ebur128` filter.

ffmpeg's own summary is rounded to 0.1 LU, which passes a mix that is just outside its limit.
So only its K-weighted blocks are taken, and they are gated here.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acceptance_pipeline.film.streams import Floats

DUAL_MONO_LU = 10 * math.log10(2)
_ABSOLUTE_GATE_LUFS = -70.0
_STEP_S = 0.1
_MOMENTARY_STEPS = 4
_SHORT_TERM_STEPS = 30


@dataclass(frozen=True)
class Loudness:
    """A reading for each 0.1 s. It is NaN until its window has filled."""

    momentary_lufs: Floats
    short_term_lufs: Floats

    @property
    def times_s(self) -> Floats:
        return np.arange(1, len(self.momentary_lufs) + 1, dtype=np.float64) * _STEP_S

    def raised(self, gain_lu: float) -> "Loudness":
        return Loudness(self.momentary_lufs + gain_lu, self.short_term_lufs + gain_lu)

    def integrated_lufs(self) -> float | None:
        """None for silence, and for sound shorter than one block."""
        blocks = _gated(self.momentary_lufs, below_mean_lu=10)
        return _mean_lufs(blocks) if len(blocks) else None

    def range_lu(self) -> float | None:
        blocks = _gated(self.short_term_lufs, below_mean_lu=20)
        return float(np.ptp(np.percentile(blocks, [10, 95]))) if len(blocks) else None


def read_meter(log: Path, duration_s: float) -> tuple[Loudness, int]:
    """What `ametadata` printed, and the timestamp of the first sample, in samples."""
    readings: dict[str, list[float]] = {"lavfi.r128.M": [], "lavfi.r128.S": []}
    first_pts = None
    with log.open() as lines:
        for line in lines:
            key, _, value = line.partition("=")
            if key in readings:
                readings[key].append(float(value))
            elif first_pts is None and line.startswith("frame:"):
                first_pts = int(line.split("pts:")[1].split()[0])
    whole_steps = int(duration_s / _STEP_S + 1e-6)
    momentary, short_term = (np.array(values[:whole_steps]) for values in readings.values())
    momentary[: _MOMENTARY_STEPS - 1] = np.nan
    short_term[: _SHORT_TERM_STEPS - 1] = np.nan
    return Loudness(momentary, short_term), first_pts or 0


def _mean_lufs(blocks_lufs: Floats) -> float:
    return 10 * math.log10(np.mean(10 ** (blocks_lufs / 10)))


def _gated(blocks_lufs: Floats, below_mean_lu: float) -> Floats:
    audible = blocks_lufs[blocks_lufs > _ABSOLUTE_GATE_LUFS]
    if not len(audible):
        return audible
    return audible[audible > _mean_lufs(audible) - below_mean_lu]
