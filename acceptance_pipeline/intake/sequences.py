"""Numbered pictures that together are a film."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from acceptance_pipeline.intake.admission import is_film

FRAME_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".exr")
_SOUND_ONLY_SUFFIXES = (".wav", ".m4a")
_MODEL_SUFFIXES = (".fbx", ".obj", ".blend", ".abc", ".stl", ".ply", ".dae", ".ma", ".mb", ".max")
# Fewer may be stills, or the tiles of a texture.
SURELY_A_FILM_FRAMES = 24
# fileseq reads `shot-0001.png` as frame −1, and finds no number in `shot_0001_beauty.png`.
# The frame is the last number of a name that is not a version, such as `v2`.
_NUMBERED = re.compile(
    r"(?P<head>.*?)(?P<frame>(?:(?<=[._])-)?(?<![vV\d])[0-9]{1,12})(?P<tail>\D*(?:[vV]\d+\D*)?)",
    re.DOTALL,
)


@dataclass(frozen=True)
class FrameSequence:
    """`name` reads `shot.####.exr`. `files` gives each frame's path, by rising number."""

    name: str
    files: Mapping[int, str]

    def is_called(self, name: str) -> bool:
        """By its pattern, which may be written `%04d`, by its folder, or by any of its frames."""
        in_hashes = re.sub(r"%0?(\d?)d", lambda match: "#" * int(match[1] or 1), name)
        folder = self.name.rpartition("/")[0]
        return self.name in (name, in_hashes) or name == folder or name in self.files.values()


def is_movie(path: str) -> bool:
    """A film in one file that can hold a picture."""
    return is_film(path) and not path.lower().endswith(_SOUND_ONLY_SUFFIXES)


def sequences_in(paths: Iterable[str]) -> list[FrameSequence]:
    """Those of two frames or more, by name."""
    found = []
    for (head, tail), by_stand_in in _numbered(paths).items():
        if len(by_stand_in) > 1:
            import fileseq

            for run in fileseq.findSequencesInList(by_stand_in):
                numbers = sorted(int(number) for number in run.frameSet() or ())
                files = {number: by_stand_in[run.frame(number)] for number in numbers}
                found.append(FrameSequence(f"{head}{'#' * run.zfill()}{tail}", files))
    return sorted((one for one in found if len(one.files) > 1), key=lambda one: one.name)


def is_sequence_delivery(paths: Collection[str]) -> bool:
    """Whether numbered frames are its film. A few beside a model are that model's textures."""
    if any(map(is_movie, paths)):
        return False
    has_model = any(path.lower().endswith(_MODEL_SUFFIXES) for path in paths)
    fewest = SURELY_A_FILM_FRAMES if has_model else 2
    return any(len(sequence.files) >= fewest for sequence in sequences_in(paths))


def _numbered(paths: Iterable[str]) -> dict[tuple[str, str], dict[str, str]]:
    """Pictures by the text around their last number, each under a plain name for fileseq."""
    groups: dict[tuple[str, str], dict[str, str]] = {}
    for path in paths:
        folder, slash, leaf = path.rpartition("/")
        if leaf.lower().endswith(FRAME_SUFFIXES) and (parts := _NUMBERED.fullmatch(leaf)):
            around = (folder + slash + parts["head"], parts["tail"])
            groups.setdefault(around, {})[f"frame.{parts['frame']}.png"] = path
    return groups
