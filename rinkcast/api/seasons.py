"""Skaters, goalies and teams over many games, added up from the table of plays."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.compute import field

from hockey.errors import RinkcastError
from hockey.game import BLOCKED_SHOT, SHOT
from rinkcast.api import PathLike, Paths
from rinkcast.api.plays import score

NEEDED = (
    *("game", "period_name", "action", "outcome", "strength", "xg", "win_added"),
    *("team", "opposing_team", "player", "player_name", "position", "goalie", "goalie_name"),
)
TEXT, REAL = pa.string(), pa.float64()
OF_RESULTS = {
    **dict.fromkeys(("home", "away"), TEXT),
    **dict.fromkeys(("home_score", "away_score", "score_1_chance"), REAL),
}
# An older or narrower table lacks these.
OPTIONAL = {"league": TEXT, "draw_added": REAL} | OF_RESULTS
READ = {name: REAL if name in ("xg", "win_added") else TEXT for name in NEEDED} | OPTIONAL
RESULTS = {"wins": 1, "losses": -1, "draws": 0}  # by the sign of the margin
Plays = Paths | Any  # game files or folders, or what `score` gave: in Arrow, pandas or Polars


def skaters(plays: Plays, by_strength: bool = False, model: PathLike | None = None) -> pa.Table:
    """Each skater's own attempts, and what all his plays did to his team's chance of winning."""
    rows = _timed(_read(plays, model))
    leagues = rows["league"].fill_null("")
    player, goalie = (
        pc.binary_join_element_wise(leagues, rows[role], "\n") for role in ("player", "goalie")
    )
    rows = rows.filter(pc.invert(pc.is_in(player, goalie.drop_null().unique())))
    rows = rows.filter(field("player").is_valid() & pc.coalesce(field("position") != "G", True))
    about = {"name": rows["player_name"], "team": rows["team"], "position": rows["position"]}
    table = _add_up("player", rows["player"], about, rows, _attack(rows), by_strength)
    return table.sort_by([("xg", "descending"), ("player", "ascending")])


def goalies(plays: Plays, by_strength: bool = False, model: PathLike | None = None) -> pa.Table:
    """The shots that each goalie faced. Misses count towards xG against, as they do towards xG."""
    rows = _timed(_read(plays, model)).filter(
        field("goalie").is_valid() & (field("strength") != "empty_net")
    )
    faced = _attack(rows := _from_the_other_side(rows))
    counts = {f"{name}_against": faced[name] for name in ("shots", "goals", "xg")}
    counts["saves"] = _count(pc.equal(rows["outcome"], "saved"))
    counts["saved_above_expected"] = pc.negate(faced["goals_above_expected"])
    counts["win_added"] = faced["win_added"]
    about = {"name": rows["goalie_name"], "team": rows["team"]}
    table = _add_up("player", rows["goalie"], about, rows, counts, by_strength)
    return table.sort_by([("saved_above_expected", "descending"), ("player", "ascending")])


def teams(plays: Plays, by_strength: bool = False, model: PathLike | None = None) -> pa.Table:
    """Each team's attempts, for and against, and its results unless they are split by strength."""
    ours = _timed(whole := _read(plays, model))
    rows = pa.concat_tables([ours, _from_the_other_side(ours)])
    own = pa.array([True] * len(ours) + [False] * len(ours), pa.bool_())
    attack, counts = _attack(rows), {}
    for name in ("attempts", "shots", "goals", "xg"):
        counts[f"{name}_for"] = pc.if_else(own, attack[name], 0)
        counts[f"{name}_against"] = pc.if_else(own, 0, attack[name])
    above = attack["goals_above_expected"]
    counts["goals_above_expected"] = pc.if_else(own, above, 0)
    counts["saved_above_expected"] = pc.if_else(own, 0, pc.negate(above))
    counts["win_added"] = attack["win_added"]
    table = _add_up("team", rows["team"], {}, rows, counts, by_strength)
    if not by_strength:
        table = _with_results(table, whole)
    return table.sort_by([("xg_for", "descending"), ("team", "ascending")])


def _with_results(teams: pa.Table, plays: pa.Table) -> pa.Table:
    """A game is over once its final score is certain. Null if the table does not tell."""
    told = not any(plays[name].null_count for name in OF_RESULTS)
    finals = plays.filter(field("score_1_chance") == 1).to_pylist() if told else []
    results: Counter[tuple[Any, ...]] = Counter()
    for final in {row["game"]: row for row in finals}.values():
        sign = np.sign(final["home_score"] - final["away_score"])
        results.update(
            [(final["league"], final["home"], sign), (final["league"], final["away"], -sign)]
        )
    keys = list(zip(teams["league"].to_pylist(), teams["team"].to_pylist(), strict=True))
    for name, sign in RESULTS.items():
        counts = [results[*key, sign] if told else None for key in keys]
        teams = teams.append_column(name, pa.array(counts, pa.int64()))
    return teams


def _read(plays: Plays, model: PathLike | None) -> pa.Table:
    table = pa.table(plays) if hasattr(plays, "__arrow_c_stream__") else score(plays, model)
    if missing := [name for name in NEEDED if name not in table.column_names]:
        raise RinkcastError(f"the table lacks {', '.join(missing)}; give one that `score` made")
    for name in OPTIONAL.keys() - table.column_names:
        table = table.append_column(name, pa.nulls(len(table)))
    return table.select(list(READ)).cast(pa.schema(READ))


def _timed(plays: pa.Table) -> pa.Table:
    """Those that a team made before any shootout."""
    return plays.filter(field("team").is_valid() & (field("period_name") != "SO"))


def _from_the_other_side(rows: pa.Table) -> pa.Table:
    """The same plays, as the team that defends against them sees them."""
    strength = rows["strength"]
    swapped = pc.if_else(pc.equal(strength, "short_handed"), "power_play", strength)
    changed = {
        "team": rows["opposing_team"],
        "win_added": pc.negate(pc.add(rows["win_added"], rows["draw_added"].fill_null(0))),
        "strength": pc.if_else(pc.equal(strength, "power_play"), "short_handed", swapped),
    }
    return pa.table({name: changed.get(name, rows[name]) for name in rows.column_names})


def _count(flags: pa.ChunkedArray) -> pa.ChunkedArray:
    return flags.fill_null(False).cast(pa.int64())


def _attack(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    """A goal that has no xG counts as a goal, and not as one above expected."""
    goals = _count(pc.equal(rows["outcome"], "goal"))
    return {
        "attempts": _count(pc.is_in(rows["action"], pa.array([SHOT, BLOCKED_SHOT]))),
        "shots": _count(pc.equal(rows["action"], SHOT)),
        "goals": goals,
        "xg": rows["xg"].fill_null(0),
        "goals_above_expected": pc.subtract(goals, rows["xg"]).fill_null(0),
        "win_added": rows["win_added"],
    }


def _add_up(
    key: str,
    ids: pa.ChunkedArray,
    about: dict[str, pa.ChunkedArray],
    rows: pa.Table,
    counts: dict[str, pa.ChunkedArray],
    by_strength: bool,
) -> pa.Table:
    keys = {key: ids} | ({"strength": rows["strength"]} if by_strength else {})
    ways = [
        *((name, "last") for name in about),
        ("games", "count_distinct"),
        *((name, "sum") for name in counts),
    ]
    table = pa.table(keys | about | {"games": rows["game"], "league": rows["league"]} | counts)
    sums = table.group_by([*keys, "league"], use_threads=False).aggregate(ways)
    names = {name: name for name in keys} | {f"{name}_{way}": name for name, way in ways}
    names["league"] = "league"  # an id means something only within it
    return sums.select(list(names)).rename_columns(list(names.values()))
