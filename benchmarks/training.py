"""Training speed against a plain unrolled loop of the same model: python -m benchmarks.training"""

import time
from statistics import median

import torch
from torch import nn
from torch.nn import functional as F

from engines.bundle import Bundle
from engines.network.layers import column
from engines.network.network import Network
from hockey.features import REWARDS
from hockey.forecast.chain import Forecaster
from hockey.simulator.games import simulate
from rinkcast.console import start_logs
from trainer.dataset import GameBatches, learn_vocabulary, to_example
from trainer.loop import Schedule, fit
from trainer.objective import Objective
from trainer.shots import XgLoss
from trainer.train import batch_games

GAMES = 64
RUNS = 3


class Unrolled(nn.Module):
    """One play at a time through the LSTM, the ladder and the xG head, as the paper draws it.

    It is spared the forecast's loss.
    """

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, batch, beta):
        network, memory, loss = self.network, None, 0
        for rows in batch.rows:
            context, memory = network.encoder(rows[None], memory)
            latents = network.ladder(context)
            players = column(rows, "player").long()
            identity = F.cross_entropy(network.decoder(latents.z), players, reduction="none")
            loss += ((identity + beta * latents.kl().sum(1)) * context.known[:, 0]).sum()
            if (rated := column(rows, "rated")).any():
                logits = network.xg(rows, network.ladder(network.encoder.masked(context)).z)
                goals = (column(rows, "reward") == REWARDS["goal"]).float()
                loss += F.binary_cross_entropy_with_logits(logits, goals, rated, reduction="sum")
        return {"loss": loss / batch.real.sum()}


def main():
    start_logs()
    torch.set_num_threads(1)
    bundle, games = Bundle.open(), [simulate(seed) for seed in range(GAMES)]
    vocabulary = learn_vocabulary(games, bundle.vocabulary)
    examples = [to_example(game, vocabulary) for game in games]
    network = Network(vocabulary, bundle.manifest.sizes)
    ours = Objective(network, Forecaster(bundle.rates), XgLoss(network.xg, examples))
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
