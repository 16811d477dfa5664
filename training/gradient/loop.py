"""The loop of gradient descent, whatever the network and its loss."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from training.gradient.devices import Replayed, device, on_gpu
from training.gradient.optimiser import Optimiser
from training.session import Session, Stage
from training.settings import Descent

_WARM_UP = 0.02

# From a count, randomness and the share of the stage that is done, arrays that each have a row for each example.
Draw = Callable[[int, np.random.Generator, float], Sequence[np.ndarray]]


class Trainable(Protocol):
    parameters: dict[str, Tensor]
    matrices: set[str]


@dataclass(frozen=True, kw_only=True)
class Task:
    draw: Draw  # may run in another process
    loss: Callable[..., Tensor]  # the mean over some rows of those arrays
    shard: int  # examples
    round_steps: int  # whose examples are drawn at once


def pace_at(progress: float, steps: int) -> Tensor:
    """What the rates are multiplied by: it rises quickly to 1, and falls in a line to 0."""
    return torch.full((), min((progress + 1 / steps) / _WARM_UP, 1.0) * (1 - progress), device=device())


def minimise(network: Trainable, task: Task, settings: Descent, stage: Stage) -> None:
    optimiser = Optimiser(network.parameters, network.matrices, settings, stage.saved)
    parameters, workers = list(network.parameters.values()), stage.session.workers
    shards = 1 if on_gpu() else settings.shards
    recent = torch.zeros(2, device=device())  # a fading sum of losses, and of their weights

    def gradients_of(examples: Sequence[Tensor]) -> tuple[Tensor, ...]:
        value = task.loss(*examples) / shards
        return value.detach(), *torch.autograd.grad(value, parameters, materialize_grads=True)

    def step(pace: Tensor, *examples: Tensor) -> None:
        parts = list(zip(*(rows.chunk(shards) for rows in examples), strict=True))
        results = workers.map_locally(gradients_of, parts) if shards > 1 else [gradients_of(examples)]
        value, *gradients = (sum(terms[1:], terms[0]) for terms in zip(*results, strict=True))
        optimiser.step(gradients, pace)
        recent.mul_(0.98).add_(torch.stack([value, torch.ones_like(value)]))

    take_step = Replayed(step) if on_gpu() else step
    feed = _Feed(task, settings, stage, first_step=int(optimiser.state["steps"]))
    for _, progress in stage.steps(optimiser.snapshot):
        take_step(pace_at(progress, stage.total), *feed.batch(progress))
        if feed.step % feed.round_steps == 0 or feed.step == stage.total:  # reading the loss waits for the GPU
            stage.status = f"loss {float(recent[0] / recent[1]):.3f}"


@dataclass(frozen=True)
class _Rounds(Dataset):
    draw: Draw
    count: int
    seed: int
    name: str

    def __getitem__(self, index: tuple[int, float]) -> Sequence[np.ndarray]:
        number, progress = index
        return self.draw(self.count, Session(seed=self.seed).rng(f"examples for {self.name}", number), progress)


class _Feed:
    """Each step's examples. For a GPU, the workers are processes that draw them ahead."""

    def __init__(self, task: Task, settings: Descent, stage: Stage, first_step: int) -> None:
        self.step, self.round_steps, self._total = first_step, min(task.round_steps, stage.total), stage.total
        self._size = task.shard * settings.shards
        self._hurry = 0.0  # how far a time limit has moved the schedule on
        self._loader = DataLoader(
            _Rounds(task.draw, self._size * self.round_steps, stage.session.seed, stage.name),
            batch_size=None,
            sampler=self._rounds(first_step // self.round_steps),
            num_workers=stage.session.workers.count if on_gpu() else 0,
            worker_init_fn=_use_one_thread,
            pin_memory=on_gpu(),
        )
        self._drawn: Iterator[list[Tensor]] | None = None
        self._round: list[Tensor] = []

    def _rounds(self, first: int) -> Iterator[tuple[int, float]]:
        for number in range(first, math.ceil(self._total / self.round_steps)):
            yield number, min(number * self.round_steps / self._total + self._hurry, 1.0)

    def batch(self, progress: float) -> list[Tensor]:
        self._hurry, place = progress - self.step / self._total, self.step % self.round_steps
        if not (place and self._round):
            if self._drawn is None:
                self._drawn = iter(self._loader)
            self._round = [rows.to(device(), non_blocking=True) for rows in next(self._drawn)]
        self.step += 1
        return [rows[place * self._size : (place + 1) * self._size] for rows in self._round]


def _use_one_thread(_: int) -> None:
    cv2.setNumThreads(0)
