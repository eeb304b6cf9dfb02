"""What a draft asks of a scene."""

from collections.abc import Iterator
from dataclasses import dataclass

from acceptance_pipeline.authoring import proposals
from acceptance_pipeline.authoring.specimen import Entry
from acceptance_pipeline.authoring.summary.model import Part, SceneSummary
from acceptance_pipeline.contract.quantities import quantity


@dataclass(frozen=True)
class Clause:
    """A comment, and the check beneath it. With no `entry`, the comment says what is not asked.

    The `fallback` takes its place if the delivery does not pass the check.
    """

    comment: str
    entry: Entry | None = None
    fallback: "Clause | None" = None


def scene_clauses(summary: SceneSummary, animated: bool) -> Iterator[Clause]:
    if animated or not summary.meters_per_unit:
        yield from (Clause(f"No motion is asked. {lack}") for lack in summary.lacks)
    if summary.clock and summary.clock.duration_s > 0:
        comment = "The length in seconds, whatever the clock's rate and first time code."
        yield Clause(comment, proposals.duration(summary.clock))
    for part in summary.parts:
        yield from _part_clauses(part)
    if summary.moving_prims > len(summary.parts):
        left_out = summary.moving_prims - len(summary.parts)
        yield Clause(f"{left_out:,} more prims move, and no check follows them.")
    if animated and not summary.lacks and not summary.parts:
        yield Clause("No transform changes in the range. Skinning and deformation are not held.")
    if summary.solid and not summary.parts:
        comment = "The size of the largest shape, which shows a mistake in the units."
        yield Clause(comment, proposals.size(summary.solid))
    if summary.physical_values:
        comment = (
            "The physical values, in stage units, so that a producer cannot tune them. They are "
            "assumptions until you set `basis` to measured or supplied. No behaviour is asked: "
            "`acceptance checks physics.simulation` lists what can be."
        )
        yield Clause(comment, proposals.provenance("physical-values", summary.physical_values))


def _part_clauses(part: Part) -> Iterator[Clause]:
    sampled = Clause(
        f"Where {part.path} is, at these moments only: its path cannot be proved for all time.",
        proposals.checkpoints(part),
    )
    if origin_path := proposals.origin_path(part):
        travel = quantity(part.travel_m, "m", 3)
        comment = f"The origin of {part.path}, for all time. The part moves through {travel}."
        yield Clause(comment, origin_path, sampled)
    else:
        yield sampled
    orientations = proposals.orientations(part)
    facing = Clause(f"Which way {part.path} faces, at these moments only.", orientations)
    if part.turns and (tip_path := proposals.tip_path(part)):
        comment = "It turns, which its origin does not show. This point is in stage units."
        yield Clause(comment, tip_path, facing if orientations else None)
    elif orientations:
        yield facing
