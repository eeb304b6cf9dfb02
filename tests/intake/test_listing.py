import hashlib
import os
import stat
import tempfile
import warnings
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acceptance_pipeline import Limits
from acceptance_pipeline.intake.listing import DeliveryChangedError, copy_delivery
from acceptance_pipeline.intake.survey import survey
from tests.examples import CLOCK_CONTRACT, GOOD

DIGEST = hashlib.sha256(GOOD.encode()).hexdigest()


def pack(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of repeated names
        for name, content in members:
            archive.writestr(name, content)
    return path


def copy(delivery, target, limits=None):
    limits = limits or Limits()
    return copy_delivery(delivery, survey(delivery, limits), target, limits)


@pytest.mark.parametrize("prefix", ["", "panel/", "./panel/", "panel\\"])
def test_an_archive_gives_the_same_snapshot_as_its_folder(tmp_path, deliver, prefix):
    members = [(f"{prefix}scene.usda", GOOD), (f"{prefix}maps/Tür.png", "x")]
    litter = [("__MACOSX/._scene.usda", "x"), (f"{prefix}.DS_Store", "x")]
    unpacked = copy(pack(tmp_path / "a.ZIP", members + litter), tmp_path / "a")
    folder = deliver({"scene.usda": GOOD, "maps/Tür.png": "x", "._scene.usda": "x"})
    assert unpacked == copy(folder, tmp_path / "b")
    assert unpacked.files["scene.usda"].sha256 == DIGEST


def link_member():
    member = zipfile.ZipInfo("link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    ("names", "named"),
    [
        (["../up.usda"], "leaves the delivery"),
        (["/tmp/up.usda"], "leaves the delivery"),
        (["C:\\up.usda"], "leaves the delivery"),
        (["a\\..\\..\\up.usda"], "leaves the delivery"),
        ([link_member()], "is a link"),
        (["a", "a"], "twice"),
        (["a", "a/b"], "twice"),
        (["x" * 300], "too long"),
    ],
)
def test_a_faulty_archive_is_refused(tmp_path, names, named):
    archive = pack(tmp_path / "a.zip", [(name, "x") for name in names])
    assert named in copy(archive, tmp_path / "files").refusal.reason
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.zip", "files"]


def test_a_cut_or_damaged_archive_is_refused(tmp_path):
    content = pack(tmp_path / "a.zip", [("scene.usda", GOOD)]).read_bytes()
    for index, broken in enumerate([content[:100], content[:60] + b"xxxx" + content[64:]]):
        (tmp_path / "a.zip").write_bytes(broken)
        assert copy(tmp_path / "a.zip", tmp_path / str(index)).refusal.code == "archive_unreadable"


def test_an_archive_that_expands_too_far_is_refused_unread(tmp_path):
    archive = pack(tmp_path / "a.zip", [("zeros", bytes(257 * 1024**2))])
    assert "max_expansion_ratio" in copy(archive, tmp_path / "files").refusal.reason


PARTS = st.sampled_from(["..", ".", "", "a", "A", "C:", "é", " ", "\n", "~", "__MACOSX", "x" * 260])
NAMES = st.builds(
    str.join, st.sampled_from("/\\"), st.lists(PARTS | st.text(max_size=3), max_size=4)
)


@settings(max_examples=300)
@given(st.lists(NAMES, max_size=4))
def test_no_member_name_writes_outside_the_snapshot(names):
    with tempfile.TemporaryDirectory() as scratch:
        archive = pack(Path(scratch, "a.zip"), [(zipfile.ZipInfo(name), "") for name in names])
        target = Path(scratch, "1/2/3/4/files")
        target.parent.mkdir(parents=True)
        listing = copy(archive, target)
        written = {path for path in Path(scratch).rglob("*") if path.is_file()} - {archive}
        assert written == {target / path for path in listing.files}
        assert all(path.resolve().is_relative_to(target.resolve()) for path in written)


def test_a_link_inside_is_copied_and_one_that_leaves_is_refused(tmp_path, deliver):
    folder = deliver(GOOD)
    (folder / "alias.usda").symlink_to("scene.usda")
    assert copy(folder, tmp_path / "a").files["alias.usda"].sha256 == DIGEST
    (folder / "out").symlink_to(tmp_path / "a")
    assert "out is a link that leaves" in copy(folder, tmp_path / "b").refusal.reason


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda folder: os.mkfifo(folder / "pipe"), "not a regular file"),
        (lambda folder: (folder / "loop").symlink_to("."), "loop"),
        (lambda folder: (folder / "dangling").symlink_to("gone"), "link to nothing"),
        (lambda folder: (folder / os.fsdecode(b"T\xfcr")).touch(), "not UTF-8"),
    ],
)
def test_what_is_no_file_is_refused(tmp_path, deliver, make, named):
    folder = deliver(GOOD)
    make(folder)
    assert named in copy(folder, tmp_path / "a").refusal.reason


@pytest.mark.parametrize("change", [lambda path: path.write_text(GOOD + "#"), Path.unlink])
def test_a_copy_of_a_changing_delivery_is_discarded(tmp_path, deliver, change):
    folder = deliver(GOOD)
    surveyed = survey(folder, Limits())
    change(folder / "scene.usda")
    with pytest.raises(DeliveryChangedError):
        copy_delivery(folder, surveyed, tmp_path / "a", Limits())


@pytest.mark.parametrize(
    "text",
    [
        f"{DIGEST}  ./szenen/Tür.usda\n",
        f"\ufeff# made on Windows\r\n\r\n {DIGEST.upper()} *szenen\\Tür.usda \r\n",
        f"SHA256 (szenen/Tu\u0308r.usda) = {DIGEST}\n{'0' * 64}  SHA256SUMS\n{'0' * 64}  .DS_Store",
    ],
)
def test_checksums_read_as_people_save_them(judge, text):
    files = {"szenen/Tür.usda": GOOD, "SHA256SUMS": text}
    assert judge(files, CLOCK_CONTRACT).verdict == "ACCEPT_FOR_USE"
    altered = judge({**files, "szenen/Tür.usda": GOOD + "\n"}, CLOCK_CONTRACT)
    assert altered.verdict == "EVALUATION_ERROR"
    assert "szenen/Tür.usda does not match" in altered.result.check("core.input").reason


@pytest.mark.parametrize(
    ("text", "named"),
    [(f"{DIGEST}  Scene.usda", "Did you mean scene.usda?"), ("abc x", "line 1"), ("", "no files")],
)
def test_faulty_checksums_name_the_cause(judge, text, named):
    evidence = judge({"scene.usda": GOOD, "SHA256SUMS": text}, CLOCK_CONTRACT)
    assert named in evidence.result.check("core.input").reason


@pytest.mark.parametrize("listed", ["scene.usda", "door/scene.usda"])
def test_checksums_in_a_wrapping_folder_are_checked(judge, listed):
    files = {"door/scene.usda": GOOD, "door/SHA256SUMS": f"{DIGEST}  {listed}\n"}
    assert "SHA256SUMS lists match" in judge(files, CLOCK_CONTRACT).result.checks[0].reason
    altered = judge({**files, "door/scene.usda": GOOD + "\n"}, CLOCK_CONTRACT)
    assert "door/scene.usda does not match" in altered.result.check("core.input").reason
