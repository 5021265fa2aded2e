"""What a role in a play says of a player, as soft counts that add up to his profile."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from engines.bundle import Sizes
from engines.network.layers import Lookup, Ramps, column
from engines.network.varlae import OBSERVED
from hockey.features import REWARDS
from hockey.parts import COUNTS, ROLES
from hockey.vocabulary import Vocabulary

HIDDEN = 192  # of the metric
SEEN = {name: knots for name, knots in OBSERVED.items() if name != "side"} | {
    "x": (-100, -89, -75, -50, -25, 0, 25, 40, 50, 60, 70, 80, 89, 100),
    "y": (-42, -30, -20, -10, -3, 3, 10, 20, 30, 42),
    # The best line starts a period, and the first unit a power play.
    "second": (0, 5, 40, 1200, 1205, 1240, 2400, 2405, 2440, 3300, 3600, 3640, 3900),
    "since_faceoff": (0, 5, 15, 40),
}
ADVANTAGE = {"advantage": (-120, -90, -60, -1, 0, 1, 60, 90, 120)}


class StylesHead(nn.Module):
    def __init__(self, vocabulary: Vocabulary, sizes: Sizes) -> None:
        super().__init__()
        width, counts = sizes.styles, len(COUNTS) + sizes.styles
        self.seen, self.advantage = Ramps(SEEN), Ramps(ADVANTAGE)
        self.play = nn.Linear(self.seen.width + self.advantage.width + sizes.latents[-1], width)
        self.part = nn.Parameter(0.7 * torch.randn(vocabulary.action_count * len(ROLES), 2 * width))
        self.shot = Lookup({"shot_type": vocabulary.shot_type_count, "reward": len(REWARDS)}, width)
        self.out = nn.Linear(width, width)
        nn.init.constant_(self.out.bias, -2.0)
        self.plain = nn.Linear(counts, sizes.profile)
        self.bent = nn.Sequential(
            *(nn.Linear(counts, HIDDEN), nn.SiLU(), nn.Dropout(0.1)),
            *(nn.Linear(HIDDEN, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, sizes.profile)),
        )

    def forward(self, rows: Tensor, z: Tensor, roles: Tensor) -> Tensor:
        """`rows` is [N, COLUMNS], `z` the prior's mean, and `roles` [N]. Gives [N, styles]."""
        parts = column(rows, "action").long() * len(ROLES) + roles.long()
        scale, shift = self.part.index_select(0, parts).split(self.out.in_features, 1)
        ramps = torch.cat(
            [self.seen(rows), self.advantage(rows * column(rows, "side")[:, None])], 1
        )
        play = self.play(torch.cat([4 * ramps - 2, z], 1))
        return F.softplus(self.out(F.relu(play * scale + shift + self.shot(rows))))

    def profile(self, excess: Tensor) -> Tensor:
        """From how far a player's COUNTS and soft counts are above the usual, to a unit vector."""
        return F.normalize(self.plain(4 * excess) + self.bent(4 * excess))
