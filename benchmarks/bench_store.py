"""What five revisions of a small scene beside one 200 MB file take on disk.

It counts the blocks of the whole store, with its evidence and cache, and each file once however
many links it has, as `du` does.
"""

import random

from acceptance_pipeline.fixtures.example import FOLDER
from acceptance_pipeline.fixtures.panel import panel_scene
from acceptance_pipeline.lanes.attempts import conclude, open_evaluation
from acceptance_pipeline.lanes.scan import scan_inbox
from acceptance_pipeline.store.home import Home
from acceptance_pipeline.store.verification import damage_in_home
from benchmarks.ratio import Ratio

LARGE_BYTES = 200_000_000


def measure(scratch):
    home = Home.open(scratch / "home", settle_s=0)
    (home.contracts / "panel.yaml").write_bytes((FOLDER / "contracts/panel.yaml").read_bytes())
    delivery = home.inbox / "panel" / "large"
    delivery.mkdir(parents=True)
    (delivery / "cache.bin").write_bytes(random.Random(0).randbytes(LARGE_BYTES))
    for revision in range(6):  # the first delivery, and five revisions of it
        (delivery / "scene.usda").write_text(f"{panel_scene()}# {revision}\n")
        (ticket,) = scan_inbox(home).due
        with open_evaluation(home, ticket.subject) as evaluation:
            assert conclude(home, evaluation, "bench").answer.verdict == "ACCEPT_FOR_USE"
    assert list(damage_in_home(home)) == []
    statuses = (path.lstat() for path in home.store.folder.rglob("*"))
    stored = sum({each.st_ino: each.st_blocks * 512 for each in statuses}.values())
    name = "the store after five revisions, to the one large file"
    yield Ratio(name, stored / LARGE_BYTES, 1.1, f"{stored / 1e6:.1f} MB")
