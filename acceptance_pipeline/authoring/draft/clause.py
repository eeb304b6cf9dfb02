"""One piece of a draft."""

from dataclasses import dataclass

from acceptance_pipeline.authoring.specimen import Entry


@dataclass(frozen=True)
class Clause:
    """A comment, and the check beneath it. With no `entry`, the comment says what is not asked.

    The `fallback` takes its place if the delivery does not pass the check. `is_expected` marks
    what any sound delivery passes, so that a failure is a fault of the sample.
    """

    comment: str
    entry: Entry | None = None
    fallback: "Clause | None" = None
    is_expected: bool = False
