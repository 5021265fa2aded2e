"""The network against the paper's equations."""

import pytest
import torch
from torch.distributions import Normal as Reference
from torch.distributions import kl_divergence

from engines.bundle import Sizes
from engines.network.layers import Normal
from engines.network.network import Network
from engines.network.varlae import precision_weighted
from hockey.forecast.chain import Forecaster
from hockey.simulator.games import simulate
from trainer.dataset import collate, learn_vocabulary, to_example
from trainer.loop import Schedule
from trainer.objective import FREE_NATS, Objective
from trainer.rates import PLAIN
from trainer.shots import XgLoss


@pytest.fixture(scope="module")
def untrained():
    torch.manual_seed(0)
    games = [simulate(seed) for seed in range(2)]
    vocabulary = learn_vocabulary(games)
    examples = [to_example(game, vocabulary) for game in games]
    return Network(vocabulary, Sizes()).eval(), collate(examples)


@pytest.fixture
def ladder(untrained):
    network, batch = untrained
    context, _ = network.encoder(batch.rows)
    return network.ladder, context


def normal(seed):
    mean, std = torch.rand(2, 5, 3, generator=torch.Generator().manual_seed(seed))
    return Normal(4 * mean - 2, std + 0.1)


def test_the_posterior_is_weighted_by_precision():
    q, p = normal(1), normal(2)
    precision = q.std**-2 + p.std**-2
    posterior = precision_weighted(q, p)
    torch.testing.assert_close(posterior.mean, (q.mean / q.std**2 + p.mean / p.std**2) / precision)
    torch.testing.assert_close(posterior.std**2, 1 / precision)


def test_each_layer_has_the_kl_of_its_posterior_from_its_prior(ladder):
    ladder, context = ladder
    latents = ladder(context)
    pairs = zip(latents.posteriors, latents.priors, strict=True)
    expected = [kl_divergence(Reference(*q), Reference(*p)).sum(1) for q, p in pairs]
    torch.testing.assert_close(latents.kl(), torch.stack(expected, 1))


def test_the_top_posterior_is_the_upward_pass_and_the_lower_ones_sharpen_the_prior(ladder):
    ladder, context = ladder
    latents, known = ladder(context), context.known[:, 0]
    d = context.player
    for up, variable in zip(ladder.up[::-1], context[2::-1], strict=True):
        d = up(torch.cat([d, variable], 1))
    assert torch.equal(latents.posteriors[0].mean[known], ladder.likelihood[0](d).mean[known])
    for posterior, prior in zip(latents.posteriors[1:], latents.priors[1:], strict=True):
        assert (posterior.std < prior.std)[known].all()


def test_the_priors_follow_state_then_action_then_reward(ladder):
    ladder, context = ladder
    priors = ladder.generate(context).priors

    def moved(**change):
        others = ladder.generate(context._replace(**change)).priors
        return [not torch.equal(a.mean, b.mean) for a, b in zip(priors, others, strict=True)]

    assert moved(state=context.state + 1) == [True, True, True]
    assert moved(action=context.action + 1) == [False, True, True]
    assert moved(reward=context.reward + 1) == [False, False, True]
    assert moved(player=context.player + 1) == [False, False, False]


def test_an_unknown_player_gets_the_prior(ladder):
    ladder, context = ladder
    kl, known = ladder(context).kl().sum(1), context.known[:, 0]
    assert known.any() and (kl[known] > 0).all()
    assert not known.all() and (kl[~known] == 0).all()


def test_beta_warms_up_from_an_autoencoder_to_the_elbo(untrained):
    assert [Schedule(1, warm_up=0.5).beta(at) for at in (0, 0.25, 0.5, 1)] == [0, 0.5, 1, 1]
    network, batch = untrained
    objective = Objective(network, Forecaster(PLAIN), XgLoss(network.xg, batch.examples)).eval()
    cold, warm = objective(batch, 0.0), objective(batch, 1.0)
    kl = sum(warm[f"kl_{layer}"].clamp(min=FREE_NATS) for layer in "sar")
    torch.testing.assert_close(warm["loss"] - cold["loss"], kl)
    assert cold["loss"] > cold["identity"] > 0
