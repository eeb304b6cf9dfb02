"""The rules' findings, grouped by what they say, so that ten thousand read like ten."""

from collections import defaultdict
from dataclasses import dataclass

import polars as pl

_MOST_GROUPS = 12
_MOST_EXAMPLES = 100
# Paths, quoted names and numbers are what differs between two findings of one kind.
_PARTICULARS = r"""<[^>]*>|@[^@]*@|"[^"]*"|'[^']*'|/\S+|\d+(\.\d+)?"""


@dataclass(frozen=True)
class FindingGroup:
    """`examples` holds the prim and the message of the first few."""

    rule: str
    severity: str
    count: int
    examples: list[tuple[str, str]]

    @property
    def message(self) -> str:
        return self.examples[0][1]


@dataclass(frozen=True)
class GroupedFindings:
    """One check's largest groups, errors first. `count` covers the others too."""

    count: int
    groups: list[FindingGroup]

    @property
    def omitted(self) -> int:
        return self.count - sum(group.count for group in self.groups)


def findings_by_check(rows: pl.DataFrame) -> dict[str, GroupedFindings]:
    if rows.is_empty():
        return {}
    kind = pl.col("message").str.replace_all(_PARTICULARS, "").alias("kind")
    grouped = (
        rows.fill_null("")
        .group_by("check", "rule", "severity", kind, maintain_order=True)
        .agg(pl.len(), pl.col("prim", "message").head(_MOST_EXAMPLES))
        .with_columns(total=pl.col("len").sum().over("check"))
        .sort(
            pl.col("severity").str.to_lowercase().str.contains("error|fail"),
            "len",
            descending=True,
            maintain_order=True,
        )
        .filter(pl.int_range(pl.len()).over("check") < _MOST_GROUPS)
    )
    groups, totals = defaultdict(list), {}
    for row in grouped.iter_rows(named=True):
        examples = list(zip(row["prim"], row["message"], strict=True))
        groups[row["check"]].append(
            FindingGroup(row["rule"], row["severity"], row["len"], examples)
        )
        totals[row["check"]] = row["total"]
    return {check: GroupedFindings(totals[check], found) for check, found in groups.items()}
