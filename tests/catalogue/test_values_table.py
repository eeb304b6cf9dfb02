import pytest

from acceptance_pipeline import ContractError
from acceptance_pipeline.catalogue.values_table import ValuesTable
from tests.examples import CLOCK_CONTRACT, GOOD


def mass_kg(tmp_path, row):
    (tmp_path / "items.csv").write_text(f"name,Mass (g)\n{row}\n", encoding="utf-8")
    return ValuesTable(tmp_path / "items.csv", 1000).value("oak door", "Mass (g)", "total_kg")


@pytest.mark.parametrize("row", ["Oak\u00a0door,350.5", "oak door,\uff13\uff15\uff10\uff0e\uff15"])
def test_pasted_spaces_and_full_width_digits_are_read(tmp_path, row):
    assert mass_kg(tmp_path, row) == 0.3505


@pytest.mark.parametrize(
    ("cell", "words"), [("350 g", "unit in the heading"), ("n/a", "row 2: in mass_g, 'n/a' is not")]
)
def test_text_where_a_quantity_is_due_is_refused_by_its_row(tmp_path, cell, words):
    with pytest.raises(ContractError, match=words):
        mass_kg(tmp_path, f"oak door,{cell}")


@pytest.mark.parametrize(
    ("text", "heading", "words"),
    [
        ("All sizes in mm\nname,most\ndoor,1500", "most", "may be in mm"),
        ("name,most\nunit,cm\ndoor,150", "most", "may be in cm"),
        ("name,height_mm_upper\ndoor,1500", "height_mm_upper", "may be in mm"),
        ("name,least,most\nlamp,1,2\n\nname,most,least\ndoor,2,1", "most", "a second table"),
    ],
)
def test_a_table_that_would_loosen_a_limit_unseen_is_refused(tmp_path, text, heading, words):
    (tmp_path / "items.csv").write_text(text)
    with pytest.raises(ContractError, match=words):
        ValuesTable(tmp_path / "items.csv", 1000).value("door", heading, "height_m")


def test_a_headings_own_unit_holds_over_the_title(tmp_path):
    (tmp_path / "items.csv").write_text("Doors with 40 mm leaves\nname,Height (cm)\ndoor,210")
    table = ValuesTable(tmp_path / "items.csv", 1000)
    assert table.value("door", "Height (cm)", "height_m") == 2.1


def test_a_table_that_no_check_reads_is_named(judge):
    contract = {**CLOCK_CONTRACT, "table": "items.csv"}
    files = {"scene.usda": GOOD, "final.zip": "not opened"}
    result = judge(files, contract, {"items.csv": "name,mass_kg\ndelivery,2"}).result
    assert "No check read final.zip." in result.coverage.unchecked
    assert any("reads a column of items.csv" in each for each in result.coverage.unchecked)
