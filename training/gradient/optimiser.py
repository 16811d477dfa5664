"""Orthogonalised momentum (Muon) for weight matrices, and Adam for everything else."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor

from training.session import Arrays
from training.settings import Descent

_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024


class Optimiser:
    """It keeps all parameters in one vector, so that Adam is a few operations however many layers there are."""

    def __init__(
        self, parameters: dict[str, Tensor], matrices: Collection[str], settings: Descent, saved: Arrays
    ) -> None:
        self._shapes = {name: tensor.shape for name, tensor in parameters.items()}
        self._matrices, self._settings = [name for name in parameters if name in matrices], settings
        self._values = _joined(list(parameters.values())).detach()
        self._mean, self._square, self._rates, self._decays = (torch.zeros_like(self._values) for _ in range(4))
        self.state = {"steps": self._values.new_zeros(())}
        for suffix, vector in (("", self._values), (".mean", self._mean), (".square", self._square)):
            self.state |= {name + suffix: part for name, part in self._parts(vector).items()}
        self._parameters = {name: tensor.detach() for name, tensor in parameters.items()}
        for name, array in saved.items():
            self.state[name].copy_(torch.tensor(array))
        self._publish()

        last_layer = list(parameters)[-2:]  # its weights and bias
        rates, decays = self._parts(self._rates), self._parts(self._decays)
        for name in parameters.keys() - matrices:
            rates[name].fill_(settings.rate * (settings.last_layer_gain if name in last_layer else 1))
            decays[name].fill_(settings.rate * settings.decay)

    def _parts(self, vector: Tensor) -> dict[str, Tensor]:
        parts = vector.split([shape.numel() for shape in self._shapes.values()])
        return {name: part.view(shape) for (name, shape), part in zip(self._shapes.items(), parts, strict=True)}

    def snapshot(self) -> Arrays:
        return {name: tensor.numpy(force=True) for name, tensor in self.state.items()}

    def step(self, gradients: Sequence[Tensor], pace: Tensor) -> None:
        """`pace` multiplies the rates. A matrix's rate is the angle that it turns: its size stays, with no decay."""
        steps, gradient = self.state["steps"].add_(1), _joined(gradients)
        self._mean.lerp_(gradient, 1 - _MOMENTUM)
        self._square.lerp_(gradient.square(), 1 - _SQUARES_MOMENTUM)
        spread = (self._square / (1 - _SQUARES_MOMENTUM**steps)).sqrt_().add_(1e-8)
        moves = (self._mean / (1 - _MOMENTUM**steps)).div_(spread).mul_(self._rates)
        self._values -= moves.addcmul_(self._values, self._decays).mul_(pace)

        ahead, angle = self._parts(gradient.lerp_(self._mean, _MOMENTUM)), self._settings.matrix_rate * pace
        for name in self._matrices:
            values, direction = self.state[name].flatten(1), _orthogonalised(ahead[name].flatten(1))
            size = values.norm()
            values -= direction * (angle * size / (direction.norm() + 1e-12))
            values *= size / values.norm()
        self._publish()

    def _publish(self) -> None:
        """The network cannot use parts of the vector as they are, since a GPU's convolutions need aligned weights."""
        torch._foreach_copy_(list(self._parameters.values()), [self.state[name] for name in self._parameters])


def _joined(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors])


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
