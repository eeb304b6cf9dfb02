import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from acceptance_pipeline.contract.documents import decode, parse_document
from acceptance_pipeline.contract.errors import ContractError

BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{previous}'] * 9)}]\n"
    for previous, name in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.json", '{"use": "Tür", \r\n "limit": 1e-6, "on": "2026-03-01"}  \r\n'),
        ("c.YAML", "# note\r\nuse: Tür  \r\nlimit: 1e-6\r\non: 2026-03-01\r\n"),
    ],
)
def test_documents_read_as_windows_saves_them(name, text, encoding):
    expected = {"use": "Tür", "limit": 1e-6, "on": "2026-03-01"}
    assert parse_document(text.encode(encoding), name) == expected


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("c.json", b'{"a": 1, "a": 2}', "'a' is repeated"),
        ("c.yaml", b"a: 1\na: 2", "line 2"),
        ("c.json", b'{"a": NaN}', "not a finite number"),
        ("c.json", b'{"a": 1e999}', "not a finite number"),
        ("c.yaml", b"a: {tolerance_m: 0,5}", "decimal comma"),
        ("c.yaml", b"a: .inf", "not a finite number"),
        ("c.json", b'{"a": 1,\n}', "line 2"),
        ("c.yaml", b"a:\n\tb: 1", "Line 2 is indented with a tab"),
        ("c.yaml", "a:\u00a01\nb: 2".encode(), "Line 1 has a no-break space"),
        ("c.json", b'"\x81\x8d"', "UTF-8"),
        ("c.yaml", b"a: \0", "UTF-8"),
        ("c.json", b"[" * 100_000, "nests deeper"),
        ("c.yaml", BOMB.encode(), "aliases"),
        ("c.yaml", b"a: !!python/object/apply:os.getcwd []", "line 1"),
    ],
)
def test_a_faulty_document_names_the_cause(name, content, named):
    with pytest.raises(ContractError, match=named):
        parse_document(content, name)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff\0"), min_size=1))
@example("90°")
@example("🚪: 1")
def test_unicode_is_never_taken_for_another_encoding(text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert decode(text.encode(encoding), "brief.txt") == text
