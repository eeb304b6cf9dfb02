"""Small studies whose tallies are known by construction."""

import csv
import json

from acceptance_pipeline.fixtures.panel import panel_scene
from tests.authoring.scenes import TIMING
from tests.examples import CLOCK

FOLLOWS = {
    "id": "path",
    "pack": "motion.path",
    "check": "follows",
    "parameters": {
        "path": "/World/Panel",
        "tolerance_m": 0.001,
        "waypoints": [
            {"elapsed_s": 0, "world_m": [0, 0, 0]},
            {"elapsed_s": 2, "world_m": [1, 0, 0]},
        ],
    },
}
PANELS = {
    "good": panel_scene("correct"),
    "rescaled": panel_scene("rescaled"),
    "darts": panel_scene("excursion"),
    "midpoint": panel_scene("wrong-midpoint"),
    "no-clock": panel_scene("correct").replace("timeCodesPerSecond = 1", ""),
}
LABELS = "name,vendor\ngood,north\nrescaled,north\ndarts,north\nmidpoint,south\nno-clock,south\n"


def write_study(office, name="panels", files=(), **definition):
    """By default, the lane `panel` under its own contract and an all-time assessment."""
    folder = office.home.studies / name
    defaults = {
        "members": {"lane": "panel"},
        "labels": "labels.csv",
        "group_by": ["vendor"],
        "contracts": {"supplied": "own", "assessment": "full.json"},
    }
    contents = {
        "study.yaml": json.dumps({**defaults, **definition}),
        "labels.csv": LABELS,
        "full.json": json.dumps({"checks": [CLOCK, FOLLOWS]}),
        "timing.yaml": TIMING.read_text(),
        **dict(files),
    }
    for path, content in contents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def write_folder_study(office, name="panels", files=(), **definition):
    members = {f"members/{member}/scene.usda": text for member, text in PANELS.items()}
    defaults = {"members": {"folder": "members"}, "contracts": {"supplied": "timing.yaml"}}
    return write_study(office, name, {**members, **dict(files)}, **{**defaults, **definition})


def fill_lane(office):
    office.contract("panel")
    for name, text in PANELS.items():
        office.drop(f"panel/{name}", text)
    office.work()


def summary(folder):
    with (folder / "summary.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def counts(folder, contract, check="(verdict)", **keys):
    """Pass, fail, unknown and error, in the one row of the summary that matches."""
    wanted = {"contract": contract, "check": check, **keys}
    (row,) = [each for each in summary(folder) if wanted.items() <= each.items()]
    return tuple(int(row[f"n_{status}"]) for status in ("pass", "fail", "unknown", "error"))


def section(folder, element_id):
    """The report's HTML from one heading or list to the next."""
    page = (folder / "report.html").read_text(encoding="utf-8")
    rest = page.partition(f'id="{element_id}"')[2]
    return rest.partition("<h2")[0].partition("</details>")[0]
