"""Training speed against a plain unrolled loop of the same model: python -m benchmarks.training"""

import time
from statistics import median

import torch
from torch import nn

from engines.bundle import Bundle
from engines.network.layers import column
from engines.network.network import Network
from hockey.simulator.games import simulate
from rinkcast.console import start_logs
from trainer.dataset import GameBatches, learn_vocabulary, to_example
from trainer.loop import Schedule, fit
from trainer.naming import DRAWS, naming_losses
from trainer.objective import TRAITS, Objective
from trainer.train import batch_games

GAMES = 64
RUNS = 3


class Unrolled(nn.Module):
    """One play at a time through the LSTM and the ladder, as the paper draws it."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, batch, beta):
        network, memory, loss = self.network, None, 0
        for step, rows in enumerate(batch.rows):
            context, memory = network.encoder(rows[None], memory)
            latents = network.ladder(context, DRAWS)
            candidates = batch.candidates(step * len(rows) + torch.arange(len(rows)))
            logits = network.decoder.both(latents.z, latents.guesses, candidates, network.encoder)
            actors = column(rows, "player")
            loss += naming_losses(logits, candidates, actors, latents.kl(), beta)["loss"]
        return {"loss": loss / len(batch.rows)}


def main():
    start_logs()
    torch.set_num_threads(1)
    bundle, games = Bundle.open(), [simulate(seed) for seed in range(GAMES)]
    vocabulary = learn_vocabulary(games, bundle.vocabulary)
    examples = [to_example(game, vocabulary) for game in games]
    network = Network(vocabulary, bundle.manifest.sizes)
    ours = Objective(network, torch.zeros(vocabulary.player_count, len(TRAITS)))
    size, plays = batch_games(examples), sum(len(example.rows) for example in examples)
    contenders = [
        ("rinkcast", ours, size),
        ("unrolled", Unrolled(network), size),
        ("rinkcast", ours, GAMES),
        ("unrolled", Unrolled(network), GAMES),
    ]
    speeds = [[] for _ in contenders]
    for _ in range(RUNS):
        for (_, objective, games), runs in zip(contenders, speeds, strict=True):
            began = time.process_time()
            fit(objective, GameBatches(examples, games), Schedule(1))
            runs.append(plays / (time.process_time() - began))
    print("| Loop | Games a batch | Plays a second of one core |\n|---|---|---|")
    for (name, _, games), runs in zip(contenders, speeds, strict=True):
        print(f"| {name} | {games} | {median(runs):,.0f} |")


if __name__ == "__main__":
    main()
