import re
import subprocess

import numpy as np
import pytest
from scipy import signal

from acceptance_pipeline.film.sound.attacks import AttackFinder
from acceptance_pipeline.film.sound.peaks import PeakMeter, decibels
from tests.film.films import RATE_HZ, contract, ffmpeg, tone, wav, with_ticks

LOUDNESS, CLIPPING = "film.audio/loudness", "film.audio/clipping"


@pytest.mark.parametrize(
    ("parts", "expected_lufs"),
    [
        ([(-23, 20)], -23),
        ([(-33, 20)], -33),
        ([(-36, 10), (-23, 60), (-36, 10)], -23),
        ([(-72, 10), (-36, 10), (-23, 60), (-36, 10), (-72, 10)], -23),
        ([(-26, 20), (-20, 20.1), (-26, 20)], -23),
    ],
    ids=["1", "2", "3", "4", "5"],
)
def test_ebu_tech_3341_case(run_check, parts, expected_lufs):
    sound = np.concatenate([tone(level_dbfs, duration_s) for level_dbfs, duration_s in parts])
    files = {"mix.wav": wav(sound)}
    record = run_check(files, LOUDNESS, target_lufs=expected_lufs, tolerance_lu=0.1)
    assert record.status == "PASS"
    assert record.evidence.measure.observed == pytest.approx(expected_lufs, abs=0.1)


def test_surround_noise_agrees_with_ffmpegs_own_summary(run_check, deliver):
    noise = np.random.default_rng(1).normal(0, 0.05, (2 * RATE_HZ, 6))
    noise = signal.lfilter([0.3], [1, -0.8], noise, axis=0) * np.hanning(len(noise))[:, None]
    folder = deliver({"mix.wav": wav(noise)})
    command = ["ffmpeg", "-i", "mix.wav", "-af", "ebur128=peak=true", "-f", "null", "-"]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True).stderr
    summary = dict(re.findall(r"(I|Peak):\s+(\S+)", log.partition("Summary")[2]))
    found = run_check(folder, LOUDNESS).evidence.observations
    assert found["integrated_lufs"] == pytest.approx(float(summary["I"]), abs=0.06)
    assert found["true_peak_dbtp"] == pytest.approx(float(summary["Peak"]), abs=0.1)


def test_loudness_is_judged_before_rounding(run_check):
    assert run_check({"mix.wav": wav(tone(-15.04, 1))}, LOUDNESS).status == "FAIL"


def test_a_peak_in_the_last_moment_fails(run_check):
    burst = tone(-0.5, 0.02) * np.hanning(960)
    record = run_check({"mix.wav": wav(np.append(tone(-14, 2), burst))}, LOUDNESS)
    assert (record.status, record.evidence.measure.unit) == ("FAIL", "dBTP")
    assert record.evidence.measure.at_s == pytest.approx(2.01, abs=0.001)


def test_dual_mono_is_three_units_louder(run_check):
    files = {"mix.wav": wav(tone(-14, 1), channels=1)}
    assert run_check(files, LOUDNESS).evidence.measure.observed == pytest.approx(-17, abs=0.05)
    assert run_check(files, LOUDNESS, dual_mono=True).status == "PASS"


@pytest.mark.parametrize("sound", [np.zeros(RATE_HZ), tone(-14, 0.35), tone(-14, 0.01)])
def test_silence_and_a_blip_have_no_loudness(run_check, sound):
    record = run_check({"mix.wav": wav(sound)}, LOUDNESS, target_lufs=-70, tolerance_lu=60)
    assert (record.status, record.evidence.code) == ("UNKNOWN", "loudness_not_measurable")


@pytest.mark.parametrize(("divisor", "phase_deg"), [(4, 0), (4, 45), (6, 60), (8, 67.5)])
@pytest.mark.parametrize("block", [7, 5000])
def test_the_true_peak_of_a_sine_is_its_amplitude(divisor, phase_deg, block):
    sine = tone(-6, 0.05, RATE_HZ / divisor, np.radians(phase_deg)) * signal.windows.tukey(2400)
    meter = PeakMeter(1, 1.0)
    for start in range(0, len(sine), block):
        meter.add(sine[None, start : start + block].astype(np.float32))
    meter.finish()
    assert decibels(meter.true_peak) == pytest.approx(-6, abs=0.05)


def test_clean_sound_passes_with_its_statistics(run_check):
    record = run_check({"mix.wav": wav(tone(-12, 1) + 0.01)}, CLIPPING)
    found, amplitude = record.evidence.observations, 10 ** (-12 / 20)
    assert record.status == "PASS"
    assert found["dc_offset"] == pytest.approx(0.01, rel=1e-4)
    rms = np.hypot(amplitude / np.sqrt(2), 0.01)
    assert found["crest_factor"] == pytest.approx((amplitude + 0.01) / rms, rel=1e-4)
    assert found["flat_factor_db"] == 0


@pytest.mark.parametrize(("dtype", "top"), [("<f4", 1.0), ("<i2", 32767), ("<i2", -32768)])
def test_samples_at_full_scale_are_counted(run_check, dtype, top):
    sound = np.zeros(RATE_HZ)
    sound[24000:24005] = top
    record = run_check({"mix.wav": wav(sound, 1, dtype)}, CLIPPING)
    assert record.status == "FAIL"
    assert (record.evidence.measure.observed, record.evidence.measure.at_s) == (5, 0.5)


def test_samples_that_are_no_numbers_fail(run_check):
    sound = tone(-14, 1)
    sound[-10] = np.nan
    assert run_check({"mix.wav": wav(sound)}, CLIPPING).status == "FAIL"


def test_a_truncated_wav_fails_and_a_streamed_one_does_not(run_check):
    whole = wav(tone(-14, 1))
    assert run_check({"mix.wav": whole[:-8000]}, LOUDNESS).evidence.code == "film_truncated"
    streamed = ffmpeg("-i a.wav -seekable 0", {"a.wav": whole}, "b.wav")
    assert run_check({"mix.wav": streamed}, LOUDNESS).status == "PASS"


def two_tracks(first, second, options="", name="b.mkv"):
    words = f"-i a.wav -i b.wav -map 0 -map 1 -c:a pcm_s16le {options}"
    return {name: ffmpeg(words, {"a.wav": wav(first), "b.wav": wav(second)}, name)}


def test_every_sound_track_is_judged_unless_one_is_named(judge):
    files = two_tracks(tone(-14, 1), tone(3, 1))
    result = judge(files, contract(CLIPPING, LOUDNESS)).result
    for name in ("clipping", "loudness"):
        assert result.check(name).status == "FAIL"
        assert result.check(name).evidence.faults[0].subject == "b.mkv (sound track 2)"
    assert (
        judge(files, contract(CLIPPING, LOUDNESS, sound_track=1)).result.verdict == "ACCEPT_FOR_USE"
    )
    assert (
        judge(files, contract(CLIPPING, sound_track=3)).result.check("clipping").status == "UNKNOWN"
    )


def test_a_spare_track_of_silence_is_named_and_passed_over(judge):
    result = judge(two_tracks(tone(-14, 1), np.zeros(RATE_HZ)), contract(LOUDNESS)).result
    assert result.verdict == "ACCEPT_FOR_USE"
    assert "sound track 2" in str(result.coverage.unchecked)


@pytest.mark.parametrize(
    ("channels", "pair", "weight"), [(8, (4, 5), 1), (8, (6, 7), 1.41), (6, (4, 5), 1.41)]
)
def test_only_speakers_at_the_sides_weigh_more(run_check, channels, pair, weight):
    sound = np.zeros((RATE_HZ, channels))
    sound[:, pair] = tone(-20, 1)[:, None]
    observed_lufs = run_check({"mix.wav": wav(sound)}, LOUDNESS).evidence.measure.observed
    assert observed_lufs == pytest.approx(-20 + 10 * np.log10(weight), abs=0.05)


def test_sound_that_changes_its_layout_is_measured_in_both(judge):
    surround = np.zeros((2 * RATE_HZ, 6))
    surround[:, 2] = tone(-11, 2)
    parts = [ffmpeg("-i a.wav", {"a.wav": wav(one)}, "a.ac3") for one in (tone(-14, 2), surround)]
    film = ffmpeg("-i a.ac3 -c copy", {"a.ac3": b"".join(parts)}, "a.mkv")
    result = judge({"a.mkv": film}, contract(LOUDNESS, "film.audio/channels")).result
    assert result.check("loudness").evidence.measure.observed == pytest.approx(-14, abs=0.1)
    assert result.check("loudness").evidence.observations["true_peak_dbtp"] > -11.1
    assert result.check("channels").status == "UNKNOWN"


def test_each_burst_of_clipping_is_a_fault(run_check):
    sound = tone(-14, 4)
    sound[RATE_HZ : RATE_HZ + 2] = sound[3 * RATE_HZ : 3 * RATE_HZ + 9] = 1
    faults = run_check({"mix.wav": wav(sound, 1)}, CLIPPING).evidence.faults
    assert [(fault.observed, fault.at_s) for fault in faults] == [(9, 3), (2, 1)]


def test_the_fix_of_a_quiet_mix_gives_the_gain(run_check):
    (fault,) = run_check({"mix.wav": wav(tone(-20, 1))}, LOUDNESS).evidence.faults
    assert fault.fix == "Turn the mix up by 6.0 dB."


@pytest.mark.parametrize(("freq_hz", "verdict"), [(60, "REJECT"), (1000, "ACCEPT_FOR_USE")])
def test_a_small_speaker_gates_when_given_a_limit(judge, freq_hz, verdict):
    checks = contract("film.audio/small_speaker", max_loss_lu=6)
    assert judge({"mix.wav": wav(tone(-14, 1, freq_hz))}, checks).result.verdict == verdict


def test_a_small_speaker_loses_what_two_highpasses_take(judge):
    evidence = judge(
        {"mix.wav": wav(tone(-14, 2, 100))}, contract(CLIPPING, "film.audio/small_speaker")
    )
    _, gain = signal.freqz(*signal.butter(2, 150, "high", fs=RATE_HZ), [100], fs=RATE_HZ)
    drop_lu = evidence.result.check("small_speaker").evidence.measure.observed
    assert drop_lu == pytest.approx(-2 * decibels(abs(gain[0])), abs=0.1)
    assert len(evidence.table("film_loudness")) == 20


def attacks_s(*channels, block=10_000):
    samples = np.array(channels, np.float32)
    finder = AttackFinder(len(channels))
    for start in range(0, samples.shape[1], block):
        finder.add(samples[:, start : start + block])
    finder.finish()
    return [time_s for time_s in finder.times_s if time_s > 0.05]


def bed(kind, duration_s):
    white = np.random.default_rng(2).normal(0, 0.03, duration_s * RATE_HZ)
    return {
        "silence": 0 * white,
        "white": white,
        "rumble": signal.lfilter([0.2], [1, -0.99], white),
        "chord": sum(tone(-20, duration_s, freq_hz) for freq_hz in (110, 220, 277, 330)),
        "buzz": 0.1 * signal.sawtooth(2 * np.pi * 55 * np.arange(len(white)) / RATE_HZ),
    }[kind]


BEDS = ["silence", "white", "rumble", "chord", "buzz"]


@pytest.mark.parametrize("kind", BEDS)
@pytest.mark.parametrize("freq_hz", [800, 2000, 7000])
def test_attacks_are_located_to_five_milliseconds(kind, freq_hz):
    times_s = [0.3, 0.6113, 0.7, 1.2345, 1.85]
    found_s = attacks_s(with_ticks(bed(kind, 2), times_s, freq_hz))
    assert found_s == pytest.approx(times_s, abs=0.005)


@pytest.mark.parametrize("freq_hz", [60, 150, 440])
def test_a_low_note_is_located_too(freq_hz):
    found_s = attacks_s(with_ticks(bed("silence", 1), [0.4], freq_hz))
    assert found_s == pytest.approx([0.4], abs=0.005)


@pytest.mark.parametrize("kind", BEDS)
def test_a_steady_sound_and_its_sudden_end_are_no_attacks(kind):
    assert attacks_s(np.append(bed(kind, 20)[:-77], np.zeros(9600))) == []


def test_attacks_do_not_depend_on_blocks_or_on_polarity():
    sound = with_ticks(bed("chord", 1), [0.3, 0.6])
    assert attacks_s(sound, -sound, block=333) == pytest.approx(attacks_s(sound, sound))
