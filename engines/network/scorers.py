"""Who scores next: equation 1 for a goal that has yet to happen, with each skater's form.

B is games, and R the seats of a team. The axis of 2 is home and away.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engines.bundle import Sizes
from engines.network.layers import Ramps, column
from engines.network.varlae import Context, ContextEncoder, Ladder, PlayerDecoder
from hockey.features import COLUMN, COLUMNS, REWARDS
from hockey.forecast.situation import REGULATION
from hockey.game import SHOT
from hockey.lineup import FORM, NEVER, SEAT
from hockey.vocabulary import Vocabulary

HIDDEN = 24
GOAL = {"shot_type": 1, "reward": REWARDS["goal"], "x": 70, "gap": 30, "skaters": 5, "opponents": 5}
STANDING = {  # as a team sees it
    "lead": (-3, -1, 0, 1, 3),
    "advantage": (-300, -120, -40, 0, 40, 120, 300),
    "pulled": (-1, 0, 1),  # its own goalie, or the other
    "tie": (-0.3, 0, 0.3),  # in overtime, this tells of a power play
    "edge": (-1, 1),
    "left": (0, 90, 240, 600, 1800, REGULATION),
    "overtime": (0, 1),
}
AT_FIRST = {"advantage": 0.08, "edge": 1.0}  # what each of their ramps is worth to a team
TONIGHT = {
    "attempts": (0, 2, 5, 12),
    "danger": (0, 0.5, 1.5, 4),
    "power_play": (0, 1, 3, 8),
    "plays": (0, 1, 5, 30),
    "seen": (-1500, -300, -120, -45, -15, -1, 0),
    "boxed": (0, 1, 120, 600),
    "defenceman": (0, 1),
}


class ScorersHead(nn.Module):
    """The chance that each team scores next, times that of each of its skaters."""

    goal: Tensor
    placing: Tensor
    signs: Tensor
    times: Tensor

    def __init__(self, vocabulary: Vocabulary, sizes: Sizes) -> None:
        super().__init__()
        goal = torch.zeros(2, len(COLUMNS))
        for name, value in (GOAL | {"action": vocabulary.action_index[SHOT]}).items():
            goal[:, COLUMN[name]] = value
        goal[:, COLUMN["side"]] = signs = torch.tensor([1.0, -1.0])
        varying = [COLUMN[name] for name in ("lead", "skaters", "opponents", "second")]
        times = torch.tensor([float(name in ("seen", "boxed")) for name in SEAT])
        constants = {"goal": goal, "placing": torch.eye(len(COLUMNS))[varying]}
        for name, constant in (constants | {"signs": signs, "times": times}).items():
            self.register_buffer(name, constant, persistent=False)

        z = sizes.latents[-1]
        self.standing, self.tonight = Ramps(STANDING, [*STANDING]), Ramps(TONIGHT, SEAT)
        self.team = nn.Linear(self.standing.width + z, 1 + z + HIDDEN)
        self.memory = nn.Linear(sizes.memory, 2 * (1 + z + HIDDEN), bias=False)
        self.skater = nn.Linear(self.tonight.width + len(FORM) + 1, 1 + HIDDEN)
        self.out = nn.Linear(HIDDEN, 1, bias=False)
        with torch.no_grad():  # untrained, it goes by the edge, power plays and scoring records
            self.team.weight[: 1 + z] = self.skater.weight[0] = 0
            self.team.bias[:] = self.memory.weight[:] = self.out.weight[:] = 0
            ramps = [name for name, knots in STANDING.items() for _ in knots[1:]]
            self.team.weight[0, : len(ramps)] = torch.tensor([AT_FIRST.get(n, 0) for n in ramps])
            self.skater.weight[0, self.tonight.width + FORM.index("worth_long")] = 1

    def forward(
        self,
        parts: tuple[ContextEncoder, Ladder, PlayerDecoder],
        rows: Tensor,
        memory: Tensor,
        edge: Tensor,
        now: Tensor,
        seats: Tensor,
    ) -> Tensor:
        """Log chances, [B, 2, R]. `rows` are the latest, [B, COLUMNS], `memory` is the LSTM's after
        them, `edge` and the game second are [B], and `seats` is [B, 2, R, SEAT]."""
        encoder, ladder, decoder = parts
        lead = column(rows, "home_goals") - column(rows, "away_goals")
        tie = column(rows, "tie_won") + (column(rows, "tie_open") + column(rows, "tie_stays")) / 2
        pulled = column(rows, "pulled") * -lead.clamp(-1, 1)
        sided = torch.stack([lead, column(rows, "advantage"), pulled, tie - 0.5, edge], 1)
        sided = sided[:, None] * self.signs[:, None]
        shared = torch.stack([column(rows, "left"), column(rows, "overtime")], 1)
        shared = shared[:, None] * self.signs[:, None].abs()

        men = sided[..., 1].clamp(-1, 1)
        varying = [sided[..., 0], -F.relu(-men), -F.relu(men), REGULATION - shared[..., 0]]
        goal = (self.goal + torch.stack(varying, 2) @ self.placing).flatten(0, 1)
        state = torch.cat(
            [encoder.observation(goal), memory.repeat(1, 2).view(-1, memory.shape[1])], 1
        )
        reward = encoder.reward(column(goal, "reward").long())
        z = ladder.expected(Context(state, encoder.action(goal), reward, state, state))  # (3)
        z = z.view(-1, 2, z.shape[1])

        team = self.team(torch.cat([self.standing(torch.cat([sided, shared], 2)), z], 2))
        team = team + self.memory(memory).view(-1, 2, team.shape[2])
        share, turn, mood = team.split([1, z.shape[2], HIDDEN], 2)
        seats = seats - now[:, None, None, None] * self.times
        players = seats[..., SEAT.index("player")].long()
        vectors = encoder.vectors(players)
        named = vectors @ z[..., None] + decoder.bias(players)  # (4)
        facts = torch.cat([self.tonight(seats), seats[..., -len(FORM) :], named / 3], 3)
        plain, hidden = self.skater(facts).split([1, HIDDEN], 3)
        logits = plain + self.out(F.silu(hidden + mood[:, :, None])) + vectors @ turn[..., None] / 9
        there = (seats[..., SEAT.index("dressed")] > 0) & (
            seats[..., SEAT.index("boxed")] < NEVER / 2
        )
        return share.log_softmax(1) + logits[..., 0].masked_fill(~there, -1e4).log_softmax(2)
