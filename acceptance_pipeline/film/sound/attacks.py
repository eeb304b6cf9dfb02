"""Finds where sounds start, also over music: a sudden rise of power in some frequency band."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from acceptance_pipeline.film.sound.peaks import Samples

RATE_HZ = 48_000
_WINDOW = 512
_HOP = 128
# In bins of 93.75 Hz. Narrow enough to see a click over a chord, wide enough for noise to be calm.
_BAND_STARTS = np.array([0, 2, 4, 7, 11, 16, 22, 30, 40, 54, 72, 96, 128, 170])
_BAND_BINS = np.diff(_BAND_STARTS, append=_WINDOW // 2 + 1)
# How many times its recent highest power a band must reach. Noise varies more in few bins.
_RISE = 1 + 16 / np.sqrt(_BAND_BINS)

# Spans in hops of 2.67 ms.
_ATTACK_HOPS = 7
_RECENT_HOPS = 16
_APART_HOPS = 10
_AFTER_HOPS = 5
_BEFORE_HOPS = _ATTACK_HOPS + _RECENT_HOPS + _APART_HOPS

_QUIETEST_POWER = 1e-7  # −70 dBFS
_LEAST_SHARE_OF_MIX = 1e-3
_OPENING_HOPS = 400
_LEAST_SHARE_AT_OPENING = 0.01


class AttackFinder:
    """Takes samples at `RATE_HZ`. `times_s` count from the first of them."""

    def __init__(self, channels: int) -> None:
        self.times_s: list[float] = []
        self._window = np.hanning(_WINDOW + 1)[:-1].astype(np.float32)
        self._waiting: Samples = np.zeros((channels, _WINDOW), np.float32)
        # Silence comes before the first sample.
        self._power = np.zeros((_BEFORE_HOPS, len(_BAND_STARTS)))
        self._first_hop = -_BEFORE_HOPS - _WINDOW // 2 // _HOP
        self._opening = np.zeros((0, len(_BAND_STARTS)))

    def add(self, samples: Samples) -> None:
        pending = np.hstack([self._waiting, np.nan_to_num(samples, nan=0, posinf=0, neginf=0)])
        if pending.shape[1] < _WINDOW:
            self._waiting = pending
            return
        windows = sliding_window_view(pending, _WINDOW, axis=1)[:, ::_HOP]
        self._waiting = pending[:, windows.shape[1] * _HOP :].copy()
        # Powers are summed, since a mix down to mono would cancel a sound that is out of phase.
        spectra = np.square(np.abs(np.fft.rfft(windows * self._window))).sum(axis=0)
        scale = 2 / (_WINDOW * np.square(self._window).sum())
        bands = np.add.reduceat(spectra, _BAND_STARTS, axis=1) * scale
        self._power = np.vstack([self._power, bands])
        if len(self._opening) < _OPENING_HOPS:
            self._opening = np.vstack([self._opening, bands])[:_OPENING_HOPS]
        self._search()

    def finish(self) -> None:
        self.add(np.zeros((len(self._waiting), _WINDOW + _APART_HOPS * _HOP), np.float32))

    def dies_away(self, time_s: float) -> bool:
        """Whether an attack in the first moments holds more than the sound that goes on after it.

        Silence comes before the first sample, so a steady hum also starts with an attack.
        """
        # The windows of `_opening` start a whole window before the sound, and silence follows it.
        first = round((time_s * RATE_HZ + _WINDOW) / _HOP) + 1
        power = self._opening[: -_WINDOW // _HOP - _APART_HOPS - 1]
        if len(power) < first + _ATTACK_HOPS + _RECENT_HOPS:
            return False
        attack = power[first : first + _ATTACK_HOPS].max(axis=0)
        later = sliding_window_view(power[first + _ATTACK_HOPS :], _RECENT_HOPS, axis=0)
        lasting = np.percentile(later.max(axis=-1), 20, axis=0)
        lost = np.where(attack > _RISE * lasting, attack - lasting, 0).sum()
        is_click = power[:first].sum(axis=1).max() > 10 * lasting.sum()
        return bool(is_click or lost > _LEAST_SHARE_AT_OPENING * lasting.sum())

    def _search(self) -> None:
        """Decide each hop that has enough hops on both sides, and keep those still needed."""
        power = self._power
        end = len(power) - _APART_HOPS
        if end <= _BEFORE_HOPS:
            return
        highest = sliding_window_view(power, _RECENT_HOPS, axis=0).max(axis=-1)
        recent = np.full_like(power, np.inf)
        lag = _ATTACK_HOPS + _RECENT_HOPS - 1
        recent[lag:] = highest[: len(power) - lag]
        has_risen = power > _RISE * recent
        new_power = np.where(has_risen, power - recent, 0).sum(axis=1)
        floor = np.maximum(_QUIETEST_POWER, _LEAST_SHARE_OF_MIX * recent.sum(axis=1))
        candidates = _BEFORE_HOPS + np.flatnonzero((new_power > floor)[_BEFORE_HOPS:end])
        for hop in candidates.tolist():
            if new_power[hop - _APART_HOPS : hop + _APART_HOPS + 1].argmax() != _APART_HOPS:
                continue
            if not _is_an_ending(power, hop, has_risen[hop]):
                start_hop = self._first_hop + _start_of_rise(power, hop, has_risen[hop])
                self._note(start_hop * _HOP / RATE_HZ)
        self._power = power[end - _BEFORE_HOPS :]
        self._first_hop += end - _BEFORE_HOPS

    def _note(self, time_s: float) -> None:
        if not self.times_s or time_s - self.times_s[-1] > _APART_HOPS * _HOP / RATE_HZ:
            self.times_s.append(float(time_s))


def _is_an_ending(power: np.ndarray, hop: int, bands: np.ndarray) -> bool:
    """A sound that is cut off also splashes over the spectrum, but leaves less behind."""
    before = power[hop - _ATTACK_HOPS : hop - 2].mean(axis=0)
    after = power[hop + 3 : hop + _AFTER_HOPS + 3].mean(axis=0)
    splash = power[hop, bands].sum()
    lost = np.where(after < before / 4, before - after, 0).sum()
    return bool(lost > splash and after[bands].sum() < splash / 10)


def _start_of_rise(power: np.ndarray, hop: int, bands: np.ndarray) -> float:
    """Where the risen bands passed a quarter of their rise. A codec's pre-echo stays below that."""
    first = hop - 2 * _ATTACK_HOPS
    rising = power[first : hop + 1, bands].sum(axis=1)
    level = rising.min() + (rising[-1] - rising.min()) / 4
    below = int(np.flatnonzero(rising < level)[-1])
    return first + below + float((level - rising[below]) / (rising[below + 1] - rising[below]))
