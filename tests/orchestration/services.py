"""Real services on loopback, started and ended by the tests."""

import json
import os
import signal
import subprocess
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from acceptance_pipeline.cli.supervisor import is_listening
from tests.examples import with_packs
from tests.office import BIN, free_port, wait_for

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url, data=None):
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    with _DIRECT.open(request, timeout=60) as response:
        return response.read()


class Service:
    """A process that a test started, with all that it has started in turn."""

    def __init__(self, command, log, **options):
        options.setdefault("env", with_packs())
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=output, stderr=output, **options
            )
        self.log = log
        self._seen = {psutil.Process(self.process.pid)}

    def family(self):
        """Those that are alive, orphans included."""
        for process in list(self._seen):
            with suppress(psutil.NoSuchProcess):
                self._seen.update(process.children(recursive=True))
        return [process for process in self._seen if _is_alive(process)]

    def member(self, word):
        described = self._described("cmdline")
        return next(process for process, words in described if word in " ".join(words))

    def listening_addresses(self):
        sockets = [each for _, found in self._described("net_connections") for each in found]
        return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}

    def _described(self, question):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                yield process, getattr(process, question)()

    def interrupt(self):
        self.family()
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(60)

    def kill_all(self):
        while family := self.family():
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _hurried():
    environment = with_packs()
    environment["PYTHONPATH"] += f"{os.pathsep}{Path(__file__).with_name('hurried')}"
    return environment


class Up(Service):
    def __init__(self, office, program=BIN / "acceptance", **options):
        self.port, self.report_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = [program, "up", "--home", office.folder, "--port", self.port]
        command += ["--report-port", self.report_port]
        options.setdefault("env", _hurried())
        super().__init__(
            command, office.folder.parent / "up.txt", cwd=office.folder.parent, **options
        )

    def wait_until_ready(self):
        wait_for(lambda: is_listening(self.port) or self.process.poll() is not None, "the UI")
        assert self.process.poll() is None, self.log.read_text()

    def query(self, text):
        return json.loads(fetch(f"{self.url}/graphql", json.dumps({"query": text}).encode()))[
            "data"
        ]

    def runs(self):
        found = self.query("{runsOrError {... on Runs {results {status tags {key value}}}}}")
        return [
            (run["status"], {tag["key"]: tag["value"] for tag in run["tags"]})
            for run in found["runsOrError"]["results"]
        ]

    def is_idle(self):
        return all(status in ("SUCCESS", "FAILURE", "CANCELED") for status, _ in self.runs())

    def verdict_partitions(self):
        found = self.query(
            """{assetNodeOrError(assetKey: {path: ["verdicts"]}) {... on AssetNode {
                assetMaterializations {partition}}}}"""
        )
        return [each["partition"] for each in found["assetNodeOrError"]["assetMaterializations"]]


@contextmanager
def running(service):
    try:
        yield service
    finally:
        service.kill_all()


def waiting_at(gate):
    """The worker processes that have reached the act `wait`."""
    pids = (int(path.suffix[1:]) for path in gate.parent.glob(f"{gate.name}.*"))
    found = []
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            found.append(psutil.Process(pid))
    return [process for process in found if _is_alive(process)]
