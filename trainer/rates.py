"""The forecast's scoring rates, counted from games."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from hockey.features import COLUMN, REWARDS
from hockey.forecast.chain import LEAD, PHASES, Rates, phase_of
from hockey.forecast.situation import ENDGAME
from hockey.vocabulary import UNKNOWN
from trainer.dataset import Example

PRIOR_EVENTS = 30  # what the prior weighs in each rate
LEAGUE_EVENTS = 200  # and what the largest league's weighs in another's
PARENT_EVENTS = 1000  # and a parent's, in a fine-tuned bundle
SEASON_WEIGHT = 0.8
# Six goals a game and no score effects, for whatever the games say too little about.
PLAIN = Rates(
    goals=[[1 / 1250] * (2 * LEAD + 1) for _ in PHASES],
    pulls=[
        [0.6 / (left * deficit) if left <= ENDGAME else 0.0 for deficit in range(1, LEAD + 1)]
        for left in PHASES
    ],
    extra_attacker=1 / 500,
    empty_net=1 / 200,
)


def rates_by_league(examples: Sequence[Example], count: int, known: Sequence[Rates]) -> list[Rates]:
    """By league index, with a parent's `known`. A league starts from the largest one's, which are
    also those for a league that the model has never seen."""
    leagues = [[one for one in examples if one.league == index] for index in range(count)]
    largest = max(leagues, key=len)
    common = known[UNKNOWN] if known else fit_rates(largest)
    rates = [common]
    for index, games in enumerate(leagues[1:], 1):
        if index < len(known):
            rates.append(fit_rates(games, known[index], PARENT_EVENTS))
        elif games is largest and not known:
            rates.append(common)
        else:
            rates.append(fit_rates(games, _at_pace(common, games), LEAGUE_EVENTS))
    return rates


def _at_pace(rates: Rates, examples: Sequence[Example]) -> Rates:
    """The same, with goals as frequent as in these games."""
    goals = expected = float(PRIOR_EVENTS)
    for example in examples:
        timed = example.column("left")[:-1] * (1 - example.column("pulled")[:-1]) > 0
        goals += (example.column("reward")[1:] == REWARDS["goal"])[timed].sum()
        expected -= 2 * np.mean(rates.goals[-3:]) * np.diff(example.column("left"))[timed].sum()
    return replace(rates, goals=(np.array(rates.goals) * goals / expected).tolist())


def fit_rates(
    examples: Sequence[Example], prior: Rates = PLAIN, events: int = PRIOR_EVENTS
) -> Rates:
    """Each rate is events over exposure, shrunk to the prior's as if that had seen `events`.

    How a game stands after one play is taken to hold until the next, as the forecast takes it.
    """
    goals = np.zeros((2, 2, len(PHASES), 2 * LEAD + 1))  # events and exposure, by pulled
    pulls = np.zeros((2, len(PHASES), LEAD + 1))
    for example in examples:
        weight = SEASON_WEIGHT ** example.column("seasons_ago").max()
        before, after = example.rows[:-1].T, example.rows[1:].T
        left = before[COLUMN["left"]]
        seconds = (left - after[COLUMN["left"]]) * weight
        phase = phase_of((left + after[COLUMN["left"]]) / 2)
        lead = before[COLUMN["home_goals"]] - before[COLUMN["away_goals"]]
        lead = lead.clip(-LEAD, LEAD).astype(int)
        pulled = before[COLUMN["pulled"]].astype(int)
        scored = (after[COLUMN["reward"]] == REWARDS["goal"]) & (left > 0)
        for sign in (1, -1):
            cell = pulled, phase, sign * lead + LEAD
            np.add.at(goals[0], cell, weight * (scored & (after[COLUMN["side"]] == sign)))
            np.add.at(goals[1], cell, seconds * np.exp(sign * before[COLUMN["edge"]] / 2))
        np.add.at(pulls[0], (phase, abs(lead)), weight * (1 - pulled) * after[COLUMN["pulled"]])
        np.add.at(pulls[1], (phase, abs(lead)), (1 - pulled) * seconds)

    def shrunk(counts: np.ndarray, rate: object) -> np.ndarray:
        rate = np.array(rate)
        return (counts[0] + events) * rate / (counts[1] * rate + events)

    return Rates(
        goals=shrunk(goals[:, 0], prior.goals).tolist(),
        pulls=shrunk(pulls[..., 1:], prior.pulls).tolist(),
        extra_attacker=float(shrunk(goals[:, 1, :, :LEAD].sum((1, 2)), prior.extra_attacker)),
        empty_net=float(shrunk(goals[:, 1, :, LEAD:].sum((1, 2)), prior.empty_net)),
    )
