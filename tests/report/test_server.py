import http.client
import io
import re
import shutil
import zipfile
from urllib.parse import quote

import pytest

from acceptance_pipeline.fixtures.panel import panel_scene
from acceptance_pipeline.lanes.decisions import waive
from acceptance_pipeline.store.ledger import Ledger, Received
from acceptance_pipeline.store.notices import Notice
from tests.office import Office
from tests.released.test_homes import unpack
from tests.report.results import Html
from tests.report.serving import serving

DAGSTER = "http://127.0.0.1:3000"
ODD_NAME = "<b>50% #1?&é"


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    office = Office(tmp_path_factory.mktemp("home"))
    office.contract("panel")
    office.drop("panel/door", panel_scene("wrong-midpoint"))
    office.drop(f"panel/{ODD_NAME}", panel_scene("wrong-midpoint"))
    office.work()
    office.drop("panel/door", panel_scene())
    office.work()
    run = office.folder / "studies" / "weekly" / "runs" / "2030-01-02T030405Z"
    run.mkdir(parents=True)
    for path in (run / "report.html", run / "summary.csv", run / "notes.txt"):
        path.write_text(path.name)
    (run.parent.parent / "study.yaml").write_text("members: {lane: panel}")
    return office


@pytest.fixture
def office(worked, tmp_path):
    shutil.copytree(worked.folder, tmp_path / "home", symlinks=True)
    return Office(tmp_path / "home")


@pytest.fixture
def server(office):
    with serving(office.home, DAGSTER) as running:
        yield running


def fetch(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection(*server.server_address)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def page(server, path):
    status, content = fetch(server, path)
    assert status == 200
    return Html(content.decode())


def evidence_of(office, name="door"):
    ledger = office.ledger(f"panel/{name}")
    answer = ledger.current_answer()
    return f"/evidence/{answer.evaluation}/{answer.attempt}", ledger.evidence(answer)


def test_the_front_page_lists_verdicts_and_every_link_on_it_works(server, office):
    front = page(server, "/")
    assert server.server_address[0] == "127.0.0.1"
    assert "door Accepted" in front.text
    assert f"{ODD_NAME} Rejected" in front.text
    assert "300 mm off" in front.text
    links = front.attributes("a", "href")
    key = office.ledger("panel/door").current_answer().evaluation
    assert f"{DAGSTER}/assets/verdicts?view=partitions&partition={key}" in links
    assert "/studies/weekly/2030-01-02T030405Z/report.html" in links
    for link in links:
        if link.startswith("/") and not link.endswith(".parquet"):
            assert fetch(server, link)[0] == 200, link


def test_a_delivery_shows_its_revisions_newest_first(server):
    text = page(server, "/deliveries/panel/door").text
    assert text.index("Revision 2 current Accepted") < text.index("Revision 1 Rejected")


def test_the_front_page_follows_the_ledger(server, office):
    assert "waived" not in page(server, "/").text
    ledger = office.ledger(f"panel/{ODD_NAME}")
    waive(office.home, ledger, ledger.current_answer().failed[0], "Ana", "Out of sight.")
    assert f"{ODD_NAME} Pending" in page(server, "/").text
    office.work()
    text = page(server, "/").text
    assert f"{ODD_NAME} Accepted with waiver" in text
    assert "waived by Ana: Out of sight." in text


def test_no_verdict_is_current_while_other_bytes_arrive(server, office):
    assert "door Accepted" in page(server, "/").text
    office.drop("panel/door", {"scene.usda.part": "half"})
    office.scan()
    assert "door Pending" in page(server, "/").text
    assert "current Pending" in page(server, "/deliveries/panel/door").text


def test_problems_and_a_damaged_ledger_are_named_and_hide_nothing_else(server, office):
    notices = [
        Notice(kind="ignored", text="notes.pdf is ignored.", lane="panel"),
        Notice(kind="waits", text="The lane <i>props</i> has two contracts."),
        Notice(kind="stalled", text="The sensor has stopped."),
    ]
    office.home.notices.post("sensor", notices)
    entry = office.ledger("panel/door").folder / "000001.json"
    entry.unlink()
    front = page(server, "/")
    assert "The lane <i>props</i> has two contracts." in front.sections["problems"]
    assert front.text.index("The sensor has stopped.") < front.text.index("Deliveries Any")
    assert "notes.pdf is ignored." in front.text
    assert "ledger of panel/door" in front.sections["problems"]
    assert f"{ODD_NAME} Rejected" in front.text
    assert fetch(server, "/deliveries/panel/door")[0] == 409


def test_a_long_lane_is_paged_and_searched(server, office):
    store = office.home.store
    for number in range(230):
        Ledger(store, "props", f"prop-{number:03}").append(Received(revision=1, snapshot="0"))

    def names(path):
        links = page(server, path).attributes("a", "href")
        return [link for link in links if link.startswith("/deliveries/props/")]

    assert len(names("/")) == 12
    assert len({*names("/?lane=props"), *names("/?lane=props&page=2")}) == 230
    assert names("/?name=PROP-107") == ["/deliveries/props/prop-107"]
    assert names("/?outcome=REJECT") == []
    assert len(names("/?lane=props&page=nonsense")) == 200


def test_evidence_is_served_only_while_it_matches_its_manifest(server, office):
    url, evidence = evidence_of(office)
    table = evidence.folder / "tables" / "checks.parquet"
    assert fetch(server, f"{url}/tables/checks.parquet") == (200, table.read_bytes())
    assert fetch(server, f"{url}/report.html", "HEAD") == (200, b"")
    evidence.folder.chmod(0o755)
    evidence.report.unlink()
    evidence.report.write_text("Accepted, honestly.")
    (evidence.folder / "added.txt").write_text("added")
    status, content = fetch(server, f"{url}/report.html")
    assert (status, b"honestly" in content, b"altered" in content) == (409, False, True)
    assert fetch(server, f"{url}/added.txt")[0] == 404


def test_nothing_else_of_the_home_is_served(server, office):
    url, _ = evidence_of(office)
    run = "/studies/weekly/2030-01-02T030405Z"
    link = office.folder / "studies/weekly/runs/2030-01-02T030405Z/results.parquet"
    link.symlink_to(office.folder / "settings.yaml")
    for path in (
        "/contracts/panel.yaml",
        "/inbox/panel/door/scene.usda",
        "/settings.yaml",
        f"{url}/",
        f"{url}/../request.json",
        f"{url}/%2e%2e%2frequest.json",
        f"{url}9/report.html",
        "/evidence/../1/format.json",
        "/deliveries/../ledger",
        "/deliveries/panel/%00",
        f"{run}/notes.txt",
        f"{run}/results.parquet",
        "/studies/weekly/../study.yaml",
    ):
        assert fetch(server, path)[0] == 404, path


def test_it_is_read_only_and_answers_only_to_its_own_name(server):
    assert fetch(server, "/", Host=f"localhost:{server.server_port}")[0] == 200
    assert fetch(server, "/", Host="reports.example")[0] == 403
    assert fetch(server, "/", Host="127.0.0.1.example")[0] == 403
    for method in ("POST", "PUT", "DELETE"):
        assert fetch(server, "/", method)[0] == 501


def test_an_empty_home_says_what_to_do(tmp_path):
    with serving(Office(tmp_path).home) as server:
        front = page(server, "/")
    assert "acceptance demo" in front.text
    assert "Dagster" not in front.text


def test_a_delivery_is_found_by_its_lane_and_name(server):
    assert "/deliveries/panel/door" in page(server, "/?name=Panel/door").attributes("a", "href")
    assert "No delivery matches" in page(server, "/?name=props/door").text


def test_a_served_report_has_links_and_says_when_it_is_superseded(server, office):
    url, evidence = evidence_of(office)
    assert fetch(server, f"{url}/report.html") == (200, evidence.report.read_bytes())
    current = Html(fetch(server, f"{url}/report.html", Accept="text/html")[1].decode())
    assert {"/", "/deliveries/panel/door"} <= set(current.attributes("a", "href"))
    assert "The delivery changed: scene.usda." in current.text
    assert "superseded" not in current.text

    first = office.history("panel/door")[0]
    earlier = page(server, f"/evidence/{first.evaluation}/{first.attempt}/report.html")
    assert "accepted, for revision 2" in earlier.sections["superseded"]
    assert f"{url}/report.html" in earlier.attributes("a", "href")


def test_the_pages_say_when_a_looser_contract_turned_a_rejection(server, office):
    contract = office.folder / "contracts" / "panel.yaml"
    contract.write_text(re.sub(r"tolerance_m: \S+", "tolerance_m: 0.5", contract.read_text()))
    office.work()
    assert office.history(f"panel/{ODD_NAME}")[-1].accepted
    front = page(server, "/").text
    assert re.search(r"contract changed on 20.* UTC\. Before, the same files .*rejected", front)
    url, _ = evidence_of(office, ODD_NAME)
    for path in (f"/deliveries/panel/{quote(ODD_NAME, safe='')}", f"{url}/report.html"):
        text = Html(fetch(server, path, Accept="text/html")[1].decode()).text
        assert re.search(
            r"contract changed on 20.* UTC: positions tolerance_m from \S+ to 0.5", text
        )


def test_the_page_for_a_vendor_can_be_sent_with_its_reports(server, office):
    served = page(server, "/lanes/panel")
    assert "1 accepted 1 rejected" in served.sections["overview"]
    _, evidence = evidence_of(office, ODD_NAME)
    for fault in evidence.result.check("positions").evidence.faults:
        assert fault.finding in served.sections["faults"] and fault.fix in served.sections["faults"]
    assert [source[:11] for source in served.attributes("img", "src")] == ["data:image/"] * 2
    with zipfile.ZipFile(io.BytesIO(fetch(server, "/lanes/panel/reports.zip")[1])) as archive:
        links = Html(archive.read("index.html").decode()).attributes("a", "href")
        reports = [archive.read(link) for link in links if not link.startswith("#")]
    assert len(reports) == 2 and evidence.report.read_bytes() in reports
    assert fetch(server, "/lanes/..")[0] == fetch(server, "/lanes/props")[0] == 404


def test_a_vendor_is_shown_no_verdict_from_altered_evidence(server, office):
    _, evidence = evidence_of(office)
    evidence.folder.chmod(0o755)
    (evidence.folder / "result.json").unlink()
    assert "door Pending" in page(server, "/lanes/panel").text


def test_a_format_1_home_is_served_on_every_page(tmp_path):
    released = unpack(1, Office(tmp_path))
    first = released.history("panel/slide")[0]
    reason = released.history("ramp/block")[-1].reason
    with serving(released.home) as server:
        assert "slide Accepted with waiver" in page(server, "/").text
        assert "The owner waived" in page(server, "/deliveries/panel/slide").text
        assert reason in page(server, "/lanes/ramp").sections["faults"]
        report = page(server, f"/evidence/{first.evaluation}/{first.attempt}/report.html")
    assert "The delivery changed" in report.sections["superseded"]


def test_after_a_waiver_the_front_page_gives_the_fault_that_still_blocks(server, office):
    office.drop("panel/fast", panel_scene("clock-changed"))
    office.work()
    waive(office.home, office.ledger("panel/fast"), "clock", "Ana", "Known.")
    office.work()
    result, front = office.outbox("panel/fast").result, page(server, "/?name=fast").text
    assert result.check("positions").reason in front
    assert result.check("clock").reason not in front


def test_of_an_unreadable_revision_only_the_input_is_newly_failing(server, office):
    office.drop("panel/door", "no scene")
    office.work()
    url, evidence = evidence_of(office)
    assert evidence.result.changes.regressed == ("core.input",)
    assert "Newly failing: core.input." in page(server, f"{url}/report.html").sections["verdict"]
