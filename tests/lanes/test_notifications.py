import threading

import pytest

from acceptance_pipeline import UsageError
from acceptance_pipeline.lanes.notifications import announce_stall, send_messages
from acceptance_pipeline.store.ledger import Ledger
from tests.examples import BAD, GOOD
from tests.webhook import SECRET, Webhook


@pytest.fixture
def webhook(office, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    office.contract("panel")
    with Webhook() as server:
        office.configure(notify=server.url)
        yield server


def test_it_is_off_by_default(office):
    office.drop("panel/a", GOOD)
    office.work()
    assert not (office.home.store.state / "messages").exists()


def test_each_recipient_gets_what_it_asked_for_once(office, webhook):
    with Webhook() as choosy:
        some = {"url": choosy.url, "only": ["reject", "stalled"], "lanes": "Panel"}
        office.configure(notify=[webhook.url, some])
        office.contract("other")
        for name, text in [("other/a", BAD), ("panel/@everyone", GOOD), ("panel/b", BAD)]:
            office.drop(name, text)
        office.work()
        announce_stall(office.home, "It stopped.")
        assert send_messages(office.home) == send_messages(office.home) == []
        assert choosy.titles() == ["REJECT: panel/b", "STALLED: home"]
    assert webhook.titles()[:2] == ["REJECT: other/a", "ACCEPT_FOR_USE: panel/@\u200beveryone"]
    (row,) = office.history("panel/b")
    report = office.home.report_url(f"evidence/{row.evaluation}/1/report.html")
    assert webhook.taken[2]["message"].splitlines() == [f"Revision 1: {row.reason}", report]


def test_a_failure_to_send_is_said_without_the_secret_and_made_up_in_order(office, webhook):
    webhook.status = 500
    office.drop("panel/a", GOOD)
    done = office.command("run")
    assert (done.returncode, office.has_verdict("panel/a")) == (0, True)
    assert "Address 1 of the setting notify did not take a message" in done.stderr
    assert SECRET not in done.stdout + done.stderr
    files = (path for path in office.folder.rglob("*") if path.is_file())
    assert [path.name for path in files if SECRET.encode() in path.read_bytes()] == [
        "settings.yaml"
    ]
    office.drop("panel/a", BAD)
    office.work()
    webhook.status = 200
    send_messages(office.home)
    assert webhook.titles() == ["Superseded ACCEPT_FOR_USE: panel/a", "REJECT: panel/a"]
    assert office.home.notices.read() == []


def test_a_server_that_hangs_delays_no_verdict(office, webhook):
    webhook.may_answer.clear()
    office.configure(notify=f"{webhook.url}?rto=600")
    office.drop("panel/a", GOOD)
    office.work()
    sending = threading.Thread(target=send_messages, args=(office.home,))
    sending.start()
    assert webhook.asked.wait(180)
    office.drop("panel/a", BAD)
    office.work()
    assert (office.outbox("panel/a").verdict, webhook.taken) == ("REJECT", [])
    webhook.may_answer.set()
    sending.join()


def test_a_verdict_that_never_reached_the_ledger_is_not_sent(office, webhook, monkeypatch):
    office.drop("panel/a", GOOD)
    (ticket,) = office.scan().due
    with monkeypatch.context() as power_cut, pytest.raises(AttributeError):
        power_cut.delattr(Ledger, "append")
        office.answer(ticket)
    office.work()
    send_messages(office.home)
    assert webhook.titles() == ["ACCEPT_FOR_USE: panel/a"]


def test_a_wrong_setting_is_named_without_its_secret(office, webhook):
    for notify, said in [
        ([{webhook.url: "x"}], "is not a known field"),
        ({"url": webhook.url, "only": "rejected"}, "Did you mean REJECT"),
    ]:
        office.configure(notify=notify)
        with pytest.raises(UsageError, match=said) as raised:
            office.scan()
        assert SECRET not in str(raised.value)
    office.configure(notify=SECRET)
    announce_stall(office.home, "It stopped.")
    (notice,) = send_messages(office.home)
    assert "not one that Apprise knows" in notice.text
