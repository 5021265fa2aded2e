"""The network against the paper's equations."""

import pytest
import torch
from torch.distributions import Normal as Reference
from torch.distributions import kl_divergence

from engines.bundle import Sizes
from engines.network.layers import Normal
from engines.network.network import Network
from engines.network.varlae import Ladder, mirrored, naming_loss, precision_weighted
from hockey.simulator.games import simulate
from hockey.vocabulary import UNKNOWN
from trainer.dataset import collate, learn_vocabulary, to_example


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


def test_every_posterior_sharpens_its_prior(ladder):
    ladder, context = ladder
    latents = ladder(context)
    for posterior, prior in zip(latents.posteriors, latents.priors, strict=True):
        assert (posterior.std < prior.std)[context.known[:, 0]].all()


def test_as_printed_the_top_posterior_is_the_upward_pass(ladder):
    _, context = ladder
    ladder, known = (
        Ladder(context.state.shape[1], Sizes(as_printed=True)).eval(),
        context.known[:, 0],
    )
    d = context.player
    for up, variable in zip(ladder.up[::-1], context[2::-1], strict=True):
        d = up(torch.cat([d, variable], 1))
    assert torch.equal(
        ladder(context).posteriors[0].mean[known], ladder.likelihood[0](d).mean[known]
    )


def test_the_priors_follow_state_then_action_then_reward(ladder):
    ladder, context = ladder
    context = context._replace(known=torch.zeros_like(context.known))
    priors = ladder(context).priors

    def moved(**change):
        others = ladder(context._replace(**change)).priors
        return [not torch.equal(a.mean, b.mean) for a, b in zip(priors, others, strict=True)]

    assert moved(state=context.state + 1) == [True, True, True]
    assert moved(action=context.action + 1) == [False, True, True]
    assert moved(reward=context.reward + 1) == [False, False, True]
    assert moved(player=context.player + 1) == [False, False, False]


def test_guesses_never_see_the_player_and_leave_the_posterior_alone(ladder):
    ladder, context = ladder

    def drawn(context):
        torch.manual_seed(0)
        return ladder(context, 3)

    ours, other = drawn(context), drawn(context._replace(player=context.player + 1))
    assert torch.equal(ours.guesses, other.guesses) and not torch.equal(ours.z, other.z)
    torch.testing.assert_close(ours.z, ladder(context).z)
    torch.testing.assert_close(
        ladder(context, 64).guesses.mean(0), ladder.expected(context), atol=0.05, rtol=0
    )


def test_mirrored_draws_have_the_priors_mean_and_spread():
    torch.manual_seed(0)
    prior = normal(1)
    draws = mirrored(Normal(*(part.expand(4000, -1, -1) for part in prior)))
    torch.testing.assert_close(draws.mean(0), prior.mean)
    torch.testing.assert_close(draws.std(0), prior.std, rtol=0.06, atol=0)


def test_the_naming_loss_is_of_the_mean_chance_over_draws():
    chances = torch.tensor([[[0.9, 0.1]], [[0.5, 0.5]]])
    loss = naming_loss(chances.log(), torch.tensor([[4, 7]]), torch.tensor([7]))
    torch.testing.assert_close(loss, -torch.tensor([0.3]).log())


def test_the_decoder_is_tied_to_the_players_and_learns_from_guesses_alone(untrained):
    network, _ = untrained
    z, candidates = torch.randn(3, 1, 16, requires_grad=True), torch.tensor([[2, 5, UNKNOWN]])
    logits = network.decoder.both(z[0], z[1:], candidates, network.encoder)
    torch.testing.assert_close(
        logits[:, 0, :2], z[:, 0] @ network.encoder.vectors(candidates)[0, :2].T
    )
    assert (logits.softmax(2)[..., 2] == 0).all()
    learning = z, *network.encoder.player.parameters(), *network.decoder.parameters()

    def taught(logit):
        return [bool(g.any()) for g in torch.autograd.grad(logit, learning, retain_graph=True)]

    assert taught(logits[0, 0, 0]) == [True, False, False]
    assert taught(logits[1, 0, 0]) == [True, True, True]


def test_an_unknown_player_gets_the_prior(ladder):
    ladder, context = ladder
    kl, known = ladder(context).kl().sum(1), context.known[:, 0]
    assert known.any() and (kl[known] > 0).all()
    assert not known.all() and (kl[~known] == 0).all()
