import asyncio
import json
import subprocess
import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from msgspec.structs import replace

from hockey.game import game_order
from rinkcast.console import RINKCAST
from streaming import wire
from streaming.kafka.producer import feed_producer
from streaming.records import Changes
from streaming.sources.league.provider import league_day
from streaming.sources.survey import FOLLOWED
from tests.rig import assert_same, score, wait_for
from tests.streaming.sources.fake_api import events, game_of, path_of, poll

GAME, OTHER, THIRD = 2030020001, 2030020002, 2030020003
ALL = events()


def follow(rig, api, *arguments, start=False):
    arguments = "follow", "--api", api.url, "--interval", 0.02, *arguments
    return rig.start(*arguments) if start else rig.run(*arguments)


def sent(rig, game=GAME, feed=None):
    records = rig.read_raw("plays", feed=feed)
    return [wire.decode_input(r.key, r.value) for r in records if r.key == str(game).encode()]


def standing(records):
    run, plays = max(changes.run for changes in records), {}
    for changes in records:
        if changes.run == run:
            plays |= {play.id: play for play in changes.plays}
            for play in changes.retract:
                del plays[play]
    return sorted(plays.values(), key=game_order)


def send_as_follower(rig, changes):
    async def send():
        async with feed_producer(rig.cluster, None) as producer:
            await producer.send([changes], [FOLLOWED])

    asyncio.run(send())


def polled(api, times, game=GAME):
    target = api.polls(game) + times
    wait_for(lambda: api.polls(game) >= target)


def test_real_polls_end_equal_to_the_score_of_the_last(rig, api, data):
    folders = sorted((data / "nhl" / "live").iterdir())
    for folder in folders:
        api.serve(folder.name, *(path.read_bytes() for path in sorted(folder.iterdir())))
    rig.worker()
    done = follow(rig, api, *(folder.name for folder in folders), "--linger", 0)
    assert done.returncode == 0, done.stderr
    assert not any(changes.retract for changes in sent(rig, 2023020377))
    wait_for(lambda: [game["status"] for game in rig.games().values()] == ["final"] * 4)
    assert_same(rig.read(), score(*(max(folder.iterdir()) for folder in folders)))
    assert not rig.read("rejected")


def test_faults_cost_a_game_only_time_and_the_others_nothing(rig, api, tmp_path):
    def hang_up(handler):
        handler.connection.close()

    faults = [
        500,
        b"<html>",
        hang_up,
        hang_up,
        b'{"id": 1}',
        poll(ALL, OTHER),
        b" " * 2**23 + b"{}",
        404,
    ]
    api.serve(GAME, poll(ALL[:50]), *faults, poll(ALL[:45]), poll(ALL))
    api.serve(OTHER, poll(ALL, OTHER))
    (tmp_path / "odds.csv").write_text(f"game,home_win\n{GAME},61%")
    options = "--feed", "east", "--odds", tmp_path / "odds.csv", "--linger", 0
    done = follow(rig, api, GAME, THIRD, OTHER, *options)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"Error: game {THIRD}: the API answered 404")
    for cause in ("answered 500", "not NHL play-by-play", f"with game {OTHER}", "over 8 MiB"):
        assert cause in done.stderr
    for game, odds in ((GAME, 0.61), (OTHER, None)):
        records = sent(rig, game, "east")
        assert standing(records) == game_of(poll(ALL)).plays
        assert [changes.header.odds for changes in records if changes.header] == [odds]
        assert not any(changes.retract for changes in records)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(rig, api, as_date):
    def refuse(handler):
        handler.send_response(429)
        handler.send_header(
            "Retry-After", formatdate(time.time() + 2, usegmt=True) if as_date else 1
        )
        handler.end_headers()

    api.serve(GAME, refuse, poll(ALL))
    assert follow(rig, api, GAME, "--linger", 0).returncode == 0
    refused, retried = api.requests[path_of(GAME)]
    assert retried - refused >= 0.99


def test_a_finished_game_takes_corrections_and_is_then_left(rig, api):
    corrected = poll([play for play in ALL if play["typeDescKey"] != "takeaway"])
    api.serve(GAME, poll(ALL[:-1]), *[poll(ALL)] * 30, corrected)
    assert follow(rig, api, GAME).returncode == 0
    assert standing(sent(rig)) == game_of(corrected).plays
    assert api.polls(GAME) == 32 + 60


def test_heartbeats_stop_while_polls_fail(rig, api):
    api.serve(GAME, poll(ALL[:50]), 503)
    follow(rig, api, GAME, "--interval", 0.2, start=True)
    wait_for(lambda: api.polls(GAME) >= 9)  # backing off, that takes longer than a heartbeat
    assert [changes.heartbeat for changes in sent(rig)] == [wire.HEARTBEAT_SECONDS]
    api.serve(GAME, poll(ALL[:50]))
    beat = wait_for(lambda: sent(rig)[1:])[0]
    assert (beat.plays, beat.heartbeat, beat.check) == ((), 5, sent(rig)[0].check)


def test_a_restart_keeps_its_run_and_sends_only_what_changed(rig, api):
    api.serve(GAME, poll(ALL[:100]))
    follower = follow(rig, api, GAME, start=True)
    polled(api, 2)
    follower.kill()
    api.serve(GAME, poll(ALL[:95]), poll(ALL[:2] + ALL[3:]))
    assert follow(rig, api, GAME, "--linger", 0).returncode == 0
    first, second = (changes for changes in sent(rig) if changes.plays)
    assert first.run == second.run
    assert (second.header, second.retract) == (None, ("3",))
    assert not set(first.plays) & set(second.plays)
    assert standing([first, second]) == game_of(poll(ALL[:2] + ALL[3:])).plays


def test_a_rehearsal_in_between_or_the_option_starts_a_new_run(rig, api):
    api.serve(GAME, poll(ALL))
    game = game_of(poll(ALL))
    follow(rig, api, GAME, "--linger", 0)
    rehearsal = wire.now_ms() + 60_000  # from a host whose clock is ahead
    rig.send(Changes(1, game.id, rehearsal, game.header, tuple(game.plays[:5])))
    api.serve(GAME, poll(ALL[:-5]), poll(ALL))
    follow(rig, api, GAME, "--linger", 0)
    follow(rig, api, GAME, "--linger", 0)
    follow(rig, api, GAME, "--linger", 0, "--new-run")
    _, _, *later = (changes for changes in sent(rig) if changes.plays)
    assert [changes.run for changes in later] == [rehearsal + 1, rehearsal + 2]
    assert all((c.header, list(c.plays)) == (game.header, game.plays) for c in later)


def test_a_run_that_workers_may_have_retired_is_not_resumed(rig, api):
    game = game_of(poll(ALL))
    old = wire.now_ms() - 24 * 3_600_000
    send_as_follower(rig, Changes(1, game.id, old, game.header, tuple(game.plays)))
    api.serve(GAME, poll(ALL))
    follow(rig, api, GAME, "--linger", 0)
    assert sent(rig)[1].run > old
    assert standing(sent(rig)) == game.plays


def test_a_game_sent_without_its_league_and_assists_gains_them_in_the_same_run(rig, api):
    assisted = [play | {"details": play["details"] | {"assist1PlayerId": 100}} for play in ALL]
    game, before = game_of(poll(assisted)), game_of(poll(ALL))
    header = replace(before.header, league=None)
    send_as_follower(rig, Changes(1, game.id, wire.now_ms(), header, tuple(before.plays)))
    api.serve(GAME, poll(assisted))
    rig.worker()
    assert follow(rig, api, GAME, "--linger", 0).returncode == 0
    first, second = (changes for changes in sent(rig) if changes.plays)
    assert (second.run, second.header) == (first.run, game.header)
    assert {play.assists for play in second.plays} == {("100",)}
    assert (rig.games()[str(GAME)]["doubt"], rig.read("rejected")) == (None, [])


def test_today_follows_the_day_s_games_and_polls_a_distant_one_slowly(rig, api):
    today = league_day()
    week = [
        {"date": str(today), "games": [{"id": GAME}, {"id": OTHER}, {"id": THIRD}]},
        {"date": "2999-01-01", "games": [{"id": 2030020009}]},
    ]
    api.scripts[f"/v1/schedule/{today}"] = [502, json.dumps({"gameWeek": week}).encode()]
    api.serve(GAME, poll(ALL[:50]))
    api.serve(OTHER, poll([], OTHER, gameScheduleState="PPD"))
    api.serve(THIRD, poll([], THIRD, startTimeUTC="2999-01-01T00:00:00Z"))
    follower = follow(rig, api, "today", start=True)
    polled(api, 20)
    follower.terminate()
    assert follower.wait() == 0
    assert [api.polls(game) for game in (OTHER, THIRD, 2030020009)] == [1, 1, 0]
    assert not sent(rig, OTHER)
    assert [changes.heartbeat for changes in sent(rig, THIRD)] == [60, 60]  # and on leaving


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["../7"], "neither `today` nor an id"),
        (["7", "--api", "127.0.0.1"], "use an address"),
        (["7", "--interval", "nan"], "number of seconds"),
        (["7", "--odds", "missing.csv"], "missing.csv: No such file"),
    ],
)
def test_bad_arguments_are_named(rig, api, arguments, cause):
    command = [*RINKCAST, "follow", *rig.options, "--api", api.url, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode
    assert cause in done.stderr.splitlines()[-1]
    assert not api.requests


def test_a_final_game_without_closing_plays_ends(rig, api):
    cut = [play for play in ALL if play["typeDescKey"] not in ("period-end", "game-end")]
    api.serve(GAME, poll(cut[:50]), poll(cut, gameState="FINAL"))
    rig.worker()
    assert follow(rig, api, GAME).returncode == 0
    assert (rig.games()[str(GAME)]["status"], rig.games()[str(GAME)]["doubt"]) == ("final", None)


def test_a_goal_that_never_comes_is_doubt_to_the_end(rig, api):
    goal = next(play for play in ALL if play["typeDescKey"] == "goal")
    api.serve(GAME, poll([play for play in ALL if play is not goal], score_of=ALL))
    rig.worker()
    done = follow(rig, api, GAME, "--linger", 0)
    assert (done.returncode, "the league's score is" in done.stderr.splitlines()[-1]) == (1, True)
    assert "the league's score is" in rig.games()[str(GAME)]["doubt"]


def test_a_game_of_unknown_rules_is_given_up_by_name(rig, api):
    api.serve(GAME, poll(ALL[:9], gameType=4))
    done = follow(rig, api, GAME)
    assert (done.returncode, api.polls(GAME), sent(rig)) == (1, 1, [])
    assert "an All-Star game" in done.stderr.splitlines()[-1]


def cached(body, **headers):
    def answer(handler):
        unchanged = handler.headers["If-None-Match"] == '"v1"'
        handler.server.unchanged += unchanged
        handler.send_response(304 if unchanged else 200)
        for name, value in ({"ETag": '"v1"'} | headers).items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(b"" if unchanged else body)

    return answer


def test_a_game_is_polled_when_its_cached_answer_expires(rig, api):
    api.unchanged = 0
    api.serve(GAME, cached(poll(ALL[:50]), Cache_Control="public, max-age=14", Age="13"))
    follow(rig, api, GAME, start=True)
    polled(api, 3)
    assert all(later - last >= 2 for last, later in pairwise(api.requests[path_of(GAME)]))
    assert wait_for(lambda: api.unchanged >= 2)
    assert standing(sent(rig)) == game_of(poll(ALL[:50])).plays


def on_the_day(data, name, day):
    """A real schedule, moved so that one of its days is today, and that day's games."""
    schedule = json.loads((data / "nhl" / "schedule" / f"{name}.json").read_bytes())
    schedule["gameWeek"][day]["date"] = str(league_day())
    return json.dumps(schedule).encode(), [one["id"] for one in schedule["gameWeek"][day]["games"]]


@pytest.mark.parametrize("name", ["empty", "finished", "future", "playoffs", "preseason"])
def test_today_is_read_from_real_schedules(rig, api, data, name):
    schedule, games = on_the_day(data, name, 1)
    api.scripts[f"/v1/schedule/{league_day()}"] = [schedule]
    for game in games:
        api.serve(game, poll(ALL, game))
    assert follow(rig, api, "today", "--linger", 0).returncode == 0
    assert {record.key for record in rig.read_raw("plays")} == {b"%d" % game for game in games}


def test_a_full_night_takes_a_request_a_second_and_a_429_stops_no_heartbeat(rig, api, data):
    schedule, games = on_the_day(data, "finished", 2)
    api.scripts[f"/v1/schedule/{league_day()}"] = [schedule]
    for game in games:
        api.serve(game, poll(ALL[:50], game))
    api.serve(games[4], (429, {"Retry-After": "6"}), poll(ALL[:50], games[4]))
    rig.start("follow", "--api", api.url, "today")
    wait_for(lambda: api.polls(games[8]))
    times = [api.requests[path_of(game)][0] for game in games[:9]]
    gaps = [later - last for last, later in pairwise(times)]
    assert len(games) == 15
    assert min(gaps[:4]) > 0.8 and gaps[4] > 5.8 and min(gaps[5:]) > 1.3
    assert api.polls(games[0]) == 1
    assert len([changes for changes in sent(rig, games[0]) if changes.heartbeat]) >= 3
