import pytest

from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.waypoints import read_waypoints

CLEAN = "elapsed_s,x_m,y_m,z_m\n0,0,0,0\n1.5,0.25,-1,1200\n"


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8"):
        (tmp_path / "path.csv").write_bytes(text.encode(encoding))
        return [(w.elapsed_s, *w.world_m) for w in read_waypoints(tmp_path / "path.csv", 10_000)]

    return run


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Path, final;;;\n\nElapsed (s); X_M ;Y m;z_m;\n0;0;0;0;\n;;;\n1,5;0,25;−1;1.200,0;\n",
        'elapsed_s,x_m,y_m,z_m\n0,0,0,0\n"1,5","0,25",-1,1.2e3\n'.replace("1.2e3", "12e2"),
        'elapsed_s,x_m,y_m,z_m\n0,0,0,0\n1.5,0.25,-1,"1,200"\n',
        "note,z_m,y_m,x_m,elapsed_s\nstart,0,0,0,0\nend,1200,-1,.25,1.5",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    assert read(text) == [(0, 0, 0, 0), (1.5, 0.25, -1, 1200)]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("elapsed_s,x_m,y_m\n0,0,0\n1,1,1", "no column z_m"),
        (CLEAN + "1,0,0,0\n", "row 4: elapsed_s must rise"),
        (CLEAN + "2,far,0,0\n", "row 4: in x_m, 'far' is not a number"),
        (CLEAN + "2,nan,0,0\n", "row 4"),
        (CLEAN + "2,0,0\n", "row 4: in z_m, the cell is empty"),
        (CLEAN + "2,0,5,0,0\n", "row 4 has more cells"),
        ("elapsed_s;x_m;y_m;z_m\n0;0;0;0\n1;1,250;0;0", "Write 1250 or 1,2500"),
        ("elapsed_s,x_m,X_M,y_m,z_m\n", "column x_m twice"),
        ("", "is empty"),
        ("x" * 20_000, "over its limit"),
    ],
)
def test_a_faulty_table_names_the_place(read, text, named):
    with pytest.raises(ContractError, match=named):
        read(text)


def test_another_encoding_is_named(read):
    with pytest.raises(ContractError, match="Save it as UTF-8"):
        read("Tür\n" + CLEAN, "cp1252")
