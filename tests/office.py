"""Drives a home folder as owners and producers do."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from acceptance_pipeline.fixtures.example import FOLDER
from acceptance_pipeline.lanes.attempts import conclude, open_evaluation
from acceptance_pipeline.lanes.scan import scan_inbox
from acceptance_pipeline.store.atomic import replace_file
from acceptance_pipeline.store.evidence import Evidence
from acceptance_pipeline.store.history import history_of
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.ledger import Ledger

BIN = Path(sys.executable).parent
PANEL_CONTRACT = FOLDER / "contracts" / "panel.yaml"


def program(name, *words, **options):
    """Run an installed program in a process of its own."""
    done = subprocess.run(
        [BIN / name, *map(str, words)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def wait_for(condition, what, timeout_s=180):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Office:
    def __init__(self, folder):
        self.folder = folder
        Home.open(folder)
        self.configure()

    @property
    def home(self):
        return Home.open(self.folder)

    def configure(self, **settings):
        text = json.dumps({"settle_s": 0, **settings})
        replace_file(self.folder / "settings.yaml", text.encode())

    def contract(self, lane, contract=PANEL_CONTRACT):
        text = contract.read_text() if isinstance(contract, Path) else json.dumps(contract)
        (self.folder / "contracts" / f"{lane}.yaml").write_text(text)

    def drop(self, lane_and_name, files):
        """Replace a delivery: the text of `scene.usda`, or a mapping of paths to text."""
        folder = self.folder / "inbox" / lane_and_name
        shutil.rmtree(folder, ignore_errors=True)
        for path, text in ({"scene.usda": files} if isinstance(files, str) else files).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        return folder

    def scan(self, **options):
        return scan_inbox(self.home, **options)

    def work(self):
        """Do what the sensor and its runs do, less Dagster. Returns the names evaluated."""
        names = []
        while due := self.scan().due:
            for ticket in due:
                self.answer(ticket)
                names.append(ticket.name)
        return names

    def answer(self, ticket):
        with open_evaluation(self.home, ticket.subject) as evaluation:
            conclude(self.home, evaluation, "test")

    def notices(self, kind):
        """The text of all that the front page has of one kind."""
        return " ".join(each.text for each in self.home.notices.read() if each.kind == kind)

    def wait_for_a_tick(self):
        """Until the sensor has ended one more."""
        mark = self.home.notices.tick_mark()
        wait_for(lambda: self.home.notices.tick_mark() != mark, "a tick")

    def command(self, *words, **options):
        return program("acceptance", *words, "--home", self.folder, **options)

    def outbox(self, lane_and_name):
        return Evidence(self.folder / "outbox" / lane_and_name)

    def is_pending(self, lane_and_name):
        return os.listdir(self.outbox(lane_and_name).folder) == ["PENDING"]  # noqa: PTH208

    def has_verdict(self, lane_and_name):
        return (self.outbox(lane_and_name).folder / "result.json").exists()

    def ledger(self, lane_and_name):
        return Ledger(self.home.store, *lane_and_name.split("/"))

    def history(self, lane_and_name):
        return history_of(self.ledger(lane_and_name))
