"""The loss of integer outputs. It is the one that gradient descent lowers."""

import numpy as np

from ffp.kernels import kernel
from ffp.network import Network
from training.dataset import Dataset, head_columns, prepare
from training.genetic.genome import Genome
from training.genetic.population import Population
from training.settings import LINEAR_KNEE, Objective


class Fitness:
    """Scores genomes on examples of one data set. Layers before the genome's first run only once, here."""

    def __init__(self, genome: Genome, dataset: Dataset, objective: Objective) -> None:
        self.network, self.objective, self.targets = genome.network, objective, dataset.targets
        self.population = Population(genome)
        self.inputs = genome.network.run(prepare(genome.network, dataset.inputs), genome.first)

    def __call__(self, job: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """The mean loss of each row of genes on the examples with the given numbers."""
        genes, rows = job
        return losses(self.network, self.population.run(genes, self.inputs, rows), self.targets[rows], self.objective)


def network_loss(network: Network, dataset: Dataset, objective: Objective) -> float:
    outputs = network.run(prepare(network, dataset.inputs))
    weights = dataset.chances(objective.balance)
    return float(losses(network, np.ascontiguousarray(outputs[..., None]), dataset.targets, objective, weights)[0])


def losses(
    network: Network, outputs: np.ndarray, targets: np.ndarray, objective: Objective, weights: np.ndarray | None = None
) -> np.ndarray:
    """For outputs of (examples, outputs, genomes), each genome's mean loss; `weights` are the examples' shares."""
    unit = 2.0 ** -network.weighted_layers[-1].fraction_bits
    shares = np.full(len(targets), 1 / len(targets)) if weights is None else weights
    levels = np.arange(-128, 256) * unit  # an output has so few values that tables replace exp and log
    total = np.zeros(outputs.shape[2])
    for head, columns in zip(network.heads, head_columns(network.heads).values(), strict=True):
        arguments = outputs, columns.start, np.ascontiguousarray(targets[:, columns], float), shares, unit
        if head.kind == "softmax":
            loss = _softmax_loss(*arguments, np.exp(-np.arange(256) * unit))
        elif head.kind == "sigmoid":
            loss = _sigmoid_loss(*arguments, np.logaddexp(0, levels)) / len(head.labels)
        else:
            loss = _linear_loss(*arguments) / len(head.labels)
        total += objective.weight(head.name) * loss
    return total


@kernel
def _softmax_loss(
    outputs: np.ndarray, first: int, wanted: np.ndarray, shares: np.ndarray, unit: float, powers: np.ndarray
) -> np.ndarray:
    genomes = outputs.shape[2]
    loss, top, sums = np.zeros(genomes), np.empty(genomes, np.int16), np.empty(genomes)
    for example in range(len(wanted)):
        top[:], sums[:], mass = -128, 0, 0.0
        for output in range(wanted.shape[1]):
            for genome in range(genomes):
                top[genome] = max(top[genome], outputs[example, first + output, genome])
        for output in range(wanted.shape[1]):
            share = 0.0 if np.isnan(wanted[example, output]) else shares[example] * wanted[example, output]
            mass += share
            for genome in range(genomes):
                gap = np.uint8(top[genome] - outputs[example, first + output, genome])
                sums[genome] += powers[gap]
                loss[genome] += share * unit * gap
        for genome in range(genomes):
            loss[genome] += mass * np.log(sums[genome])
    return loss


@kernel
def _sigmoid_loss(
    outputs: np.ndarray, first: int, wanted: np.ndarray, shares: np.ndarray, unit: float, softplus: np.ndarray
) -> np.ndarray:
    loss = np.zeros(outputs.shape[2])
    for example in range(len(wanted)):
        for output in range(wanted.shape[1]):
            share, slope = shares[example], wanted[example, output] * unit
            if not np.isnan(slope):
                for genome in range(len(loss)):
                    value = outputs[example, first + output, genome]
                    loss[genome] += share * (softplus[np.uint16(value + 128)] - slope * value)
    return loss


@kernel
def _linear_loss(outputs: np.ndarray, first: int, wanted: np.ndarray, shares: np.ndarray, unit: float) -> np.ndarray:
    loss = np.zeros(outputs.shape[2])
    for example in range(len(wanted)):
        for output in range(wanted.shape[1]):
            share, target = shares[example], wanted[example, output]
            if not np.isnan(target):
                for genome in range(len(loss)):
                    error = abs(outputs[example, first + output, genome] * unit - target)
                    near = min(error, LINEAR_KNEE)
                    loss[genome] += share * (near * near / (2 * LINEAR_KNEE) + error - near)
    return loss
