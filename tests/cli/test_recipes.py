"""The recipes of docs/automation.md, run as they are written."""

import os
import re
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from tests.authoring.doors import door
from tests.office import BIN

PAGE = (Path(__file__).parents[2] / "docs/automation.md").read_text()
CONTRACT = """checks:
- {pack: geometry.asset, check: size, parameters: {path: /root/Door, height_m: [2.09, 2.11]}}
"""


def block(language):
    (text,) = re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)
    return text


def shell(script, folder):
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    environment["GITHUB_STEP_SUMMARY"] = "step.md"
    options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
    return subprocess.run(["sh", "-c", script], **options)


def test_the_job_fails_on_one_short_door_and_summarises_both(deliver):
    files = {"assets/good.usda": door(), "assets/short/scene.usda": door(height_m=2)}
    folder = deliver({**files, "contract.yaml": CONTRACT})
    steps = YAML(typ="safe").load(block("yaml"))["jobs"]["check"]["steps"]
    commands = {step.get("name"): step.get("run") for step in steps}
    assert shell(commands["Check"], folder).returncode == 2
    assert shell(commands["Summarise"], folder).returncode == 0
    assert (folder / "step.md").read_text().startswith("# 1 of 2 deliveries accepted")


def test_the_hook_returns_the_faults_until_they_are_repaired(deliver):
    folder = deliver({"scene/scene.usda": door(height_m=2), "contract.yaml": CONTRACT})
    done = shell(block("sh"), folder)
    assert done.returncode == 2
    assert "/root/Door" in done.stderr
    (folder / "scene/scene.usda").write_text(door())
    done = shell(block("sh"), folder)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
