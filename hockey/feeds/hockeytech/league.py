"""What HockeyTech's answers do not say of a league: its rules, and what its scorers list."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from hockey.errors import RinkcastError
from hockey.files import parse_file
from hockey.game import PLAYOFF_RULES, Record, Rules

CLIENT_CODE = r"[a-z][a-z0-9_]{0,31}"
MAX_BYTES = 2**20


class League(Record, frozen=True):
    code: Annotated[str, Meta(pattern=rf"^{CLIENT_CODE}\Z")]  # the API's `client_code`
    rules: Rules = Rules()
    playoff_rules: Rules | None = None
    coverage: Literal["on_goal", "goals"] = "on_goal"

    def game_id(self, number: int | str) -> str:
        return f"{self.code}-{number}"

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
# Which seasons are playoffs, for files that do not say.
SEASONS = {PWHL.code: {season: season in (3, 6, 9) for season in range(1, 11)}}


def read_league(code: str, path: Path) -> League:
    """From a JSON file that has a league's fields, with or without its code."""

    def parse(text: str) -> League:
        try:
            fields = {"code": code} | msgspec.json.decode(text, type=dict)
            league = msgspec.convert(fields, League, strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            raise RinkcastError(f"not a league's rules: {error}") from error
        if league.code != code:
            raise RinkcastError(f"these are the rules of {league.code}, not of {code}")
        return league

    return parse_file(path, MAX_BYTES, parse)
