"""A network with the shape of mini-Xception (Arriaga, Valdenegro-Toro and Plöger, 2017), for timing only.

Its weights are random, and its batch normalisations are folded into the convolutions, as for inference.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import nn

SIDE, CLASSES = 64, 7
_WIDTHS = (8, 16, 32, 64, 128)


def _separable(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs), nn.Conv2d(inputs, outputs, 1))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride=2)
        self.body = nn.Sequential(
            _separable(inputs, outputs), nn.ReLU(), _separable(outputs, outputs), nn.MaxPool2d(3, 2, padding=1)
        )

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self.body(values) + self.shortcut(values)


def mini_xception() -> Callable[[np.ndarray], torch.Tensor]:
    """From a grey face of SIDE x SIDE to scores, on one thread."""
    torch.set_num_threads(1)
    stem = [nn.Conv2d(1, _WIDTHS[0], 3), nn.ReLU(), nn.Conv2d(_WIDTHS[0], _WIDTHS[0], 3), nn.ReLU()]
    head = [nn.Conv2d(_WIDTHS[-1], CLASSES, 3, padding=1), nn.AdaptiveAvgPool2d(1), nn.Softmax(1)]
    network = nn.Sequential(*stem, *(_Block(*widths) for widths in pairwise(_WIDTHS)), *head)
    network = network.to(memory_format=torch.channels_last).requires_grad_(False)
    return lambda face: network(torch.from_numpy(face)[None, None] / 127.5 - 1)
