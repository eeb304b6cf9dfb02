import pytest

from acceptance_pipeline import ContractError
from acceptance_pipeline.catalogue.values_table import ValuesTable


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
