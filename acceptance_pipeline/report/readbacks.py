"""What the report takes from each simulation run's `readback.json`."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from acceptance_pipeline.report.facts import facts_of

_MOST_RUNS = 48


def runs_by_solver(folder: Path) -> dict[str, dict[str, float]]:
    """Each distinct set of solver settings in words, with its runs and their timesteps."""
    runs: dict[str, dict[str, float]] = defaultdict(dict)
    for path in sorted(folder.glob("simulation/*/readback.json"))[:_MOST_RUNS]:
        readback = _read(folder, path.parent.name)
        settings = "; ".join(map(" ".join, facts_of(readback["solver"]).facts))
        runs[settings][path.parent.name] = readback["timestep_s"]
    return dict(runs)


def floor_height_m(folder: Path, run: str) -> float | None:
    """Of the floor that the contract added, which is not in the scene."""
    values = _read(folder, run).get("values", ())
    return next((each["value"] for each in values if each["quantity"] == "floor_height"), None)


def _read(folder: Path, run: str) -> Any:
    path = folder / "simulation" / run / "readback.json"
    return json.loads(path.read_bytes()) if path.exists() else {}
