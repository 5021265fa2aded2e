"""The players that a model knows, and which of them are regulars today."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from math import exp

from msgspec import Struct
from msgspec.structs import replace

from hockey.game import NHL, Game, Position
from hockey.vocabulary import game_date

PRESENCE_GAMES, PRESENCE_DAYS = 10, 150  # over which `presence` forgets
REGULAR_GAMES = 20  # or half of the most that anyone in the league has
ACTIVE_DAYS = 300  # a team that the league has played on without for longer is gone


def group_of(position: Position | None) -> str:
    return {"D": "defence", "G": "goalie", None: "skater"}.get(position, "forward")


class KnownPlayer(Struct, frozen=True):
    """A player as of his latest game in training."""

    id: str
    name: str
    position: Position | None
    team_id: str
    team_abbrev: str
    team_name: str
    games: int  # played: a goalie on the bench does not
    last_date: date | None = None
    number: int | None = None
    league: str = NHL
    presence: float = 0.0  # the share of his team's latest games that he played in

    @property
    def group(self) -> str:
        return group_of(self.position)


def known_players(
    games: Iterable[tuple[str, Game]], earlier: Sequence[KnownPlayer] = ()
) -> list[KnownPlayer]:
    """Everyone in `earlier`, or on a roster of these games. Each comes with its league's name, and
    they are in order of date."""
    players = {(player.league, player.id): player for player in earlier}
    presence: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for player in earlier:
        presence[player.league, player.team_id][player.id] = player.presence
    latest = last_dates(earlier)
    for league, game in games:
        day, header = game_date(game.header), game.header
        in_net = {play.goalie for play in game.plays}
        for side, team in ("home", header.home), ("away", header.away):
            squad = presence[key := (league, team.id)]
            days = ((day or date.min) - latest.get(key, date.min)).days
            step = max(1 / PRESENCE_GAMES, 1 - exp(-days / PRESENCE_DAYS)) if days >= 0 else 0
            latest[key] = max(day or date.min, latest.get(key, date.min))
            for id in squad:
                squad[id] *= 1 - step
            for one in header.roster:
                if one.side != side:
                    continue
                played, old = one.position != "G" or one.id in in_net, players.get((league, one.id))
                squad[one.id] = squad.get(one.id, 0) + step * played
                count = played + (old.games if old else 0)
                about = one.name, one.position, team.id, team.abbrev, team.name
                new = KnownPlayer(one.id, *about, count, day, one.number, league)
                newer = old and old.last_date and day and old.last_date > day
                players[league, one.id] = replace(old, games=count) if old and newer else new
    return [
        replace(one, presence=round(presence[one.league, one.team_id][one.id], 3))
        for one in players.values()
    ]


def last_dates(players: Iterable[KnownPlayer]) -> dict[tuple[str, str], date]:
    """By league and team."""
    dated = sorted(players, key=lambda player: player.last_date or date.min)
    return {(player.league, player.team_id): player.last_date or date.min for player in dated}


def regulars(players: Sequence[KnownPlayer], league: str) -> list[KnownPlayer]:
    """Those of its players whom a viewer would know as playing there now."""
    players = [player for player in players if player.league == league]
    latest = last_dates(players)
    today = max(latest.values(), default=date.min)
    enough = min(REGULAR_GAMES, max((player.games for player in players), default=0) / 2)
    return [
        player
        for player in players
        if player.presence >= 0.5
        and player.games >= enough
        and (today - latest[league, player.team_id]).days <= ACTIVE_DAYS
    ]
