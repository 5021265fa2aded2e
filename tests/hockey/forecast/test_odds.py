import pytest
from structlog.testing import capture_logs

from hockey.errors import RinkcastError
from hockey.forecast.odds import all_with_odds, read_odds, with_odds
from hockey.simulator.games import simulate


def read(tmp_path, content):
    path = tmp_path / "odds.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_odds(path)


@pytest.mark.parametrize(
    "text",
    [
        "game,home_win\n2030020001,0.555\nfinal,0.4\n",
        "\ufeffGame ID;Home Win\r\n2030020001;0,555\r\n;\r\n\r\nfinal;0,4",
        "Tonight, home_win\n\nHOME_WIN\tnote\tGAME\n55.5%\t\t2030020001\n40 %\tx\tfinal\n",
        '"game","home win (%)"\n"2,030,020,001","55,5"\nfinal,40\nlater,\n',
        "game, home_win,\n2030020001.0, .555,\nfinal, 0.4,\nfinal, 40%,\n",
        "game,home_win\n7,NA\n2030020001,.555\n8,#N/A\n9,NaN\n10,-\nfinal,0.4\n11,n/a\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == {"2030020001": 0.555, "final": 0.4}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("game,home_win\n1,1.85", "line 2: home_win is '1.85'"),
        ("game,home_win\n1,55", "percentage such as 55%"),
        ("game,home_win\n1,inf", "home_win is 'inf'"),
        ("game,home_win\n1,NA", "no odds"),
        ("game,home_win\n1,0", "home_win is '0'"),
        ("game,home_win %\n1,0.55", "home_win is '0.55'"),
        ("game,home_win\n1,0,55", "3 cells under a header of 2"),
        ("game,home_win\n1;0.55", "separator"),
        ("game,home_win\n1,0.5\n1,0.6", "line 3: game 1 is listed twice"),
        ("game,home_win\n2.03002E+09,0.5", "lost digits"),
        ("game,home_win\n,0.5", "the game is empty"),
        ("game,home_win,home_win\n1,0.5,0.6", "more than one"),
        ("game,away_win\n1,0.5", "no columns `game` and `home_win`"),
        ("game,home_win\n", "no odds"),
        ("game,home_win\n1,0.5".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(RinkcastError, match=cause):
        read(tmp_path, content)


def test_odds_go_into_the_header_of_their_game_only():
    odds = {"sim-1": 0.6}
    assert with_odds(simulate(1), odds).header.odds == 0.6
    assert with_odds(simulate(2), odds) == simulate(2)


def test_odds_that_match_no_game_are_named():
    with capture_logs() as logs:
        list(all_with_odds([simulate(1), simulate(2)], {"sim-1": 0.6, "SIM 2": 0.5}))
    assert [(log["event"], log["first"]) for log in logs] == [
        ("odds match no game", ["SIM 2"]),
        ("games have no odds", ["sim-2"]),
    ]
