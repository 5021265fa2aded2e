"""A game's state in one theme."""

from typing import Annotated, Any, NamedTuple
from weakref import WeakKeyDictionary

from msgspec import Meta, Struct
from msgspec.structs import asdict

from hockey.game import Side
from streaming.gateway.state.history import Frame
from streaming.gateway.state.words import Words
from streaming.gateway.story.points import TalkingPoint, points_of
from streaming.gateway.story.stats import Comparison, GoalieLine, comparisons_of, goalie_lines
from streaming.gateway.story.telling import Telling
from streaming.gateway.story.turns import Turn, turns_of
from streaming.gateway.style.themes import Look, TeamLook, Theme


class Story(Struct, gc=False):
    text: Words
    theme: Look
    teams: dict[Side, TeamLook]
    scoring: Annotated[list[Turn], Meta(description="The goals, without a shootout's.")]
    key_plays: Annotated[list[Turn], Meta(description="The greatest swing first.")]
    comparisons: list[Comparison]
    goalie_lines: Annotated[list[GoalieLine], Meta(description="Each team's latest is its last.")]
    talking_points: Annotated[list[TalkingPoint], Meta(description="The best first.")]


_stories: WeakKeyDictionary[Frame, dict[Theme, Story]] = WeakKeyDictionary()


class Edition(NamedTuple):
    frame: Frame
    theme: Theme

    @property
    def story(self) -> Story:
        """Worked out once for all who ask."""
        stories = _stories.setdefault(self.frame, {})
        if self.theme not in stories:
            telling = Telling(self.frame.standing, self.frame.breakdown, self.theme)
            comparisons = comparisons_of(telling)
            stories[self.theme] = Story(
                telling.text,
                self.theme.look,
                telling.teams,
                *turns_of(telling),
                comparisons,
                goalie_lines(telling),
                points_of(telling, comparisons[0] if comparisons else None),
            )
        return stories[self.theme]

    @property
    def fields(self) -> dict[str, Any]:
        return self.frame.fields | asdict(self.story)

    @property
    def id(self) -> str:
        return f"{self.frame.id}-{self.theme.digest}"
