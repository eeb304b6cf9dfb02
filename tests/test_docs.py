"""The manual's commands, contracts, code and links are tried as they are written."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from acceptance_pipeline import Limits
from acceptance_pipeline.catalogue import registry
from acceptance_pipeline.catalogue.planning import Planner
from acceptance_pipeline.cli import check_3d, main
from acceptance_pipeline.contract.tables import TABLES
from acceptance_pipeline.store.settings import Settings, read_settings
from scripts.write_reference import pages
from tests.office import BIN

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_the_first_lane_works_as_typed(tmp_path):
    page = ROOT / "docs/first-lane.md"
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    environment.pop("ACCEPTANCE_HOME", None)
    options = {"cwd": tmp_path, "env": environment, "text": True}
    said = subprocess.check_output(["bash", "-ec", "".join(blocks(page, "sh"))], **options)
    assert "650 mm off" in said
    assert "Verdict: REJECT, then ACCEPT_FOR_USE" in said
    said = subprocess.check_output([sys.executable, "-c", *blocks(page, "python")], **options)
    assert said.startswith("ACCEPT_FOR_USE")


@every_page
def test_each_command_and_flag_exists(page):
    commands = typer.main.get_command(main.app).commands
    text = page.read_text().replace("\\\n", "")
    for line in re.findall(r"(?:^|`|bin/)((?:acceptance|check-3d) [a-z-][^`\n]*)", text, re.M):
        program, *words = shlex.split(line, comments=True)
        if program == "check-3d" and not words[0].startswith("--"):
            continue
        command = (
            commands[words[0]] if program == "acceptance" else typer.main.get_command(check_3d.app)
        )
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {word.strip("[]") for word in words if word.lstrip("[").startswith("--")} <= flags, (
            line
        )


@every_page
def test_each_contract_and_settings_file_is_valid(page, tmp_path):
    (tmp_path / "items.csv").write_text("name,mass_kg\ncabinet-1,3\n")
    for text in blocks(page, "yaml"):
        (tmp_path / "it.yaml").write_text(text)
        if text.startswith("# settings.yaml"):
            assert read_settings(tmp_path / "it.yaml") != Settings()
        elif re.search(r"^(checks|include):", text, re.M):
            plan = Planner(tmp_path / "it.yaml", "owner", Limits()).plan("cabinet-1")
            assert not any([plan.refusal, *(check.refusal for check in plan.checks)]), text


@every_page
def test_each_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_generated_pages_are_current():
    for path, text in pages().items():
        assert path.read_text() == text, "run `make docs`"


def test_the_lists_are_complete():
    differences = (ROOT / "docs/check-3d.md").read_text()
    assert all(
        f"`{name}`" in differences for name in registry.NOT_SUPPORTED | check_3d.NOT_SUPPORTED
    )
    assert all(f"`{name}`" in (ROOT / "docs/evidence.md").read_text() for name in TABLES)


def test_the_example_pack_is_the_one_that_the_tests_run():
    (code,) = blocks(ROOT / "docs/architecture.md", "python")
    assert code in (ROOT / "tests/packs/budget_pack.py").read_text()
