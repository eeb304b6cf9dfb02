"""What a draft asks of a scene's motion."""

from collections.abc import Iterator

from acceptance_pipeline.authoring import proposals
from acceptance_pipeline.authoring.draft.clause import Clause
from acceptance_pipeline.authoring.summary.model import Part, SceneSummary
from acceptance_pipeline.contract.quantities import quantity


def motion_clauses(summary: SceneSummary, animated: bool) -> Iterator[Clause]:
    if animated or not summary.meters_per_unit:
        yield from (Clause(f"No motion is asked. {lack}") for lack in summary.lacks)
    if summary.clock and summary.clock.duration_s > 0:
        comment = "The length in seconds, whatever the clock's rate and first time code."
        yield Clause(comment, proposals.duration(summary.clock))
    for part in summary.parts:
        yield from _part_clauses(part)
    if (left_out := len(summary.moving) - len(summary.parts)) > 0:
        yield Clause(f"{left_out:,} more prims move, and no check follows them.")
    for bone in summary.bone_paths:
        if path := proposals.bone_path(bone):
            yield Clause(f"The first bone, {bone.path}, for all time.", path)
    for item in summary.items:
        if item.deforms and summary.clock and summary.clock.duration_s > 0:
            comment = f"What is drawn of {item.path} moves throughout."
            yield Clause(comment, proposals.active(item, summary.clock))


def _part_clauses(part: Part) -> Iterator[Clause]:
    why = "the sample's angle wraps" if part.wraps else "its path cannot be proved for all time"
    sampled = Clause(
        f"Where {part.path} is, at these moments only: {why}.",
        proposals.checkpoints(part),
    )
    if origin_path := proposals.origin_path(part):
        comment = f"Where the origin of {part.path} is, at every moment."
        yield Clause(comment, origin_path, sampled)
    else:
        yield sampled
    orientations = proposals.orientations(part)
    facing = Clause(f"Which way {part.path} faces, at these moments only.", orientations)
    if part.turns and (tip_path := proposals.tip_path(part)):
        comment = (
            "It turns, which its origin does not show, so a point far from that is followed too. "
            "This also holds it to the sample's pace: delete it if the easing is free."
        )
        yield Clause(comment, tip_path, facing if orientations else None)
    elif orientations:
        yield facing
    if swing := proposals.swing_range(part):
        comment = f"How far {part.path} may turn from its start, either way. It need not get there."
        yield Clause(comment, swing)
    if part.swing and (turn := proposals.whole_turn(part)):
        angle = quantity(part.swing.final_deg, "deg", 3)
        yield Clause(f"By the end, {part.path} has turned {angle}. One turn is 360°.", turn)
