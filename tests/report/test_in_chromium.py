import pytest
from scipy.spatial.transform import Rotation

from acceptance_pipeline import evaluate
from acceptance_pipeline.contract.result import Verdict
from acceptance_pipeline.fixtures import mechanisms
from acceptance_pipeline.fixtures.panel import panel_scene
from tests.browser import PHONE
from tests.office import Office
from tests.report.awkward import AWKWARD, awkward_evidence
from tests.report.serving import serving


@pytest.fixture(scope="module")
def crank(tmp_path_factory):
    """The evidence of the demo's rejected crank-slider."""
    lane = next(each for each in mechanisms.LANES if each.name == "crank-slider")
    delivery = next(each for each in lane.deliveries if each.expected is Verdict.REJECT)
    folder = tmp_path_factory.mktemp(delivery.name)
    delivery.write(folder)
    return evaluate(folder, lane.contract)


def drawn(page, name="lead"):
    return page.get_attribute(f"#replay-stage path.{name}", "d")


def shown_s(page):
    return float(page.inner_text("#replay-time").removesuffix(" s"))


def test_the_replay_opens_at_the_witness_and_follows_the_slider(tab, crank):
    failed = next(record for record in crank.result.checks if record.stands_in_the_way)
    page = tab.open(crank.report)
    assert page.inner_text("h1") == "Rejected"
    assert page.locator("#deciding .reason").first.inner_text() == failed.reason
    assert shown_s(page) == pytest.approx(failed.evidence.measure.at_s, rel=1e-4)
    at_witness = drawn(page)
    assert drawn(page, "witness") and "NaN" not in page.inner_html("#replay-stage")

    page.get_by_label("Time", exact=True).press("Home")
    assert shown_s(page) == 0
    assert drawn(page) != at_witness
    assert drawn(page) in drawn(page, "ghost")
    assert drawn(page, "witness") == ""

    page.get_by_role("button", name="Deciding moment").click()
    assert drawn(page) == at_witness
    tab.assert_clean()


def test_the_replay_plays_in_real_time_pauses_and_turns(tab, crank):
    tab.page.clock.install(time=0)
    page = tab.open(crank.report)
    page.clock.pause_at(3600)
    page.get_by_label("Time", exact=True).press("Home")
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(500)
    page.get_by_role("button", name="Pause").click()
    page.clock.run_for(500)
    assert shown_s(page) == pytest.approx(0.5, abs=0.07)

    outlines = {drawn(page)}
    page.get_by_label("View").select_option("side")
    outlines.add(drawn(page))
    page.drag_and_drop("#replay-stage", "#replay-stage", target_position={"x": 300, "y": 100})
    outlines.add(drawn(page))
    assert len(outlines) == 3
    tab.assert_clean()


def test_the_script_turns_outlines_as_the_stored_quaternions_say(tab, crank):
    """Against SciPy, so that a replay cannot run backwards or mirrored."""
    page = tab.open(crank.report)
    pose, point = [1, 2, 3, 0.5, 0.1, -0.7, 0.5], [0.3, -0.2, 0.9]
    (found,) = page.evaluate("([poses, p]) => placed({poses}, 0, [p])", [pose, point])
    expected = Rotation.from_quat([*pose[4:], pose[3]]).apply(point) + pose[:3]
    assert found == pytest.approx(expected)


def test_a_report_fits_a_phone_and_prints_its_details(tab, crank):
    tab.page.set_viewport_size(PHONE)
    page = tab.open(crank.report)
    folded = page.locator("details.check.printed:not([open]) .inside").first
    assert not folded.is_visible()
    page.emulate_media(media="print")
    assert folded.evaluate("element => element.checkVisibility()")
    assert not page.locator("#replay-play").is_visible()
    page.emulate_media(media="screen")
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_markup_in_names_stays_text_in_the_page_and_its_replay(tab, tmp_path):
    page = tab.open(awkward_evidence(tmp_path, AWKWARD[0]).report)
    assert page.inner_text("#deciding .reason") == AWKWARD[0]
    assert page.inner_text("#replay-legend") == AWKWARD[0]
    assert page.locator("img").count() == 0
    tab.assert_clean()


def test_from_the_front_page_to_a_report(tab, tmp_path):
    office = Office(tmp_path)
    office.contract("panel")
    office.drop("panel/door", panel_scene("wrong-midpoint"))
    office.drop("panel/lid", panel_scene())
    office.work()
    with serving(office.home) as server:
        page = tab.open(f"http://127.0.0.1:{server.server_port}/")
        page.get_by_label("Verdict").select_option(label="Rejected")
        page.get_by_role("button", name="Find").click()
        page.wait_for_url("**outcome=REJECT")
        page.get_by_role("link", name="Report").click()
        page.wait_for_url("**/report.html")
        assert page.title() == "Rejected: panel/door"
        assert shown_s(page) == 1
    tab.assert_clean()
