"""The replay's clips: for each check, which take of `replay.bin` to show, and what to mark."""

import base64
from typing import Any

import numpy as np
import polars as pl

from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.contract.outcome import RunResult, Status
from acceptance_pipeline.contract.quantities import quantity
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.contract.tables import POSITION_COLUMNS
from acceptance_pipeline.report import phrases
from acceptance_pipeline.report.charts import REQUIRED, is_sampled, thinned_rows
from acceptance_pipeline.report.gallery import REPLAY
from acceptance_pipeline.report.overview import Overview
from acceptance_pipeline.report.plots import RowsByCheck
from acceptance_pipeline.store.evidence import Evidence

Json = dict[str, Any]

_MOST_CHECKS = 12
_MOST_PATH_POINTS = 240
_DECIMALS = 6


def replayed(overview: Overview) -> list[CheckRecord]:
    """The checks that have something to show in the scene, those that matter most first."""

    def shows(record: CheckRecord) -> bool:
        evidence = record.evidence
        placed = (fault.world_m or fault.subject.startswith("/") for fault in evidence.faults)
        return bool(evidence.runs or evidence.prims or any(placed))

    return list(filter(shows, overview.ranked))[:_MOST_CHECKS]


def deciding_first(record: CheckRecord) -> list[RunResult]:
    """The run that gave the measure, then those that did not pass."""
    observed = record.evidence.measure.observed if record.evidence.measure else None
    runs = record.evidence.runs
    return sorted(runs, key=lambda run: (run.observed != observed, run.status is Status.PASS))


def replay_of(evidence: Evidence, overview: Overview, paths: RowsByCheck) -> Json | None:
    """The first clip opens. It is never that of a passed check while another stands in the way."""
    file = evidence.folder / REPLAY
    if not file.exists():
        return None
    leading: list[Json] = []
    others: list[Json] = []
    for record in replayed(overview):
        leads = record.stands_in_the_way or (record.required and not overview.deciding)
        (leading if leads else others).extend(_clips(record, paths.get(record.id)))
    plain = {"name": "The delivery", "run": None, "faults": [], **_paths("", None)}
    scene = base64.b64encode(file.read_bytes()).decode()
    return {"clips": [*leading, plain, *others], "scene": scene}


def _clips(record: CheckRecord, paths: pl.DataFrame | None) -> list[Json]:
    evidence, measure = record.evidence, record.evidence.measure
    watched = next(iter(evidence.prims), "")
    shared = {
        "check": record.id,
        "watched": watched,
        "opening": measure.at_s if measure else None,
        "sampled": is_sampled(record),
        **_paths((measure.subject if measure else None) or watched, paths),
    }
    # Another variant's parts are not in the replay.
    faults = [_marker(n, fault) for n, fault in enumerate(evidence.faults) if not fault.variant]
    if not evidence.runs:
        name = f"{record.id}: {phrases.label(record.status).lower()}"
        return [{**shared, "name": name, "run": None, "faults": faults}]
    return [
        {
            **shared,
            "name": f"{record.id}, {run_words(record, run)}",
            "run": run.run,
            "faults": [] if run.status is Status.PASS else faults,
            "observed": [] if place else shared["observed"],
        }
        for place, run in enumerate(deciding_first(record))
    ]


def run_words(record: CheckRecord, run: RunResult) -> str:
    """A run by its timestep, and by the rest of its name where that is not enough."""
    is_alone = sum(each.timestep_s == run.timestep_s for each in record.evidence.runs) == 1
    detail = "" if is_alone else f" ({run.run.partition('ms-')[2] or run.run})"
    timestep = quantity(run.timestep_s * 1000, "ms")
    return f"timestep {timestep}{detail}: {phrases.label(run.status).lower()}"


def _marker(number: int, fault: Fault) -> Json:
    return {
        "number": number,
        "words": phrases.shortened(fault.finding, 300),
        "subject": fault.subject,
        "other": fault.other,
        "time": fault.at_s,
        "interval": fault.interval_s,
        "place": fault.world_m if len(fault.world_m or ()) == 3 else None,
    }


def _paths(subject: str, paths: pl.DataFrame | None) -> Json:
    """The required path, and the deciding one of those observed."""
    found: Json = {"required": [], "observed": []}
    curves = [] if paths is None else paths.partition_by("curve")
    for rows in sorted(curves, key=lambda rows: not phrases.mentions(rows["curve"][0], subject)):
        role = "required" if rows["curve"][0] == REQUIRED else "observed"
        if not found[role]:
            points_m = np.column_stack([rows[column].to_numpy() for column in POSITION_COLUMNS])
            kept = thinned_rows(rows.height, _MOST_PATH_POINTS)
            found[role] = points_m[kept].round(_DECIMALS).tolist()
    return found
