"""A game's plays joined and added up: what charts draw and commentators ask for."""

from collections.abc import Iterable
from itertools import accumulate
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from hockey.game import GAME_END, LAST_PERIOD, Header, Outcome, Rules, Side, other
from hockey.rink import HALF_LENGTH, HALF_WIDTH
from hockey.scoreboard import Strength, clock_face
from streaming.gateway.state import words
from streaming.gateway.state.versions import Career, Run
from streaming.records import ForecastRecord, GameRecord, GoalFacts, ShotFacts, XgRecord, joined

TOLERANCE = 1e-4  # to which two scorings of the same plays agree
Elapsed = Annotated[int, Meta(description="Seconds of play since the opening faceoff.")]


class Moment(Struct, gc=False):
    """A play, with the score and the forecast after it."""

    play: str
    period: int
    elapsed: Elapsed
    period_name: str
    time_left: str
    action: str
    outcome: Outcome | None
    side: Side | None
    player: str | None
    player_name: str | None
    home_score: int
    away_score: int
    home_win: float
    draw: float
    opponent_name: str | None
    minutes: int | None
    goal: GoalFacts | None
    home_win_text: str


if TYPE_CHECKING:

    class _Shot(ShotFacts, Moment): ...

else:
    _Shot = joined(Moment, ShotFacts)


class Shot(_Shot):
    """A listed, unblocked attempt outside a shootout, with both teams' totals after it."""

    xg_text: str


class Correction(Struct, gc=False):
    """A play that the feed changed, withdrew, or inserted before later ones."""

    play: str
    change: Literal["changed", "withdrawn", "inserted"]
    was: Moment | None


class Split(Struct, kw_only=True, gc=False):
    """The xG and the shots are null where the feed lists only goals."""

    home_xg: float | None = 0
    away_xg: float | None = 0
    home_shots: int | None = 0
    away_shots: int | None = 0
    home_goals: int = 0
    away_goals: int = 0
    home_on_goal: int | None = 0
    away_on_goal: int | None = 0
    best_chance: Annotated[str | None, Meta(description="The shot with the highest xG.")] = None


class PeriodSplit(Split, gc=False):
    period: int
    name: str
    start: Elapsed
    seconds: int


class StrengthSplit(Split, gc=False):
    """Each team's own situation: `power_play` is the xG that it made on its power plays."""

    strength: Strength


class Shooter(Struct, gc=False):
    player: str
    name: str | None
    side: Side
    xg: float = 0
    shots: int = 0
    goals: int = 0


class Goalie(Struct, gc=False):
    player: str
    name: str | None
    side: Side
    xg_against: float = 0
    saves: int = 0
    goals_against: int = 0
    saved_above_expected: float = 0
    saved_above_expected_text: str = ""


class News(Struct, gc=False):
    """A shot or goal that came while the game was being followed."""

    play: str
    rev: Annotated[int, Meta(description="At which it was first told, under whatever id.")]


class Breakdown(Struct, gc=False):
    complete: Annotated[
        bool, Meta(description="False, with every list below empty, if plays are missing.")
    ] = False
    timeline: list[Moment] = []
    shots: list[Shot] = []
    goals: Annotated[list[Moment], Meta(description="Without the shootout's.")] = []
    corrections: list[Correction] = []
    xg_by_period: list[PeriodSplit] = []
    xg_by_strength: list[StrengthSplit] = []
    xg_by_player: list[Shooter] = []
    goalies: list[Goalie] = []
    boards: Annotated[
        tuple[float, float],
        Meta(description="The x of the rink's end and the y of its side, as a shot's."),
    ] = HALF_LENGTH, HALF_WIDTH
    news: Annotated[list[News], Meta(description="Of the last 15 minutes, as they came.")] = []


_copied = attrgetter(*Moment.__struct_fields__[3:-1])  # all between `elapsed` and the text
_shot_fields = attrgetter(*ShotFacts.__struct_fields__)


def break_down(standing: GameRecord, run: Run) -> Breakdown:
    """The plays behind a `game` record, or nothing unless they are exactly its own."""
    if standing.play is not None and standing.play not in run.forecasts.by_play:
        return Breakdown()
    if standing.rev < max(run.forecasts.floor, run.xg.floor):
        return Breakdown()
    header = standing.read_header()
    rules = header.rules
    careers = run.careers(standing.rev)
    forecasts = [career.record for career in careers if not career.withdrawn]
    xg = run.xg.at(standing.rev)
    if not _agree(standing, header, forecasts, xg):
        return Breakdown()
    forecasts = [forecast for forecast in forecasts if _was_played(forecast, standing, rules)]
    starts = _starts(rules)
    timeline = [_moment(Moment, forecast, starts) for forecast in forecasts]
    shots = [
        _moment(Shot, forecast, starts, *_shot_fields(shot), words.shot_xg(shot.xg))
        for forecast in forecasts
        if (shot := xg.get(forecast.play))
    ]
    goals = [
        moment
        for moment in timeline
        if moment.outcome == "goal" and not rules.is_shootout(moment.period)
    ]
    plays = Breakdown(
        complete=True,
        timeline=timeline,
        shots=shots,
        goals=goals,
        corrections=_corrections(careers, starts),
        xg_by_period=_by_period(rules, standing.period, starts, shots, goals),
        xg_by_strength=[
            _split(StrengthSplit(name), [shot for shot in shots if shot.strength == name])
            for name in get_args(Strength)
        ],
        xg_by_player=by_player(shots, goals),
        goalies=by_goalie(shots),
        boards=header.rink.standard(header.rink.length / 2, header.rink.width / 2),
    )
    if standing.home_xg is None:
        plays.xg_by_strength, plays.xg_by_player = [], []
        for split in plays.xg_by_period:
            split.home_xg = split.away_xg = split.home_shots = split.away_shots = None
            split.home_on_goal = split.away_on_goal = None
    return plays


def _was_played(forecast: ForecastRecord, standing: GameRecord, rules: Rules) -> bool:
    """A play at a time that the game cannot have is in no chart."""
    return forecast.period <= standing.period and not rules.overruns(
        forecast.period, forecast.clock
    )


def _agree(
    standing: GameRecord, header: Header, forecasts: list[ForecastRecord], xg: dict[str, XgRecord]
) -> bool:
    """The topics arrive apart, so half of a correction may be here and half on its way."""
    shots = [each for each in forecasts if header.has_xg(each.action, each.period)]
    if len(forecasts) != standing.plays or len(shots) != len(xg):
        return False
    if not forecasts:
        return True
    if any(shot.play not in xg or xg[shot.play].facts != shot.facts for shot in shots):
        return False
    played = (each for each in forecasts[::-1] if _was_played(each, standing, header.rules))
    last = next(played, forecasts[-1])
    totals = (xg[shots[-1].play].home_xg, xg[shots[-1].play].away_xg) if shots else (0, 0)
    return (
        (last.play, last.period, last.clock) == (standing.play, standing.period, standing.clock)
        and (last.home_score, last.away_score) == (standing.home_score, standing.away_score)
        and abs(forecasts[-1].home_win - standing.home_win) < TOLERANCE
        and abs(totals[0] - (standing.home_xg or 0)) < TOLERANCE
        and abs(totals[1] - (standing.away_xg or 0)) < TOLERANCE
    )


def _starts(rules: Rules) -> list[int]:
    """When each period starts, indexed by its number."""
    return [0, *accumulate(map(rules.length, range(1, LAST_PERIOD)), initial=0)]


def _moment[M: Moment](kind: type[M], forecast: ForecastRecord, starts: list[int], *more: Any) -> M:
    elapsed = starts[forecast.period] + forecast.clock
    settled = forecast.action == GAME_END and not forecast.home_win % 1
    rest: Any = *_copied(forecast), words.percent(forecast.home_win, settled), *more
    return kind(forecast.play, forecast.period, elapsed, *rest)


def _corrections(careers: list[Career], starts: list[int]) -> list[Correction]:
    corrections = []
    earliest_after = float("inf")
    for record, withdrawn, was, first_rev in reversed(careers):
        if withdrawn:
            corrections.append(
                Correction(record.play, "withdrawn", _moment(Moment, record, starts))
            )
        elif was:
            corrections.append(Correction(record.play, "changed", _moment(Moment, was, starts)))
        else:
            if first_rev > earliest_after:
                corrections.append(Correction(record.play, "inserted", None))
            earliest_after = min(earliest_after, first_rev)
    return corrections[::-1]


def _split[S: Split](split: S, shots: list[Shot], goals: Iterable[Moment] | None = None) -> S:
    home, away = ([shot.xg for shot in shots if shot.side == side] for side in get_args(Side))
    split.home_xg, split.home_shots = sum(home), len(home)
    split.away_xg, split.away_shots = sum(away), len(away)
    for goal in shots if goals is None else goals:
        if goal.outcome == "goal":
            split.home_goals += goal.side == "home"
            split.away_goals += goal.side == "away"
    saved = [shot.side for shot in shots if shot.outcome == "saved"]
    split.home_on_goal = split.home_goals + saved.count("home")
    split.away_on_goal = split.away_goals + saved.count("away")
    split.best_chance = max(shots, key=attrgetter("xg")).play if shots else None
    return split


def _by_period(
    rules: Rules, current: int, starts: list[int], shots: list[Shot], goals: list[Moment]
) -> list[PeriodSplit]:
    """Regulation's periods from the start, and each overtime once it has begun."""
    return [
        _split(
            PeriodSplit(n, clock_face(rules, n, 0)[0], starts[n], rules.length(n)),
            [shot for shot in shots if shot.period == n],
            [goal for goal in goals if goal.period == n],
        )
        for n in range(1, max(current, rules.periods) + 1)
        if not rules.is_shootout(n)
    ]


def by_player(shots: list[Shot], goals: list[Moment]) -> list[Shooter]:
    """Highest xG first. Goals are counted apart, since a feed may have a goal without its shot."""
    shooters: dict[str, Shooter] = {}
    for play in (*shots, *goals):
        if play.player is None or play.side is None:
            continue
        if play.player not in shooters:
            shooters[play.player] = Shooter(play.player, play.player_name, play.side)
        shooter = shooters[play.player]
        if isinstance(play, Shot):
            shooter.xg += play.xg
            shooter.shots += 1
        else:
            shooter.goals += 1
    return sorted(shooters.values(), key=lambda shooter: -shooter.xg)


def by_goalie(shots: list[Shot]) -> list[Goalie]:
    """The last to face a shot comes last. xG counts misses too, so xG against must."""
    goalies: dict[str, Goalie] = {}
    for shot in shots:
        if shot.goalie is None or shot.side is None or shot.strength == "empty_net":
            continue
        goalie = goalies.pop(shot.goalie, None)
        goalie = goalie or Goalie(shot.goalie, shot.goalie_name, other(shot.side))
        goalie.xg_against += shot.xg
        goalie.saves += shot.outcome == "saved"
        goalie.goals_against += shot.outcome == "goal"
        goalie.saved_above_expected = goalie.xg_against - goalie.goals_against
        goalie.saved_above_expected_text = words.signed(goalie.saved_above_expected)
        goalies[shot.goalie] = goalie
    return list(goalies.values())
