"""Supplied stills, and the test that ties one to the film."""

import re
from dataclasses import dataclass

import numpy as np
from PIL import Image

from acceptance_pipeline.checking.context import CheckContext
from acceptance_pipeline.contract.errors import MissingEvidenceError
from acceptance_pipeline.contract.quantities import number
from acceptance_pipeline.film.picture.frames import Pixels, difference
from acceptance_pipeline.film.streams import Video

MOST_MEAN_LEVELS = 3.0
# A missing word hardly moves the mean of a frame. Compression stays far below this in any patch.
_MOST_PATCH_LEVELS = 40
_PATCH_PX = 8
_NAME = re.compile(r"t_(\d+(?:\.\d+)?)\.png", re.IGNORECASE)


@dataclass(frozen=True)
class Still:
    name: str
    rgba: Pixels

    @property
    def rgb(self) -> Pixels:
        return self.rgba[..., :3]


def read_still(context: CheckContext, folder: str, frame: int, video: Video) -> Still:
    """The still in this folder that is named for this frame's time."""
    name = _name_of(context, folder, frame, video)
    try:
        with Image.open(context.delivered_file(name), formats=["PNG"]) as image:
            if image.size != video.size:
                raise MissingEvidenceError(
                    "still_differs",
                    f"{name} is {image.width}×{image.height}, but {video.source.name} is "
                    f"{video.size[0]}×{video.size[1]}.",
                )
            return Still(name, np.asarray(image.convert("RGBA")))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise MissingEvidenceError("still_unreadable", f"{name} is not a whole PNG.") from error


def require_likeness(still: Still, frame: Pixels, video: Video) -> None:
    mean_levels = float(difference(still.rgb, frame).mean())
    if mean_levels > MOST_MEAN_LEVELS:
        limit = number(MOST_MEAN_LEVELS)
        raise unlike(still, video, f"by a mean of {number(mean_levels, 3)} levels, over {limit}")
    # In grey, since films keep colour at half their resolution.
    greys = Image.fromarray(difference(grey_of(still.rgb), grey_of(frame)))
    patches = np.asarray(greys.reduce(_PATCH_PX))
    if patches.max() > _MOST_PATCH_LEVELS:
        row, column = (
            int(index) * _PATCH_PX for index in divmod(patches.argmax(), patches.shape[1])
        )
        raise unlike(still, video, f"by {patches.max()} levels near x {column}, y {row}")


def unlike(still: Still, video: Video, how: str) -> MissingEvidenceError:
    return MissingEvidenceError(
        "still_differs",
        f"{still.name} differs from that frame of {video.source.name} {how}. "
        "Supply a still from the same render.",
    )


def grey_of(rgb: Pixels) -> Pixels:
    return np.asarray(Image.fromarray(rgb).convert("L"))


def _name_of(context: CheckContext, folder: str, frame: int, video: Video) -> str:
    time_s = float(video.times_s[frame])
    distances = []
    for name in context.admission.files:
        parent, _, leaf = name.rpartition("/")
        if parent == folder and (named := _NAME.fullmatch(leaf)):
            distances.append((abs(float(named[1]) - time_s), name))
    if not distances or min(distances)[0] > video.frame_s / 2 + 0.001:
        reason = f"{folder}/t_{time_s:.3f}.png is not in the delivery."
        raise MissingEvidenceError("file_absent", reason)
    return min(distances)[1]
