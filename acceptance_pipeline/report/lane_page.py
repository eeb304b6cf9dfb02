"""A lane's page for a vendor, alone or in an archive with each report."""

import tempfile
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO
from urllib.parse import quote

from acceptance_pipeline.contract.result import Result, utc_now
from acceptance_pipeline.report.faults import faults_to_show
from acceptance_pipeline.report.gallery import GALLERY, Gallery, cover_path
from acceptance_pipeline.report.overview import Overview
from acceptance_pipeline.report.pictures import thumbnail
from acceptance_pipeline.report.served_files import NotServedError, evidence_url, open_evidence
from acceptance_pipeline.report.vendor_page import (
    FaultyCheck,
    VendorAsset,
    vendor_page,
)
from acceptance_pipeline.store.evidence import RESULT
from acceptance_pipeline.store.history import PENDING, HistoryRow
from acceptance_pipeline.store.home import Home

_MOST_PICTURES = 1000


def lane_page(home: Home, lane: str, rows: Sequence[HistoryRow]) -> str:
    """`rows` are the current ones of the lane's deliveries."""
    archive_url = f"/lanes/{quote(lane, safe='')}/reports.zip"
    return vendor_page(
        lane, _assets(home, rows, evidence_url), utc_now(), _notes(rows), archive_url
    )


def lane_archive(home: Home, lane: str, rows: Sequence[HistoryRow]) -> BinaryIO:
    """`index.html`, whose links lead to the reports beside it."""
    assets = _assets(home, rows, _archived_name)
    linked = {asset.report for asset in assets}
    file = tempfile.TemporaryFile(prefix="acceptance-")  # noqa: SIM115  The server closes it.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("index.html", vendor_page(lane, assets, utc_now(), _notes(rows)))
        for row in (row for row in rows if _archived_name(row) in linked):
            with _open(home, row, "report.html") as report:
                archive.writestr(_archived_name(row), report.read())
    return file


def cover_of(home: Home, row: HistoryRow, result: Result | None = None) -> str | None:
    """The path in an attempt's evidence of the picture that stands for it."""
    gallery = Gallery()
    with suppress(NotServedError), _open(home, row, GALLERY) as file:
        gallery = Gallery.model_validate_json(file.read())
    with suppress(NotServedError):
        return cover_path(gallery, result or _result(home, row))
    return None


def _notes(rows: Sequence[HistoryRow]) -> list[str]:
    is_long = len(rows) > _MOST_PICTURES
    return [f"Only the first {_MOST_PICTURES:,} assets have a picture."] if is_long else []


def _assets(
    home: Home, rows: Sequence[HistoryRow], link: Callable[[HistoryRow], str]
) -> list[VendorAsset]:
    assets = []
    for place, row in enumerate(sorted(rows, key=lambda row: (row.accepted, row.name))):
        detail = f"revision {row.revision}" if row.revision else ""
        asset = VendorAsset(row.name, row.outcome, row.reason or "Waiting for a verdict.", detail)
        try:
            if row.attempt:
                asset = replace(_judged(home, row, asset, place < _MOST_PICTURES), report=link(row))
        except NotServedError as error:
            asset = replace(asset, outcome=PENDING, reason=error.reason)
        assets.append(asset)
    return assets


def _judged(home: Home, row: HistoryRow, asset: VendorAsset, with_picture: bool) -> VendorAsset:
    overview = Overview(_result(home, row))
    checks = [
        FaultyCheck(
            record.id,
            record.evidence.code,
            record.required,
            faults_to_show(record),
            waived=overview.waiver(record) is not None,
        )
        for record in (*overview.deciding, *overview.warnings)
    ]
    picture = None
    if with_picture and (path := cover_of(home, row, overview.result)):
        with _open(home, row, path) as file:
            picture = thumbnail(file)
    return replace(asset, picture=picture, checks=checks)


def _result(home: Home, row: HistoryRow) -> Result:
    with _open(home, row, RESULT) as file:
        return Result.model_validate_json(file.read())


def _open(home: Home, row: HistoryRow, name: str) -> BinaryIO:
    return open_evidence(home, row.evaluation or "", str(row.attempt), name)


def _archived_name(row: HistoryRow) -> str:
    return f"reports/{row.evaluation}.html"
