"""The reports of a study's cases. They are kept between runs, and linked into each run's folder."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from acceptance_pipeline.contract.result import Result
from acceptance_pipeline.evaluation.engine import Evaluation
from acceptance_pipeline.evaluation.evidence_folder import write_evidence
from acceptance_pipeline.report.gallery import cover_path, read_gallery
from acceptance_pipeline.report.pictures import thumbnail
from acceptance_pipeline.store.atomic import draft_folder, swap_folder
from acceptance_pipeline.store.folders import visible_names

# A report costs more than a small member's checks, so a large study has only so many.
MOST_REPORTS = 200
_REPORT = "report.html"
_THUMBNAIL = "thumbnail.txt"
# What a report links to.
_LINKED = "simulation/*/readback.json"


class MemberReports:
    """By the digest of all that decides a case. Losing the folder costs time, and nothing else."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def has(self, digest: str) -> bool:
        return (self._folder / digest / _REPORT).exists()

    def keep(self, digest: str, evaluation: Evaluation, result: Result) -> None:
        with draft_folder(evaluation.store.drafts) as whole, draft_folder(self._folder) as kept:
            write_evidence(evaluation, result, whole)
            _link_report(whole, kept)
            if cover := cover_path(read_gallery(whole), result):
                (kept / _THUMBNAIL).write_text(thumbnail(whole / cover))
            swap_folder(kept, self._folder / digest)

    def picture(self, digest: str) -> str | None:
        """A data URL."""
        path = self._folder / digest / _THUMBNAIL
        return path.read_text() if path.exists() else None

    def link_into(self, digest: str, target: Path) -> None:
        _link_report(self._folder / digest, target)

    def forget_all_but(self, digests: Collection[str]) -> None:
        for name in visible_names(self._folder):
            if name not in digests:
                shutil.rmtree(self._folder / name)


def _link_report(source: Path, target: Path) -> None:
    for path in (source / _REPORT, *source.glob(_LINKED)):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(path, copy)
        except OSError:  # The studies are on another file system, or it has no links.
            shutil.copyfile(path, copy)
