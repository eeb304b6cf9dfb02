"""What the report takes from each simulation run's `readback.json`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from acceptance_pipeline.contract.quantities import number, quantity
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.report.facts import facts_of

_MOST_RUNS = 48
_MOST_PRIMS = 12
# What a reader looks for first when a simulation fails. Shapes and poses show in the replay.
_OF_ANY_PRIM = (
    "gravity",
    "owner_gravity",
    "drive_stiffness",
    "drive_damping",
    "drive_max_effort",
    "actuator_gain",
    "actuator_force_range",
)
_OF_A_SUBJECT = ("mass", "static_friction", "dynamic_friction", "joint_friction", "restitution")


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


def simulated_values(folder: Path, record: CheckRecord) -> list[tuple[str, str]]:
    """Gravity, the drives, and the masses and frictions of the check's subjects, by prim."""
    evidence = record.evidence
    subjects = {*(fault.subject for fault in evidence.faults), *evidence.prims[:1]}
    beneath = tuple(f"{subject}/" for subject in subjects)
    by_prim = defaultdict(list)
    for each in _read(folder, evidence.runs[0].run).get("values", ()):
        wanted = _OF_ANY_PRIM + (_OF_A_SUBJECT if f"{each['prim']}/".startswith(beneath) else ())
        if each["quantity"] in wanted and (each["authored"] or each["value"]):
            name = each["quantity"].replace("owner_", "the contract's ").replace("_", " ")
            by_prim[each["prim"]].append(f"{name} {_spoken(each)}".rstrip())

    def rank(prim: str) -> tuple[bool, bool, bool]:
        return "gravity" not in by_prim[prim][0], prim not in subjects, prim.startswith(beneath)

    return [(prim, ", ".join(by_prim[prim])) for prim in sorted(by_prim, key=rank)[:_MOST_PRIMS]]


def _spoken(each: dict[str, Any]) -> str:
    value = each["value"]
    if isinstance(value, list):
        return f"({', '.join(number(part, 3) for part in value)}) {each['unit']}"
    return "unlimited" if value is None else quantity(value, each["unit"], 3)


def _read(folder: Path, run: str) -> Any:
    path = folder / "simulation" / run / "readback.json"
    return from_json(path.read_bytes()) if path.exists() else {}
