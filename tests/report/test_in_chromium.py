"""The pages in a real browser. The replay is judged by the pixels that it draws."""

import base64
import io

import numpy as np
import pytest
from PIL import Image
from pxr import Usd, UsdGeom

from acceptance_pipeline import evaluate
from acceptance_pipeline.fixtures import mechanisms
from acceptance_pipeline.fixtures.panel import panel_scene
from tests.browser import PHONE
from tests.office import Office
from tests.report.awkward import AWKWARD, awkward_evidence
from tests.report.scenes import DRAWER, HEAD, LEANING_WALL, cube, middle_px, poster, where
from tests.report.serving import serving


@pytest.fixture(scope="module")
def crank_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("wrapped-angle")


@pytest.fixture(scope="module")
def crank(crank_folder):
    """The evidence of the demo's rejected crank-slider."""
    lane = next(each for each in mechanisms.LANES if each.name == "crank-slider")
    next(each for each in lane.deliveries if each.name == "wrapped-angle").write(crank_folder)
    return evaluate(crank_folder, lane.contract)


def replay(tab, evidence, view=None):
    page = tab.open(evidence.report)
    page.wait_for_selector("#replay-figure")
    if view:
        page.get_by_label("View", exact=True).select_option(view)
    return page


def drawn(page, canvas="stage"):
    """A canvas as a PNG."""
    url = page.evaluate(f"document.getElementById('replay-{canvas}').toDataURL()")
    return base64.b64decode(url.partition(",")[2])


def scrub(page, key):
    page.get_by_label("Time", exact=True).press(key)


def shown_s(page):
    return float(page.inner_text("#replay-time").split()[-2])


def test_the_replay_opens_at_the_fault_and_its_pixels_follow_the_slider(tab, crank):
    failed = next(record for record in crank.result.checks if record.stands_in_the_way)
    fault = failed.evidence.faults[0]
    page = replay(tab, crank)
    assert page.inner_text("h1") == "Rejected"
    assert page.locator("#deciding .reason").first.inner_text() == failed.reason
    assert shown_s(page) == pytest.approx(fault.at_s, rel=1e-3)
    assert f"frame {fault.frame}," in page.inner_text("#replay-time")
    at_fault, markers = drawn(page), drawn(page, "overlay")
    assert where(at_fault, "red").sum() > 500

    scrub(page, "Home")
    assert shown_s(page) == 0
    assert (
        np.linalg.norm(middle_px(where(drawn(page), "red")) - middle_px(where(at_fault, "red")))
        > 20
    )
    assert drawn(page, "overlay") != markers

    page.get_by_role("link", name="Show in the replay").first.click()
    assert drawn(page) == at_fault
    tab.assert_clean()


def test_the_replay_plays_in_real_time_pauses_turns_and_zooms(tab, crank):
    tab.page.clock.install(time=0)
    page = replay(tab, crank)
    page.clock.pause_at(3600_000)
    scrub(page, "Home")
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(300)
    page.get_by_role("button", name="Pause").click()
    page.clock.run_for(300)
    assert shown_s(page) == pytest.approx(0.3, abs=0.07)

    before = drawn(page)
    page.drag_and_drop("#replay-overlay", "#replay-overlay", target_position={"x": 300, "y": 300})
    turned = drawn(page)
    page.get_by_role("button", name="Zoom out").click()
    assert turned != before
    assert where(turned, "red").sum() / where(drawn(page), "red").sum() == pytest.approx(
        2.25, rel=0.1
    )
    tab.assert_clean()


def test_every_moment_is_where_openusd_puts_it_the_backward_spin_too(tab, crank, crank_folder):
    page = replay(tab, crank)
    times_s, points = page.evaluate("""() => {
        const crank = scene.parts.findIndex((part) => part.path.startsWith("/World/Crank"));
        return [take.times, take.times.map((_, at) => samplesAt(scene, take, [crank], at))];
    }""")
    stage = Usd.Stage.Open(str(next(crank_folder.glob("*.usd*"))))
    middles_m = np.mean(points, axis=1)
    for time_s, middle_m in zip(times_s, middles_m, strict=True):
        code = stage.GetStartTimeCode() + time_s * stage.GetTimeCodesPerSecond()
        box = UsdGeom.BBoxCache(code, ["default"]).ComputeWorldBound(
            stage.GetPrimAtPath("/World/Crank")
        )
        expected_m = np.array(box.ComputeCentroid()) * UsdGeom.GetStageMetersPerUnit(stage)
        assert middle_m == pytest.approx(expected_m, abs=2e-5)
    turns = np.unwrap(np.arctan2(middles_m[:, 1], middles_m[:, 0])) / (2 * np.pi)
    assert turns.max() > 0.9 and abs(turns[-1] - turns[0]) < 0.01


def test_a_skin_deforms_in_the_replay(tab, deliver):
    page = replay(tab, evaluate(deliver(HEAD + LEANING_WALL)), "front")
    for key, lean in (("Home", 0), ("End", 0.5)):
        scrub(page, key)
        rows, columns = np.nonzero(where(drawn(page), "green"))
        assert np.polyfit(-rows, columns, 1)[0] == pytest.approx(lean, abs=0.02)
    tab.assert_clean()


def test_textures_and_what_comes_and_goes(tab, deliver):
    files = poster()
    blinks = 'token visibility.timeSamples = {101: "invisible", 120: "inherited"}'
    files["scene.usda"] += cube("Cover", (0.5, -2, 0.5), size=1.2, more=blinks)
    page = replay(tab, evaluate(deliver(files)), "front")
    page.get_by_label("Check").select_option(label="The delivery")
    red, green, blue = (middle_px(where(drawn(page), each)) for each in ("red", "green", "blue"))
    assert red[0] < blue[0] < green[0] and red[1] < blue[1]
    scrub(page, "End")
    assert not where(drawn(page), "blue").any()
    tab.assert_clean()


def test_a_mesh_whose_faces_change_is_replayed(tab, deliver):
    splash = """
def Mesh "Splash" {
    uniform token subdivisionScheme = "none"
    int[] faceVertexCounts.timeSamples = {101: [3], 120: [4]}
    int[] faceVertexIndices.timeSamples = {101: [0, 1, 2], 120: [0, 1, 2, 3]}
    point3f[] points.timeSamples = {
        101: [(0, 0, 0), (1, 0, 0), (1, 0, 1)], 120: [(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1)]
    }
    color3f[] primvars:displayColor = [(0, 0.8, 0)]
}"""
    page = replay(tab, evaluate(deliver(HEAD + splash)), "front")
    scrub(page, "Home")
    triangle = where(drawn(page), "green").sum()
    scrub(page, "End")
    assert where(drawn(page), "green").sum() / triangle == pytest.approx(2, rel=0.03)


def test_a_simulation_moves_the_drawn_body_and_shows_its_collider_on_request(tab, judge):
    check = {"id": "it", "pack": "physics.simulation", "check": "displacement"}
    parameters = {"body": "/Drawer", "max_m": 0.01, "duration_s": 0.2}
    evidence = judge(HEAD + DRAWER, {"checks": [{**check, "parameters": parameters}]})
    page = replay(tab, evidence, "front")
    scrub(page, "End")
    body, post = where(drawn(page), "red"), where(drawn(page), "blue")
    px_per_m = np.sqrt(post.sum()) / 0.1
    travel_m = evidence.result.check("it").evidence.measure.observed
    assert (middle_px(body) - middle_px(post)) / px_per_m == pytest.approx(
        (travel_m, -0.3), abs=0.005
    )

    def covered_m2():
        return np.count_nonzero(Image.open(io.BytesIO(drawn(page))).getchannel("A")) / px_per_m**2

    assert covered_m2() == pytest.approx(2 * 0.1**2, rel=0.06)
    page.get_by_label("Colliders").check()
    assert covered_m2() > 0.1**2 + 0.1 * 0.2
    tab.assert_clean()


def test_without_webgl_the_still_pictures_stand_in(tab, crank):
    tab.page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    page = tab.open(crank.report)
    assert page.locator("#replay-stills img").last.is_visible()
    assert not page.locator("#replay-figure").is_visible()
    assert page.get_by_role("link", name="Show in the replay").count() == 0
    tab.assert_clean()


def test_a_report_fits_a_phone_and_prints_its_details(tab, crank):
    tab.page.set_viewport_size(PHONE)
    page = replay(tab, crank)
    folded = page.locator("details.check.printed:not([open]) .inside").first
    assert not folded.is_visible()
    page.emulate_media(media="print")
    assert folded.evaluate("element => element.checkVisibility()")
    assert not page.locator("#replay-play").is_visible()
    page.emulate_media(media="screen")
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_markup_in_names_stays_text_in_the_page_and_its_replay(tab, crank, tmp_path):
    (tmp_path / "replay.bin").write_bytes((crank.folder / "replay.bin").read_bytes())
    page = replay(tab, awkward_evidence(tmp_path, AWKWARD[0]))
    assert page.inner_text("#deciding .reason") == AWKWARD[0]
    assert page.inner_text("#replay-words") == AWKWARD[0]
    assert page.locator("img").count() == 0
    tab.assert_clean()


def test_from_the_front_page_to_a_report_and_back(tab, tmp_path):
    office = Office(tmp_path)
    office.contract("panel")
    office.drop("panel/door", panel_scene("wrong-midpoint"))
    office.drop("panel/lid", panel_scene())
    office.work()
    tab.page.set_viewport_size(PHONE)
    with serving(office.home) as server:
        page = tab.open(f"http://127.0.0.1:{server.server_port}/")
        page.wait_for_function("() => document.querySelector('.cover img').naturalWidth > 0")
        page.get_by_label("Verdict").select_option(label="Rejected")
        page.get_by_role("button", name="Find").click()
        page.wait_for_url("**outcome=REJECT")
        page.get_by_role("link", name="Report").click()
        page.wait_for_selector("#replay-figure")
        assert page.title() == "Rejected: panel/door"
        assert shown_s(page) == 1
        page.get_by_role("link", name="All deliveries").click()
        page.get_by_role("link", name="Page for a vendor").click()
        page.wait_for_url("**/lanes/panel")
        assert page.locator("#assets img").count() == 2
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    tab.assert_clean()
