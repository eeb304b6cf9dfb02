import itertools
import json

import pytest
from hypothesis import settings

pytest_plugins = ["tests.browser"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def deliver(tmp_path):
    """Write a delivery: the text of `scene.usda`, or a mapping of paths to text or bytes."""
    numbers = itertools.count()

    def write(files, name="delivery"):
        folder = tmp_path / f"drop-{next(numbers)}" / name
        folder.mkdir(parents=True)
        for path, content in ({"scene.usda": files} if isinstance(files, str) else files).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return write


@pytest.fixture
def judge(deliver):
    """Evaluate a delivery (a path, or what `deliver` takes) under a contract given as data.

    Returns the `Evidence`. `beside` holds the files that lie beside the contract.
    """
    from acceptance_pipeline import evaluate

    def run(delivery, contract, beside=None, **options):
        if isinstance(delivery, str | dict):
            delivery = deliver(delivery)
        owner = deliver({"contract.json": json.dumps(contract), **(beside or {})}, name="owner")
        options.setdefault("out", owner.parent / "evidence")
        return evaluate(delivery, owner / "contract.json", **options)

    return run


@pytest.fixture
def run_check(judge):
    """Run one check, named "pack/check", through the whole engine, and return its record."""

    def run(delivery, name, beside=None, **parameters):
        pack, check = name.split("/")
        entry = {"id": "it", "pack": pack, "check": check, "parameters": parameters}
        return judge(delivery, {"checks": [entry]}, beside).result.check("it")

    return run


@pytest.fixture
def office(tmp_path, monkeypatch):
    """A home folder whose deliveries settle at once, with an owner's and a producer's actions."""
    from tests.office import Office

    for name in ("ACCEPTANCE_HOME", "DAGSTER_HOME", "ACCEPTANCE_SETTINGS_JSON"):
        monkeypatch.setenv(name, "")  # so that whatever the product sets is undone afterwards
        monkeypatch.delenv(name)
    return Office(tmp_path / "home")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A skipped test proves nothing, so it fails."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report
