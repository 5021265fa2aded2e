"""Simulated games written the way the NHL serves them, for tests that need files."""

import json

from hockey.simulator.games import simulate

TYPES = {"goal": "goal", "saved": "shot-on-goal", "missed": "missed-shot"}
TEAMS = {"home": 1, "away": 2}


def as_nhl(game, id):
    rules = game.header.rules
    numbers = {player.id: number for number, player in enumerate(game.header.roster, 100)}
    plays = []
    for number, play in enumerate(game.plays, 1):
        details = {
            "eventOwnerTeamId": TEAMS.get(play.side),
            "playerId": numbers.get(play.player),
            "goalieInNetId": numbers.get(play.goalie),
            "shotType" if play.outcome else "reason": play.detail,
            "duration": play.minutes,
        }
        if play.x is not None:
            towards = 1 if (play.side == "home") == (play.period % 2 == 1) else -1
            zone = "O" if play.x > 25 else "D" if play.x < -25 else "N"
            details |= {"xCoord": towards * play.x, "yCoord": towards * play.y, "zoneCode": zone}
        ice = not play.away_net_empty, play.away_skaters, play.home_skaters, not play.home_net_empty
        plays.append(
            {
                "eventId": number,
                "sortOrder": number,
                "periodDescriptor": {
                    "number": play.period,
                    "periodType": "SO" if rules.is_shootout(play.period) else "REG",
                },
                "timeInPeriod": "{:02}:{:02}".format(*divmod(play.clock, 60)),
                "situationCode": "".join(str(int(part)) for part in ice),
                "typeDescKey": TYPES.get(play.outcome) or play.action.replace("_", "-"),
                "details": {key: value for key, value in details.items() if value is not None},
            }
        )
    teams = {"home": game.header.home, "away": game.header.away}
    return {
        "id": id,
        "gameType": 2 if rules.shootout else 3,
        **{
            f"{side}Team": {"id": TEAMS[side], "abbrev": team.abbrev, "name": team.name}
            for side, team in teams.items()
        },
        "rosterSpots": [
            {
                "teamId": TEAMS[player.side],
                "playerId": numbers[player.id],
                "lastName": {"default": player.name},
                "positionCode": player.position,
            }
            for player in game.header.roster
        ],
        "plays": plays,
    }


def write_games(folder, count):
    """Games 1 to `count`, a file each. Gives the folder."""
    folder.mkdir(exist_ok=True)
    for id in range(1, count + 1):
        (folder / f"{id}.json").write_text(json.dumps(as_nhl(simulate(id), id)))
    return folder
