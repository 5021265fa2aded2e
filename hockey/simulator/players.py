"""Who plays in a simulated game, and how each of them tends to play."""

import random
from collections.abc import Mapping
from dataclasses import dataclass

from hockey.game import BLOCKED_SHOT, FACEOFF, PENALTY, SHOT, Header, Player, Position, Side, Team

SHOT_TYPES = {"wrist": 55, "snap": 14, "slap": 12, "tip-in": 8, "backhand": 7, "deflected": 2}
# Each action's share for one player, as centre, winger and defenceman.
_APPETITES = {
    SHOT: (1.0, 1.0, 0.75),
    BLOCKED_SHOT: (0.9, 0.9, 1.1),
    FACEOFF: (1.0, 0.06, 0.002),
    PENALTY: (1.0, 1.0, 1.1),
    "hit": (0.9, 1.1, 1.0),
    "giveaway": (0.8, 0.8, 1.1),
    "takeaway": (1.1, 1.0, 0.75),
}
_LINEUP: tuple[Position, ...] = ("C", "L", "R") * 4 + ("D",) * 6 + ("G",) * 2
_CLUBS = {
    "HBR": "Harbour Pilots",
    "MIL": "Milltown Millers",
    "NOR": "Northgate Owls",
    "QRY": "Quarry Rams",
    "RIV": "Riverside Otters",
    "SUM": "Summit Ibex",
}
_FIRST_NAMES = "Ari Bo Cal Dara Eli Finn Gale Hale Ira Jo Kai Lou Max Noa Oli Pat Remy Sam Teo Val"
_STEMS = "Alder Birch Cold Dun Elm Fair Glen Holl Ives Kirk Lang Marsh North Oak Pen Red Stone Wick"
_ENDINGS = "berg brook by dahl ford holm ley quist son ton"


@dataclass(frozen=True)
class Habit:
    """What sets a player apart from his linemates."""

    appetite: Mapping[str, float]  # by action, above 0: how often it falls to him; 1 is usual
    reach: float = 23.0  # feet short of the goal line from which he usually shoots
    lane: float = 0.0  # the y that he keeps to
    shot_type: str = "wrist"  # his favourite
    finish: float = 1.0  # multiplies the chance that his shots go in


def habit_of(player: Player) -> Habit:
    """The same for one id and position in every game."""
    dice = random.Random(f"{player.id}/{player.position}")
    column = {"C": 0, "D": 2}.get(player.position or "", 1)
    wing = {"L": 9, "R": -9, "D": dice.choice((-18, 18))}.get(player.position or "", 0)
    return Habit(
        appetite={
            action: usual[column] * dice.lognormvariate(0, 0.6)
            for action, usual in _APPETITES.items()
        },
        reach=dice.uniform(36, 54) if player.position == "D" else dice.uniform(13, 31),
        lane=wing + dice.uniform(-7, 7),
        shot_type=dice.choices(list(SHOT_TYPES), list(SHOT_TYPES.values()))[0],
        finish=dice.lognormvariate(0, 0.15),
    )


def made_up_roster(team: Team, side: Side) -> list[Player]:
    """A team's twenty players, who are the same in each of its games."""
    dice = random.Random(team.id)
    numbers = dice.sample(range(2, 99), len(_LINEUP))
    names = dice.sample(_FIRST_NAMES.split(), len(_LINEUP))
    return [
        Player(
            f"{team.id}-{number}",
            f"{name} {dice.choice(_STEMS.split())}{dice.choice(_ENDINGS.split())}",
            side,
            position,
            number,
        )
        for position, number, name in zip(_LINEUP, numbers, names, strict=True)
    ]


def made_up_header(dice: random.Random) -> Header:
    """Two clubs of a small league, so that a few games show each player many times."""
    home, away = (Team(club.lower(), _CLUBS[club], club) for club in dice.sample(list(_CLUBS), 2))
    return Header(home, away, (*made_up_roster(home, "home"), *made_up_roster(away, "away")))
