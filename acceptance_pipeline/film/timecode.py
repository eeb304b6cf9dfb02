"""A moment of a film as an editor reads it: hours, minutes, seconds and frames."""

import re

from acceptance_pipeline.film.streams import Video

_TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{1,3})")


def timecode_at(video: Video, time_s: float) -> str:
    """It runs on from the film's own timecode, or follows a sequence's frame numbers."""
    rate = max(1, round(1 / video.frame_s))
    if video.sequence is not None:
        return _written(video.number_at(time_s), rate, 0)
    frames = int(max(0.0, time_s) / video.frame_s + 0.05)
    start = _TIMECODE.fullmatch(video.first_timecode or "")
    if start is None:
        return _written(frames, rate, 0)
    hour, minute, second, frame = (int(start[group]) for group in (1, 2, 3, 5))
    # Drop-frame timecode skips its first numbers in each minute but every tenth.
    skipped = rate // 15 if start[4] != ":" and rate % 30 == 0 else 0
    minutes = 60 * hour + minute
    frames += (60 * minutes + second) * rate + frame - skipped * (minutes - minutes // 10)
    return _written(frames, rate, skipped)


def _written(frames: int, rate: int, skipped: int) -> str:
    tens, rest = divmod(frames, 600 * rate - 9 * skipped)
    frames += skipped * (9 * tens + max(0, rest - skipped) // (60 * rate - skipped))
    seconds, frame = divmod(frames, rate)
    minutes, second = divmod(seconds, 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours % 24:02}:{minute:02}:{second:02}{';' if skipped else ':'}{frame:02}"
