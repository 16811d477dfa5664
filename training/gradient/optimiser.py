"""Orthogonalised momentum (Muon) for weight matrices, and Adam for everything else."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor

from training.session import Arrays

_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024


class Optimiser:
    def __init__(self, parameters: dict[str, Tensor], matrices: Collection[str], saved: Arrays) -> None:
        self.parameters, self.matrices = parameters, matrices
        self.state = {name: tensor.detach() for name, tensor in parameters.items()} | {"steps": torch.zeros(())}
        for name, tensor in parameters.items():
            self.state |= {f"{name}.{moment}": torch.zeros_like(tensor) for moment in ("mean", "square")}
        for name, array in saved.items():
            self.state[name].copy_(torch.tensor(array))

    def snapshot(self) -> Arrays:
        return {name: tensor.numpy(force=True) for name, tensor in self.state.items()}

    def step(
        self, gradients: Sequence[Tensor], rate: float, matrix_rate: float, decay: float, last_gain: float
    ) -> None:
        """`matrix_rate` is the angle by which a matrix turns. Its size stays, so it needs no decay."""
        steps = int(self.state["steps"].add_(1))
        last_layer = list(self.parameters)[-2:]  # its weights and bias
        for name, gradient in zip(self.parameters, gradients, strict=True):
            values, mean = self.state[name], self.state[f"{name}.mean"].lerp_(gradient, 1 - _MOMENTUM)
            if name in self.matrices:
                direction = _orthogonalised(gradient.lerp(mean, _MOMENTUM).flatten(1)).reshape(values.shape)
                size = values.norm()
                values -= direction * (matrix_rate * size / (direction.norm() + 1e-12))
                values *= size / values.norm()
            else:
                square = self.state[f"{name}.square"].lerp_(gradient.square(), 1 - _SQUARES_MOMENTUM)
                spread = (square / (1 - _SQUARES_MOMENTUM**steps)).sqrt_().add_(1e-8)
                own_rate = rate * last_gain if name in last_layer else rate
                values.mul_(1 - rate * decay).addcdiv_(mean, spread, value=-own_rate / (1 - _MOMENTUM**steps))


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
