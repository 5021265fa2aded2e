import csv
import io
import re

import pytest

from hockey.errors import RinkcastError
from hockey.feeds import read_file, read_games
from hockey.feeds.stathletes import reader as stathletes
from hockey.game import BLOCKED_SHOT, SHOT, UNSEEN_GOAL, Rules, game_order
from hockey.scoreboard import Scoreboard

COLUMNS = (
    "Date,Home_Team,Away_Team,Period,Clock,Home_Team_Skaters,Away_Team_Skaters,Home_Team_Goals,"
    "Away_Team_Goals,Team,Player_Id,Event,X_Coordinate,Y_Coordinate,Detail_1,Detail_2,Player_Id_2"
)
ACTING_TEAM_COLUMNS = (
    "game_date,team_name,opp_team_name,venue,period,clock_seconds,situation_type,goals_for,"
    "goals_against,player_name,event,event_successful,x_coord,y_coord,event_type,player_name_2,"
    "event_detail_1"
)


def centred(*events, date="2025-10-21"):
    """Each event is: period, clock, skaters, score, team, player, event, x, y and the details."""
    return "\n".join([COLUMNS, *(f"{date},Owls,Elks,{event}" for event in events)]) + "\n"


EVENTS = (
    "1,20:00,5,5,0,0,Owls,9,Faceoff Win,0,0.5,Backhand,,9.0",
    "1,19:58,5,5,0,0,Owls,4,Puck Recovery,30,10,,,",
    "1,19:55,5,5,0,0,Owls,9,Zone Entry,-25,10.5,Carried,,2",
    "1,19:52,5,5,0,0,Owls,9,Shot,-70,10.5,Wristshot,On Net,",
    "1,19:52,5,5,0,0,Elks,Go,Play,-88,0,Direct,,2",
    "2,12:00,5,5,0,0,Elks,2,Shot,-40,5,Slapshot,Blocked,",
    "3,01:00,5,6,0,0,Owls,4,Goal,60,5,Snapshot,On Net,",
    "3,00:04,5,5,1,0,Elks,2,Incomplete Play,10,5,Direct,,9",
)
CLEAN = centred(*EVENTS)


def game(text, name=""):
    (only,) = stathletes.read(text, name)
    return only


def board(game):
    return Scoreboard(game.header.rules, game.plays)


def attempts(game):
    return [play for play in game.plays if play.action in (SHOT, BLOCKED_SHOT)]


def test_events_become_plays_with_the_acting_team_attacking_right():
    read = game(CLEAN)
    assert read.id == "2025-10-21-elks-at-owls"
    assert read.plays == sorted(read.plays, key=game_order)
    assert [(p.period, p.clock, p.x, p.y, p.detail, p.outcome) for p in attempts(read)] == [
        (1, 8, 70, -10.5, "wrist", "saved"),
        (2, 480, 40, -5, None, None),
        (3, 1140, -60, -5, "snapshot", "goal"),  # from his own end, at an empty net
    ]
    assert attempts(read)[-1].away_net_empty
    assert read.plays[2].x is None  # nothing so far told which end is whose
    assert (board(read).score, board(read).status) == ((1, 0), "final")


def test_a_sweater_number_is_a_player_within_a_team_and_season():
    faceoff = game(CLEAN).plays[1]
    assert (faceoff.player, faceoff.opponent) == ("2025-owls-9", "2025-elks-9")
    assert game(centred(*EVENTS, date="2026-02-21")).plays[1].player == faceoff.player
    assert game(centred(*EVENTS, date="2026-10-21")).plays[1].player != faceoff.player
    assert [p.name for p in game(CLEAN).header.roster if p.position == "G"] == ["Elks goalie"]


def test_both_teams_may_attack_one_end():
    read = game(
        centred(
            "1,19:00,5,5,0,0,Owls,9,Zone Entry,25,0,Carried,,",
            "1,18:58,5,5,0,0,Owls,9,Shot,70,0,Wristshot,Missed,",
            "1,18:00,5,5,0,0,Elks,9,Zone Entry,24,0,Carried,,",
            "1,17:58,5,5,0,0,Elks,9,Shot,80,0,Wristshot,Missed,",
        )
    )
    assert [play.x for play in attempts(read)] == [70, 80]


@pytest.mark.parametrize("rows", range(1, len(EVENTS)))
def test_a_file_cut_short_is_the_start_of_the_game_and_not_final(rows):
    cut = game(centred(*EVENTS[:rows]))
    assert cut.plays == game(CLEAN).plays[: len(cut.plays)]
    assert board(cut).status == "live"


def test_named_players_and_coordinates_from_the_corner():
    text = centred("1,19:00,5,5,0,0,Elks,Zoë Roy,Goal,180,12.5,Deflection,On Net,")
    read = game(text.replace("Player_Id", "Player").replace("_", " "))
    (goal,) = attempts(read)
    assert (goal.x, goal.y, goal.detail, goal.side) == (80, 30, "tip-in", "away")
    assert [player.name for player in read.header.roster] == ["Zoë Roy"]


def test_rows_from_the_acting_teams_side():
    rows = [
        "8/2/2022,Owls,Elks,home,1,1100,5 on 4,0,0,Ann,Shot,t,180,40,Snapshot,,On Net",
        "8/2/2022,Owls,Elks,home,1,1000,4 on 5,0,1,Ann,Zone Entry,t,125,40,Carried,Bea,",
        "8/2/2022,Elks,Owls,away,1,990,4 on 5,0,1,Bea,Play,f,50,40,Direct,Cat,",
        "8/2/2022,Elks,Owls,away,1,900,5 on 5,1,1,Bea,Faceoff Win,t,100,42,Backhand,Ann,",
        "8/2/2022,Foxes,Hares,away,1,1200,5 on 5,0,0,Dot,Faceoff Win,t,100,42,Backhand,Eve,",
    ]
    first, second = stathletes.read("\n".join([ACTING_TEAM_COLUMNS, *rows]))
    assert (first.id, second.id) == ("2022-02-08-elks-at-owls", "2022-02-08-foxes-at-hares")
    assert [(p.action, p.side, p.outcome, p.away_skaters) for p in first.plays[1:]] == [
        (SHOT, "home", "goal", 4),
        ("zone_entry", "home", None, 4),
        ("incomplete_pass", "away", None, 4),
        (UNSEEN_GOAL, "away", "goal", 5),
        ("faceoff", "away", None, 5),
    ]
    assert board(first).score == (1, 1)


def test_a_score_that_rises_for_one_row_is_no_goal():
    assert game(CLEAN.replace("19:58,5,5,0,0", "19:58,5,5,0,1")) == game(CLEAN)


TIED = ("3,00:02,5,5,0,0,Owls,4,Puck Recovery,0,0,,,",)


@pytest.mark.parametrize(
    ("events", "rules", "score", "status"),
    [
        (["4,00:01,3,3,0,0,Owls,4,Takeaway,0,0,,,"], Rules(), (0, 0), "intermission"),
        (["4,03:00,3,3,0,0,Elks,4,Goal,70,0,Bat,On Net,"], Rules(), (0, 1), "final"),
        (
            [
                "4,20:00,5,5,0,0,Owls,4,Faceoff Win,0,0,,,",
                "5,03:00,5,5,0,0,Owls,4,Goal,70,0,Bat,On Net,",
            ],
            Rules(overtime_seconds=1200, overtime_skaters=5, shootout=False),
            (1, 0),
            "final",
        ),
        (
            ["4,05:00,3,3,0,0,Owls,4,Faceoff Win,0,0,,,"]
            + 2
            * [
                "5,00:00,1,0,0,0,Owls,4,Goal,80,0,Wristshot,On Net,",
                "5,00:00,0,1,0,0,Elks,4,Shot,80,0,Wristshot,Missed,",
            ],
            Rules(),
            (1, 0),
            "final",
        ),
    ],
)
def test_overtime(events, rules, score, status):
    read = game(centred(*TIED, *events))
    assert (read.header.rules, board(read).score, board(read).status) == (rules, score, status)


def resaved(change=lambda row: row, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(map(change, csv.reader(CLEAN.splitlines())))
    return text.getvalue()


SAVED = {
    "byte-order mark and CRLF": "\ufeff" + resaved(),
    "old Mac": resaved(lineterminator="\r"),
    "tabs": resaved(delimiter="\t"),
    "decimal comma": resaved(lambda row: [cell.replace(".", ",") for cell in row], delimiter=";"),
    "quotes": resaved(quoting=csv.QUOTE_ALL),
    "columns": resaved(lambda row: ["note", *reversed(row), ""]),
    "spaces": CLEAN.replace(",", " , "),
    "title": "sep=,\nOwls, at home\n\n" + CLEAN + ",,,\n  \n",
    "case": CLEAN.replace(COLUMNS, COLUMNS.upper()).replace("On Net", "on net"),
    "clock": re.sub(r"\d\d:\d\d", r"\g<0>:00", CLEAN),
    "periods out of order": centred(*EVENTS[5:], *EVENTS[:5]),
    **{
        date: centred(*EVENTS, date=date)
        for date in ("10/21/2025", "21/10/25", "21.10.2025", "21-Oct-25", "2025/10/21", "45951")
    },
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, how):
    (tmp_path / "game.CSV").write_bytes(SAVED[how].encode())
    assert read_file(tmp_path / "game.CSV") == [game(CLEAN)]


def test_a_files_name_may_settle_its_date():
    text = centred(*EVENTS, date="10/11/2025")
    assert game(text, "2025-10-11 events.csv").header.date == "2025-10-11"
    assert game(text, "2025-11-10 events.csv").header.date == "2025-11-10"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (centred(*EVENTS, date="10/11/2025"), "line 2: cannot tell day from month in '10/11/2025'"),
        (centred(*EVENTS, date="Tuesday"), "line 2: the date is 'Tuesday'"),
        (CLEAN.replace("-70", "NaN"), "line 5: x_coordinate is 'NaN'"),
        (CLEAN.replace("-70", "170"), "line 5: x_coordinate is '170'"),
        (CLEAN.replace("-70,10.5", "-70,10,5,0"), "line 5: 19 cells"),
        (CLEAN[:-20], "line 9: 12 cells"),
        (CLEAN.replace("12:00", "0.5"), "line 7: clock is '0.5'"),
        (CLEAN.replace("Elks,Go", "Hares,Go"), "line 6: team is 'Hares'"),
        (CLEAN.replace("Blocked", "Wide"), "line 7: a shot is On Net, Missed or Blocked"),
        (CLEAN.replace("Detail_2", "Other"), "lacks these columns: detail_2"),
        (centred(*EVENTS, *EVENTS), "home score is 1, after 2 goals"),
        (centred(*EVENTS[:1] * 10_001), "limit of 10,000 plays"),
        (COLUMNS, "no events"),
        ("", "no header"),
    ],
    ids=lambda value: value[:30] if len(value) < 70 else "",
)
def test_a_damaged_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(RinkcastError, match=cause):
        stathletes.read(text)


def test_ids_are_safe_in_a_url_and_differ_in_any_script():
    ids = {game(CLEAN.replace("Owls", name)).id for name in ("Совы", "Лоси", "a/../b?", "Öwls")}
    assert len(ids) == 4
    assert all(re.fullmatch("[a-z0-9-]+", each) for each in ids)


def test_other_tables_in_a_folder_are_passed_over_unless_named(tmp_path):
    (tmp_path / "game.csv").write_text(CLEAN)
    (tmp_path / "odds.csv").write_text("game,date,home_team,away_team,home_win\n1,2,A,B,0.5\n")
    assert list(read_games([tmp_path])) == [game(CLEAN)]
    with pytest.raises(RinkcastError, match=r"odds\.csv: not a game: .*Stathletes"):
        list(read_games([tmp_path / "odds.csv"]))


@pytest.mark.parametrize(
    "content", [b"", bytes(99), CLEAN.encode("utf-16"), CLEAN.partition("\n")[2].encode()]
)
def test_a_damaged_game_in_a_folder_is_not_passed_over(tmp_path, content):
    (tmp_path / "game.csv").write_text(CLEAN)
    (tmp_path / "hurt.csv").write_bytes(content)
    with pytest.raises(RinkcastError, match=r"hurt\.csv"):
        list(read_games([tmp_path]))


def test_the_real_games_give_their_scores_with_shots_at_the_right_end(data):
    games = sorted(read_games([data / "stathletes"]), key=lambda game: game.id)
    assert " ".join("{}-{}".format(*board(game).score) for game in games) == (
        "2-4 5-0 2-4 10-3 1-4 4-0 3-1 5-2 2-3 2-2 0-3 3-2 1-2 2-4 0-3 1-3 3-7 2-2"
    )
    unfinished = [game.header.date for game in games if board(game).status != "final"]
    assert unfinished == ["2023-12-16", "2025-11-16"]
    assert sum(play.action == UNSEEN_GOAL for game in games for play in game.plays) == 1
    for shot in (play for game in games for play in attempts(game)):
        assert shot.x > 20 or (shot.away_net_empty if shot.side == "home" else shot.home_net_empty)
