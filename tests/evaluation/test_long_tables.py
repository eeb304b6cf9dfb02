import numpy as np
import polars as pl
from pyarrow import parquet

from acceptance_pipeline.checking.rows import ROWS_PER_GROUP, Rows
from acceptance_pipeline.evaluation.long_tables import PartFiles, write_rows
from tests.evaluation.scenes import HEADER, entry, world


def curve(name, count, key=""):
    times_s = np.arange(count, dtype=float)
    columns = {"check": "it", "curve": name, "time_s": times_s, "value": -times_s, "unit": "m"}
    return Rows("curves", key, columns)


def test_rows_come_back_whole_and_in_order_from_bounded_groups(tmp_path):
    long = 2 * ROWS_PER_GROUP + 7
    aside = PartFiles(tmp_path).set_aside([curve("a", 3), curve("b", long)])
    assert sum(map(len, aside)) == 0
    path = tmp_path / "curves.parquet"
    assert write_rows("curves", [*aside, curve("c", 5)], path) == long + 8
    frame = pl.read_parquet(path)
    assert frame["curve"].rle().struct["len"].to_list() == [3, long, 5]
    assert frame.filter(curve="b")["value"].to_list() == (-np.arange(long)).tolist()
    groups = parquet.ParquetFile(path).metadata
    assert max(groups.row_group(i).num_rows for i in range(groups.num_row_groups)) <= ROWS_PER_GROUP


def test_shared_rows_are_set_aside_once(tmp_path):
    parts = PartFiles(tmp_path)
    assert parts.set_aside([curve("a", 9, "run")]) == parts.set_aside([curve("a", 9, "run")])
    assert len(list(tmp_path.iterdir())) == 1


def test_a_long_motion_table_reaches_the_evidence(judge):
    carts = "\n".join(
        f'def Cube "Cart{row}"\n{{\n double3 xformOp:translate.timeSamples = '
        f"{{101: (0, {row}, 0), 9100: (1, {row}, 0)}}\n"
        ' uniform token[] xformOpOrder = ["xformOp:translate"]\n}'
        for row in range(16)
    )
    every = {"select": "prims", "match": "*/Cart*"}
    speed = entry("it", "motion.path/speed", path=every, max_m_s=1)
    evidence = judge(world(carts, HEADER.replace("149", "9100")), {"checks": [speed]})
    counts = evidence.table("motion_samples")["prim"].value_counts()["count"]
    assert len(counts) == 16
    assert counts.min() >= 9000
    assert counts.sum() > ROWS_PER_GROUP
