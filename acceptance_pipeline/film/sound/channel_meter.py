"""How loud each channel is, and how left goes with right, in short blocks."""

from array import array

import numpy as np

from acceptance_pipeline.film.sound.attacks import RATE_HZ
from acceptance_pipeline.film.sound.peaks import Samples
from acceptance_pipeline.film.streams import Floats

BLOCK_S = 0.02
_BLOCK = round(BLOCK_S * RATE_HZ)


class ChannelMeter:
    """Takes samples at `RATE_HZ`. A power is a block's variance, since an offset is not heard."""

    def __init__(self, channels: int) -> None:
        self.highest_powers = np.zeros(channels)
        self._rows = array("f")
        self._waiting: Samples = np.zeros((channels, 0), np.float32)

    def add(self, samples: Samples) -> None:
        pending = np.hstack([self._waiting, samples])
        count = pending.shape[1] // _BLOCK
        self._waiting = pending[:, count * _BLOCK :].copy()
        if not count:
            return
        blocks = pending[:, : count * _BLOCK].reshape(len(pending), count, _BLOCK)
        blocks = blocks - blocks.mean(axis=2, keepdims=True)
        powers = np.square(blocks).mean(axis=2)
        self.highest_powers = np.maximum(self.highest_powers, powers.max(axis=1))
        right = min(1, len(pending) - 1)
        product = (blocks[0] * blocks[right]).mean(axis=1)
        rows = np.column_stack([powers.max(axis=0), powers[0], powers[right], product])
        self._rows.frombytes(rows.astype(np.float32).tobytes())

    def loudest_powers(self) -> Floats:
        """Of each block's loudest channel."""
        return self._table()[:, 0]

    def pair_powers(self) -> Floats:
        """A row for each block: the powers of the first two channels, and their mean product."""
        return self._table()[:, 1:]

    def _table(self) -> Floats:
        return np.array(self._rows, np.float64).reshape(-1, 4)
