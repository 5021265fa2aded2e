import pyarrow.parquet

from tests.hockey.feeds.test_stathletes import CLEAN
from tests.rig import assert_same, score, wait_for


def test_a_stathletes_file_is_scored_and_replayed_alike(rig, tmp_path):
    file = tmp_path / "dense.csv"
    file.write_text(CLEAN.replace("00:04,5,5,1,0", "00:04,5,5,2,0"))  # one goal has no row
    expected = score(file)
    assert [r["outcome"] for r in expected if r["kind"] == "xg"] == ["saved", "goal"]

    score(file, "--out", tmp_path / "plays.parquet")
    rows = pyarrow.parquet.read_table(tmp_path / "plays.parquet").to_pylist()
    assert [row["play"] for row in rows] == [r["play"] for r in expected if r["kind"] == "forecast"]
    assert (rows[-1]["home_score"], rows[-1]["home_win"]) == (2, 1)

    rig.worker()
    assert rig.run("replay", file, "--speed=max").returncode == 0
    wait_for(lambda: len(rig.read("embeddings", "xg", "forecasts")) == len(expected))
    assert_same(rig.read("embeddings", "xg", "forecasts"), expected)
