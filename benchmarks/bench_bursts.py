"""Bursts of distinct small deliveries, and the sensor's tick over a large settled inbox.

One delivery in four is faulty, and every verdict is asserted. Speed is the wall time of
`acceptance run`, beside that of the first release, which comes from `git archive` and draws no
pictures. Batching is measured through a real `acceptance up`, from the tick that sees the
deliveries until Dagster has the last verdict: 8 deliveries with batching off, and 200 with it on.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import dagster as dg

from acceptance_pipeline.assets.home import HomeResource
from acceptance_pipeline.assets.instance import open_instance
from acceptance_pipeline.fixtures.example import FOLDER
from acceptance_pipeline.fixtures.panel import panel_scene
from acceptance_pipeline.lanes.scan import scan_inbox
from acceptance_pipeline.sensors.drop_folder import drop_folder
from acceptance_pipeline.store.home import Home
from benchmarks.ratio import PROGRAM, Ratio, wall_s
from tests.office import free_port, wait_for

ROOT = Path(__file__).parent.parent
FIRST_RELEASE = "e81efa6"
KINDS = [("wrong-midpoint", "REJECT"), *[("correct", "ACCEPT_FOR_USE")] * 3]


def measure(scratch):
    os.environ["PYTHONDONTWRITEBYTECODE"] = ""  # as on a user's machine
    release = first_release(scratch / "release")
    for source in (release, ROOT):  # so that neither is timed while it compiles
        run_s(scratch / f"warm-{source.name}", 4, source)
    before, small = run_s(scratch / "before", 200, release), run_s(scratch / "200", 200, ROOT)
    name = "speed of a burst of 200, pictures included, over that of the first release"
    yield Ratio(name, before / small, 1.5, f"{small:.0f} s against {before:.0f} s", at_least=True)
    singly = per_minute(new_home(scratch / "singly", batch_from=1000), 8)
    batched = per_minute(new_home(scratch / "batched"), 200)
    detail = f"{batched:.0f} against {singly:.0f} a minute"
    name = "throughput of a burst of 200 over a run each"
    yield Ratio(name, batched / singly, 4, detail, at_least=True)
    large = run_s(scratch / "1000", 1000, ROOT)
    detail = f"{large:.0f} s against {small:.0f} s"
    yield Ratio("time for 1,000 deliveries over that for 200", large / small, 6, detail)
    seconds = tick_s(new_home(scratch / "settled"), 5000)
    name = "a tick over 5,000 settled deliveries, as a share of Dagster's 60 s"
    yield Ratio(name, seconds / 60, 0.125, f"{seconds:.1f} s")


def first_release(folder):
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def new_home(folder, **settings):
    """With no store yet, so that each release makes its own."""
    for part in ("inbox", "contracts"):
        (folder / part).mkdir(parents=True)
    (folder / "settings.yaml").write_text(json.dumps({"settle_s": 0, **settings}))
    (folder / "contracts/panel.yaml").write_bytes((FOLDER / "contracts/panel.yaml").read_bytes())
    return folder


def drop(folder, count):
    lane = folder / "inbox/.panel"
    lane.mkdir()
    for number in range(count):
        variant, _ = KINDS[number % len(KINDS)]
        (lane / f"{number}.usda").write_text(f"{panel_scene(variant)}# {number}\n")
    lane.rename(folder / "inbox/panel")


def assert_verdicts(folder, count, with_pictures=True):
    for number in range(count):
        evidence = folder / "outbox/panel" / str(number)
        verdict = json.loads((evidence / "result.json").read_bytes())["verdict"]
        assert verdict == KINDS[number % len(KINDS)][1], evidence
        assert (evidence / "images/asset.png").exists() == with_pictures, evidence


def run_s(folder, count, source):
    drop(new_home(folder), count)
    code = "from acceptance_pipeline.cli.main import main; main()"
    command = [sys.executable, "-c", code, "run", "--home", folder]
    # Workers start in another folder, and must import the same release as their parent.
    options = {"cwd": source, "env": {**os.environ, "PYTHONPATH": str(source)}}
    seconds = wall_s(lambda: subprocess.run(command, check=True, capture_output=True, **options))
    assert_verdicts(folder, count, with_pictures=source == ROOT)
    return seconds


def per_minute(folder, count):
    home = Home.open(folder)
    ports = ["--port", str(free_port()), "--report-port", str(free_port())]
    command = [PROGRAM, "up", "--home", folder, *ports]
    with open_instance(home) as instance:
        up = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        try:
            wait_for(home.notices.tick_mark, "the first tick")
            drop(folder, count)
            wait_for((home.store.ledger / "panel").exists, "the tick that sees them")
            started = time.perf_counter()
            while len(instance.get_materialized_partitions(dg.AssetKey("verdicts"))) < count:
                assert up.poll() is None, "acceptance up has stopped"
                time.sleep(0.5)
            seconds = time.perf_counter() - started
        finally:
            up.send_signal(signal.SIGINT)
            up.wait()
    assert_verdicts(folder, count)
    return 60 * count / seconds


def tick_s(folder, count):
    """All are snapshotted and still wait for a run, which is the dearer case."""
    drop(folder, count)
    home = Home.open(folder)
    assert len(scan_inbox(home).due) == count
    resources = {"home": HomeResource.of(home)}
    with (
        open_instance(home) as instance,
        dg.build_sensor_context(instance=instance, resources=resources) as context,
    ):
        return wall_s(lambda: drop_folder(context))
