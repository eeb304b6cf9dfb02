import hashlib
import io
import tarfile
import zipfile

import pytest

from acceptance_pipeline import Limits
from tests.examples import CLOCK_CONTRACT, GOOD

SHA256 = hashlib.sha256(GOOD.encode()).hexdigest()
FILES = {"./pkg/scene.usda": GOOD, "./pkg/._scene.usda": "litter", "./pkg/notes.txt": "n" * 2000}


def tar(files, mode="w", kind=tarfile.REGTYPE):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.size = kind, len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


@pytest.fixture
def judge_file(judge, tmp_path):
    def run(name, content, **options):
        (tmp_path / name).write_bytes(content)
        return judge(tmp_path / name, CLOCK_CONTRACT, **options).result

    return run


@pytest.mark.parametrize(
    ("name", "mode"), [("a.tar", "w"), ("a.TGZ", "w:gz"), ("a.tar.gz", "w:gz")]
)
def test_a_tar_archive_is_the_same_delivery_as_its_folder(judge, judge_file, name, mode):
    result = judge_file(name, tar(FILES, mode))
    folder = judge({"scene.usda": GOOD, "notes.txt": "n" * 2000}, CLOCK_CONTRACT).result
    assert (result.verdict, result.runtime.origin.name) == ("ACCEPT_FOR_USE", "a")
    assert result.identity.delivery_sha256 == folder.identity.delivery_sha256


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.tar", tar({"../scene.usda": GOOD}), "leaves the delivery"),
        ("a.tar", tar({"scene.usda": ""}, kind=tarfile.SYMTYPE), "is a link"),
        ("a.tar", tar({"scene.usda": ""}, kind=tarfile.FIFOTYPE), "not a regular file"),
        ("a.tar", tar(FILES)[:1024], "cut short"),
        ("a.tgz", tar(FILES, "w:gz")[:-6], "cut short"),
        ("a.tgz", tar(FILES, "w:gz")[:-8] + bytes(8), "not a readable tar"),
        ("a.tar", tar({"T\udcfcr.usda": GOOD}), "not UTF-8"),
        ("a.tgz", tar({"big": "0" * 200_000}, "w:gz"), "max_bytes"),
        ("a.7z", b"7z", "Send a zip"),
        ("a.rar", b"Rar!", "Send a zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_archive_names_the_cause(judge_file, name, content, named):
    result = judge_file(name, content, limits=Limits(max_bytes=100_000))
    assert (result.verdict, named in result.summary()) == ("EVALUATION_ERROR", True)


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        (f"{SHA256}  pkg/scene.usda", "ACCEPT_FOR_USE"),
        (f"SHA2-256(scene.usda)= {SHA256}", "ACCEPT_FOR_USE"),
        (f"{'0' * 64}  pkg/scene.usda", "EVALUATION_ERROR"),
        (f"{SHA256}  pkg/scene.usda\n{SHA256}  pkg/lost.usda", "EVALUATION_ERROR"),
    ],
)
def test_checksums_in_a_zipped_wrapping_folder(judge_file, line, verdict):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("pkg/scene.usda", GOOD)
        archive.writestr("pkg/SHA256SUMS", line)
    assert judge_file("a.zip", buffer.getvalue()).verdict == verdict


def test_a_list_of_hashes_that_is_not_verified_is_named(judge):
    files = {"scene.usda": GOOD, "parts/a.txt": "a", "parts/SHA256SUMS": f"{'0' * 64}  a.txt"}
    unchecked = judge(files, CLOCK_CONTRACT).result.coverage.unchecked
    assert any(sentence.startswith("No hash in parts/SHA256SUMS") for sentence in unchecked)
