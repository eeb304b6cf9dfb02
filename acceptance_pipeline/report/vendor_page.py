"""One page for a vendor: every asset with its picture and verdict, and the faults by cause."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from acceptance_pipeline.contract.fault import Fault
from acceptance_pipeline.report.faults import cause_words
from acceptance_pipeline.report.pages import render


@dataclass(frozen=True)
class FaultyCheck:
    """One check of an asset that did not pass."""

    id: str
    code: str | None
    required: bool
    faults: Sequence[Fault]
    waived: bool = False


@dataclass(frozen=True)
class VendorAsset:
    """`detail` tells apart assets of one name. `picture` is a data URL, and `report` a link."""

    name: str
    outcome: str
    reason: str
    detail: str = ""
    picture: str | None = None
    report: str | None = None
    checks: Sequence[FaultyCheck] = ()


@dataclass(frozen=True)
class ListedFault:
    """`number` is the asset's place on the page."""

    number: int
    check: FaultyCheck
    fault: Fault


@dataclass
class CauseGroup:
    """Faults with one confirmed cause, or else from checks that gave one code."""

    heading: str
    required: bool
    faults: list[ListedFault] = field(default_factory=list)

    @property
    def asset_count(self) -> int:
        return len({each.number for each in self.faults})

    @property
    def shared_fix(self) -> str | None:
        fixes = {each.fault.fix for each in self.faults}
        return fixes.pop() if len(fixes) == 1 else None


def vendor_page(
    title: str,
    assets: Sequence[VendorAsset],
    at_utc: str,
    notes: Sequence[str] = (),
    archive_url: str | None = None,
) -> str:
    """One file that loads nothing. `archive_url` offers it together with the reports."""
    return render(
        "vendor.html",
        title=title,
        assets=assets,
        groups=faults_by_cause(assets),
        at_utc=at_utc,
        archive_url=archive_url,
        notes=notes,
    )


def faults_by_cause(assets: Sequence[VendorAsset]) -> list[CauseGroup]:
    """What gates comes first, and then what the most assets share."""
    groups: dict[tuple[str, bool], CauseGroup] = {}
    for number, asset in enumerate(assets):
        for check in asset.checks:
            for fault in check.faults:
                key = cause_words(fault.cause or check.code or check.id), check.required
                group = groups.setdefault(key, CauseGroup(*key))
                group.faults.append(ListedFault(number, check, fault))
    return sorted(groups.values(), key=lambda group: (not group.required, -group.asset_count))
