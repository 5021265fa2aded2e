"""Input records of games: clean, or from a feed that keeps changing its mind."""

from itertools import chain, zip_longest

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from hockey.game import PLAYOFF_RULES, Play
from streaming.records import Changes
from streaming.scoring.offline import score_games
from streaming.scoring.packing import Packed
from streaming.wire import VERSION, decode_map


def changes(game, run=1, **fields):
    return Changes(VERSION, game.id, run, **fields)


def clean_feed(game, run=1):
    plays = [changes(game, run, plays=(play,)) for play in game.plays]
    return [changes(game, run, header=game.header), *plays]


def fickle_feed(game, random, mistakes, run=1):
    """Records that end with the game as it is, after this many mistakes and their corrections."""
    timed = dict(enumerate(clean_feed(game, run)))
    wrong = []
    for number in range(mistakes):
        index = random.randrange(len(game.plays) + 1) if number else random.choice((0, 1))
        play = game.plays[max(0, index - 1)]
        right = (
            changes(game, run, plays=(play,)) if index else changes(game, run, header=game.header)
        )
        later = index + random.uniform(0.5, 40)
        early = index + random.uniform(0.1, 0.4)
        timed[later] = right
        match random.choice(("late", "repeat", "revised", "dropped", "phantom")):
            case "late":
                timed.pop(index, None)
            case "revised" if index:
                wrong.append((early, changes(game, run, plays=(_mistaken(play, game, random),))))
            case "revised":
                header = replace(game.header, roster=game.header.roster[5:], rules=PLAYOFF_RULES)
                wrong.append((early, changes(game, run, header=header)))
            case "dropped" if index:
                wrong.append((early, changes(game, run, retract=(play.id,))))
            case "phantom":
                goal = Play(
                    f"ghost{number}", play.period, play.clock, "shot", side="away", outcome="goal"
                )
                wrong.append((early, changes(game, run, plays=(goal,))))
                wrong.append((later + 0.01, changes(game, run, retract=(goal.id,))))
    return [record for _, record in sorted([*timed.items(), *wrong], key=lambda pair: pair[0])]


def _mistaken(play, game, random):
    play = replace(play, assists=())
    return random.choice(
        [
            replace(play, clock=random.randrange(1200)),
            replace(play, player=random.choice([None, "stranger", game.header.roster[0].id])),
            replace(play, action="shot", side="home", outcome=random.choice(["goal", "missed"])),
            replace(play, action="blocked_shot", outcome=None),
            replace(play, action="zamboni", outcome=None),
        ]
    )


def side_by_side(feeds):
    return [record for record in chain.from_iterable(zip_longest(*feeds)) if record]


def clean_records(games, model):
    """What `rinkcast score` gives for the games."""
    return as_maps(record for records in score_games(games, model) for record in records)


def as_maps(records):
    """As a consumer that knows only msgpack sees them."""
    packed = (one if isinstance(one, Packed) else Packed.of(one) for one in records)
    return [decode_map(value) for one in packed for value in one.values]


def fetched(offset, key, value, sent=0):
    return ConsumerRecord("plays", 0, offset, sent, 0, key, value, None, 0, 0, ())
