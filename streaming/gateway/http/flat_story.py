"""The flat row's columns for the rest of a show: the matchup, a goal, the intermissions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hockey.game import SIDES
from streaming.gateway.state import words
from streaming.gateway.story.edition import Edition, Story
from streaming.gateway.story.league import OtherGame
from streaming.gateway.story.stats import STATS
from streaming.gateway.story.turns import KEY_PLAYS, Turn

GOALS, POINTS, OTHERS = 20, 5, 16
CHOICES = {"play": "goal-card", "period": "team-stats", "point": "talking-point"}

Cells = Iterator[tuple[str, Any]]


def story_cells(
    edition: Edition, others: Sequence[OtherGame], chosen: Mapping[str, object]
) -> Cells:
    """`chosen` may have each of CHOICES, as that graphic takes it."""
    story, roster = edition.story, edition.frame.standing.read_header().roster
    for side in SIDES:
        yield f"{side}_color", story.teams[side].colors[0]
        dressed = (one.name for one in roster if (one.side, one.position) == (side, "G"))
        yield f"{side}_goalies_text", " / ".join(dressed)
        line = next((one for one in story.goalie_lines[::-1] if one.side == side), None)
        for key in ("saves", "shots", "save_share", "xg_against"):
            yield f"{side}_goalie_{key}_text", line and str(getattr(line, key))
    yield from _card(edition, str(chosen.get("play", "")))
    span = next((one for one in story.comparisons if one.period == chosen.get("period", 0)), None)
    yield "stats_period_text", span and span.name
    for name in STATS:
        stat = span and span.get(name)
        yield f"stats_{name}_label", stat and stat.label
        for side in SIDES:
            yield f"stats_{side}_{name}_text", stat and getattr(stat, f"{side}_text")
    yield from _lists(story, others)
    points = [one for one in story.talking_points if chosen.get("point", one.id) == one.id]
    yield "point_text", points[0].text if points else None


def _card(edition: Edition, play: str) -> Cells:
    """Of the chosen goal or shot, or else of the last goal."""
    goals, language = edition.story.scoring, edition.theme.language
    goal = next((one for one in goals[::-1] if play in ("", one.play)), None)
    cells = dict.fromkeys(("team", "name", "assists", "when", "strength", "xg", "before", "after"))
    if goal:
        cells = {key: getattr(goal, key) for key in cells} | {"assists": ", ".join(goal.assists)}
    elif shot := next((one for one in edition.frame.breakdown.shots if one.play == play), None):
        cells["team"] = getattr(edition.frame.standing, shot.side or "home")
        cells["when"] = words.when(shot.period_name, shot.time_left, language)
        cells |= {"name": shot.player_name, "xg": language.figure(shot.xg_text)}
    yield from ((f"goal_{key}_text", value) for key, value in cells.items())
    yield "goal_result", goal and goal.result


def _lists(story: Story, others: Sequence[OtherGame]) -> Cells:
    for n, goal in _numbered(story.scoring, GOALS):
        yield f"summary_{n}_text", goal and _line(goal)
    for n, turn in _numbered(story.key_plays, KEY_PLAYS):
        yield f"key_play_{n}_text", turn and f"{turn.when} {turn.what}, {turn.name} ({turn.team})"
        yield f"key_play_{n}_result", turn and turn.result
        yield f"key_play_{n}_before_text", turn and turn.before
        yield f"key_play_{n}_after_text", turn and turn.after
    for n, game in _numbered(others, OTHERS):
        yield f"other_{n}_text", game and _scoreline(game)
        yield f"other_{n}_stage_text", game and game.stage
    for n, point in _numbered(story.talking_points, POINTS):
        yield f"point_{n}_text", point and point.text


def _numbered[T](items: Sequence[T], count: int) -> Iterator[tuple[int, T | None]]:
    return ((n + 1, items[n] if n < len(items) else None) for n in range(count))


def _line(goal: Turn) -> str:
    assists = goal.assists and f"({', '.join(goal.assists)})"
    return " ".join(
        str(one) for one in (goal.when, goal.team, goal.name, assists, goal.strength) if one
    )


def _scoreline(game: OtherGame) -> str:
    if game.status == "pregame":
        return f"{game.away} - {game.home}"
    return f"{game.away} {game.away_score} - {game.home_score} {game.home}"
