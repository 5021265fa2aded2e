"""Short ways to put plays through a model."""

from collections import namedtuple

from engines.model import Predictions
from hockey.forecast.chain import Forecast
from hockey.game import SIDES, Header, Play, Player, Team

Flat = namedtuple("Flat", Predictions._fields[:-1] + Forecast._fields)
HEADER = Header(Team("h", "Home", "HOM"), Team("a", "Away", "AWY"))


def play(period, clock, action="hit", side="home", **fields):
    return Play(f"{period}-{clock}-{action}", period, clock, action, side=side, **fields)


def shot(period, clock, side="home", outcome="saved", **fields):
    place = {"x": 70.0, "y": 8.0, "detail": "wrist"}
    return play(period, clock, "shot", side, outcome=outcome, **place | fields)


def goals(home, away):
    """Plays that make this the score in the first period's opening seconds."""
    sides = ["home"] * home + ["away"] * away
    return [shot(1, second, side, "goal") for second, side in enumerate(sides)]


def rows_of(model, plays, header=HEADER):
    features = model.features(header)
    return [features.opening(), *map(features.step, plays)]


def predict(model, plays, header=HEADER):
    return flat(model.predict([rows_of(model, plays, header)], [model.initial_state()])[0])


def flat(predictions):
    """With the forecast's fields beside the network's."""
    return Flat(*predictions[:-1], *predictions.forecast)


def home_win(model, plays, header=HEADER):
    return predict(model, plays, header).home_win[-1]


def scorers(model, plays, header):
    """Each skater's chance of the next goal, after these plays."""
    features = model.features(header)
    rows = [features.opening(), *map(features.step, plays)]
    _, (state,) = model.predict([rows], [model.initial_state()])
    return dict(*model.next_scorers([(features, rows[-1], state)]))


def real_header(model, league="nhl", teams=("EDM", "TOR"), **fields):
    """Two teams that the model knows, with their latest line-ups."""
    sides, roster = [], []
    for side, abbrev in zip(SIDES, teams, strict=True):
        squad = [p for p in model.bundle.players if (p.league, p.team_abbrev) == (league, abbrev)]
        squad.sort(key=lambda player: -player.presence)
        dressed = [p for p in squad if p.position != "G"][:18]
        dressed += [p for p in squad if p.position == "G"][:2]
        roster += [Player(p.id, p.name, side, p.position) for p in dressed]
        sides.append(Team(squad[0].team_id, squad[0].team_name, abbrev))
    return Header(*sides, tuple(roster), league=league, **fields)
