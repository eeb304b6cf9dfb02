import numpy as np
import pytest

from tests.film.films import H264, RATE_HZ, contract, encode, ffmpeg, tiles, tone, wav

CHANNELS = "film.audio/channels"
NOISE = np.random.default_rng(3).normal(0, 0.1, (2, 4 * RATE_HZ))


@pytest.fixture
def listen(run_check):
    def run(*channels, **parameters):
        return run_check({"mix.wav": wav(np.column_stack(channels))}, CHANNELS, **parameters)

    return run


def test_the_correlation_is_numpys(listen):
    left, right = NOISE[0], NOISE[0] + NOISE[1]
    record = listen(left, right, count=2, max_silence_s=0.1)
    assert record.status == "PASS"
    expected = np.corrcoef(left, right)[0, 1]
    assert record.evidence.measure.observed == pytest.approx(expected, abs=0.002)
    assert listen(left, right, min_correlation=0.75).status == "FAIL"


def test_unrelated_channels_do_not_cancel(listen):
    assert listen(NOISE[0], NOISE[1] - 0.02 * NOISE[0]).status == "PASS"


def test_an_inverted_channel_fails(listen):
    record = listen(tone(-14, 1), -tone(-20, 1))
    assert (record.evidence.code, record.evidence.measure.observed) == ("channels_cancel", -1)


def test_one_inverted_clip_fails_though_the_whole_correlates(listen):
    right = NOISE[0].copy()
    right[2 * RATE_HZ : int(3.4 * RATE_HZ)] *= -1
    (fault,) = listen(NOISE[0], right).evidence.faults
    assert fault.interval_s == pytest.approx((2, 3.4), abs=0.21)


def test_a_channel_of_hiss_and_offset_is_dead(listen):
    record = listen(NOISE[0], 0.05 + NOISE[1] / 300)
    assert record.evidence.code == "channel_silent"
    assert "channel 2 (right)" in record.reason


@pytest.mark.parametrize(("silent", "status"), [(3, "PASS"), (2, "FAIL")])
def test_only_an_lfe_may_be_silent(listen, silent, status):
    assert listen(*(tone(-20, 1) * (index != silent) for index in range(6))).status == status


def test_the_count_is_judged_and_silence_is_no_pass(listen):
    assert listen(tone(-14, 1), count=2).evidence.code == "channel_count_differs"
    assert listen(np.zeros(RATE_HZ), np.zeros(RATE_HZ)).status == "UNKNOWN"


def test_silences_include_picture_without_sound(run_check):
    sound = tone(-14, 0.9)
    sound[int(0.2 * RATE_HZ) : int(0.6 * RATE_HZ)] = 0
    film = encode(tiles(), sound, options=f"{H264} -c:a pcm_s16le", suffix="mov")
    faults = run_check({"a.mov": film}, CHANNELS, max_silence_s=0.3).evidence.faults
    assert [fault.observed for fault in faults] == pytest.approx([0.6, 0.4])
    assert [fault.frame for fault in faults] == [27, 6]


@pytest.mark.parametrize(("sign", "verdict"), [(1, "ACCEPT_FOR_USE"), (-1, "REJECT")])
def test_the_mono_tracks_of_an_mxf_are_one_mix(judge, sign, verdict):
    files = {"a.mp4": encode(tiles(count=25), fps=25)}
    files |= {"l.wav": wav(tone(-14, 1), 1), "r.wav": wav(sign * tone(-14, 1), 1)}
    film = ffmpeg("-i a.mp4 -i l.wav -i r.wav -map 0 -map 1 -map 2", files, "a.mxf")
    result = judge({"a.mxf": film}, contract(CHANNELS, "film.audio/loudness")).result
    assert result.verdict == verdict
    assert result.check("loudness").evidence.measure.observed == pytest.approx(-14, abs=0.1)
