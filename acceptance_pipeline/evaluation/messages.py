"""What the engine and its workers send each other."""

from dataclasses import dataclass, field
from pathlib import Path

from acceptance_pipeline.checking.rows import Rows
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.contract.outcome import Outcome
from acceptance_pipeline.contract.plan import Plan, PlannedCheck
from acceptance_pipeline.contract.variants import Variant
from acceptance_pipeline.intake.admission import Admission
from acceptance_pipeline.intake.scene_source import SceneSource


@dataclass(frozen=True)
class StageJob:
    """The checks of one stage on one snapshot. `token` is new for every job.

    `scratch` is a folder for the rows of long tables, until the stage has joined them.
    """

    folder: Path
    contract_folder: Path
    admission: Admission
    source: SceneSource | None
    plan: Plan
    checks: tuple[PlannedCheck, ...]
    limits: Limits
    scratch: Path
    variant: Variant = ()
    token: str = ""


@dataclass(frozen=True)
class Answer:
    """One check's outcome, with what it recorded."""

    outcome: Outcome
    duration_ms: float = 0
    rows: list[Rows] = field(default_factory=list)
    attachments: dict[str, bytes] = field(default_factory=dict)
