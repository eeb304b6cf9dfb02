import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from acceptance_pipeline import evaluate
from acceptance_pipeline.cli.supervisor import is_listening
from acceptance_pipeline.fixtures.panel import VARIANTS, panel_scene
from acceptance_pipeline.store.verification import damage_in_home
from tests.examples import CLOCK, FAULTS, acting
from tests.office import BIN, free_port, wait_for
from tests.orchestration.services import Service, Up, running, waiting_at


@pytest.fixture
def database_url(tmp_path):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    programs = debian[-1] if debian else Path(shutil.which("initdb")).parent
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "postgres")
            options["user"] = "postgres"
        create = [programs / "initdb", *shlex.split("-D data -U test -A trust -E UTF8 -N")]
        subprocess.run(create, check=True, capture_output=True, **options)
        serve = [programs / "postgres", *shlex.split(f"-D data -F -h 127.0.0.1 -p {port} -k ''")]
        ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        with running(Service(serve, tmp_path / "postgres.txt", **options)) as server:
            wait_for(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL")
            yield f"postgresql://test@127.0.0.1:{port}/postgres"
            server.interrupt()


@pytest.fixture
def broker_url(tmp_path):
    port = free_port()
    serve = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with running(Service(serve, tmp_path / "redis.txt", cwd=tmp_path)):
        wait_for(lambda: is_listening(port), "Redis")
        yield f"redis://127.0.0.1:{port}/0"


def test_two_workers_share_a_burst_and_one_is_killed(office, tmp_path, database_url, broker_url):
    gate = tmp_path / "gate"
    cluster = {"database_url": database_url, "broker_url": broker_url}
    office.configure(cluster=cluster, allow_packs=FAULTS, batch_from=2, batch_size=3)
    office.contract("panel", {"checks": [CLOCK, acting("gate", f"wait {gate}")]})
    variants = list(VARIANTS)
    folders = {
        f"panel/{number}": office.drop(
            f"panel/{number}", panel_scene(variants[number % len(variants)]) + f"# {number}\n"
        )
        for number in range(12)
    }
    command = [BIN / "acceptance", "worker", "--home", office.folder]
    with ExitStack() as stack:
        up = stack.enter_context(running(Up(office)))
        workers = [
            stack.enter_context(running(Service(command, tmp_path / f"worker-{number}.txt")))
            for number in range(2)
        ]
        wait_for(
            lambda: all(set(waiting_at(gate)) & set(worker.family()) for worker in workers),
            "both workers to be busy",
        )
        workers[0].kill_all()
        gate.touch()
        up.wait_until_ready()
        wait_for(lambda: all(map(office.has_verdict, folders)) and up.is_idle(), "all verdicts")
        assert len(set(up.verdict_partitions())) == len(folders)
        assert [status for status, _ in up.runs()].count("FAILURE") == 1
    for name, folder in folders.items():
        alone = evaluate(folder, office.home.contracts / "panel.yaml", allow_packs=FAULTS)
        assert office.outbox(name).result.reproducible() == alone.result.reproducible()
        assert len(office.history(name)) == 1
    assert list(damage_in_home(office.home)) == []
