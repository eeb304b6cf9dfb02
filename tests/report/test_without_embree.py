"""Linux on Arm has no Embree. Its verdicts are the same, and the report says what is missing."""

import os

from acceptance_pipeline.fixtures.panel import panel_scene
from tests.office import PANEL_CONTRACT, program


def test_a_scene_is_judged_without_pictures(deliver, tmp_path):
    (tmp_path / "embreex.py").write_text("raise ModuleNotFoundError('embreex')")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    delivery, out = deliver(panel_scene("wrong-midpoint")), tmp_path / "evidence"
    words = "check", delivery, "--contract", PANEL_CONTRACT, "--out", out
    assert program("acceptance", *words, env=environment).returncode == 2
    assert "Pictures need the library embreex" in (out / "report.html").read_text()
