"""The data of the replay, which `templates/replay.js` draws.

A clip shows stored poses only. Nothing is interpolated, so no frame shows what was not measured.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from acceptance_pipeline.contract.outcome import Measure, Status
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.contract.tables import POSE_COLUMNS, POSITION_COLUMNS, SEGMENT_COLUMNS
from acceptance_pipeline.report import phrases
from acceptance_pipeline.report.charts import REQUIRED, drawable, is_sampled, thinned_rows
from acceptance_pipeline.report.plots import RowsByCheck
from acceptance_pipeline.report.readbacks import floor_height_m
from acceptance_pipeline.store.evidence import Evidence

Json = dict[str, Any]

_MOST_CLIPS = 4
_MOST_PARTS = 32
_MOST_FRAMES = 180
_POSES_PER_CLIP = 2400
_MOST_PATH_POINTS = 240
_DECIMALS = 6


def replay_of(
    evidence: Evidence, records: Sequence[CheckRecord], paths: RowsByCheck
) -> Json | None:
    """Clips for the first of the records that watched something, or None if none did."""
    clips = []
    for record, run, poses in islice(_watched(evidence, records), _MOST_CLIPS):
        name = f"{record.id}, run {run}" if run else record.id
        floor_m = floor_height_m(evidence.folder, run) if run else None
        clips.append({"name": name, "floor": floor_m, **_clip(record, poses, paths.get(record.id))})
    if not clips:
        return None
    outlines: dict[str, dict[str, list[float]]] = {"own": {}, "world": {}}
    stored = drawable(evidence.table("outlines")).unique(maintain_order=True)
    for (frame, prim), rows in stored.partition_by("frame", "prim", as_dict=True).items():
        outlines[str(frame)][str(prim)] = _flat(rows, SEGMENT_COLUMNS)
    shown = {part["prim"] for clip in clips for part in clip["parts"]}
    inventory = evidence.result.coverage.inventory
    return {
        "up": inventory.up_axis if inventory else "Y",
        "own": {prim: ends for prim, ends in outlines["own"].items() if prim in shown},
        "still": outlines["world"],
        "clips": clips,
    }


def _watched(
    evidence: Evidence, records: Sequence[CheckRecord]
) -> Iterator[tuple[CheckRecord, str | None, pl.DataFrame]]:
    """Each record with its run, if any, and its poses, in the columns prim, time_s and the pose."""
    samples, traces = _scan(evidence, "motion_samples"), _scan(evidence, "simulation_traces")
    sampled = set(samples.select("check").unique().collect()["check"])
    stored_runs = {path.name for path in evidence.folder.glob("simulation/*")}
    for record in records:
        if record.id in sampled:
            run = None
            rows = samples.filter(pl.col("check") == record.id).rename({"elapsed_s": "time_s"})
        elif run := _deciding_run(record, stored_runs):
            rows = traces.filter(pl.col("run") == run).rename({"body": "prim"})
        else:
            continue
        poses = drawable(rows.select("prim", "time_s", *POSE_COLUMNS).collect())
        if poses.height and poses["time_s"][0] < poses["time_s"][-1]:
            yield record, run, poses


def _scan(evidence: Evidence, table: str) -> pl.LazyFrame:
    """Traces can run to millions of rows, of which one run is needed."""
    return pl.scan_parquet(evidence.folder / "tables" / f"{table}.parquet", glob=False)


def _deciding_run(record: CheckRecord, stored: set[str]) -> str | None:
    """The run that gave the measure; failing that, one that did not pass."""
    runs = [run for run in record.evidence.runs if run.run in stored]
    observed = record.evidence.measure.observed if record.evidence.measure else None
    runs.sort(key=lambda run: (run.observed != observed, run.status is Status.PASS))
    return runs[0].run if runs else None


def _clip(record: CheckRecord, poses: pl.DataFrame, paths: pl.DataFrame | None) -> Json:
    measure = record.evidence.measure
    subject = (measure.subject if measure else None) or ""
    by_prim = {track["prim"][0]: track for track in poses.partition_by("prim")}
    prims = list(by_prim)
    prims.sort(key=lambda prim: (prim != subject, prim not in record.evidence.prims))
    shown = prims[:_MOST_PARTS]
    tracks = [by_prim[prim] for prim in shown]
    frames = min(_MOST_FRAMES, _POSES_PER_CLIP // len(shown))
    times_s, opening = _frame_times(tracks[0]["time_s"].to_list(), measure, frames)
    return {
        "times": [round(time_s, 9) for time_s in times_s],
        "opening": opening,
        "witness": _witness(measure),
        "tone": phrases.tone(record.status),
        "parts": [
            {"prim": prim, "poses": _poses_at(track, times_s)}
            for prim, track in zip(shown, tracks, strict=True)
        ],
        "omitted": len(prims) - len(shown),
        "sampled": is_sampled(record),
        **_paths(subject, paths),
    }


def _frame_times(
    stored_s: list[float], measure: Measure | None, most: int
) -> tuple[list[float], int]:
    """Evenly thinned times that keep the witness, and the witness's place among them."""
    witness = 0
    if measure and (at_s := measure.at_s) is not None:
        after = min(bisect_left(stored_s, at_s), len(stored_s) - 1)
        witness = min((max(after - 1, 0), after), key=lambda row: abs(stored_s[row] - at_s))
    rows = sorted({*thinned_rows(len(stored_s), most), witness})
    return [stored_s[row] for row in rows], rows.index(witness)


def _poses_at(track: pl.DataFrame, times_s: list[float]) -> list[float]:
    """A part that has no pose at one of the times keeps the one before."""
    rows = np.searchsorted(track["time_s"].to_numpy(), times_s, side="right") - 1
    return _flat(track[rows.clip(0)], POSE_COLUMNS)


def _witness(measure: Measure | None) -> Json | None:
    if measure is None or measure.at_s is None:
        return None
    points = [point for point in (measure.actual_m, measure.expected_m) if len(point or ()) == 3]
    return {"label": phrases.witness(measure), "points": points}


def _paths(subject: str, paths: pl.DataFrame | None) -> Json:
    """The required path, and the deciding one of those observed."""
    found: Json = {"required": [], "observed": []}
    curves = [] if paths is None else paths.partition_by("curve")
    for rows in sorted(curves, key=lambda rows: not phrases.mentions(rows["curve"][0], subject)):
        role = "required" if rows["curve"][0] == REQUIRED else "observed"
        if not found[role]:
            found[role] = _flat(
                rows[thinned_rows(rows.height, _MOST_PATH_POINTS)], POSITION_COLUMNS
            )
    return found


def _flat(rows: pl.DataFrame, columns: Sequence[str]) -> list[float]:
    """Row after row, in one list."""
    values = np.column_stack([rows[column].to_numpy() for column in columns])
    flat: list[float] = values.round(_DECIMALS).ravel().tolist()
    return flat
