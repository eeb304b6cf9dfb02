import os
import subprocess
import sys

HOLDER = """
import pathlib, sys
from acceptance_pipeline.store.atomic import draft_folder
from acceptance_pipeline.store.scratch import temporary_folder

store, outbox = map(pathlib.Path, sys.argv[1:])
with temporary_folder(), draft_folder(store), draft_folder(outbox):
    print(flush=True)
    sys.stdin.read()
"""


def test_the_folders_of_a_killed_process_are_swept_and_those_of_a_live_one_are_not(
    office, tmp_path
):
    folders = tmp_path / "tmp", office.home.store.drafts, office.home.outbox / "lane"
    (folders[0] / "acceptance-home").mkdir(parents=True)

    def holder():
        process = subprocess.Popen(
            [sys.executable, "-c", HOLDER, *folders[1:]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "TMPDIR": str(folders[0])},
        )
        process.stdout.readline()
        return process

    def owners():
        return [{path.name.split("-")[2] for path in each.glob("*-*-*-*")} for each in folders]

    with holder() as live:
        with holder() as killed:
            killed.kill()
        assert owners() == [{str(live.pid), str(killed.pid)}] * 3
        with holder():
            office.scan()
        assert owners() == [{str(live.pid)}] * 3
    assert [path.name for path in folders[0].iterdir()] == ["acceptance-home"]
