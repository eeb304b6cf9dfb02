"""The system's ffmpeg release. Decoders differ between releases, so results depend on it."""

import shutil
import subprocess
from functools import cache

ABSENT = "absent"


def ffmpeg_version() -> str:
    """The release, such as "7.1.1", or "absent" unless both ffmpeg and ffprobe are installed."""
    program = shutil.which("ffmpeg")
    if program is None or shutil.which("ffprobe") is None:
        return ABSENT
    return _release_of(program)


@cache
def _release_of(program: str) -> str:
    try:
        done = subprocess.run(
            [program, "-version"], capture_output=True, text=True, timeout=30, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ABSENT
    words = done.stdout.split()
    return words[2] if len(words) > 2 else ABSENT
