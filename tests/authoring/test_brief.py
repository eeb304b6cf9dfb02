import pytest

from acceptance_pipeline import UsageError, Verdict, evaluate
from acceptance_pipeline.authoring.draft.brief import read_brief, sentences_of
from tests.authoring.doors import door
from tests.office import program

BRIEF = "The door opens 90° in 2 s without touching the frame; under 50k triangles; 2.1 m tall."
SENTENCES = [
    "The door opens 90° in 2 s without touching the frame",
    "under 50k triangles",
    "2.1 m tall.",
]


@pytest.mark.parametrize(
    ("brief", "expected"),
    [
        (BRIEF, SENTENCES),
        ("# Door\n\n- opens\n2. shuts\nis red", ["Door", "opens", "shuts", "is red"]),
        ("It is approx. 2 m tall. It shuts!", ["It is approx. 2 m tall.", "It shuts!"]),
        ("a" * 70 + "\nends here. Next.", ["a" * 70 + " ends here.", "Next."]),
        ("扉は開く。高さは2.1 m。", ["扉は開く。", "高さは2.1 m。"]),
    ],
)
def test_a_brief_is_split_as_a_reader_would(brief, expected):
    assert sentences_of(brief) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_brief_is_read_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "brief.txt").write_text(BRIEF + "\r\n", encoding=encoding)
    assert sentences_of(read_brief(tmp_path / "brief.txt")) == SENTENCES


def test_an_empty_brief_is_refused():
    with pytest.raises(UsageError, match="no sentences"):
        sentences_of("\n---\n")


def test_a_drafted_brief_waits_until_its_sentences_are_covered(deliver, tmp_path):
    (tmp_path / "brief.txt").write_text(BRIEF)
    delivery, out = deliver(door()), tmp_path / "door.yaml"
    done = program("acceptance", "draft", delivery, "--brief", tmp_path / "brief.txt", "--out", out)
    assert done.returncode == 0
    result = evaluate(delivery, out).result
    assert result.verdict is Verdict.INSUFFICIENT
    assert [row.text for row in result.requirements] == SENTENCES
    text = out.read_text()
    for checks in ("clock, door.turns, door.clears-frame", "budget", "door.size"):
        text = text.replace("checks: []", f"checks: [{checks}]", 1)
    out.write_text(text)
    assert evaluate(delivery, out).verdict is Verdict.ACCEPT
    assert evaluate(deliver(door(height_m=2)), out).result.requirements[2].status == "FAIL"
    ajar = deliver(door(keys="1: (0, 0, 0), 49: (0, 0, 45)"))
    assert evaluate(ajar, out).result.requirements[0].status == "FAIL"
