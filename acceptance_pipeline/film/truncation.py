"""Whether a file is shorter than its own header says. ffmpeg can read such a file in silence."""

import struct
from pathlib import Path
from typing import IO

# Writers that cannot seek back leave one of these in place of a WAV's size.
_UNKNOWN_RIFF_SIZES = range(0x7FFF0000, 0x80010000), range(0xFFFF0000, 1 << 32)
_MEDIA_BOXES = (b"mdat", b"moov", b"moof")


def is_cut_short(path: Path) -> bool:
    """For MP4, MOV and WAV. Of a short Matroska file, ffmpeg does complain."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(8)
        if head.startswith(b"RIFF"):
            declared = int.from_bytes(head[4:], "little")
            is_unknown = any(declared in sizes for sizes in _UNKNOWN_RIFF_SIZES)
            # Some writers count the eight bytes of the header in, so they are not added here.
            return not is_unknown and declared > size
        return _a_box_overruns(file, size)


def _a_box_overruns(file: IO[bytes], size: int) -> bool:
    position = 0
    while position + 8 <= size:
        file.seek(position)
        length, kind = struct.unpack(">I4s", file.read(8))
        if length == 1:
            length = int.from_bytes(file.read(8), "big")
        if length < 8:
            return False
        position += length
        if position > size:
            return kind in _MEDIA_BOXES
    return False
