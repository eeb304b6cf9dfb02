"""The pictures that a check attached, ready to be embedded."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from acceptance_pipeline.contract.result import CheckRecord

_MEDIA_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}
_MOST_BYTES = 8 * 2**20


@dataclass(frozen=True)
class EmbeddedPicture:
    """`source` is a data URL, or None for a picture that would make the report too large."""

    path: str
    caption: str
    source: str | None


def pictures_by_check(
    folder: Path, records: Sequence[CheckRecord]
) -> dict[str, list[EmbeddedPicture]]:
    """Only the evidence's own pictures are read."""
    present = {
        path.relative_to(folder).as_posix(): path
        for path in (folder / "images").rglob("*")
        if path.suffix in _MEDIA_TYPES
    }
    found: dict[str, list[EmbeddedPicture]] = {}
    bytes_left = _MOST_BYTES
    for record in records:
        for image in record.evidence.images:
            if (path := present.pop(image.path, None)) is None:
                continue
            source = None
            if (size := path.stat().st_size) <= bytes_left:
                bytes_left -= size
                content = base64.b64encode(path.read_bytes()).decode()
                source = f"data:{_MEDIA_TYPES[path.suffix]};base64,{content}"
            found.setdefault(record.id, []).append(
                EmbeddedPicture(image.path, image.caption, source)
            )
    return found
