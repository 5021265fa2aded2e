"""Which game a team plays tonight."""

from hockey.game import NHL
from streaming.gateway.refusal import Refusal
from streaming.gateway.state.store import TONIGHT_SECONDS, Store
from streaming.records.control import Settings

LATELY_SECONDS = 3600  # as long as a show goes on after the final horn


def game_of_team(store: Store, settings: Settings, now: float) -> str:
    """As things stood a delay ago. A real game goes before a rehearsal, and one that is being
    played before one that is to come or over."""
    team, moment, ranks, leagues = (settings.team or "").casefold(), now - settings.delay, {}, {}
    for game, listing in store.listings.items():
        standing = listing.newest.standing
        if team not in (standing.home.casefold(), standing.away.casefold()):
            continue
        header, silence = standing.read_header(), now - store.last_heard(game)
        league = header.league or NHL
        if silence > TONIGHT_SECONDS or (settings.league or league).casefold() != league.casefold():
            continue
        if listing.starts[0].time > moment and store.whole:
            continue
        lately = silence < LATELY_SECONDS
        # A game that has ended is still being played for those who see it late.
        playing = standing.status != "final" or listing.newest.time > moment
        real, begun = not (header.replay or header.simulated), standing.status != "pregame"
        ranks[game] = lately and real, lately and playing, lately and begun, standing.run
        leagues[game] = league
    if not ranks:
        raise Refusal(404, f"{settings.team} has no game tonight")
    best = max(ranks, key=lambda game: (ranks[game], game))
    rivals = {leagues[game] for game in ranks if ranks[game][0] and ranks[best][0]}
    if len(rivals) > 1:
        names = " and ".join(sorted(rivals))
        raise Refusal(409, f"{names} each have a {settings.team} tonight; set the channel's league")
    return best
