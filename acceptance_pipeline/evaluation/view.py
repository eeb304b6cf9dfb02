"""Shaded views of a delivery on one sheet, with no contract and no verdict."""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from acceptance_pipeline.contract.declaration import Stage
from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.contract.limits import Limits
from acceptance_pipeline.evaluation.evaluator import Evaluator
from acceptance_pipeline.intake.survey import delivery_name
from acceptance_pipeline.scene.pictures.shots import Illustration

_DRAW_SHEET = "acceptance_pipeline.scene.pictures.illustration:draw_sheet"
SIDES_PX = range(128, 2049)


def view(
    delivery: str | os.PathLike[str],
    *,
    time_s: float | None = None,
    marks: Iterable[str] = (),
    candidate: str | None = None,
    limits: Limits | None = None,
    size_px: int = 512,
    note: Callable[[str], None] = lambda _: None,
) -> bytes:
    """A PNG of four views, each `size_px` square, with the prims `marks` tinted.

    `note` is told what the picture leaves out. Raises `AcceptanceError` if there is none.
    """
    if size_px not in SIDES_PX:
        reason = f"A view is {SIDES_PX[0]} to {SIDES_PX[-1]:,} pixels wide, not {size_px:,}."
        raise UsageError("invalid_field", reason)
    if time_s is not None and not math.isfinite(time_s):
        raise UsageError("invalid_field", f"{time_s} is no time.")
    source = Path(delivery).resolve()
    with Evaluator.temporary(limits) as evaluator:
        snapshot, _ = evaluator.take_snapshot(source)
        planner, name = evaluator.planner(snapshot, None), delivery_name(source)
        plan = planner.plan(name).model_copy(update={"candidate": candidate})
        with evaluator.open(evaluator.request(snapshot, planner, name, plan=plan)) as evaluation:
            (admission,) = evaluation.output(Stage.INPUTS).summary.records
            if not evaluation.admitted:
                raise UsageError(admission.evidence.code or "not_admitted", admission.reason)
            if evaluation.admission.root_layer is None:
                reason = f"{name} holds no scene. `acceptance check` gives a film's contact sheet."
                raise UsageError("scene_absent", reason)
            drawn: Illustration = evaluation.with_scene(
                _DRAW_SHEET, time_s, tuple(marks), size_px, what="Drawing the scene"
            )
    for sentence in (*([admission.reason] if admission.stands_in_the_way else []), *drawn.notes):
        note(sentence)
    assert drawn.portrait is not None
    return drawn.portrait
