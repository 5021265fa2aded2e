"""The forecast's scoring rates, counted from games."""

from collections.abc import Sequence

import numpy as np

from hockey.features import COLUMN, REWARDS
from hockey.forecast.chain import LEAD, PHASES, Rates
from hockey.forecast.situation import ENDGAME
from trainer.dataset import Example

PRIOR_EVENTS = 30  # what the prior weighs in each rate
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
        phase = np.searchsorted(PHASES, (left + after[COLUMN["left"]]) / 2)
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
