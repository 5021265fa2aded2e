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


class StylesHead(nn.Module):
    def __init__(self, vocabulary: Vocabulary, sizes: Sizes) -> None:
        super().__init__()
        self.observation = Ramps({name: OBSERVED[name] for name in OBSERVED if name != "side"})
        self.play = nn.Linear(self.observation.width + sizes.latents[-1], sizes.styles)
        self.part = nn.Embedding(vocabulary.action_count * len(ROLES), sizes.styles)
        self.shot = Lookup(
            {"shot_type": vocabulary.shot_type_count, "reward": len(REWARDS)}, sizes.styles
        )
        self.out = nn.Linear(sizes.styles, sizes.styles)
        nn.init.constant_(self.out.bias, -2.0)
        self.metric = nn.Linear(len(COUNTS) + sizes.styles, sizes.profile, bias=False)

    def forward(self, rows: Tensor, z: Tensor, roles: Tensor) -> Tensor:
        """`rows` is [N, COLUMNS], `z` the prior's mean, and `roles` [N]. Gives [N, styles]."""
        part = self.part(column(rows, "action").long() * len(ROLES) + roles.long())
        play = self.play(torch.cat([4 * self.observation(rows) - 2, z], 1))
        return F.softplus(self.out(F.relu(play + part + self.shot(rows))))
