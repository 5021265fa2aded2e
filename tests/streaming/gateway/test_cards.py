"""Which shots and goals get a card by themselves, on a single overlay and by a channel's rule."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from hockey.game import Play
from tests.feeds import changes
from tests.streaming.gateway.scored import Shelf, batches
from tests.streaming.gateway.studio import Feed, channel_on, goal_in, opening
from tests.streaming.gateway.test_pages import caught_up, off_air, on_air

HORN = Play("horn", 1, 1200, "period_end")


@pytest.mark.parametrize("graphic", ["shot-card", "goal-card"])
def test_an_old_goal_gets_no_card_at_a_load_a_replay_or_a_restart(studio, gateway, screen, graphic):
    feed = Feed(studio)
    gateway.state(feed.id)
    feed.send(plays=(goal_in(feed.game), HORN))
    gateway.state(feed.id, status="intermission")
    card = screen(f"{gateway.url}/overlays/{graphic}?game={feed.id}&hold=600&min_xg=1")
    caught_up(card, gateway, feed)
    off_air(card)
    card.evaluate("stop().then(play)")
    off_air(card)

    feed.run += 1
    feed.send(header=feed.game.header, heartbeat=600)
    for n, play in enumerate([*feed.game.plays, goal_in(feed.game), HORN], 1):
        feed.send(plays=(play,))
        caught_up(card, gateway, feed, plays=n)
        assert not on_air(card).count()
    feed.score(id="new", period=2, clock=30)
    expect(on_air(card)).to_contain_text("2nd 19:30")
    card.evaluate("stop().then(play)")
    off_air(card)


def test_a_goal_that_comes_back_under_a_new_id_has_one_card(studio, gateway, screen):
    feed = Feed(studio)
    card = screen(f"{gateway.url}/overlays/shot-card?game={feed.id}&hold=1&min_xg=1")
    caught_up(card, gateway, feed)
    feed.score()
    expect(card.locator(".panel")).to_contain_text("1st 1:40")
    off_air(card)
    card.evaluate("""update('{"hold": 600}')""")
    feed.send(retract=("goal",))
    caught_up(card, gateway, feed, home_score=0)
    feed.score(id="again", clock=1102)
    caught_up(card, gateway, feed, home_score=1)
    off_air(card)

    feed.score(id="second", clock=1150)
    expect(on_air(card)).to_contain_text("1st 0:50")
    feed.send(plays=(goal_in(feed.game, "renamed", clock=1151),), retract=("second",))
    expect(on_air(card)).to_contain_text("1st 0:49")  # the same card, with the new time


@pytest.mark.parametrize("hold", [0, 600])
def test_a_late_goal_and_an_unseen_one_get_their_cards(studio, gateway, screen, hold):
    feed = Feed(studio)
    card = screen(f"{gateway.url}/overlays/shot-card?game={feed.id}&hold={hold}&min_xg=0.1")
    caught_up(card, gateway, feed)
    feed.score(id="save", clock=1120, outcome="saved")
    expect(on_air(card)).to_contain_text("1st 1:20")
    feed.score(id="late", clock=1050)
    expect(card.locator(".on .outcome")).to_have_text("Goal")
    expect(on_air(card)).to_contain_text("1st 2:30")
    feed.send(plays=(Play("unseen", 1, 1130, "unseen_goal", side="away", outcome="goal"),))
    expect(card.locator(".on .name")).to_have_text(feed.game.header.away.name)
    expect(card.locator(".figure")).to_have_count(0)


def test_any_earlier_goal_or_shot_is_recalled_and_assists_follow_a_correction(
    studio, gateway, screen
):
    feed = Feed(studio)
    feed.score(id="miss", clock=1090, outcome="missed")
    _, first, second = feed.game.header.roster[:3]
    feed.score(assists=(first.id,))
    feed.score(id="save", clock=1110, outcome="saved")
    feed.score(id="last", clock=1150)
    goal = gateway.state(feed.id, play="last", complete=True)["scoring"][0]
    channel = channel_on(gateway, game=feed.id)
    page = screen(f"{gateway.url}{channel}/output")
    gateway.call("POST", f"{channel}/take/goal-card?play=goal")
    expect(page.locator(".on .assists")).to_have_text(f"Assist: {first.name}")
    expect(page.locator(".on .swing")).to_have_text(goal["before"] + goal["after"])
    feed.score(assists=(second.id, first.id))
    expect(page.locator(".on .assists")).to_have_text(f"Assists: {second.name}, {first.name}")
    assert gateway.json(f"{channel}/row.json")[0]["goal_when_text"] == "1st 1:40"
    gateway.call("POST", f"{channel}/take/goal-card?play=save")
    expect(page.locator(".on .outcome")).to_have_text("Saved")
    gateway.call("DELETE", channel)


def news_after(model, *runs, ago=0):
    """Each run is its header's changes, then a record's fields for each step."""
    game, shelf = opening(), Shelf()
    for run, (header, *steps) in enumerate(runs, 1):
        opened = changes(game, run, header=replace(game.header, **header), plays=tuple(game.plays))
        first, *rest = batches(model, [opened, *(changes(game, run, **step) for step in steps)])
        shelf.put(*first, ago=ago)
        shelf.put(*(record for batch in rest for record in batch))
    return [(one.play, one.rev) for one in shelf.frame(game.id).breakdown.news]


def scored(id="goal", **fields):
    return {"plays": (goal_in(opening(), id, **fields),)}


GONE = {"retract": ("goal",)}


@pytest.mark.parametrize(
    ("steps", "news"),
    [
        ([scored()], [("goal", 1)]),
        ([scored(outcome="saved"), scored()], [("goal", 2)]),
        ([scored(), GONE, scored()], [("goal", 1)]),
        ([scored(), GONE, scored("b", clock=1115)], [("b", 1)]),
        ([scored(), scored("b"), GONE], [("b", 1)]),
        ([scored(), scored("b", clock=900) | GONE], []),
        ([scored(), GONE, scored("b", clock=1140)], [("b", 3)]),
        ([scored(), GONE, scored("b", side="away")], [("b", 3)]),
        ([scored(), scored("b", clock=1104)], [("goal", 1), ("b", 2)]),
        (
            [{"plays": (*scored()["plays"], *(Play(f"h{n}", 1, 1000, "hit") for n in range(30)))}],
            [],
        ),
    ],
)
def test_what_is_news(model, steps, news):
    assert news_after(model, [{}, *steps]) == news


def test_a_rehearsal_has_its_goals_again_but_not_while_it_catches_up(model):
    rehearsal = [{"replay": True}, scored()]
    assert news_after(model, rehearsal, rehearsal) == []
    assert news_after(model, rehearsal, rehearsal, ago=5) == [("goal", 1)]
    assert news_after(model, [{}, scored()], [{}, scored()], ago=5) == []
