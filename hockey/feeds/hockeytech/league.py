"""What HockeyTech's answers do not say of a league: its rules, and what its scorers list."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from hockey.game import PLAYOFF_RULES, Record, Rules

CLIENT_CODE = r"[a-z][a-z0-9_]{0,31}"


class League(Record, frozen=True):
    code: Annotated[str, Meta(pattern=rf"^{CLIENT_CODE}\Z")]  # the API's `client_code`
    rules: Rules = Rules()
    playoff_rules: Rules | None = None
    coverage: Literal["on_goal", "goals"] = "on_goal"

    def rules_of(self, playoffs: bool) -> Rules:
        """Unless they are given, playoffs have full periods of five on five until a goal."""
        if not playoffs:
            return self.rules
        return self.playoff_rules or replace(
            self.rules,
            overtime_seconds=min(self.rules.period_seconds, PLAYOFF_RULES.overtime_seconds),
            overtime_skaters=PLAYOFF_RULES.overtime_skaters,
            shootout=False,
            draws=False,
        )


PWHL = League("pwhl", Rules(shootout_rounds=5, short_handed_goal_ends_minor=True))
KNOWN = {PWHL.code: PWHL}
PLAYOFF_SEASONS = {PWHL.code: (3, 6, 9)}  # for files that do not say
