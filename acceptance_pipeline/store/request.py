"""What an evaluation is asked: these bytes, by this plan."""

import re
import unicodedata
from functools import cached_property

from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.result import Stored

KEY_PATTERN = r"[a-z0-9-]+-[0-9a-f]{12}"
_SLUG_LENGTH = 48


class Request(Stored):
    """`snapshot` and `contract_files` are the digests of two snapshots."""

    lane: str | None
    name: str
    snapshot: str
    contract_files: str
    plan: Plan

    @cached_property
    def key(self) -> str:
        """The evaluation's name in the store, and its partition in Dagster."""
        # A contract's comments and layout are no part of what it asks, unless it does not parse.
        plan = self.plan.model_dump(
            mode="json", exclude=None if self.plan.refusal else {"sha256"}, exclude_defaults=True
        )
        digest = digest_of_data([self.lane, self.name, self.snapshot, plan])
        return f"{slug(self.lane or '', self.name)}-{digest[:12]}"


def slug(*words: str) -> str:
    """Text that is safe in a partition key, a tag, a URL and a file name."""
    plain = unicodedata.normalize("NFKD", "-".join(words)).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", plain.lower())[:_SLUG_LENGTH].strip("-") or "delivery"
