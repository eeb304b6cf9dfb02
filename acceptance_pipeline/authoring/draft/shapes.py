"""What a draft asks of what is drawn: its size, its budget, and where its items meet."""

from collections.abc import Iterator

from acceptance_pipeline.authoring import proposals
from acceptance_pipeline.authoring.draft.clause import Clause
from acceptance_pipeline.authoring.specimen import Specimen
from acceptance_pipeline.authoring.summary.model import Item, SceneSummary, round_tolerance
from acceptance_pipeline.contract.outcome import Status
from acceptance_pipeline.contract.quantities import counted, quantity

_MOST_SIZES = 16
_MOST_PAIRS = 12


def shape_clauses(summary: SceneSummary, specimen: Specimen) -> Iterator[Clause]:
    whole = summary.whole
    if whole is None:
        return
    comment = f"It has {counted(whole.triangles, 'triangle')}."
    yield Clause(comment, proposals.budget(whole))
    if len(summary.items) > 1:
        yield Clause("The size of all that is drawn, at the start.", proposals.size(whole))
    for item in summary.items[:_MOST_SIZES]:
        yield Clause(f"The size of {item.path}, at the start.", proposals.size(item))
    if (left_out := summary.item_count - _MOST_SIZES) > 0:
        yield Clause(f"No size is asked of {counted(left_out, 'more item')}.")
    for item in summary.assemblies()[:_MOST_SIZES]:
        comment = f"No piece of {item.name} floats free."
        yield Clause(comment, proposals.connected(item))
    if not whole.changes and abs(whole.box_m[0][whole.up]) <= whole.tolerance_m:
        yield Clause("It stands at height 0.", proposals.grounded(whole))
    if summary.clock and summary.clock.duration_s > 0:
        yield from _contacts(summary, specimen)
        yield from _framing(summary)


def _contacts(summary: SceneSummary, specimen: Specimen) -> Iterator[Clause]:
    pairs = summary.neighbours()
    for mover, other in pairs[:_MOST_PAIRS]:
        if mover.root_bone and other is summary.ground_of(mover):
            comment = f"What {mover.path} sets on {other.path} does not slide."
            yield Clause(comment, proposals.planted(mover, other), is_expected=True)
        yield _meeting(mover, other, specimen)
    if len(pairs) > _MOST_PAIRS:
        yield Clause(f"Nothing is asked of {len(pairs) - _MOST_PAIRS:,} more pairs that come near.")


def _meeting(mover: Item, other: Item, specimen: Specimen) -> Clause:
    """Two that keep apart must go on doing so. Two that touch may not go through each other."""
    touching = Clause(
        f"{mover.path} may touch {other.path}, and does not go into it.",
        proposals.penetration(mover, other),
        is_expected=True,
    )
    least_m = min(mover.tolerance_m, other.tolerance_m) / 20
    probe = proposals.clearance(mover, other, least_m)
    record = specimen.judge_by([probe]).check(probe["id"])
    if record.status is not Status.PASS or record.evidence.measure is None:
        return touching
    gap_m = record.evidence.measure.observed
    minimum_m = round_tolerance(min(max(gap_m / 2, least_m), mover.tolerance_m))
    comment = f"{mover.path} stays clear of {other.path}. Its gap is {quantity(gap_m, 'm', 3)}."
    return Clause(comment, proposals.clearance(mover, other, minimum_m), touching)


def _framing(summary: SceneSummary) -> Iterator[Clause]:
    if len(summary.cameras) != 1:
        return
    for item in [each for each in summary.items if each.changes][:_MOST_PAIRS]:
        yield Clause(f"{item.path} stays in the camera's frame.", proposals.framing(item))
