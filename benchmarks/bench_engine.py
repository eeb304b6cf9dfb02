"""`acceptance check` against a bare script, and a snapshot against a copy with `hashlib`.

Wall times of whole processes, the best of five for `check` and of two for the snapshot.
"""

import hashlib
import os
import shutil
import sys
import tracemalloc

from acceptance_pipeline import Limits
from acceptance_pipeline.contract.limits import GIB, MIB
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.fixtures.example import FOLDER
from acceptance_pipeline.fixtures.panel import panel_scene
from acceptance_pipeline.store.store import Store
from benchmarks.ratio import PROGRAM, Ratio, run, wall_s

BARE = """
import sys
from pxr import Usd, UsdGeom
stage = Usd.Stage.Open(sys.argv[1])
panel = stage.GetPrimAtPath("/World/Panel")
for code in (0, 1, 2):
    print(UsdGeom.XformCache(code).GetLocalToWorldTransform(panel).ExtractTranslation())
"""


def measure(scratch):
    yield check_against_a_bare_script(scratch)
    yield from snapshot_against_a_copy(scratch)


def check_against_a_bare_script(scratch):
    panel = scratch / "panel"
    panel.mkdir()
    (panel / "scene.usda").write_text(panel_scene())
    contract = FOLDER / "contracts" / "panel.yaml"
    ours = wall_s(lambda: run(PROGRAM, "check", panel, "--contract", contract), repeats=5)
    bare = wall_s(lambda: run(sys.executable, "-c", BARE, panel / "scene.usda"), repeats=5)
    name = "check on the panel, with its plots and pictures, over a bare script"
    return Ratio(name, ours / bare, 6, f"{ours:.2f} s against {bare:.2f} s")


def snapshot_against_a_copy(scratch):
    delivery, target = scratch / "large", scratch / "copy"
    delivery.mkdir()
    block = os.urandom(MIB)
    with (delivery / "bulk.bin").open("wb") as file:
        for _ in range(2 * GIB // MIB):
            file.write(block)

    def with_hashlib():
        target.mkdir()
        digest = hashlib.sha256()
        with (delivery / "bulk.bin").open("rb") as source, (target / "bulk.bin").open("wb") as copy:
            while chunk := source.read(MIB):
                digest.update(chunk)
                copy.write(chunk)

    def best_of_two(action):
        times = []
        for _ in range(2):
            os.sync()
            times.append(wall_s(action))
            shutil.rmtree(target)
        return min(times)

    bare = best_of_two(with_hashlib)
    tracemalloc.start()
    ours = best_of_two(lambda: Evaluator(Store(target), Limits()).take_snapshot(delivery))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    detail = f"{ours:.1f} s against {bare:.1f} s"
    yield Ratio("snapshot of 2 GiB over a copy with hashlib", ours / bare, 1.3, detail)
    yield Ratio("peak memory of that snapshot, MiB", peak / MIB, 16)
