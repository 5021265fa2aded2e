"""Games in HockeyTech's JSON: written event by event, or simulated."""

import json

from hockey.feeds import read_text
from hockey.simulator.games import simulate

TEAMS = {"home": 1, "away": 2}
GOALIES = {"home": 130, "away": 230}
RIVAL = {"home": "away", "away": "home"}


def event(kind, period, clock, **details):
    when = {"period": {"id": str(period)}, "time": f"{clock // 60}:{clock % 60:02}"}
    return {"event": kind, "details": when | details}


def shot(period, clock, side="home", x=None, y=150, player=1, kind="shot", **details):
    given = {
        "shooter": {"id": 100 * TEAMS[side] + player},
        "goalie": {"id": GOALIES[RIVAL[side]]},
        "shooterTeamId": str(TEAMS[side]),
        "isGoal": False,
        "shotType": "Wrist",
        "xLocation": x or (90 if side == "home" else 510),
        "yLocation": y,
    }
    return event(kind, period, clock, **given | details)


def goal(period, clock, side="home", player=1, assists=(2, 3), **details):
    """Its shot, and the event beside it."""
    base = 100 * TEAMS[side]
    credit = {
        "game_goal_id": f"{period}{clock:04}",
        "team": {"id": TEAMS[side]},
        "scoredBy": {"id": base + player},
        "assists": [{"id": base + one} for one in assists],
    }
    attempt = shot(period, clock, side, player=player, isGoal=True, **details)
    return [attempt, event("goal", period, clock, **credit)]


def faceoff(period, clock, side="home", x=300, y=150):
    players = {"homePlayer": {"id": 101}, "visitingPlayer": {"id": 201}}
    won = str(int(side == "home"))
    return event("faceoff", period, clock, **players, homeWin=won, xLocation=x, yLocation=y)


def penalty(period, clock, side="away", minutes=2, player=1):
    offender = 100 * TEAMS[side] + player
    call = {
        "game_penalty_id": f"{period}{clock:04}{offender}{minutes}",
        "againstTeam": {"id": TEAMS[side]},
        "takenBy": {"id": offender},
    }
    return event("penalty", period, clock, **call, minutes=f"{minutes}.00", description="Tripping")


def goalie(period, clock, side, coming=None, going=None):
    change = {
        "goalieComingIn": coming and {"id": coming},
        "goalieGoingOut": going and {"id": going},
    }
    return event("goalie_change", period, clock, team_id=str(TEAMS[side]), **change)


def shootout(order):
    """`H` is a goal of the home team's, and `a` a miss of the visitors'."""
    return [
        {
            "event": "shootout",
            "details": {
                "shooterTeam": {"id": team},
                "shooter": {"id": 100 * team + turn // 2 + 1},
                "isGoal": letter.isupper(),
            },
        }
        for turn, letter in enumerate(order)
        for team in [1 if letter in "hH" else 2]
    ]


def simulated(seed=0):
    """The shots on goal, faceoffs and penalties of a game that ends in regulation."""
    events = [goalie(1, 0, side, coming) for side, coming in GOALIES.items()]
    for play in simulate(seed).plays:
        when, side = (play.period, play.clock), play.side
        assert play.period <= 3
        if play.outcome in ("goal", "saved"):
            towards = 1 if side == "away" else -1
            x, y = round(300 + towards * 3 * play.x), round(150 - towards * 3.5 * play.y)
            scored = play.outcome == "goal"
            events += goal(*when, side, x=x, y=y) if scored else [shot(*when, side, x, y)]
        elif play.action in ("faceoff", "penalty"):
            events.append((faceoff if play.action == "faceoff" else penalty)(*when, side))
    return events


def summary(events, status="In Progress", game=7, code="pwhl", season=8, score=None):
    goals = [one["details"]["team"]["id"] for one in events if one["event"] == "goal"]
    score = score or (goals.count(1), goals.count(2))

    def team(number, name):
        people = [
            {"info": {"id": 100 * number + at, "lastName": f"{name} {at}", "position": position}}
            for at, position in enumerate(["C", "LW", "RW", "LD", "RD", "F"], 1)
        ]
        return {
            "info": {"id": number, "nickname": name, "abbreviation": name[:3].upper()},
            "stats": {"goals": score[number - 1]},
            "skaters": people,
            "goalies": [{"info": {"id": 100 * number + 30, "jerseyNumber": "30"}}],
        }

    details = {
        "id": game,
        "status": status,
        "final": str(int(status.startswith("Final"))),
        "seasonId": str(season),
        "GameDateISO8601": "2026-01-10T19:00:00-05:00",
        "gameReportUrl": f"https://example.org/report.php?client_code={code}&game_id={game}",
    }
    return {"details": details, "homeTeam": team(1, "Harbour"), "visitingTeam": team(2, "Mill")}


def saved(events, *arguments, **fields):
    return json.dumps({"pbp_raw": events, "summary_raw": summary(events, *arguments, **fields)})


def read(events, *arguments, **fields):
    (game,) = read_text(saved(events, *arguments, **fields), "7.json")
    return game
