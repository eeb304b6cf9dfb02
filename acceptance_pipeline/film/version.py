"""Which ffmpeg measures films here."""

import shutil
import subprocess
from functools import cache


@cache
def ffmpeg_version() -> str:
    """As ffmpeg states it, or "absent"."""
    if not (shutil.which("ffmpeg") and shutil.which("ffprobe")):
        return "absent"
    banner = subprocess.run(["ffmpeg", "-version"], capture_output=True, text=True, timeout=60)
    return banner.stdout.removeprefix("ffmpeg version ").partition(" ")[0] or "absent"
