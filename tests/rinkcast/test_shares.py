"""Many files, on several cores."""

import os
import pty
import subprocess
import sys

import loky
import msgspec
import psutil
import pyarrow as pa
import pytest

import rinkcast
from hockey.errors import RinkcastError
from hockey.game import Game
from hockey.simulator.games import simulate
from rinkcast.api import shares
from rinkcast.api.table import play_tables
from rinkcast.console import RINKCAST
from tests.feeds import changes

COUNT = 2 * shares.SHARES_A_PROCESS * shares.SHARE_FILES


@pytest.fixture
def folder(tmp_path):
    game = simulate(0)
    for n in range(COUNT):
        record = changes(
            Game(f"g{n:03}", game.header, []), header=game.header, plays=tuple(game.plays[: n % 9])
        )
        (tmp_path / f"{n:03}.json").write_bytes(msgspec.json.encode(record))
    return tmp_path


def helpers():
    return [one for one in psutil.Process().children() if "LokyProcess" in " ".join(one.cmdline())]


def test_two_cores_give_the_table_of_one_and_leave_no_process(folder, monkeypatch):
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    odds = {"g100": 0.9}
    first = next(tables := shares.scored(play_tables, [folder], None, odds=odds))
    assert len(helpers()) == 2
    pooled = pa.concat_tables([first, *tables])
    assert not helpers()
    monkeypatch.setattr(loky, "cpu_count", lambda: 1)
    assert pooled.equals(pa.concat_tables(shares.scored(play_tables, [folder], None, odds=odds)))
    assert pooled["game"].to_pylist() == [f"g{n:03}" for n in range(COUNT) for _ in range(n % 9)]
    assert {row["game"] for row in pooled.to_pylist() if row["home_win"] > 0.8} == {"g100"}


@pytest.mark.parametrize("fault", ["damaged", "twice"])
def test_a_bad_file_is_named_and_ends_the_pool(folder, monkeypatch, fault):
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    other = (folder / "001.json").read_bytes()
    (folder / "100.json").write_bytes(other if fault == "twice" else other[:-9])
    with pytest.raises(RinkcastError, match=r"100\.json: " + ".*001.json" * (fault == "twice")):
        rinkcast.score(folder)
    assert not helpers()


def test_a_script_needs_no_guard_and_is_run_once(folder):
    script = folder / "mine.py"
    script.write_text(
        f"import rinkcast\nprint('begun')\nprint(len(rinkcast.score({str(folder)!r})))"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"begun\n{sum(n % 9 for n in range(COUNT))}\n", "")


def test_a_terminal_shows_progress_and_the_output_stays_clean(folder):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    done = subprocess.run(
        [*RINKCAST, "score", folder], stdout=subprocess.PIPE, stderr=theirs, env=environment
    )
    shown = os.read(ours, 2**16)
    os.close(ours), os.close(theirs)
    assert b"scoring" in shown and b"%" in shown
    assert len([*map(msgspec.json.decode, done.stdout.splitlines())]) > COUNT
