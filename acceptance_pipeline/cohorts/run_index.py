"""What a study's last run found, so that an unchanged member is not even opened again.

The stage cache would spare the measuring, but not the copying, hashing and reducing. This is an
index over it: losing it costs time and changes no result.
"""

from pathlib import Path

from pydantic import ValidationError

from acceptance_pipeline.cohorts.judgement import Judgement
from acceptance_pipeline.contract.result import Stored
from acceptance_pipeline.store.atomic import replace_file


class _Contents(Stored):
    snapshots: dict[str, str] = {}
    judgements: dict[str, Judgement] = {}


class RunIndex:
    """Only what this run asks for or adds is saved, so it never outgrows the study."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._used = _Contents()
        try:
            self._earlier = _Contents.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            self._earlier = _Contents()

    def snapshot(self, signature: str) -> str | None:
        """The hash of the files that had these paths, sizes, times and inodes."""
        if digest := self._earlier.snapshots.get(signature):
            self.keep_snapshot(signature, digest)
        return digest

    def keep_snapshot(self, signature: str, digest: str) -> None:
        self._used.snapshots[signature] = digest

    def judgement(self, digest: str) -> Judgement | None:
        if judgement := self._earlier.judgements.get(digest):
            self._used.judgements[digest] = judgement
        return judgement

    def keep_judgement(self, digest: str, judgement: Judgement) -> None:
        if not judgement.has_error:
            self._used.judgements[digest] = judgement

    def save(self) -> None:
        replace_file(self._path, self._used.model_dump_json(exclude_defaults=True).encode())
