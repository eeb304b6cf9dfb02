"""Which clips and moments a replay has. `test_in_chromium.py` looks at what it draws."""

import json
import re

import numpy as np

from tests.report.results import Html
from tests.report.scenes import DRAWER, HEAD, cube, replay_header, stays_at_the_origin


def clips_in(evidence):
    page = evidence.report.read_text(encoding="utf-8")
    return json.loads(re.search(r'id="replay-data">(.*?)</script>', page)[1])["clips"]


def test_a_long_animation_is_thinned_says_so_and_keeps_the_faults_moment(judge):
    head = HEAD.replace("endTimeCode = 125", "endTimeCode = 5101")
    runner = cube("Runner", {101: (0, 0, 0), 5101: (800, 0, 0)})
    evidence = judge(head + runner, stays_at_the_origin("/Runner"))
    (take,) = replay_header(evidence)["takes"]
    assert len(take["times"]) < 250
    assert take["frames"][take["times"].index(0.5)] == 113
    assert "of the 5,001 frames" in Html(evidence.report).sections["replay"]
    assert evidence.report.stat().st_size < 150_000


def test_a_wrapped_angle_gets_moments_between_its_keys_though_no_check_saw_it(judge):
    wheel = """
def Cube "Wheel" {
    float xformOp:rotateZ.timeSamples = {101: 0, 110: 350, 111: 10, 125: 90}
    uniform token[] xformOpOrder = ["xformOp:rotateZ"]
}"""
    (take,) = replay_header(judge(HEAD + wheel, stays_at_the_origin("/Wheel")))["takes"]
    frames = np.array(take["frames"])
    assert np.diff(frames[(frames >= 110) & (frames <= 111)]).max() * 340 < 30


def test_the_replay_never_opens_on_a_check_that_passed_beside_one_that_failed(judge):
    contract = stays_at_the_origin("/Runner")
    clock = {"duration_s": 7, "tolerance_s": 0.1}
    contract["checks"] += [
        {"id": "c", "pack": "motion.timing", "check": "clock", "parameters": clock}
    ]
    names = [clip["name"] for clip in clips_in(judge(HEAD + cube("Runner"), contract))]
    assert names[-2:] == ["The delivery", "stays: pass"]


def test_each_timestep_of_a_joint_check_is_replayed_with_its_drives_and_gravity(judge):
    check = {"id": "it", "pack": "physics.simulation", "check": "joint_final"}
    parameters = {"joint": "/Slide", "expected_m": 0.5, "tolerance_m": 0.001, "duration_s": 0.2}
    contract = {"checks": [{**check, "parameters": {**parameters, "timesteps_s": [0.001, 0.004]}}]}
    evidence = judge(HEAD + DRAWER, contract)
    assert {clip["name"] for clip in clips_in(evidence)[:2]} == {
        "it, timestep 1 ms: fail",
        "it, timestep 4 ms: fail",
    }
    page = Html(evidence.report)
    assert "drive stiffness 300 N/m" in page.sections["deciding"]
    assert "gravity (0, 0, -9.81)" in page.sections["deciding"]
    links = [link for link in page.attributes("a", "href") if link.endswith("readback.json")]
    assert len(set(links)) == 2 and all((evidence.folder / link).is_file() for link in links)
