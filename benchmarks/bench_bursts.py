"""Bursts of distinct small deliveries, and the sensor's tick over a large settled inbox.

Throughput is measured through a real `acceptance up`, from the drop until the last run has ended:
20 deliveries with batching off, and 200 with it on. Scaling is the wall time of `acceptance run`.
"""

import json
import os
import signal
import socket
import subprocess
import time

import dagster as dg

from acceptance_pipeline.assets.instance import open_instance
from acceptance_pipeline.fixtures.example import FOLDER
from acceptance_pipeline.fixtures.panel import panel_scene
from acceptance_pipeline.lanes.scan import scan_inbox
from acceptance_pipeline.sensors.drop_folder import drop_folder
from acceptance_pipeline.store.home import Home
from benchmarks.ratio import PROGRAM, Ratio, wall_s


def measure(scratch):
    os.environ["PYTHONDONTWRITEBYTECODE"] = ""  # as on a user's machine
    singly = per_minute(new_home(scratch / "singly", batch_from=1000), 20)
    batched = per_minute(new_home(scratch / "batched"), 200)
    detail = f"{batched:.0f} against {singly:.0f} a minute"
    name = "throughput of a burst of 200 over a run each"
    yield Ratio(name, batched / singly, 4, detail, at_least=True)
    small, large = (run_once_s(new_home(scratch / str(count)), count) for count in (200, 2000))
    yield Ratio(
        "2,000 deliveries over 200", large / small, 12, f"{large:.0f} s against {small:.0f} s"
    )
    seconds = tick_s(new_home(scratch / "settled"), 10_000)
    name = "a tick over 10,000 settled deliveries, as a share of Dagster's 60 s"
    yield Ratio(name, seconds / 60, 0.25, f"{seconds:.1f} s")


def new_home(folder, **settings):
    home = Home.open(folder)
    (folder / "settings.yaml").write_text(json.dumps({"settle_s": 0, **settings}))
    (home.contracts / "panel.yaml").write_bytes((FOLDER / "contracts/panel.yaml").read_bytes())
    return Home.open(folder)


def drop(home, count):
    lane = home.inbox / ".panel"
    lane.mkdir()
    for number in range(count):
        (lane / f"{number}.usda").write_text(f"{panel_scene()}# {number}\n")
    lane.rename(home.inbox / "panel")


def per_minute(home, count):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [PROGRAM, "up", "--home", home.folder, "--port", str(port)]
    with open_instance(home) as instance:
        up = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        try:
            while not home.scan_lock.exists():  # the sensor's first tick
                time.sleep(0.2)
            time.sleep(5)
            started = time.perf_counter()
            drop(home, count)
            while len(instance.get_materialized_partitions(dg.AssetKey("verdicts"))) < count:
                time.sleep(0.5)
            return 60 * count / (time.perf_counter() - started)
        finally:
            up.send_signal(signal.SIGINT)
            up.wait()


def run_once_s(home, count):
    drop(home, count)
    command = [PROGRAM, "run", "--home", home.folder]
    return wall_s(lambda: subprocess.run(command, check=True, capture_output=True))


def tick_s(home, count):
    """All are snapshotted and still wait for a run, which is the dearer case."""
    drop(home, count)
    scan_inbox(home)
    with open_instance(home) as instance:
        return wall_s(lambda: drop_folder(dg.build_sensor_context(instance=instance)))
