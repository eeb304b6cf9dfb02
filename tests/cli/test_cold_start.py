"""A small scene's check loads none of the libraries that only other checks need."""

import json
import subprocess
import sys

from tests.examples import GOOD
from tests.office import PANEL_CONTRACT

PROBE = """
import sys

def loaded(scene=None):
    return sorted({name.partition(".")[0] for name in sys.modules})
"""
SCRIPT = """
import json, pathlib, sys
import probe
from acceptance_pipeline.cli.main import app

code = app(["check", "panel", "--contract", sys.argv[1]], standalone_mode=False)
own = probe.loaded()

from acceptance_pipeline import Limits
from acceptance_pipeline.evaluation.workers import borrow_worker
from acceptance_pipeline.intake.scene_source import SceneSource

call = (SceneSource(pathlib.Path("panel").resolve(), "scene.usda"), "probe:loaded")
print(json.dumps([code, own, borrow_worker().call("with_source", call, "Probing", Limits())]))
"""
NEEDED_BY_NEITHER = {
    *("dagster", "sqlalchemy", "apprise", "mcp", "pyarrow", "fastexcel"),
    *("mujoco", "coacd", "fcl", "scipy", "OpenImageIO", "DracoPy", "usd_validation_nvidia"),
}


def test_a_check_of_motion_loads_only_what_it_needs(deliver):
    folder = deliver({"panel/scene.usda": GOOD, "probe.py": PROBE, "script.py": SCRIPT})
    words = [sys.executable, "script.py", PANEL_CONTRACT]
    said = subprocess.check_output(words, cwd=folder, text=True)
    code, own, workers = json.loads(said.splitlines()[-1])
    assert code == 0
    assert "pxr" in workers
    assert set(own) & {*NEEDED_BY_NEITHER, "pxr", "embreex"} == set()
    assert set(workers) & {*NEEDED_BY_NEITHER, "polars", "jinja2", "rich", "typer"} == set()
