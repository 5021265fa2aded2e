"""What the VaRLAE is trained on, in the trainer and in the study alike.

The ELBO alone lets every layer collapse, since a prior that sees the whole context can do the
decoder's work. So equation 1 itself is maximised, by draws from the priors, and a light ELBO keeps
the posterior on the player.
"""

from torch import Tensor

from engines.network.varlae import naming_loss

DRAWS = 2
ELBO_WEIGHT = 0.1
KL_WEIGHT = 0.3
FREE_NATS = 0.75  # of each layer's KL


def naming_losses(
    logits: Tensor,
    candidates: Tensor,
    actors: Tensor,
    kl: Tensor,
    beta: float,
    free: float = FREE_NATS,
) -> dict[str, Tensor]:
    """`logits` is [1 + draws, N, R], the posterior's first, and `kl` is [N, layers]."""
    guessed = naming_loss(logits[1:], candidates, actors).mean()
    named = naming_loss(logits[:1], candidates, actors).mean()
    elbo = named + beta * KL_WEIGHT * kl.mean(0).clamp(min=free).sum()
    return {"loss": guessed + ELBO_WEIGHT * elbo, "guessed": guessed, "named": named}
