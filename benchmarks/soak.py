"""`python -m benchmarks.soak [KILLS]` kills random processes of a real `acceptance up`.

Small deliveries arrive and change meanwhile, under the default settings but for `settle_s`. Each
kill is a `kill -9` of one process of the family, `up` itself included, which is then started again
as a service manager would. At the end every delivery must have the right verdict for its newest
bytes, every revision must have had the right one, and `acceptance verify` must pass.
"""

import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from acceptance_pipeline.contract.digests import digest_of_bytes
from acceptance_pipeline.lanes.lookup import history_rows
from acceptance_pipeline.store.snapshots import Snapshot
from tests.examples import BAD, GOOD
from tests.office import Office, program, wait_for
from tests.orchestration.services import Up

NAMES = [f"panel/{number}" for number in range(12)]
ROLES = {
    "worker_main": "worker",
    "spawn_main": "run",
    "resource_tracker": "resource tracker",
    "api grpc": "code server",
    "dagster._daemon": "daemon",
    "dagster_webserver": "UI",
    "acceptance up": "up",
}
# Without pauses for some work to get done, most kills would hit a process that is still loading.
KILLS_BETWEEN_PAUSES = 3


def soak(folder, kills, chance):
    office = Office(folder / "home")
    office.contract("panel")
    delivered, victims, ups = {}, Counter(), [start_up(office)]
    try:
        while victims.total() < kills:
            name = chance.choice(NAMES)
            delivered[name] = f"{chance.choice([GOOD, BAD])}# {time.time_ns()}\n"
            office.drop(name, delivered[name])
            if ups[-1].process.poll() is not None:
                ups.append(start_up(office))
            if victims.total() % KILLS_BETWEEN_PAUSES == 0:
                wait_for(lambda: "worker" in map(role_of, ups[-1].family()), "a run", 900)
            time.sleep(chance.uniform(0, 2))
            with suppress(psutil.NoSuchProcess):
                victim = chance.choice(ups[-1].family())
                role = role_of(victim)
                victim.kill()
                victims[role] += 1
                print(f"{victims.total():3} killed the {role}", flush=True)
                if role == "up":
                    ups[-1].process.wait()
                    ups.append(start_up(office))
        wait_for(lambda: all(is_current(office, *each) for each in delivered.items()), "all", 900)
        assert ups[-1].interrupt() == 0
        wait_for(lambda: not any(up.family() for up in ups), "every process to end")
    finally:
        for up in ups:
            up.kill_all()
    assert len(ups) == victims["up"] + 1, "up ended by itself"
    return office, victims


def start_up(office):
    """With its real waits, which the tests shorten."""
    return Up(office, env=os.environ)


def role_of(process):
    with suppress(psutil.NoSuchProcess):
        command = " ".join(process.cmdline())
        return next((role for word, role in ROLES.items() if word in command), "other")
    return None


def is_current(office, name, text):
    if not office.has_verdict(name):
        return False
    judged = office.outbox(name).result.identity.input_files
    return judged == {"scene.usda": digest_of_bytes(text.encode())}


def assert_right(office):
    """Returns the number of revisions."""
    rows = history_rows(office.home, "panel")
    store = office.home.store
    for row in rows:
        snapshot = Snapshot(store, store.request(row.evaluation).snapshot)
        is_good = (snapshot.files / "scene.usda").read_text().startswith(GOOD)
        assert row.verdict == ("ACCEPT_FOR_USE" if is_good else "REJECT"), row
        assert not row.current or office.outbox(f"panel/{row.name}").verdict == row.verdict
    assert program("acceptance", "verify", office.folder).returncode == 0
    return len(rows)


def main():
    kills = int(sys.argv[1]) if sys.argv[1:] else 100
    folder = Path(tempfile.mkdtemp(prefix="soak-"))
    print(f"The home and the logs are kept in {folder}", flush=True)
    started_s = time.monotonic()
    office, victims = soak(folder, kills, random.Random(0))
    revisions = assert_right(office)
    minutes = (time.monotonic() - started_s) / 60
    print(f"{kills} kills in {minutes:.0f} minutes: {dict(victims.most_common())}")
    print(f"All {revisions} revisions have the right verdict, and verify passes.")


if __name__ == "__main__":
    main()
