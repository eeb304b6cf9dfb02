import zipfile

import pytest

from acceptance_pipeline.contract.errors import ContractError
from acceptance_pipeline.contract.typed_table import read_table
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


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8", "utf-8-sig"])
def test_a_csv_is_read_as_excel_saves_it(tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes("Name\tWinkel (°)\r\nTür €\t90\r\n".encode(encoding))
    assert list(read_table(tmp_path / "t.csv", ["name"], 1000).by_name()) == ["tür €"]


def test_a_required_column_may_be_in_another_unit(read):
    text = "Elapsed [ms],X (mm),y_cm,Z (km)\n0,0,0,0\n1500,250,-100,1.2\n"
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("heading", "parameter", "value"),
    [
        ("Mass (g)", "total_kg", 0.35),
        ("mass_g", "total_kg", 0.35),
        ("Mass in grams", "total_kg", 0.35),
        ("mass_g_max", "total_kg", 0.35),
        ("Mass, g (approx.)", "total_kg", 0.35),
        ("Weight [lbs]", "total_kg", 350 * 0.45359237),
        ("mass_kg", "total_kg", 350),
        ("Mass", "total_kg", 350),
        ("Height (min)", "height_m", 350),
        ("height_min", "height_m", 350),
        ("Height (in)", "height_m", 8.89),
        ("Height (max, in mm)", "height_m", 0.35),
        ("Gap (µm)", "minimum_m", 350e-6),
        ("Speed (km/h)", "max_m_s", 350 / 3.6),
        ("speed_mm_s", "max_m_s", 0.35),
        ("Opens (°)", "turns", 350 / 360),
        ("Runs (min)", "duration_s", 21_000),
        ("fade_in", "duration_s", 350),
        ("Overshoot %", "max_overshoot", 3.5),
        ("Mass (g)", "expected", "no fixed unit"),
        ("Mass (stone)", "total_kg", "is in stone"),
        ("Mass (mm)", "total_kg", "mm, which cannot be converted to kg"),
        ("Length (frames)", "duration_s", "cannot be converted"),
        ("Tolerance (mm)", "tolerance", "no fixed unit"),
        ("mass_g", "value", "no fixed unit"),
        ("mass_kg", "value", 350),
        ("plug_in", "count", 350),
        ("duration_min", "duration_s", "may be in min"),
    ],
)
def test_a_headings_unit_is_converted_or_refused(tmp_path, heading, parameter, value):
    (tmp_path / "t.csv").write_text(f"name;{heading}\na;350\n", encoding="utf-8")
    table = read_table(tmp_path / "t.csv", ["name"], 1000)
    if isinstance(value, str):
        with pytest.raises(ContractError, match=value):
            table.number(table.rows[0], table.columns[1], parameter)
    else:
        assert table.number(table.rows[0], table.columns[1], parameter) == pytest.approx(value)


def workbook(path, *sheets):
    """Each sheet maps a cell's address to its text or number."""
    space = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    listed = related = ""
    with zipfile.ZipFile(path, "w") as archive:
        for number, cells in enumerate(sheets, start=1):
            rows = ""
            for place, value in cells.items():
                text = f' t="inlineStr"><is><t>{value}</t></is>'
                cell = text if isinstance(value, str) else f"><v>{value}</v>"
                rows += f'<row r="{place.lstrip("ABCDEFX")}"><c r="{place}"{cell}</c></row>'
            sheet = f"<worksheet {space}><sheetData>{rows}</sheetData></worksheet>"
            archive.writestr(f"xl/worksheets/{number}.xml", sheet)
            listed += f'<sheet name="Sheet{number}" sheetId="{number}" r:id="r{number}"/>'
            target = f'Type="{links}/worksheet" Target="worksheets/{number}.xml"'
            related += f'<Relationship Id="r{number}" {target}/>'
        book = f'<workbook {space} xmlns:r="{links}"><sheets>{listed}</sheets></workbook>'
        archive.writestr("xl/workbook.xml", book)
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{related}</Relationships>")
        top = f'<Relationship Id="r" Type="{links}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{top}</Relationships>")
    return path


SHEET = {"B2": "Props", "B4": "Name", "C4": "Mass (kg)", "B5": "007", "C5": 1.125, "E5": "ask"}


def test_a_workbook_is_read_as_a_csv_is(tmp_path):
    cells = {**SHEET, "B7": 42, "C7": 1.5e-12, "B8": "lid", "C8": "n/a"}
    table = read_table(workbook(tmp_path / "t.xlsx", {"A1": "Notes"}, {}, cells), ["name"], 10_000)
    rows = table.by_name()
    assert [table.number(rows[name], "mass_kg") for name in ("007", "42")] == [1.125, 1.5e-12]
    with pytest.raises(ContractError, match="row 8: in mass_kg, 'n/a' is not a number"):
        table.number(rows["lid"], "mass_kg")


@pytest.mark.parametrize(
    ("sheets", "named"),
    [
        ([SHEET, SHEET], "any of the sheets Sheet1, Sheet2"),
        ([{**SHEET, "XFD1048576": 1}], "max_table_bytes"),
        ([], "not a readable Excel workbook"),
    ],
)
def test_a_faulty_workbook_names_the_cause(tmp_path, sheets, named):
    path = workbook(tmp_path / "t.xlsx", *sheets)
    path.write_bytes(path.read_bytes()[: None if sheets else 100])
    with pytest.raises(ContractError, match=named):
        read_table(path, ["name"], 10_000)


def test_an_open_quotation_mark_in_a_note_does_not_hide_the_later_rows(tmp_path):
    (tmp_path / "t.csv").write_text('elapsed_s,note\n0,shut\n1,"ajar\n2,open\n')
    with pytest.raises(ContractError, match="row 3: a quotation mark is never closed"):
        read_table(tmp_path / "t.csv", ["elapsed_s"], 1000)
