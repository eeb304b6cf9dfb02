"""What to plot for a check, from the tables `curves`, `paths` and `film_cues`."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from acceptance_pipeline.contract.outcome import Measure
from acceptance_pipeline.contract.result import CheckRecord
from acceptance_pipeline.contract.tables import POSITION_COLUMNS
from acceptance_pipeline.report import phrases

REQUIRED = "required"
_MOST_SERIES = 6
_LARGEST = 1e100
# A path narrower than this share of its length is shown against time only.
_FLAT = 0.1


@dataclass(frozen=True)
class Series:
    name: str
    x: list[float]
    y: list[float]


@dataclass(frozen=True)
class Axis:
    name: str
    unit: str


@dataclass(frozen=True)
class Mark:
    """A limit, which has no `x`, or a witness."""

    x: float | None
    y: float
    label: str


@dataclass(frozen=True)
class Chart:
    """`tolerance` is the distance allowed from `required`, or else from `limit`.

    `absences` are the times at which something was due and never came.
    """

    caption: str
    x: Axis
    y: Axis
    series: tuple[Series, ...]
    omitted: int = 0
    required: Series | None = None
    limit: Mark | None = None
    tolerance: float | None = None
    witness: Mark | None = None
    sampled: bool = False
    absences: tuple[float, ...] = ()

    @property
    def is_map(self) -> bool:
        """Both axes are lengths, and share one scale."""
        return self.x.unit == self.y.unit == "m"


_TIME = Axis("time", "s")


def drawable(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that are whole, with numbers small enough to do arithmetic on, in time order."""
    # In numpy, since starting a query of Polars takes longer than all of this.
    is_whole = np.ones(rows.height, dtype=bool)
    for column in rows:
        if column.dtype == pl.Float64:
            is_whole &= np.abs(column.to_numpy()) < _LARGEST
        elif column.has_nulls():
            is_whole &= column.is_not_null().to_numpy()
    kept = np.flatnonzero(is_whole)
    if "time_s" in rows.columns:
        kept = kept[np.argsort(rows["time_s"].to_numpy()[kept], kind="stable")]
    return rows[kept]


def thinned_rows(count: int, most: int) -> list[int]:
    """Evenly spaced rows, with the first and the last."""
    return [*range(0, count - 1, math.ceil(count / most)), count - 1]


def is_sampled(record: CheckRecord) -> bool:
    """Whether the check asks nothing between its samples, so that no line should suggest it."""
    return record.evidence.check == "positions"


def curve_charts(record: CheckRecord, rows: pl.DataFrame) -> list[Chart]:
    """One chart per unit, that of the measure first. `rows` are the check's, and drawable."""
    measure = record.evidence.measure
    charts: list[Chart] = []
    for (unit,), of_unit in rows.partition_by("unit", as_dict=True).items():
        judged = measure if measure and measure.unit == unit else None
        curves = _by_curve(of_unit)
        required = curves.pop(REQUIRED, None) if len(curves) > 1 else None
        names = _deciding_first(curves, judged)
        limit = _limit(judged) if required is None else None
        chart = Chart(
            caption="Over time, against the limit" if limit else "Over time",
            x=_TIME,
            y=Axis("", str(unit)),
            series=tuple(_series(name, curves[name], "time_s", "value") for name in names),
            omitted=len(curves) - len(names),
            required=None if required is None else _series(REQUIRED, required, "time_s", "value"),
            limit=limit,
            tolerance=judged.tolerance if judged and limit else None,
            witness=_curve_witness(judged) if required is None else None,
            sampled=is_sampled(record),
        )
        charts.insert(0 if judged else len(charts), chart)
    return charts


def path_charts(record: CheckRecord, rows: pl.DataFrame) -> list[Chart]:
    """The coordinate that strays most against time, and a map unless the path is a line."""
    measure = record.evidence.measure
    spans = {axis: _span(rows[axis]) for axis in POSITION_COLUMNS}
    widest, second, _ = sorted(POSITION_COLUMNS, key=lambda axis: -spans[axis])
    strays = widest
    if measure and (error := _error_m(measure)) and any(error):
        strays = max(zip(error, POSITION_COLUMNS, strict=True))[1]
    charts = [_path_chart(record, rows, "time_s", strays)]
    if spans[second] > _FLAT * spans[widest]:
        charts.append(_path_chart(record, rows, *sorted((widest, second))))
    return charts


def cue_charts(record: CheckRecord, cues: pl.DataFrame) -> list[Chart]:
    """How long after each cue its answer came. `cues` are the check's rows of `film_cues`."""
    cues = cues.with_columns(offset_ms=pl.col("offset_s") * 1000).sort("cue_s")
    answered = cues.filter(pl.col("offset_ms").is_finite())
    absences = cues.filter(pl.col("finding") == "absent")["cue_s"].to_list()
    if answered.is_empty() and not absences:
        return []
    measure = record.evidence.measure
    limits_s = [each.limit for each in (measure, *record.evidence.faults) if each and each.limit]
    witness = None
    if measure and (worst := answered.filter(pl.col("cue") == measure.subject)).height:
        cue = worst.row(0, named=True)
        witness = Mark(cue["cue_s"], cue["offset_ms"], phrases.shortened(cue["cue"], 24))
    chart = Chart(
        caption="How long after each cue its answer comes",
        x=_TIME,
        y=Axis("after the cue", "ms"),
        series=tuple(
            _series(str(finding).replace("_", " "), rows, "cue_s", "offset_ms")
            for (finding,), rows in answered.partition_by("finding", as_dict=True).items()
        ),
        limit=Mark(None, 0.0, "on the cue"),
        tolerance=limits_s[0] * 1000 if limits_s else None,
        witness=witness,
        sampled=True,
        absences=tuple(absences),
    )
    return [chart]


def _path_chart(record: CheckRecord, rows: pl.DataFrame, across: str, up: str) -> Chart:
    measure = record.evidence.measure
    curves = _by_curve(rows)
    required = curves.pop(REQUIRED, None)
    names = _deciding_first(curves, measure)
    is_distance = measure is not None and (measure.unit, measure.sense) == ("m", "at_most")
    y = Axis(up[0].upper(), "m")
    x = _TIME if across == "time_s" else Axis(across[0].upper(), "m")
    view = f"{y.name} over time" if x is _TIME else f"Path in the {x.name}{y.name} plane"
    return Chart(
        caption=view if required is None else f"{view}, observed against required",
        x=x,
        y=y,
        series=tuple(_series(name, curves[name], across, up) for name in names),
        omitted=len(curves) - len(names),
        required=None if required is None else _series(REQUIRED, required, across, up),
        tolerance=measure.limit if measure and is_distance and required is not None else None,
        witness=_path_witness(measure, across, up) if measure else None,
        sampled=is_sampled(record),
    )


def _by_curve(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    parts = rows.partition_by("curve", as_dict=True)
    return {str(name): part for (name,), part in parts.items()}


def _deciding_first(curves: dict[str, pl.DataFrame], measure: Measure | None) -> list[str]:
    """The subject's curves; where not all fit, those that come closest to the deciding value."""
    names = list(curves)
    if measure and len(names) > _MOST_SERIES and "value" in curves[names[0]].columns:
        observed = measure.observed
        names.sort(key=lambda name: min(abs(value - observed) for value in curves[name]["value"]))
    if measure and (subject := measure.subject):
        names.sort(key=lambda name: not phrases.mentions(name, subject))
    return names[:_MOST_SERIES]


def _series(name: str, rows: pl.DataFrame, across: str, up: str) -> Series:
    return Series(name, rows[across].to_list(), rows[up].to_list())


def _span(column: pl.Series) -> float:
    values: list[float] = column.to_list()
    return max(values) - min(values)


def _limit(measure: Measure | None) -> Mark | None:
    if measure is None or measure.limit is None or not abs(measure.limit) < _LARGEST:
        return None
    word = "target" if measure.sense == "equals" else "limit:"
    return Mark(None, measure.limit, f"{word} {phrases.allowed(measure)}")


def _curve_witness(measure: Measure | None) -> Mark | None:
    if measure is None or measure.at_s is None or not abs(measure.observed) < _LARGEST:
        return None
    return Mark(measure.at_s, measure.observed, phrases.witness(measure))


def _path_witness(measure: Measure, across: str, up: str) -> Mark | None:
    if measure.at_s is None or len(measure.actual_m or ()) != len(POSITION_COLUMNS):
        return None
    place = {
        "time_s": measure.at_s,
        **dict(zip(POSITION_COLUMNS, measure.actual_m or (), strict=True)),
    }
    word = "off" if measure.expected_m else ""
    return Mark(place[across], place[up], phrases.witness(measure, word))


def _error_m(measure: Measure) -> list[float] | None:
    actual, expected = measure.actual_m or (), measure.expected_m or ()
    if not len(actual) == len(expected) == len(POSITION_COLUMNS):
        return None
    return [abs(found - wanted) for found, wanted in zip(actual, expected, strict=True)]
