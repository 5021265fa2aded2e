"""The training loop, on a line that is pulled past where validation wants it."""

from typing import NamedTuple

import pytest
import torch
from torch import Tensor, nn

from trainer import loop
from trainer.loop import Schedule, fit, measure

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
STOPPING = Schedule(12, 0.05, stop_on="loss", patience=2)


class Target(NamedTuple):
    value: Tensor
    name: str


TRAINING, VALIDATION = [Target(torch.tensor(3.0), "far")] * 8, [Target(torch.tensor(1.0), "near")]


class Line(nn.Module):
    def __init__(self, steps=1000):
        super().__init__()
        self.height, self.steps, self.places = nn.Parameter(torch.zeros(())), steps, set()

    def forward(self, batch, beta):
        self.steps -= self.training
        if self.steps < 0:
            raise KeyboardInterrupt
        self.places |= {self.height.device.type, batch.value.device.type}
        return {"loss": (self.height - batch.value).square()}


def test_stopping_keeps_the_epoch_that_was_best_on_validation():
    line = Line()
    losses = [epoch["val_loss"] for epoch in fit(line, TRAINING, STOPPING, VALIDATION)]
    assert 3 < len(losses) < STOPPING.epochs
    assert measure(line, VALIDATION)["loss"] == min(losses) == losses[-3]


def test_by_default_every_epoch_runs_and_the_last_is_kept():
    line = Line()
    history = fit(line, TRAINING, Schedule(12, 0.05), VALIDATION)
    assert len(history) == 12
    assert measure(line, VALIDATION)["loss"] == pytest.approx(history[-1]["val_loss"])
    assert line.height > 2


@pytest.mark.parametrize(
    "places",
    [
        ("cpu", "cpu"),
        pytest.param(("cuda", "cpu"), marks=NO_GPU),
        pytest.param(("cpu", "cuda"), marks=NO_GPU),
        pytest.param(("cuda", "cuda"), marks=NO_GPU),
    ],
)
def test_a_run_cut_off_after_its_best_epoch_resumes_on_any_device(tmp_path, monkeypatch, places):
    whole, checkpoint = Line(), tmp_path / "line.pt"
    epochs = len(fit(whole, TRAINING, STOPPING, VALIDATION))
    cut, resumed = Line(steps=epochs * len(TRAINING) - 1), Line(steps=len(TRAINING))
    monkeypatch.setattr(loop, "device", lambda: torch.device(places[0]))
    with pytest.raises(KeyboardInterrupt):
        fit(cut, TRAINING, STOPPING, VALIDATION, checkpoint)
    monkeypatch.setattr(loop, "device", lambda: torch.device(places[1]))
    assert len(fit(resumed, TRAINING, STOPPING, VALIDATION, checkpoint)) == epochs
    assert (*cut.places, *resumed.places) == places
    assert cut.height.is_cpu and resumed.height.is_cpu
    torch.testing.assert_close(resumed.height, whole.height)


@NO_GPU
def test_a_gpu_is_used_when_there_is_one():
    line = Line()
    fit(line, TRAINING, Schedule(1), VALIDATION)
    assert line.places == {"cuda"}
