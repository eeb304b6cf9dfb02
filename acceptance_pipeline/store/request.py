"""What an evaluation is asked: these bytes, by this plan."""

import re
import unicodedata
from functools import cached_property

from pydantic import Field

from acceptance_pipeline.contract.digests import digest_of_data
from acceptance_pipeline.contract.plan import Plan
from acceptance_pipeline.contract.result import Stored

KEY_PATTERN = r"[a-z0-9\xa0-\U0010ffff-]+-[0-9a-f]{12}"
_SLUG_LENGTH = 48
# At four bytes each, these and a digest still fit a file's name.
_LABEL_HEAD, _LABEL_TAIL = 24, 30


class Request(Stored):
    """`snapshot` and `contract_files` are the digests of two snapshots.

    `label` begins the key in the place of the slug, where the slug would lose part of the name.
    """

    lane: str | None
    name: str
    snapshot: str
    contract_files: str
    plan: Plan
    label: str | None = Field(default=None, exclude_if=lambda label: label is None)

    @cached_property
    def key(self) -> str:
        """The evaluation's name in the store, and its partition in Dagster."""
        # A contract's comments and layout are no part of what it asks, unless it does not parse.
        plan = self.plan.model_dump(
            mode="json", exclude=None if self.plan.refusal else {"sha256"}, exclude_defaults=True
        )
        digest = digest_of_data([self.lane, self.name, self.snapshot, plan])
        return f"{self.label or slug(self.lane or '', self.name)}-{digest[:12]}"

    def labelled(self) -> "Request":
        """The same request, under a key that a person can tell from those of other names."""
        words = self.lane or "", self.name
        if label_of(*words) == slug(*words):
            return self
        fields = {name: getattr(self, name) for name in Request.model_fields}
        return Request(**{**fields, "label": label_of(*words)})


def label_of(*words: str) -> str:
    """A slug that keeps the letters of every script, and both ends of a long name."""
    letters = map(_in_a_label, unicodedata.normalize("NFKC", "-".join(words)).lower())
    label = re.sub(r"-+", "-", "".join(letters)).strip("-")
    if len(label) > _LABEL_HEAD + _LABEL_TAIL + 2:
        return f"{label[:_LABEL_HEAD]}--{label[-_LABEL_TAIL:]}"
    return label or "delivery"


def _in_a_label(character: str) -> str:
    unaccented = unicodedata.normalize("NFKD", character)[0]
    if unaccented.isascii():
        return unaccented if unaccented.isalnum() else "-"
    is_written = unicodedata.category(character)[0] in "LMN"
    return character if is_written else "-"


def slug(*words: str) -> str:
    """Text that is safe in a partition key, a tag, a URL and a file name."""
    plain = unicodedata.normalize("NFKD", "-".join(words)).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", plain.lower())[:_SLUG_LENGTH].strip("-") or "delivery"
