"""The only files of a home that the server hands out."""

import hashlib
import re
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from pydantic import ValidationError

from acceptance_pipeline.contract.errors import UsageError
from acceptance_pipeline.store.folders import visible_names
from acceptance_pipeline.store.history import HistoryRow
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.manifest import MANIFEST, Manifest
from acceptance_pipeline.store.request import KEY_PATTERN

_STUDY_FILE = re.compile(
    r"report\.html|assets\.html|summary\.csv|results\.parquet|run\.json"
    r"|members/[a-z0-9-]+/(report\.html|simulation/[\w.+-]+/readback\.json)"
)


class NotServedError(UsageError):
    def __init__(self, reason: str, http_status: HTTPStatus = HTTPStatus.NOT_FOUND) -> None:
        super().__init__("not_served", reason)
        self.http_status = http_status


def evidence_url(row: HistoryRow, name: str = "report.html") -> str:
    return f"/evidence/{quote(row.evaluation or '')}/{row.attempt}/{quote(name)}"


def open_evidence(home: Home, key: str, attempt: str, name: str) -> BinaryIO:
    """A file that the attempt's manifest lists, if it still has that hash."""
    if not (re.fullmatch(KEY_PATTERN, key) and re.fullmatch(r"[0-9]{1,9}", attempt)):
        raise NotServedError("There is no such evaluation.")
    folder = home.store.attempt_folder(key, int(attempt))
    try:
        listed = Manifest.model_validate_json((folder / MANIFEST).read_bytes()).files
    except OSError as error:
        raise NotServedError("There is no such evaluation.") from error
    except ValidationError as error:
        raise _altered(MANIFEST) from error
    if name not in listed:
        raise NotServedError("This evidence has no such file.")
    if not _is_file_inside(folder, name):
        raise _altered(name)
    content = (folder / name).open("rb")
    if hashlib.file_digest(content, "sha256").hexdigest() != listed[name]:
        content.close()
        raise _altered(name)
    content.seek(0)
    return content


def study_runs(home: Home) -> dict[str, list[str]]:
    """Each study's finished runs, the newest first."""
    runs = {}
    for study in visible_names(home.studies):
        folder = home.studies / study / "runs"
        if folder.parent.is_dir():
            names = reversed(visible_names(folder))
            runs[study] = [run for run in names if (folder / run / "report.html").is_file()]
    return runs


def open_study(home: Home, study: str, run: str, name: str) -> BinaryIO:
    runs = home.studies / study / "runs"
    is_known = _STUDY_FILE.fullmatch(name) and run in study_runs(home).get(study, ())
    if not (is_known and _is_file_inside(runs, f"{run}/{name}")):
        raise NotServedError("There is no such file of a study.")
    return (runs / run / name).open("rb")


def _is_file_inside(folder: Path, name: str) -> bool:
    path = (folder / name).resolve()
    return path.is_relative_to(folder.resolve()) and path.is_file()


def _altered(name: str) -> NotServedError:
    reason = f"{name} is missing or was altered after the evidence was sealed, so it is not shown."
    return NotServedError(reason, HTTPStatus.CONFLICT)
