import polars as pl
import pytest

from acceptance_pipeline.cohorts.study_run import run_study
from acceptance_pipeline.fixtures.studies import install
from acceptance_pipeline.store.home import Home
from tests.browser import PHONE
from tests.cohorts.cohorts import counts, section


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = Home.open(tmp_path_factory.mktemp("home"))
    assert install(home) == ["brief-depth", "solver-sweep"]
    return home


@pytest.fixture(scope="module")
def brief_depth(home):
    return run_study(home, "brief-depth").folder


def test_the_briefs_tallies_are_those_of_their_construction(brief_depth):
    assert counts(brief_depth, "supplied", brief="(all)") == (15, 6, 3, 0)
    assert counts(brief_depth, "assessment", brief="(all)") == (8, 13, 3, 0)
    # Each closer look finds more: two bowed paths, then three twitches.
    assert counts(brief_depth, "assessment", "checkpoints-21", brief="3 checkpoints")[0] == 6
    assert counts(brief_depth, "assessment", "positions-201", brief="3 checkpoints")[0] == 4
    assert counts(brief_depth, "assessment", "positions-201", brief="4 path")[0] == 6
    assert counts(brief_depth, "assessment", "all-time", brief="4 path")[0] == 3


def test_the_report_in_a_browser(brief_depth, tab):
    page = tab.open(brief_depth / "report.html")
    assert page.locator("#missed-given .member").count() == 6
    assert page.locator("#missed-assessment .member").count() == 7
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    tab.assert_clean()


def test_the_solver_sweep_shows_how_far_a_held_block_creeps(home):
    folder = run_study(home, "solver-sweep").folder
    results = pl.read_parquet(folder / "results.parquet")
    assert results.height == 2 * 2 * 3 * 2

    def observed_mm(check, solver):
        rows = results.filter(friction="0.65", timesteps_s="[0.002]", check=check, solver=solver)
        return rows["observed"].item() * 1000

    assert observed_mm("travel", "{}") == pytest.approx(4.516, abs=0.0005)
    assert observed_mm("last-second-creep", "{}") == pytest.approx(0.875, abs=0.0005)
    assert observed_mm("last-second-creep", '{"impratio": 100}') == pytest.approx(0.00875, rel=1e-3)
    assert observed_mm("last-second-creep", '{"noslip_iterations": 10}') < 0.001
    assert set(results.filter(friction="0.15")["verdict"]) == {"REJECT"}
    assert "4.52 mm" in section(folder, "checks")
    sweep = section(folder, "sweep")
    assert all(name in sweep for name in ("timesteps 2 ms", "solver default", "impratio 100"))
    assert "{}" not in sweep and "at most" in sweep


def test_installing_again_keeps_the_owners_edits(tmp_path):
    home = Home.open(tmp_path)
    install(home)
    (home.studies / "solver-sweep" / "study.yaml").write_text("edited")
    install(home)
    assert (home.studies / "solver-sweep" / "study.yaml").read_text() == "edited"
