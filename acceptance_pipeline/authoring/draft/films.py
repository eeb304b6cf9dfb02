"""What a draft asks of a film: the format and level that the checks themselves measure."""

import math
from collections.abc import Iterator
from pathlib import PurePosixPath

from acceptance_pipeline.authoring.draft.clauses import Clause
from acceptance_pipeline.authoring.proposals import entry
from acceptance_pipeline.authoring.specimen import Specimen
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.intake.admission import is_film

_FORMAT_FIELDS = ("width", "height", "fps", "duration_s")
_USUAL_PEAK_DBTP = -1.0


def film_clauses(specimen: Specimen) -> Iterator[Clause]:
    """A lone film at the top is not named, so that the next delivery may call it otherwise."""
    films = [path for path in specimen.snapshot.listing.files if is_film(path)]
    at_top = [path for path in films if not PurePosixPath(path).parent.name]
    for path in at_top or films:
        which = {} if len(at_top) == 1 else {"film": path}
        probes = [
            entry("format", "film.picture/format", **which),
            entry("loudness", "film.audio/loudness", **which),
        ]
        result = specimen.judge_by(probes)
        yield _format(result.check("format"), path, which)
        yield from _level(result.check("loudness"), path, which)


def _format(probe: CheckRecord, path: str, which: dict[str, str]) -> Clause:
    found = probe.evidence.observations
    values = {field: round(found[field], 3) for field in _FORMAT_FIELDS if found.get(field)}
    if not values:
        return Clause(f"No format is asked of {path}. {probe.reason}")
    comment = f"The picture of {path}. Drop a line to leave that value free."
    return Clause(comment, entry("format", "film.picture/format", **which, **values))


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
    yield Clause("No sample reaches full scale.", entry("clipping", "film.audio/clipping", **which))
