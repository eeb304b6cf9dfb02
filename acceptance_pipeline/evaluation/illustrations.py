"""Adds a scene's pictures and replay to the evidence, once the result is settled.

They are drawn in a call of their own, so whatever goes wrong there costs no result.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.result import CheckRecord, Result
from acceptance_pipeline.contract.tables import POSE_COLUMNS, SEGMENT_COLUMNS
from acceptance_pipeline.contract.variants import describe_variant
from acceptance_pipeline.evaluation.engine import Evaluation
from acceptance_pipeline.report.gallery import GALLERY, REPLAY, Gallery, GalleryView
from acceptance_pipeline.report.overview import Overview
from acceptance_pipeline.report.readbacks import floor_height_m
from acceptance_pipeline.report.replay import deciding_first, replayed
from acceptance_pipeline.scene.pictures.shots import Commission, Illustration, RunPoses, Shot
from acceptance_pipeline.store.evidence import Evidence
from acceptance_pipeline.store.frames import frame_of, write_table

_ILLUSTRATE = "acceptance_pipeline.scene.pictures.illustration:illustrate"
_TIMEOUT_S = 120
_MOST_SHOTS = 12
_MOST_RUNS = 8


def add_illustrations(evaluation: Evaluation, result: Result, draft: Path) -> None:
    """`draft` already holds the stages' files."""
    is_admitted = any(record.id == "core.artifact" for record in result.checks)
    if not (is_admitted and result.coverage.inventory):
        return
    overview, evidence = Overview(result), Evidence(draft)
    records = replayed(overview)
    runs = list(_run_poses(evidence, records))
    pictured = _pictured(overview.deciding, runs) or _pictured(overview.warnings, runs)
    try:
        illustration: Illustration = evaluation.with_scene(
            _ILLUSTRATE,
            _commission(result, records, pictured, runs),
            what="Drawing the scene",
            timeout_s=min(_TIMEOUT_S, evaluation.limits.check_timeout_s),
        )
    except AcceptanceError as error:
        illustration = Illustration(notes=(f"No picture could be made. {error.reason}",))
    _write(illustration, pictured, draft)


def _commission(
    result: Result,
    records: Sequence[CheckRecord],
    pictured: Sequence[tuple[CheckRecord, int]],
    runs: Sequence[RunPoses],
) -> Commission:
    faults = [fault for record in records for fault in record.evidence.faults]
    subjects = [each for fault in faults for each in (fault.subject, fault.other) if each]
    subjects += [prim for record in records for prim in record.evidence.prims[:1]]
    timed = [record.evidence for record in records if not record.evidence.runs]
    moments = (each for one in timed for each in (one.measure, *one.faults) if each)
    watched = (prim for record in (*records, *result.checks) for prim in record.evidence.prims)
    return Commission(
        shots=[_shot(result, record, number, runs) for record, number in pictured],
        runs=runs,
        subjects=list(dict.fromkeys(subjects)),
        telling_s=list(dict.fromkeys(each.at_s for each in moments if each.at_s is not None)),
        watched=list(dict.fromkeys(watched)),
    )


def _pictured(
    records: Sequence[CheckRecord], runs: Sequence[RunPoses]
) -> list[tuple[CheckRecord, int]]:
    """Each check's worst fault, then each one's second, and so on, less those that look alike.

    A fault of a simulation is never shown in the scene's own pose.
    """
    found: dict[Hashable, tuple[CheckRecord, int]] = {}
    for number in range(_MOST_SHOTS):
        for record in (each for each in records if each.evidence.faults[number:]):
            fault, run = record.evidence.faults[number], _run_of(record, runs)
            if run or not record.evidence.runs:
                look = fault.subject, fault.at_s, fault.world_m, fault.variant, run
                found.setdefault(look, (record, number))
    return list(found.values())[:_MOST_SHOTS]


def _run_of(record: CheckRecord, runs: Sequence[RunPoses]) -> str | None:
    stored = {run.name for run in runs}
    return next((each.run for each in deciding_first(record)[:1] if each.run in stored), None)


def _shot(result: Result, record: CheckRecord, number: int, runs: Sequence[RunPoses]) -> Shot:
    fault, measure = record.evidence.faults[number], record.evidence.measure
    is_measured = measure is not None and (measure.at_s, measure.actual_m) == (
        fault.at_s,
        fault.world_m,
    )
    inventory = result.coverage.inventory
    variants = inventory.variants_judged if inventory else ()
    return Shot(
        fault,
        _run_of(record, runs),
        expected_m=measure.expected_m if measure and is_measured else None,
        variant=next((each for each in variants if describe_variant(each) == fault.variant), ()),
    )


def _run_poses(evidence: Evidence, records: Sequence[CheckRecord]) -> Iterator[RunPoses]:
    # Every check's deciding run comes before any check's second.
    rounds = zip_longest(*map(deciding_first, records))
    names = dict.fromkeys(run.run for runs in rounds for run in runs if run)
    if not names:
        return
    # Each call into Polars costs more than all of this work does in numpy.
    table, props = evidence.table("simulation_poses"), evidence.table("simulation_props").rows()
    times_s = table["time_s"].to_numpy()
    poses = np.column_stack([table[column].to_numpy() for column in POSE_COLUMNS])
    rows: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (run, body) in enumerate(zip(table["run"], table["body"], strict=True)):
        rows[run][body].append(row)
    for name in islice((name for name in names if name in rows), _MOST_RUNS):
        in_order = {
            body: np.take(own, np.unique(times_s[own], return_index=True)[1])
            for body, own in rows[name].items()
        }
        yield RunPoses(
            name,
            times_s=times_s[next(iter(in_order.values()))],
            poses={body: poses[own] for body, own in in_order.items()},
            boxes_m={body: tuple(size_m) for run, body, *size_m in props if run == name},
            floor_m=floor_height_m(evidence.folder, name),
        )


def _write(
    illustration: Illustration, pictured: Sequence[tuple[CheckRecord, int]], draft: Path
) -> None:
    views = []
    if illustration.portrait:
        path = _keep(illustration.portrait, "asset.png", draft)
        views.append(GalleryView(path=path, caption="The delivery"))
    for count, (place, png) in enumerate(illustration.views.items(), start=1):
        record, number = pictured[place]
        path = _keep(png, f"fault-{count}.png", draft)
        caption = record.evidence.faults[number].finding
        views.append(GalleryView(path=path, caption=caption, check=record.id, fault=number))
    if illustration.replay:
        (draft / REPLAY).write_bytes(illustration.replay)
    if illustration.wireframes:
        rows = [
            {"prim": each.prim, "frame": each.frame}
            | dict(zip(SEGMENT_COLUMNS, each.segments_m.reshape(-1, 6).T, strict=True))
            for each in illustration.wireframes
        ]
        write_table(frame_of("outlines", rows), draft / "tables" / "outlines.parquet")
    gallery = Gallery(views=tuple(views), notes=illustration.notes)
    (draft / GALLERY).write_text(gallery.model_dump_json(indent=2) + "\n", encoding="utf-8")


def _keep(png: bytes, name: str, draft: Path) -> str:
    (draft / "images").mkdir(exist_ok=True)
    while (draft / "images" / name).exists():  # A check with that id attached a picture.
        name = f"_{name}"
    (draft / "images" / name).write_bytes(png)
    return f"images/{name}"
