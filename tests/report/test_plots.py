import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from acceptance_pipeline.contract.outcome import Measure
from acceptance_pipeline.report.plots import plots_by_check, rows_by_check
from acceptance_pipeline.report.preview import preview_png
from acceptance_pipeline.report.scales import Scale
from acceptance_pipeline.store.frames import frame_of
from tests.report.results import record

TIMES_S = np.linspace(0, 2, 2001)


def curve(name, values, unit="m", check="it"):
    return {"check": check, "curve": name, "time_s": TIMES_S, "value": values, "unit": unit}


def path(name, x_m, y_m):
    return {"check": "it", "curve": name, "time_s": TIMES_S, "x_m": x_m, "y_m": y_m, "z_m": 0.0}


def drawings(measure, curves=(), paths=(), cues=()):
    records = [record("it", "FAIL", measure=measure)]
    tables = frame_of("curves", curves), frame_of("paths", paths)
    return plots_by_check(records, *map(rows_by_check, tables), frame_of("film_cues", cues))["it"]


def read_off(ticks, px):
    """The value that a reader takes from the axis's labels."""
    slope, offset = np.polyfit([t.px for t in ticks], [float(t.label) for t in ticks], 1)
    return slope * px + offset


def test_a_one_sample_spike_its_witness_and_the_limit_read_true_off_the_axes():
    values = np.where(np.arange(2001) == 777, 0.65, 0.0)
    (drawing,) = drawings(Measure(0.65, 0.1, "m", at_s=0.777), [curve("/P", values)])
    (line,) = drawing.lines
    across, up = min(line.points, key=lambda point: point[1])
    assert len(line.points) < 800
    assert drawing.y_title == "mm"
    assert read_off(drawing.x_ticks, across) == pytest.approx(0.777, abs=0.002)
    assert read_off(drawing.y_ticks, up) == pytest.approx(650, abs=1)
    assert drawing.witness.at == pytest.approx((across, up), abs=0.1)
    assert read_off(drawing.y_ticks, drawing.limit.at[1]) == pytest.approx(100, abs=1)


def test_a_limit_is_not_drawn_over_a_curve_in_another_unit():
    curves = [curve("level", TIMES_S, "LUFS"), curve("peak", TIMES_S, "dBTP")]
    judged, other = drawings(Measure(2.0, -1.0, "dBTP", at_s=2.0), curves)
    assert (judged.y_title, judged.limit is not None) == ("dBTP", True)
    assert (other.y_title, other.limit, other.witness) == ("LUFS", None, None)


def test_of_many_curves_the_deciding_subject_is_drawn():
    curves = [curve(f"/B{number}", TIMES_S) for number in range(20, 0, -1)]
    (drawing,) = drawings(Measure(2.0, 1.0, "m", subject="/B1"), curves)
    assert drawing.lines[0].name == "/B1"
    assert len(drawing.lines) + drawing.chart.omitted == 20


def test_a_path_is_shown_on_the_axis_that_strays_with_its_tolerance():
    measure = Measure(0.05, 0.01, "m", at_s=1.0, expected_m=(1, 0, 0), actual_m=(1, 0.05, 0))
    bulge = 0.05 * np.sin(np.pi * TIMES_S / 2)
    (drawing,) = drawings(
        measure, paths=[path("/P", TIMES_S, bulge), path("required", TIMES_S, 0.0)]
    )
    band = [read_off(drawing.y_ticks, up) for _, up in drawing.band.points]
    assert drawing.y_title == "Y (mm)"
    assert (min(band), max(band)) == pytest.approx((-10, 10), abs=0.1)


def test_cues_are_plotted_with_their_limit_and_those_not_found():
    cues = {
        "check": "it",
        "cue": ["a", "b", "c"],
        "cue_s": [1.0, 2.0, 3.0],
        "onset_s": [1.01, 2.12, None],
        "offset_s": [0.01, 0.12, None],
        "finding": ["on_time", "late", "absent"],
    }
    (drawing,) = drawings(Measure(0.12, 0.04, "s", at_s=2.0, subject="b"), cues=[cues])
    band = [read_off(drawing.y_ticks, up) for _, up in drawing.band.points]
    assert [line.name for line in drawing.lines] == ["on time", "late"]
    assert (min(band), max(band)) == pytest.approx((-40, 40), abs=0.2)
    assert read_off(drawing.y_ticks, drawing.witness.at[1]) == pytest.approx(120, abs=0.2)
    assert read_off(drawing.x_ticks, drawing.absences_px[0]) == pytest.approx(3, abs=0.01)


def test_a_gentle_curve_is_written_with_few_points_and_within_half_a_pixel():
    (drawing,) = drawings(None, [curve("/P", np.sin(TIMES_S))])
    (line,) = drawing.lines
    written = np.array([pair.split(",") for pair in line.svg.split()], dtype=float)
    across, up = np.transpose(line.points)
    assert len(written) < len(across) / 3
    assert np.abs(np.interp(across, *written.T) - up).max() < 0.5


def test_a_circle_is_round_on_its_map():
    circle = path("/P", np.cos(np.pi * TIMES_S), np.sin(np.pi * TIMES_S))
    _, on_map = drawings(None, paths=[circle])
    width_px, height_px = np.ptp(on_map.lines[0].points, axis=0)
    assert width_px == pytest.approx(height_px, abs=1)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=3))
def test_any_range_has_a_few_distinct_ticks_inside_the_plot(values):
    ticks, _ = Scale.around(values, 0, 100, pad=0.1).ticks("m", most=6)
    assert 2 <= len({tick.label for tick in ticks}) == len(ticks) <= 7
    assert all(-0.1 <= tick.px <= 100.1 for tick in ticks)


def test_the_preview_shows_the_check_that_decided(tmp_path):
    curves = [curve("/P", TIMES_S, check=check) for check in ("near", "failed", "advice")]
    frame_of("curves", curves).write_parquet(tmp_path / "curves.parquet")
    near = record("near", measure=Measure(2.0, 2.1, "m", at_s=2.0))
    failed = record("failed", "FAIL", measure=Measure(2.0, 1.0, "m", at_s=2.0))
    advice = record("advice", "FAIL", required=False, measure=Measure(2.0, 0.1, "m", at_s=2.0))
    png = preview_png(tmp_path, [near, failed, advice])
    assert png == preview_png(tmp_path, [failed]) != preview_png(tmp_path, [advice])
    assert Image.open(io.BytesIO(png)).size == (440, 250)
    assert preview_png(tmp_path, [record("failed", "UNKNOWN")]) is None


def test_no_curves_give_no_preview(tmp_path):
    assert preview_png(tmp_path, [record("it", measure=Measure(1.0, 2.0, "m"))]) is None
