"""Receipts of other engines and viewers. All of them here are constructed."""

import hashlib
import json

import pytest

from tests.rules.scenes import scene, triangle


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def attached(path, text):
    return {"path": path, "sha256": sha256(text), "description": "A file of the run"}


def answer(record):
    return record.status, record.evidence.code


SCENE = scene(triangle())
DIGEST = sha256(f'{{"files":{{"scene.usda":"{sha256(SCENE)}"}},"root":"scene.usda"}}')
SYSTEM = {"name": "Engine", "version": "5.1", "environment_sha256": "a" * 64}
COMMON = {"schema_version": "1.0", "scene_sha256": DIGEST, "producer": "Lab"}
COMMON["limitations"] = ["One machine."]
IDENTITY = {"engine": SYSTEM, "provider": "physx", "profile_id": "props"}
IDENTITY["profile_sha256"] = "b" * 64
DROP = {"id": "drop", "phase": "runtime"}
MAPPING = {"ok": "PASS", "true": "PASS", "3": "FAIL", "crash": "ERROR", "skip": "SKIPPED"}


@pytest.fixture
def engine(judge):
    """`word` is the engine's own result, and `status` the receipt's."""

    def run(word="ok", status="PASS", receipt=None, files=None, sources=(), **parameters):
        report = json.dumps({"runs": [{"a/b": word}]})
        test = DROP | {"status": status, "reason": "It fell", "evidence_paths": ["report.json"]}
        fields = {"execution_status": "completed", "tests": [test]}
        fields["attachments"] = [attached("report.json", report)]
        text = json.dumps(COMMON | IDENTITY | fields | (receipt or {}))
        row = DROP | {"status_pointer": "/runs/0/a~1b", "status_mapping": MAPPING}
        verification = {"receipt_sha256": sha256(text), "basis": "We ran it."}
        verification |= {"native_report": "report.json", "tests": [row]}
        asked = {"receipt": "receipt.json", "required_tests": [DROP], "verification": verification}
        entry = {"id": "it", "pack": "external.evidence", "check": "engine_tests"}
        entry["parameters"] = IDENTITY | asked | parameters
        files = {"scene.usda": SCENE, "receipt.json": text, "report.json": report} | (files or {})
        files = {name: text for name, text in files.items() if text is not None}
        return judge(files, {"checks": [entry], "evidence_sources": sources}).result.check("it")

    return run


@pytest.mark.parametrize(
    ("word", "status", "expected"),
    [
        ("ok", "PASS", ("PASS", None)),
        (True, "PASS", ("PASS", None)),
        (3, "FAIL", ("FAIL", "engine_test_failed")),
        ("crash", "ERROR", ("ERROR", "engine_run_failed")),
        ("skip", "SKIPPED", ("UNKNOWN", "engine_tests_incomplete")),
        ("new word", "PASS", ("UNKNOWN", "engine_tests_incomplete")),
        ({"ok": 1}, "PASS", ("UNKNOWN", "engine_tests_incomplete")),
        (3, "PASS", ("ERROR", "receipt_inconsistent")),
    ],
)
def test_the_engines_own_report_decides(engine, word, status, expected):
    assert answer(engine(word, status)) == expected


@pytest.mark.parametrize(("word", "status"), [("ok", "PASS"), (3, "FAIL")])
def test_a_receipt_counts_for_nothing_until_the_contract_pins_it(engine, word, status):
    record = engine(word, status, verification=None)
    assert answer(record) == ("UNKNOWN", "receipt_unvouched")
    assert record.evidence.observations["reported_status"] == status


def test_a_pin_is_for_one_receipt(engine):
    other = {"receipt_sha256": "c" * 64, "basis": "We ran it.", "native_report": "report.json"}
    assert answer(engine(verification=other | {"tests": []})) == ("UNKNOWN", "receipt_unvouched")


UNCITED = DROP | {"status": "PASS", "reason": "It fell", "evidence_paths": []}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"files": {"scene.usda": SCENE + "\n"}}, ("UNKNOWN", "receipt_stale")),
        ({"files": {"report.json": "{}"}}, ("UNKNOWN", "receipt_stale")),
        ({"files": {"report.json": None}}, ("UNKNOWN", "receipt_stale")),
        ({"files": {"receipt.json": None}}, ("UNKNOWN", "file_absent")),
        ({"engine": SYSTEM | {"version": "6"}}, ("UNKNOWN", "receipt_stale")),
        ({"profile_sha256": "c" * 64}, ("UNKNOWN", "receipt_stale")),
        ({"receipt": {"execution_status": "partial"}}, ("UNKNOWN", "engine_tests_incomplete")),
        ({"receipt": {"tests": []}}, ("UNKNOWN", "engine_tests_incomplete")),
        ({"required_tests": [DROP, DROP | {"phase": "profile"}]}, ("UNKNOWN", "test_unmapped")),
        ({"receipt": {"execution_status": "failed"}}, ("ERROR", "engine_run_failed")),
        ({"receipt": {"tests": [UNCITED]}}, ("ERROR", "receipt_inconsistent")),
        ({"receipt": {"tests": [UNCITED, UNCITED]}}, ("ERROR", "invalid_field")),
        ({"files": {"receipt.json": "{"}}, ("ERROR", "file_malformed")),
        ({"sources": ["receipt.json"]}, ("ERROR", "evidence_unlisted")),
    ],
)
def test_a_receipt_of_another_run_or_of_half_of_one(engine, change, expected):
    assert answer(engine(**change)) == expected


@pytest.fixture
def viewer(run_check):
    def run(frame_seconds, receipt=None, **parameters):
        same = {"viewer": SYSTEM, "resolution": [640, 480]}
        fields = {"camera_path": attached("path.txt", "orbit"), "warmup_seconds": 2}
        fields |= {"method": "GPU timer", "measurement": "rendered_frame_duration"}
        text = json.dumps(
            COMMON | same | fields | {"frame_seconds": frame_seconds} | (receipt or {})
        )
        asked = {"receipt": "receipt.json", "camera_path_sha256": sha256("orbit"), "min_frames": 20}
        asked |= {"min_warmup_seconds": 2, "minimum_median_fps": 50}
        asked["maximum_p95_frame_seconds"] = 0.05
        asked["verification"] = {"receipt_sha256": sha256(text), "basis": "We timed it."}
        files = {"scene.usda": SCENE, "receipt.json": text, "path.txt": "orbit"}
        return run_check(files, "external.evidence/viewer_performance", **same | asked | parameters)

    return run


SMOOTH = [0.02] * 20


@pytest.mark.parametrize(
    ("frame_seconds", "status"),
    [([0.9, *SMOOTH[1:]], "PASS"), ([0.06, 0.06, *SMOOTH[2:]], "FAIL"), ([0.021] * 20, "FAIL")],
)
def test_the_median_and_the_slowest_twentieth_decide(viewer, frame_seconds, status):
    assert viewer(frame_seconds).status == status


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"verification": None}, "receipt_unvouched"),
        ({"min_frames": 21}, "timing_insufficient"),
        ({"receipt": {"warmup_seconds": 1}}, "timing_insufficient"),
        ({"receipt": {"measurement": "draw_callback_duration"}}, "timing_insufficient"),
        ({"resolution": [1920, 1080]}, "receipt_stale"),
        ({"camera_path_sha256": "c" * 64}, "receipt_stale"),
    ],
)
def test_timings_that_are_not_the_agreed_ones(viewer, change, code):
    assert answer(viewer(SMOOTH, **change)) == ("UNKNOWN", code)
