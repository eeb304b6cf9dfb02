"""The two campaigns. A round is one probe with one seed, so any trial can be made again."""

import multiprocessing
import shutil
import tempfile
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from trust.dialect import BAKED, Dialect, random_dialect
from trust.judge import judge

CAMPAIGNS = ("restated", "planted")
TRIALS_A_ROUND = 5


@dataclass(frozen=True)
class Trial:
    """`plain` is the answer to the same question in the plain dialect, if that was asked."""

    campaign: str
    name: str
    check: str
    dialect: Dialect
    faulty: bool
    answer: str
    reason: str
    plain: str | None = None

    @property
    def finding(self):
        """What is wrong with the answer, if anything."""
        if self.answer == "ACCEPT" and self.faulty:
            return "wrong ACCEPT"
        if self.answer == "REJECT" and not self.faulty:
            return "wrong REJECT"
        if self.answer in ("UNKNOWN", "ERROR") and not self.faulty:
            return "sound, undecided"
        return None


def run_rounds(probes, seeds, keep=None):
    """The trials of each probe with each seed, in order. They are made on all the cores."""
    # OpenUSD runs threads, so a process that has loaded it must not fork.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        columns = zip(*product(probes, seeds), strict=True)
        for trials in pool.map(partial(run_round, keep=keep), *columns):
            yield from trials


def run_round(probe, seed, keep=None):
    """Three trials of one scene said in three ways, then a planted fault and a sound twin."""
    name = f"{probe.make.__name__}-{seed}"
    key = [seed, zlib.crc32(probe.make.__name__.encode())]
    random = np.random.default_rng(key)

    def trial(campaign, row, faulty, dialect, plain=None):
        # The same generator again gives the same world, with or without its fault.
        question = probe.make(np.random.default_rng([*key, CAMPAIGNS.index(campaign)]), faulty)
        with tempfile.TemporaryDirectory() as folder:
            answer, reason = judge(probe.check, question, dialect, Path(folder))
            label = f"{name}-{campaign}-{row}"
            made = Trial(campaign, label, probe.check, dialect, faulty, answer, reason, plain)
            if keep and made.finding:
                shutil.copytree(folder, keep / label, dirs_exist_ok=True)
        return made

    def dialect_for(faulty):
        may_bake = faulty or not probe.reads_transforms
        return random_dialect(random, probe.never + (() if may_bake else BAKED), probe.formats)

    faulty = bool(random.integers(2))
    first = trial("restated", 0, faulty, Dialect())
    return [
        first,
        *(trial("restated", row, faulty, dialect_for(False), first.answer) for row in (1, 2)),
        trial("planted", 0, True, dialect_for(True)),
        trial("planted", 1, False, dialect_for(False)),
    ]
