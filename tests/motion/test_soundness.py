"""The bounds against a dense scan by plain OpenUSD, on random hierarchies.

`SOUNDNESS_EXAMPLES=10000 pytest -s tests/motion/test_soundness.py` is the long run.
"""

import os
from collections import Counter

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from pxr import Gf, Tf, UsdGeom

from acceptance_pipeline.motion.proof.kinematics import Kinematics
from acceptance_pipeline.motion.proof.points import Gap, OtherPoint, Speed, WatchedPoint
from acceptance_pipeline.motion.proof.search import Claim, search
from acceptance_pipeline.motion.proof.timeline import CodeWindow
from acceptance_pipeline.scene.transforms import key_codes
from tests.motion.hierarchies import END_CODE, build, hierarchies

EXAMPLES = int(os.environ.get("SOUNDNESS_EXAMPLES", "60"))
WINDOW = CodeWindow(0.0, END_CODE)


def scan(point, codes):
    cache, local, positions = UsdGeom.XformCache(), Gf.Vec3d(*point.local), []
    for code in codes:
        cache.SetTime(code)
        positions.append(tuple(cache.GetLocalToWorldTransform(point.mover.prim).Transform(local)))
    return np.array(positions)


def scan_codes(prims, random, count=600):
    """Even and random moments, and more that crowd around each key."""
    keys = np.concatenate([key_codes(prim) for prim in prims])
    offsets = np.array([-1e-3, -1e-7, -1e-11, 0, 1e-11, 1e-7, 1e-3])
    near = (keys[:, None] + offsets).ravel()
    even, scattered = np.linspace(0, END_CODE, count // 2), random.uniform(0, END_CODE, count // 2)
    return np.unique(np.clip(np.concatenate([even, scattered, near]), 0, END_CODE))


def claim(limit, polish=0):
    return Claim(limit, limit, 20_000, polish, polish, shortest_span=1e-9)


def assert_every_span_holds(gap, spans, codes, gaps):
    """Not only the worst span: a slip anywhere would show in some other scene."""
    with np.errstate(all="ignore"):
        bounds = gap.estimate(spans, gap.sample(spans.starts), gap.sample(spans.ends)).bound
    index = np.minimum(np.searchsorted(spans.ends, codes), len(spans) - 1)
    assert not (gaps > bounds[index] * (1 + 1e-12))[~spans.at_jump[index]].any()


def test_no_scan_passes_a_proved_bound_and_every_witness_reproduces():
    tally = Counter()

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
    @given(hierarchies)
    def examine(hierarchy):
        try:
            compare(hierarchy)
        except Tf.ErrorException:
            # Its own assertion fails at some joints of looping splines. A check then ends in ERROR.
            tally["OpenUSD cannot evaluate"] += 1
        tally["examples"] += 1
        if tally["examples"] % 250 == 0:
            print(dict(tally), flush=True)

    def compare(hierarchy):
        _stage, prims, random = build(hierarchy)
        rig = Kinematics(WINDOW)
        a, b = (WatchedPoint(rig.of_prim(prim), random.uniform(-1, 1, 3)) for prim in prims)
        codes = scan_codes(prims, random)
        here = scan(a, codes)
        gaps = np.linalg.norm(here - scan(b, codes), axis=1)
        gap, spans = Gap(a, OtherPoint(b), meters=1), rig.spans([a.chain, b.chain])
        assert_every_span_holds(gap, rig.spans([a.chain, b.chain], [codes[::9]]), codes, gaps)

        refuted = search(gap, spans, claim(0.9 * gaps.max(), polish=500))
        assert not refuted.is_proved
        assert gaps.max() <= refuted.bound * (1 + 1e-12)
        at = [refuted.at]
        assert np.linalg.norm(scan(a, at) - scan(b, at)) == pytest.approx(refuted.worst)

        generous = search(gap, spans, claim(2 * max(gaps.max(), refuted.worst)))
        assert gaps.max() <= generous.bound * (1 + 1e-12)
        tally["proved at twice the worst"] += int(generous.is_proved)
        tally["witness within 2%"] += int(refuted.worst >= 0.98 * gaps.max())

        # Speed is that of the unrounded path, so each step is excused its rounding at both ends.
        rounding = np.nan_to_num(a.envelope(codes, codes).rounding, nan=np.inf) + 1e-6
        steps = np.linalg.norm(here[10:] - here[:-10], axis=1) - rounding[10:] - rounding[:-10]
        means = steps / (codes[10:] - codes[:-10])
        speed = search(Speed(a, 1, 1), rig.spans([a.chain]), Claim(0, 0, 0, 0, 30, 1e-9))
        assert means.max() <= speed.bound

    examine()
    print(dict(tally))
    assert tally["proved at twice the worst"] >= 0.95 * tally["examples"]
    assert tally["witness within 2%"] >= 0.95 * tally["examples"]
