"""What the order and the sizes of a file's parts say. ffmpeg reads past both in silence."""

import struct
from collections.abc import Iterator
from pathlib import Path

# Writers that cannot seek back leave one of these in place of a WAV's size.
_UNKNOWN_RIFF_SIZES = range(0x7FFF0000, 0x80010000), range(0xFFFF0000, 1 << 32)
_MEDIA_BOXES = (b"mdat", b"moov", b"moof")
_MXF_HEADER = bytes.fromhex("060e2b34020501010d0102010102")


def is_cut_short(path: Path) -> bool:
    """For MP4, MOV, MXF and WAV. Of a short Matroska file, ffmpeg does complain."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(64)
    if head.startswith(b"RIFF"):
        declared = int.from_bytes(head[4:8], "little")
        is_unknown = any(declared in sizes for sizes in _UNKNOWN_RIFF_SIZES)
        # Some writers count the eight bytes of the header in, so they are not added here.
        return not is_unknown and declared > size
    if head.startswith(_MXF_HEADER) and len(head) == 64:
        # After the key and its length, 24 bytes into the header, stands the footer's place.
        value_at = 17 + (head[16] & 0x0F if head[16] & 0x80 else 0)
        return int.from_bytes(head[value_at + 24 : value_at + 32], "big") >= size
    return any(end > size and kind in _MEDIA_BOXES for kind, end in _boxes(path))


def has_index_last(path: Path) -> bool:
    """Whether an MP4 or MOV must be fetched to its end before it can play."""
    kinds = (kind for kind, _ in _boxes(path) if kind in (b"mdat", b"moov"))
    return next(kinds, None) == b"mdat"


def _boxes(path: Path) -> Iterator[tuple[bytes, int]]:
    """The kind of each outermost box, and where it ends."""
    size, position = path.stat().st_size, 0
    with path.open("rb") as file:
        while position + 8 <= size:
            file.seek(position)
            length, kind = struct.unpack(">I4s", file.read(8))
            if length == 1:
                length = int.from_bytes(file.read(8), "big")
            if length < 8:
                return
            position += length
            yield kind, position
