"""An unchanged study against the same study on an empty cache.

The study has 1,000 constructed panels in a folder, no two alike, in four groups, under the
two-check timing contract. So light a contract is the hard case: there is little work to spare.
Each run is timed by the wall clock from reading `study.yaml` to the finished run folder, in one
process whose imports are done, and without Dagster's start-up.
"""

import shutil
import time

import polars as pl

from acceptance_pipeline.cohorts.members import SETTLED_S
from acceptance_pipeline.cohorts.record import RESULTS
from acceptance_pipeline.cohorts.study_run import run_study
from acceptance_pipeline.fixtures.example import FOLDER
from acceptance_pipeline.fixtures.panel import panel_scene
from acceptance_pipeline.store.home import Home
from benchmarks.ratio import Ratio, wall_s

MEMBERS = 1000
# The excursion lies between the moments that this contract samples.
VERDICTS = {
    "correct": "ACCEPT_FOR_USE",
    "rescaled": "ACCEPT_FOR_USE",
    "wrong-midpoint": "REJECT",
    "excursion": "ACCEPT_FOR_USE",
}
STUDY = """\
members: {folder: members}
labels: labels.csv
group_by: [kind]
contracts: {supplied: panel.yaml}
"""


def write_study(folder):
    kinds = list(VERDICTS)
    labels = ["name,kind"]
    for index in range(MEMBERS):
        member, kind = folder / "members" / f"panel-{index:04}", kinds[index % len(kinds)]
        member.mkdir(parents=True)
        (member / "scene.usda").write_text(f"{panel_scene(kind)}# {index}\n")
        labels.append(f"{member.name},{kind}")
    (folder / "labels.csv").write_text("\n".join(labels))
    (folder / "study.yaml").write_text(STUDY)
    shutil.copy(FOLDER / "contracts" / "panel.yaml", folder)


def measure(scratch):
    home = Home.open(scratch / "home")
    write_study(home.studies / "panels")
    time.sleep(SETTLED_S)  # Files that are younger are hashed again by the next run.
    runs = []
    empty_s = wall_s(lambda: runs.append(run_study(home, "panels")))
    unchanged_s = wall_s(lambda: runs.append(run_study(home, "panels")), repeats=3)
    first, *later = (run.record for run in runs)
    for run in runs:
        results = pl.read_parquet(run.folder / RESULTS)
        assert results["name"].n_unique() == MEMBERS
        assert set(results.select("kind", "verdict").rows()) == set(VERDICTS.items())
    yield Ratio(
        f"unchanged study of {MEMBERS:,} members: time over that on an empty cache",
        unchanged_s / empty_s,
        0.1,
        f"{unchanged_s:.2f} s against {empty_s:.1f} s",
    )
    yield Ratio(
        f"unchanged study of {MEMBERS:,} members: stages run again",
        sum(record.stages_run for record in later),
        0,
        f"the first run ran {first.stages_run:,}",
    )
