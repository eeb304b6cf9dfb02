"""A program written against an earlier release keeps working."""

import re
from pathlib import Path

import pytest

from tests.examples import GOOD
from tests.released.interface import interface

RELEASES = sorted(Path(__file__).parent.glob("interface-*.txt"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_all_that_a_release_offered_is_there_and_needs_nothing_more(release):
    then, now = set(release.read_text().splitlines()), set(interface())
    assert {line for line in then - now if not line.endswith("!")} == set()
    newly_required = (line for line in now - then if line.endswith("!"))
    # What is required only within something new binds no earlier program.
    assert [line for line in newly_required if owner_of(line) in then] == []


def owner_of(line):
    return re.sub(r"(\.\w+| \(\w+\)| --[\w-]+)!$", "", line)


@pytest.mark.parametrize(("most", "verdict"), [(2, "ACCEPT_FOR_USE"), (1, "REJECT")])
def test_the_first_releases_example_pack_still_judges(judge, most, verdict):
    check = {"pack": "example.released", "check": "prims", "parameters": {"max_prims": most}}
    evidence = judge(GOOD, {"checks": [check]}, allow_packs=["example.released"])
    assert evidence.verdict == verdict
    assert "The scene has 2 prims" in evidence.report.read_text()
