"""What a draft asks of a film: its own format and level, and none of the usual faults."""

import math
from collections.abc import Iterator
from pathlib import PurePosixPath

from acceptance_pipeline.authoring.draft.clause import Clause
from acceptance_pipeline.authoring.draft.text import Terms
from acceptance_pipeline.authoring.proposals import entry
from acceptance_pipeline.authoring.specimen import Specimen
from acceptance_pipeline.contract.errors import AcceptanceError
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.film.streams import Video

_USUAL_PEAK_DBTP = -1.0


def film_terms(terms: Terms, specimen: Specimen) -> None:
    """A lone film at the top is not named, so that the next delivery may call it otherwise."""
    films = specimen.films()
    at_top = [path for path in films if not PurePosixPath(path).parent.name]
    for path in at_top or films:
        which = {} if len(at_top) == 1 else {"film": path}
        try:
            film = specimen.film(path)
        except AcceptanceError as error:
            terms.add([Clause(f"Nothing is asked of {path}. {error.reason}")])
            continue
        if film.video:
            terms.add(_picture(film.video, path, which))
        if film.tracks:
            probe = specimen.judge_by([entry("loudness", "film.audio/loudness", **which)])
            terms.add(_level(probe.check("loudness"), path, which))


def _picture(video: Video, path: str, which: dict[str, str]) -> Iterator[Clause]:
    width, height = video.size
    timing = {"fps": round(video.fps, 3), "duration_s": round(video.duration_s, 3)}
    asked = entry("format", "film.picture/format", **which, width=width, height=height, **timing)
    yield Clause(f"The picture of {path}. Drop a line to leave that value free.", asked)
    for name, comment in (
        ("defects", "No black span, missing frame or one-frame flash."),
        ("flashes", "No more than three flashes in a second."),
    ):
        yield Clause(comment, entry(name, f"film.picture/{name}", **which), is_expected=True)


def _level(probe: CheckRecord, path: str, which: dict[str, str]) -> Iterator[Clause]:
    found = probe.evidence.observations
    lufs, peak_dbtp = found.get("integrated_lufs"), found.get("true_peak_dbtp")
    if lufs is None or peak_dbtp is None:
        yield Clause(f"No level is asked of {path}. {probe.reason}")
        return
    loudness = entry(
        "loudness",
        "film.audio/loudness",
        **which,
        target_lufs=round(lufs, 1),
        tolerance_lu=1,
        max_true_peak_dbtp=max(_USUAL_PEAK_DBTP, math.ceil(peak_dbtp * 10) / 10),
    )
    yield Clause(f"The level of {path}. Its true peak is {peak_dbtp:.1f} dBTP.", loudness)
    for name, comment in (
        ("clipping", "No sample reaches full scale."),
        ("channels", "No channel is silent, and left and right do not cancel."),
    ):
        yield Clause(comment, entry(name, f"film.audio/{name}", **which), is_expected=True)
