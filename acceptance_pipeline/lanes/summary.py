"""Acceptance by lane and by day, from the queue's own index."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from acceptance_pipeline.lanes.queue import DeliveryState, WorkQueue
from acceptance_pipeline.store.history import ACCEPTED, PENDING


@dataclass(frozen=True)
class AcceptanceSummary:
    """Counts of outcomes: each delivery's current one by lane, and each revision's by day."""

    by_lane: dict[str, Counter[str]]
    by_day: dict[str, Counter[str]]


def summary_of(queue: WorkQueue) -> AcceptanceSummary:
    by_lane: dict[str, Counter[str]] = defaultdict(Counter)
    by_day: dict[str, Counter[str]] = defaultdict(Counter)
    for lane, names in queue.lanes().items():
        for tracked in names.values():
            answered = tracked.state is DeliveryState.ANSWERED
            by_lane[lane][tracked.outcomes[-1][1] if answered else PENDING] += 1
            for day, outcome in tracked.outcomes:
                by_day[day][outcome] += 1
    return AcceptanceSummary(dict(by_lane), dict(sorted(by_day.items(), reverse=True)))


def accepted_percent(counts: Counter[str]) -> float | None:
    """Of those that have a verdict, if any has."""
    judged = counts.total() - counts[PENDING]
    return round(100 * sum(counts[each] for each in ACCEPTED) / judged, 1) if judged else None
