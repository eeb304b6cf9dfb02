"""The evidence's pictures, ready to be embedded in a page."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageOps, WebPImagePlugin

from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.report.gallery import Gallery

_MEDIA_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}
_MOST_BYTES = 6 * 2**20
# Encoding a smaller view again would take long for the few kilobytes that it saves.
_SMALL_VIEW_BYTES = 14_000
_THUMBNAIL_PX = (320, 240)


@dataclass(frozen=True)
class EmbeddedPicture:
    """`source` is a data URL, or None for a picture that would make the report too large."""

    path: str
    caption: str
    source: str | None


def pictures_by_check(
    folder: Path, records: Sequence[CheckRecord]
) -> dict[str, list[EmbeddedPicture]]:
    """Those that the checks attached. Only the evidence's own pictures are read."""
    if not any(record.evidence.images for record in records):
        return {}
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
                source = _data_url(_MEDIA_TYPES[path.suffix], path.read_bytes())
            picture = EmbeddedPicture(image.path, image.caption, source)
            found.setdefault(record.id, []).append(picture)
    return found


def views_by_check(folder: Path, gallery: Gallery) -> dict[str | None, list[EmbeddedPicture]]:
    """The view of the whole asset is under None."""
    found: dict[str | None, list[EmbeddedPicture]] = {}
    for view in gallery.views:
        source = _embedded_view((folder / view.path).read_bytes())
        found.setdefault(view.check, []).append(EmbeddedPicture(view.path, view.caption, source))
    return found


def thumbnail(picture: Path | BinaryIO) -> str:
    """A data URL. A picture of another shape is cropped from its top left."""
    with Image.open(picture) as image:
        return _as_webp(ImageOps.fit(image.convert("RGB"), _THUMBNAIL_PX, centering=(0, 0)))


def _embedded_view(png: bytes) -> str:
    if len(png) <= _SMALL_VIEW_BYTES:
        return _data_url(_MEDIA_TYPES[".png"], png)
    with Image.open(io.BytesIO(png)) as image:
        return _as_webp(image)


def _as_webp(image: Image.Image) -> str:
    buffer = io.BytesIO()
    # With the plugin imported, Pillow does not load all its others to find it.
    image.save(buffer, WebPImagePlugin.WebPImageFile.format, quality=85, method=0)
    return _data_url("image/webp", buffer.getvalue())


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
