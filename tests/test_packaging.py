"""The wheel, built from a copy of the sources and run from outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from acceptance_pipeline.fixtures.lanes import LANES
from acceptance_pipeline.store.verification import damage_in_home

ROOT = Path(__file__).parent.parent
PACKAGE_FOLDERS = ("acceptance_pipeline", "assets", "sensors", "fixtures")


def test_the_wheel_holds_every_file_and_runs_the_demo(office, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in PACKAGE_FOLDERS:
        litter = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=litter)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    walk = os.walk(source / "acceptance_pipeline", followlinks=True)
    expected = {
        str(Path(top, name).relative_to(source)) for top, _, names in walk for name in names
    }
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(site)

    code = "import acceptance_pipeline.cli.main as m; print(m.__file__); m.main()"
    said = subprocess.check_output(
        [sys.executable, "-c", code, "demo", "--home", office.folder],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(site)},
        text=True,
    )
    assert said.startswith(str(site))
    assert "report.html" in said
    assert len(said.splitlines()) < 70
    for lane in LANES:
        for delivery in lane.deliveries:
            assert office.outbox(f"{lane.name}/{delivery.name}").verdict is delivery.expected
    assert list(damage_in_home(office.home)) == []
