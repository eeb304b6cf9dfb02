from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from acceptance_pipeline.film.tracks.spring import Spring

SPRING, LOOP = "film.tracks/spring", "film.tracks/loop_state"
KEYS = [(0, 0), (0.2, 1), (0.35, -0.5), (0.9, 0.25)]
SPRINGS = [(3.5, 0.85), (2.5, 0.1), (1.4, 1), (1.4, 1 + 2e-6), (1.4, 1 - 2e-6), (2, 2.5)]
TIMES_S = np.arange(241) / 120


def integrated(freq_hz, damping, keys, times_s):
    """Rows of (value, velocity) from an ODE solver, restarted at each key."""
    omega = 2 * np.pi * freq_hz

    def slope(_, state, target):
        return [state[1], omega**2 * (target - state[0]) - 2 * damping * omega * state[1]]

    state, rows = [keys[0][1], 0], np.zeros((len(times_s), 2))
    for (start_s, target), (end_s, _) in pairwise([*keys, (times_s[-1] + 0.01, None)]):
        options = {"args": (target,), "rtol": 1e-8, "atol": 1e-10, "dense_output": True}
        leg = solve_ivp(slope, (start_s, end_s), state, "DOP853", **options)
        if (within := (times_s >= start_s) & (times_s < end_s)).any():
            rows[within] = leg.sol(times_s[within]).T
        state = leg.y[:, -1]
    return rows


def csv(times_s, digits=8, **columns):
    rows = np.column_stack([times_s, *columns.values()])
    lines = [",".join(f"{cell:.{digits}f}" for cell in row) for row in rows]
    return {"track.csv": "\n".join([",".join(["elapsed_s", *columns]), *lines])}


@pytest.mark.parametrize("spring", SPRINGS)
def test_a_retargeted_spring_follows_the_ode(spring):
    errors = abs(Spring(*spring).follow(KEYS, TIMES_S) - integrated(*spring, KEYS, TIMES_S))
    assert errors.max() < 1e-4


@pytest.mark.parametrize("spring", SPRINGS)
def test_a_periodic_spring_is_what_the_ode_settles_into_seam_included(spring):
    repeated = [(cycle + time_s, value) for cycle in range(12) for time_s, value in KEYS]
    times_s = np.sort([*TIMES_S, 1 - 1e-9])
    errors = abs(
        Spring(*spring).follow(KEYS, times_s, 1) - integrated(*spring, repeated, 10 + times_s)
    )
    assert errors.max() < 1e-4


@pytest.mark.parametrize(
    ("spring", "overshoot_percent", "settling_s"),
    [
        ((3.5, 0.85), 0.63, 0.19),
        ((2.2, 0.8), 1.52, 0.272),
        ((1.4, 1), 0, 0.663),
        ((2.5, 0.5), 16.3, 0.514),
    ],
)
def test_known_overshoots_and_settling_times(spring, overshoot_percent, settling_s):
    assert 100 * Spring(*spring).overshoot() == pytest.approx(overshoot_percent, abs=0.005)
    assert Spring(*spring).settling_time_s() == pytest.approx(settling_s, abs=0.001)


@pytest.fixture
def follow(run_check):
    def run(files, **parameters):
        keys = [{"t": time_s, "v": value} for time_s, value in KEYS]
        given = {"freq_hz": 2.2, "damping": 0.8, "keys": keys, **parameters}
        return run_check(files, SPRING, track="track.csv", **given)

    return run


def sampled(rows=slice(None)):
    return csv(TIMES_S[rows], value=integrated(2.2, 0.8, KEYS, TIMES_S)[rows, 0])


def test_a_true_track_passes_and_another_spring_fails(follow):
    assert follow(sampled()).status == "PASS"
    assert follow(sampled(), damping=0.79).status == "FAIL"


def test_a_track_from_a_european_spreadsheet(follow):
    text = sampled()["track.csv"].replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    text = "\ufeff" + text.replace("elapsed_s;value", "Elapsed (s);Value")
    assert follow({"track.csv": text}).status == "PASS"


@pytest.mark.parametrize(
    "rows", [slice(0), slice(1), slice(20), slice(200, None), slice(None, None, 120)]
)
def test_samples_that_miss_the_motion_are_no_pass(follow, rows):
    assert follow(sampled(rows)).status == "UNKNOWN"


def test_a_bad_cell_is_named(follow):
    record = follow({"track.csv": "elapsed_s,value\n0,0\n0.1,oops\n"})
    assert record.status == "UNKNOWN"
    assert "row 3" in record.reason


@pytest.mark.parametrize(
    ("values", "code", "gap"),
    [
        (100 * np.cos(np.pi * TIMES_S), None, None),
        (Spring(3.5, 0.85).follow([(0, 1), (1, 0)], TIMES_S, 2)[:, 0], None, None),
        (TIMES_S / 4, "loop_value_jumps", 0.5),
        (np.sin(np.pi * TIMES_S / 2), "loop_velocity_jumps", np.pi),
        (0.02 * np.minimum(TIMES_S, 2 - TIMES_S), "loop_velocity_jumps", 0.04),
    ],
)
def test_the_seam_of_every_track_is_judged(run_check, values, code, gap):
    files = csv(TIMES_S, digits=10, still=0 * TIMES_S, x=values)
    record = run_check(files, LOOP, track="track.csv", period_s=2)
    assert (record.evidence.code, record.evidence.subjects) == (code, 2)
    assert record.status == ("FAIL" if code else "PASS")
    if gap:
        assert record.evidence.measure.observed == pytest.approx(gap, rel=1e-3)
        assert record.evidence.measure.subject == "x"


@pytest.mark.parametrize(
    "rows", [slice(-1), slice(1, None), slice(None, None, 240), slice(None, None, 40)]
)
def test_a_loop_that_is_not_sampled_to_its_ends_or_finely_is_unknown(run_check, rows):
    files = csv(TIMES_S[rows], x=np.sin(np.pi * TIMES_S[rows]))
    assert run_check(files, LOOP, track="track.csv", period_s=2).status == "UNKNOWN"
