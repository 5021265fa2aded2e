"""Two of the VaRLAE's applications: expected goals and the forecast's edge."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engines.bundle import Sizes
from engines.network.layers import Lookup, Ramps, column, flag
from hockey.forecast.situation import REGULATION
from hockey.vocabulary import Vocabulary

FLAG = (0, 1)
GAP = (0, 1, 2, 3, 4, 6, 9, 14, 22, 40, 90)
LENGTH = (-100, -60, -25, 0, 25, 50, 70, 89, 100)
SHOT_KNOTS = {
    "distance": (0, 5, 8, 11, 14, 18, 23, 29, 36, 45, 55, 65, 90, 130, 190),
    "angle": (0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 110, 180),
    "x": (0, 25, 40, 55, 65, 73, 79, 83, 86, 89, 92),
    "width": (0, 3, 6, 10, 16, 23, 30, 42),
    "side": (-1, 1),
    "lead": (-3, -1, 0, 1, 3),
    "skaters": (3, 4, 5),
    "opponents": (3, 4, 5),
    "extra_attacker": FLAG,
    "second": (0, 1200, 1201, 2400, 2401, 3600, 3601),
    "period_clock": (0, 60, 1140, 1195, 1200),
    "seasons_ago": (0, 1, 2, 3, 4, 5),
    "defenceman": FLAG,
    "last_gap": GAP,
    "last_x": LENGTH,
    "last_y": (-42, -20, -6, 6, 20, 42),
    "last_travel": (0, 5, 12, 25, 50, 100, 180),
    "last_speed": (0, 2, 5, 10, 20, 40),
    "same_player": FLAG,
    "earlier_gap": (0, 3, 6, 12, 25, 60),
    "earlier_x": (-100, -25, 25, 100),
    "since_attempt": GAP,
    "attempt_distance": (0, 12, 25, 45, 70),
    "turn": (0, 10, 25, 50, 90, 150),
    "turn_speed": (0, 2, 6, 15, 30, 60),
    "attempts": (0, 1, 2, 5),
    "since_faceoff": (0, 3, 6, 10, 16, 25, 40, 70, 150),
    "faceoff_x": (-69, 0, 69),
    "faceoff_won": FLAG,
    "since_strength": (0, 5, 15, 40, 80, 120, 300),
    "men_before": (-1, 0, 1),
    "pressure": (-1, 0, 10, 30, 60),
}
# What the league's way of recording has changed the meaning of, from one season to the next
DRIFTING = ("distance", "since_attempt", "last_gap")
EMPTY_NET_KNOTS = {"distance": (0, 25, 50, 75, 110, 190), "angle": (0, 45, 90, 120)}
TALENT_FADE_YEARS = 4.0
TYPICAL_LOG_ODDS = -2.5
MIDDLE = 0.5  # above that: drawing log odds towards it leaves the sum of xG as it is
DROPOUT = 0.2
# As play and its recording move on, a model's extremes stop coming true. So with the time since
# training, log odds are drawn towards the typical, by this share in the end.
STALE_DOUBT, STALE_YEARS = 0.17, 1.3


class XgHead(nn.Module):
    """The log odds of a goal, from the shot, what led to it, the shooter's masked embedding and
    the LSTM's memory.

    The `drift` layers count only in a league's last full season of training and after it. Leagues,
    seasons and scorers who list no misses each have terms of their own, which start at nothing.
    The goalie plays no part: he is measured against these numbers.
    """

    typical: Tensor  # the mean of the ramps over the shots of training
    trust: Tensor  # the share of its log odds' distance from MIDDLE that is given out

    def __init__(self, vocabulary: Vocabulary, sizes: Sizes) -> None:
        super().__init__()
        players, hidden = vocabulary.player_count, sizes.shot_hidden
        shot_types = {"shot_type": vocabulary.shot_type_count}
        kinds = {
            **shot_types,
            "last_kind": vocabulary.kind_count,
            "earlier_kind": vocabulary.kind_count,
        }
        self.ramps = Ramps(SHOT_KNOTS)
        self.register_buffer("typical", torch.full([self.ramps.width], 0.5))
        self.register_buffer("trust", torch.ones(()))
        self.shot = nn.Linear(self.ramps.width, hidden)
        self.kinds = Lookup(kinds, hidden, spread=0.01)
        self.drifting = Ramps({name: SHOT_KNOTS[name] for name in DRIFTING})
        self.drift = nn.Linear(self.drifting.width, hidden, bias=False)
        nn.init.normal_(self.drift.weight, std=0.03)
        self.drift_by_type = Lookup(shot_types, hidden, spread=0.01)
        self.embedding = nn.Linear(sizes.latents[-1], hidden, bias=False)
        nn.init.zeros_(self.embedding.weight)  # the head first learns from shots alone
        self.memory = nn.Linear(sizes.memory, hidden, bias=False)
        nn.init.zeros_(self.memory.weight)
        recordings = {"league": len(vocabulary.leagues) + 1, "on_goal": 2}
        self.recording = Lookup(recordings, hidden, spread=0)
        self.local = Lookup(
            recordings | {"season": vocabulary.season_count}, self.ramps.width + 1, 0
        )
        self.out = nn.Sequential(
            nn.SiLU(), nn.Linear(hidden, hidden // 2), nn.SiLU(), nn.Linear(hidden // 2, 1)
        )
        self.talent = Lookup({"player": players}, 1, spread=0)
        # Too rare, and too unlike other shots, to leave to the network. Both start near the truth.
        self.on_goal = nn.Parameter(torch.tensor([0.4, 4.5, 0.25]))  # any, empty net, penalty shot
        self.penalty_shot = nn.Parameter(torch.tensor(-0.9))
        ramps = Ramps(EMPTY_NET_KNOTS)
        self.empty_net = nn.Sequential(ramps, nn.Linear(ramps.width, 1))
        nn.init.constant_(self.empty_net.get_parameter("1.weight"), -0.7)
        nn.init.constant_(self.empty_net.get_parameter("1.bias"), 3.0)

    def forward(self, rows: Tensor, z: Tensor, memory: Tensor) -> Tensor:
        """`rows` is [N, COLUMNS], `z` [N, Z] and `memory` [N, M]. Gives [N]."""
        ramps = self.ramps(rows) - self.typical
        hidden = self.shot(ramps) + self.kinds(rows) + self.recording(rows)
        drift = self.drift(self.drifting(rows) - 0.5) + self.drift_by_type(rows)
        hidden = torch.where(flag(rows, "seasons_ago"), hidden, hidden + drift)
        hidden = hidden + self.embedding(z) + self.memory(memory)
        slopes, level = self.local(rows).split([self.ramps.width, 1], 1)
        local = (slopes * ramps).sum(1, keepdim=True) + level
        years = column(rows, "years_stale")[:, None]
        talent = torch.exp(years * (-1 / TALENT_FADE_YEARS)) * self.talent(rows)
        fresh = 1 - STALE_DOUBT + STALE_DOUBT * torch.exp(years * (-1 / STALE_YEARS))
        at_goalie, at_net, alone = (column(rows, "on_goal")[:, None] * self.on_goal).split(1, 1)
        hidden = F.dropout(self.out[0](hidden), DROPOUT, self.training)
        above = MIDDLE + self.trust * (self.out[1:](hidden) + local + talent - MIDDLE)
        logits = TYPICAL_LOG_ODDS + at_goalie + fresh * above
        logits = torch.where(flag(rows, "empty_net"), self.empty_net(rows) + at_net, logits)
        return torch.where(flag(rows, "penalty_shot"), self.penalty_shot + alone, logits)[:, 0]


class EdgeHead(nn.Module):
    """Moves the pregame edge towards the team that has had the better of the chances.

    Whether a shot went in is left to the chain, so a goal cannot count against its scorer here.
    """

    def __init__(self) -> None:
        super().__init__()
        # Soft-plus of: the worth of an xG, of an attempt, and of a game spent a goal ahead
        self.worth = nn.Parameter(torch.tensor([-3.9, -6.5, -4.0]))

    def forward(self, rows: Tensor, xg: Tensor, form: Tensor) -> tuple[Tensor, Tensor]:
        """`rows` is [T, B, COLUMNS], `xg` [T, B] and `form` [B]. Gives the edge and the form."""
        of_xg, of_attempt, of_lead = F.softplus(self.worth)
        at_goalie = column(rows, "rated") * (1 - column(rows, "empty_net"))
        # A team that leads sits back, and is outshot without being worse.
        ahead = column(rows, "lead").clamp(-2, 2) * column(rows, "gap") * (of_lead / REGULATION)
        shown = column(rows, "side") * (at_goalie * (of_xg * xg + of_attempt) + ahead)
        forms = form + (shown.cumsum(0) if len(shown) > 1 else shown)  # a sum can import as a loop
        return column(rows, "edge") + forms.clamp(-0.5, 0.5), forms[-1]
