"""`pictures.json`: the views of a scene that the evidence holds beneath `images/`."""

from pathlib import Path

from acceptance_pipeline.contract.result import Result, Stored

GALLERY = "pictures.json"
REPLAY = "replay.bin"


class GalleryView(Stored):
    """Of the whole asset, or else of one check's fault, by its place in `evidence.faults`."""

    path: str
    caption: str
    check: str | None = None
    fault: int | None = None


class Gallery(Stored):
    """`notes` say what the views and the replay leave out."""

    views: tuple[GalleryView, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def portrait(self) -> GalleryView | None:
        return next((view for view in self.views if view.check is None), None)


def read_gallery(folder: Path) -> Gallery:
    """Empty for a film, and for format-1 evidence."""
    path = folder / GALLERY
    return Gallery.model_validate_json(path.read_bytes()) if path.exists() else Gallery()


def cover_path(gallery: Gallery, result: Result) -> str | None:
    """The one picture that stands for a delivery in a list."""
    if gallery.portrait:
        return gallery.portrait.path
    records = sorted(result.checks, key=lambda record: record.evidence.check != "contact_sheet")
    return next((image.path for record in records for image in record.evidence.images), None)
