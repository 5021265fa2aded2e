"""The one training loop, for any module that turns a batch into its losses."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import structlog
import torch
from torch import Tensor, nn

from hockey.errors import RinkcastError
from hockey.files import draft_of
from hockey.progress import progress_bar

log = structlog.get_logger()

CHECKPOINT_FORMAT = 1

History = list[dict[str, float]]
Weights = dict[str, Tensor]


class Batches(Protocol):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float = 3e-3
    weight_decay: float = 0.01
    warm_up: float = 0.3  # the share of all steps over which β rises from 0 to 1
    stop_on: str | None = None  # a loss: the epoch with the least of it on validation is kept
    patience: int = 3  # the epochs after that one, at which training ends

    def beta(self, progress: float) -> float:
        return min(1.0, progress / self.warm_up) if self.warm_up else 1.0

    def rate(self, progress: float) -> float:
        """The share of the learning rate: up quickly, then down to nothing."""
        return min(0.1 + progress / 0.03, 1.0, (1 - progress) / 0.7)

    def since_best(self, history: History) -> int:
        """How many epochs have followed the one to keep."""
        if not history or not self.stop_on:
            return 0
        losses = [epoch[f"val_{self.stop_on}"] for epoch in history]
        return len(losses) - 1 - losses.index(min(losses))


def device() -> torch.device:
    """Where training runs. An empty CUDA_VISIBLE_DEVICES keeps it on the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    objective: nn.Module,
    batches: Batches,
    schedule: Schedule,
    validation: Batches | None = None,
    checkpoint: Path | None = None,
    label: str = "training",
    groups: Iterable[dict[str, Any]] | None = None,
) -> History:
    """Minimises `objective(batch, beta)["loss"]`, and gives each epoch's mean of all it returns.

    Those on `validation` are prefixed `val_`. `groups` are the optimizer's parameter groups. With
    a `checkpoint`, each epoch is saved there, and a later call ends as this one would have. The
    objective and each batch are moved to `device()`, and the objective is left on the CPU.
    """
    if schedule.stop_on and not validation:
        raise ValueError("stopping on validation needs validation batches")
    with _on_device(objective):
        optimizer = torch.optim.AdamW(
            groups or objective.parameters(),
            schedule.learning_rate,
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        peaks = [group["lr"] for group in optimizer.param_groups]
        history, best = _resume(checkpoint, objective, optimizer) if checkpoint else ([], {})
        while len(history) < schedule.epochs and schedule.since_best(history) < schedule.patience:
            began, title = time.monotonic(), f"{label} {len(history) + 1}/{schedule.epochs}"
            totals: dict[str, float] = defaultdict(float)
            objective.train()
            for step, batch in enumerate(progress_bar(batches, title)):
                progress = (len(history) + step / len(batches)) / schedule.epochs
                for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                    group["lr"] = peak * schedule.rate(progress)
                losses = objective(_moved(batch, device()), schedule.beta(progress))
                if not losses["loss"].isfinite():
                    raise RinkcastError(
                        f"{title}: the loss is not finite, so training has diverged"
                    )
                optimizer.zero_grad()
                losses["loss"].backward()
                nn.utils.clip_grad_norm_(objective.parameters(), 5.0, foreach=True)
                optimizer.step()
                for name, value in losses.items():
                    totals[name] += value.item() / len(batches)
            if validation:
                totals |= {f"val_{n}": mean for n, mean in measure(objective, validation).items()}
            history.append(dict(totals))
            if schedule.stop_on and not schedule.since_best(history):
                best = deepcopy(objective.state_dict())
            figures = {name: round(value, 4) for name, value in totals.items()}
            log.info(title, seconds=round(time.monotonic() - began, 1), **figures)
            if checkpoint:
                _save(checkpoint, objective, optimizer, history, best)
    if best:
        objective.load_state_dict(best)
    objective.eval()
    return history


@contextmanager
def _on_device(objective: nn.Module) -> Iterator[None]:
    try:
        objective.to(device())
        yield
    finally:
        objective.cpu()


def _moved(batch: Any, place: torch.device) -> Any:
    """A tensor, or a NamedTuple with tensors in it."""
    if isinstance(batch, tuple) and hasattr(batch, "_make"):
        return batch._make(_moved(part, place) for part in batch)
    return batch.to(place) if isinstance(batch, Tensor) else batch


@torch.no_grad()
def measure(objective: nn.Module, batches: Batches) -> dict[str, float]:
    """The mean over batches of each loss, with β at 1, on the device where the objective is."""
    place = next(objective.eval().parameters()).device
    totals: dict[str, float] = defaultdict(float)
    for batch in batches:
        for name, value in objective(_moved(batch, place), 1.0).items():
            totals[name] += value.item() / len(batches)
    return dict(totals)


def _save(
    path: Path,
    objective: nn.Module,
    optimizer: torch.optim.Optimizer,
    history: History,
    best: Weights,
) -> None:
    saved = {
        "format": CHECKPOINT_FORMAT,
        "weights": objective.state_dict(),
        "optimizer": optimizer.state_dict(),
        "random": torch.get_rng_state(),
        "gpu_random": torch.cuda.get_rng_state() if device().type == "cuda" else None,
        "history": history,
        "best": best,
    }
    with draft_of(path) as draft, draft.open("wb") as file:
        torch.save(saved, file)


def _resume(
    path: Path, objective: nn.Module, optimizer: torch.optim.Optimizer
) -> tuple[History, Weights]:
    if not path.exists():
        return [], {}
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
        if saved["format"] != CHECKPOINT_FORMAT:
            raise ValueError(f"format {saved['format']}")
        objective.load_state_dict(saved["weights"])
        optimizer.load_state_dict(saved["optimizer"])
    except Exception as error:  # torch.load has no error of its own
        raise RinkcastError(f"{path}: cannot resume from this; delete it to start over") from error
    torch.set_rng_state(saved["random"])
    if device().type == "cuda" and saved.get("gpu_random") is not None:
        torch.cuda.set_rng_state(saved["gpu_random"])
    log.info("resuming", checkpoint=str(path), epochs_done=len(saved["history"]))
    return list(saved["history"]), saved.get("best", {})
