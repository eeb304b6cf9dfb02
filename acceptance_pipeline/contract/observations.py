"""Reads what format-1 evidence, and packs written for it, keep under `observations`.

Runs, pictures and approved attributes are typed fields of an outcome. This is the only place that
looks for them anywhere else.
"""

from contextlib import suppress
from typing import Any

from acceptance_pipeline.contract.outcome import Picture, RunResult, Status


def typed_fields_in(observations: Any, pack: Any) -> dict[str, tuple[Any, ...]]:
    if not isinstance(observations, dict):
        return {}
    vouched = observations.get("covered", ()) if pack == "physics.provenance" else ()
    pictures = (
        Picture(str(row.get("path")), str(row.get("caption", "")))
        for row in _rows(observations.get("images"))
    )
    return {
        "runs": _runs(observations.get("runs")),
        "images": tuple(pictures),
        "vouched": tuple(vouched),
    }


def _runs(listed: Any) -> tuple[RunResult, ...]:
    runs = []
    for row in _rows(listed):
        # Another party's pack may mean something else by "runs".
        with suppress(KeyError, TypeError, ValueError):
            observed = None if row["observed"] is None else float(row["observed"])
            status = Status(row["status"])
            runs.append(RunResult(str(row["run"]), float(row["timestep_s"]), status, observed))
    return tuple(runs)


def _rows(listed: Any) -> list[dict[str, Any]]:
    return [row for row in listed if isinstance(row, dict)] if isinstance(listed, list) else []
