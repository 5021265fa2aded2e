import json

import pytest
from click.testing import CliRunner
from matplotlib.image import imread

from engines.bundle import Bundle
from engines.names import find_player
from engines.players import KnownPlayer
from hockey.errors import RinkcastError
from hockey.feeds import read_games
from hockey.simulator.games import simulate
from rinkcast.trainer_cli import main
from tests.nhl_files import as_nhl, write_games

NAMES = ("Tim Stützle", "T.J. Oshie", "Ryan O'Reilly", "Mads Søgaard", "Pierre-Luc Dubois")
PLAYERS = [
    KnownPlayer(str(id), name, "C", "t", f"T{id}", "Team", 20)
    for id, name in enumerate((*NAMES, "Sebastian Aho", "Sebastian Aho"))
]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    ("typed", "id"),
    [
        ("tim stutzle", "0"),
        ("STÜTZLE, Tim", "0"),
        ("TJ Oshie", "1"),
        ("o’reilly", "2"),
        ("sogaard", "3"),
        ("pierre luc dubois", "4"),
        ("6", "6"),
    ],
)
def test_a_player_is_found_whatever_the_case_and_accents(typed, id):
    assert find_player(PLAYERS, typed).id == id


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("aho", r"2 players .*\(C, T5\) is 5; .*\(C, T6\) is 6"),
        ("stutzel", "did you mean Tim Stützle"),
        ("", "knows no player"),
    ],
)
def test_a_name_that_fits_several_players_or_none_is_refused(typed, message):
    with pytest.raises(RinkcastError, match=message):
        find_player(PLAYERS, typed)


def test_similar_lists_the_nearest_profiles():
    bundle = Bundle.open()
    lines = run("similar", "connor", "MCDAVID", "--count", 3).stdout.splitlines()
    peers = bundle.similar(find_player(bundle.players, "Connor McDavid").id, 3)
    assert "Connor McDavid" in lines[0]
    for line, (peer, _, shares) in zip(lines[1:], peers, strict=True):
        assert peer.name in line and shares[0] in line
    assert "goalies have no profiles" in run("similar", "hellebuyck").stderr


def test_a_player_whom_the_model_never_saw_has_comparables_from_his_games(tmp_path):
    games = write_games(tmp_path / "games", 4)
    rookie = next(p for p in next(read_games([games])).header.roster if p.position == "D")
    assert "knows no player" in run("similar", rookie.id).stderr
    lines = run("similar", rookie.id, "--games", games, "--count", 3).stdout.splitlines()
    assert rookie.name in lines[0] and ["(D, " in line for line in lines[1:]] == [True] * 3


def test_plot_draws_known_players_and_never_overwrites(tmp_path):
    feed = as_nhl(simulate(0), 1)
    game, out = tmp_path / "game.json", tmp_path / "map.png"
    game.write_text(json.dumps(feed))
    assert "players whom the model knows" in run("plot", game, "--out", out).stderr
    assert not out.exists()

    text = json.dumps(feed)
    for spot, known in zip(
        feed["rosterSpots"], Bundle.open().vocabulary.league("nhl").players, strict=False
    ):
        text = text.replace(f'"playerId": {spot["playerId"]},', f'"playerId": {known},')
    game.write_text(text)
    assert run("plot", game, "--out", out).exit_code == 0
    assert imread(out).std() > 0.05
    assert "already exists" in run("plot", game, "--out", out).stderr
