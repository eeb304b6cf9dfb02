"""An inbox as people really fill it, through the installed command."""

import shutil

from tests.examples import CLOCK, GOOD, scene


def test_each_thing_is_judged_ignored_or_left_waiting_and_the_command_says_which(office, deliver):
    clock = {**CLOCK, "parameters": {"duration_s": {"column": "seconds"}, "tolerance_s": 0}}
    office.contract("panel", {"table": "items.csv", "checks": [clock]})
    rows = "".join(f"{name};2\r\n" for name in ("lamp", "t\u00fcr", "packed", "deep", "old"))
    (office.home.contracts / "items.csv").write_text(f"Name;Seconds\r\n{rows}", encoding="cp1252")
    lane = office.drop("panel/lamp", GOOD).parent
    office.drop("panel/tu\u0308r", GOOD)
    shutil.make_archive(lane / "packed", "gztar", deliver(GOOD))
    office.drop("panel/deep", scene('def "a" {\n' * 20_000 + "}\n" * 20_000))
    office.drop("panel/coming", {"scene.usda": GOOD, "wood.png.crdownload": ""})
    for name in ("old.7z", "README.txt", "lamp.pdf", "~$notes.docx"):
        (lane / name).write_text("words")
    office.drop("pnael/lamp", GOOD)
    office.drop("chair", GOOD)

    done = office.command("run")

    assert done.returncode == 4
    for name in ("lamp", "tu\u0308r", "packed"):
        assert office.outbox(f"panel/{name}").verdict == "ACCEPT_FOR_USE"
    assert "max_prim_depth" in office.outbox("panel/deep").result.summary()
    assert "Send a zip" in office.outbox("panel/old").result.summary()
    assert office.outbox("chair/scene").result.summary().startswith("No contract applied")
    assert not office.has_verdict("panel/coming")
    assert office.is_pending("pnael/lamp")
    said, problems = (" ".join(text.split()) for text in (done.stdout, done.stderr))
    assert "as no delivery: panel/README.txt, panel/lamp.pdf, panel/~$notes.docx" in said
    assert "No contract applies to the lane chair" in said
    assert "panel/coming waits, since it holds wood.png.crdownload" in problems
    assert "Move its deliveries to inbox/panel/" in problems
