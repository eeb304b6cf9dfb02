"""Each five-minute start, run as it is written."""

import os
import re
import subprocess

import pytest

from acceptance_pipeline.fixtures import character
from tests.office import BIN
from tests.test_docs import ROOT, blocks

QUOTED = {
    "studio": ["has slid 120 mm", "goes 40 mm into"],
    "robots": ["holding it takes 5.89 N·m, and it has 2 N·m"],
    "agents": ["/Crate Raise the whole asset by 250 mm."],
    "films": ["is black for 1 s from frame 72 (00:00:03:00)"],
}


def write_the_demos_walks(folder):
    (lane,) = character.LANES
    for delivery in lane.deliveries:
        place = folder / "acceptance-home/inbox" / lane.name / delivery.name
        place.mkdir(parents=True)
        delivery.write(place)


@pytest.mark.parametrize("reader", QUOTED)
def test_a_start_works_as_typed_and_says_what_the_page_quotes(reader, tmp_path):
    page = ROOT / f"docs/start-{reader}.md"
    if reader == "studio":
        write_the_demos_walks(tmp_path)
    # Every command must succeed, except one whose comment gives another exit code.
    script = re.sub(r"# exits (\d).*", r"&& exit 1 || test $? = \1", "".join(blocks(page, "sh")))
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    said = " ".join(done.stdout.split())
    assert "ACCEPT_FOR_USE" in said
    for words in QUOTED[reader]:
        assert words in said
        assert words in page.read_text()
