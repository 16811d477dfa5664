"""Where gradient descent runs: on a CUDA GPU if there is one, and otherwise on the processor."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor

_STEPS_BEFORE_RECORDING = 3  # in which the GPU's libraries choose their kernels and take their memory


@cache
def device() -> torch.device:
    # A sum's order depends on the number of threads, so each shard gets one and the workers run shards side by side.
    torch.set_num_threads(1)
    torch.backends.cudnn.deterministic = True
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def on_gpu() -> bool:
    return device().type == "cuda"


def as_tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(device())


class Replayed:
    """A step that the GPU records once and then replays. Python would take longer to launch its many small kernels
    than they take to run. Its arguments must keep their shapes, and it must not wait for a result."""

    def __init__(self, step: Callable[..., None]) -> None:
        self._step, self._calls = step, 0
        self._arguments: list[Tensor] = []
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, *arguments: Tensor) -> None:
        self._arguments = self._arguments or [torch.empty_like(argument) for argument in arguments]
        for kept, argument in zip(self._arguments, arguments, strict=True):
            kept.copy_(argument)
        self._calls += 1
        if self._calls <= _STEPS_BEFORE_RECORDING:
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                self._step(*self._arguments)
            torch.cuda.synchronize()
            return
        if self._calls == _STEPS_BEFORE_RECORDING + 1:  # the loader's thread goes on using the GPU meanwhile
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._step(*self._arguments)
        self._graph.replay()
