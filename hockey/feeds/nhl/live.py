"""What one poll of the NHL's feed says of a game in progress, beyond its plays."""

from msgspec.structs import replace

from hockey.errors import RinkcastError
from hockey.feeds.nhl.poll import Event, Poll
from hockey.feeds.nhl.reader import CLOCK_LAG, FINISHED, OLYMPICS, to_game
from hockey.feeds.snapshot import Moment, Snapshot, timestamp
from hockey.game import MAX_PLAYS, PERIOD_SECONDS, Game
from hockey.scoreboard import Scoreboard

AFTER_ALL_PERIODS = 100
SHOOTERS = 15  # nobody shoots twice in a shootout until every skater has, but at the Olympics
MOST_MISLABELLED = 2  # of more, it is the header that is behind


def snapshot(poll: Poll) -> Snapshot:
    poll, ahead = _begun_part(poll)
    game, faults = _sound_part(poll)
    decided = Scoreboard(game.header.rules, game.plays).winner is not None
    clock, live = poll.clock, poll.game_state in ("LIVE", "CRIT")
    return Snapshot(
        game=game,
        moment=_moment(poll, game),
        score={"home": poll.home_team.score, "away": poll.away_team.score},
        over=poll.game_state in FINISHED or (decided and not live),
        called_off=poll.game_schedule_state in ("PPD", "CNCL") and not game.plays,
        start=timestamp(poll.start_time),
        running=clock.seconds_remaining if clock and clock.running and live else None,
        faults=ahead + faults,
        shooters=game.header.rules.shootout_rounds if poll.game_type == OLYMPICS else SHOOTERS,
    )


def _begun_part(poll: Poll) -> tuple[Poll, tuple[str, ...]]:
    """Without the plays that are given to a period which the arena has not reached."""
    now, clock = poll.period_descriptor, poll.clock
    if not (now and now.number and clock) or poll.game_state in FINISHED:
        return poll, ()
    # The header can trail the plays into the next period.
    latest = now.number + (clock.in_intermission or (clock.seconds_remaining or 0) < CLOCK_LAG)
    ahead = [one for one in poll.plays if one.period_descriptor.number > latest]
    if not 0 < len(ahead) <= MOST_MISLABELLED or any(one.type_desc_key == "goal" for one in ahead):
        return poll, ()
    faults = tuple(f"eventId {one.event_id}: its period has not begun" for one in ahead)
    return replace(poll, plays=[one for one in poll.plays if one not in ahead]), faults


def _sound_part(poll: Poll) -> tuple[Game, tuple[str, ...]]:
    """A mistyped hit must not hold up a live game. Without a goal, though, the score is wrong."""
    try:
        return to_game(poll), ()
    except RinkcastError:
        if len(poll.plays) > MAX_PLAYS:
            raise
    to_game(replace(poll, plays=[]))  # a fault of the header is raised here
    sound: list[Event] = []
    faults = []
    for event in poll.plays:
        try:
            to_game(replace(poll, roster_spots=[], plays=[event]))
            sound.append(event)
        except RinkcastError as error:
            if event.type_desc_key == "goal":
                raise
            faults.append(f"eventId {event.event_id}: {error}")
    return to_game(replace(poll, plays=sound)), tuple(faults)


def _moment(poll: Poll, game: Game) -> Moment:
    if poll.game_state in FINISHED:
        return AFTER_ALL_PERIODS, FINISHED.index(poll.game_state)
    last = game.plays[-1].place[:2] if game.plays else (0, 0)
    clock, period = poll.clock, poll.period_descriptor
    if not (game.plays and clock and period) or clock.seconds_remaining is None:
        return last
    if clock.in_intermission:  # the clock counts the break down
        return last[0], PERIOD_SECONDS + 1
    length = game.header.rules.length(period.number)
    return period.number, max(0, length - clock.seconds_remaining)
