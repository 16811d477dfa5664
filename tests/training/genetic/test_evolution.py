import math
from dataclasses import replace

import numpy as np
import psutil
import pytest

from ffp.errors import FfpError
from ffp.network import Head
from training import architectures, session
from training.architectures import SIGNED, Sketch
from training.dataset import Dataset, prepare
from training.evaluation import auc, evaluate
from training.genetic.evolution import evolve
from training.genetic.fitness import losses, network_loss
from training.genetic.genome import Genome, randomised
from training.genetic.strategies import Breeder, CovarianceAdaptation
from training.session import Checkpoint, Session
from training.settings import Evolution, Objective
from training.workers import Cluster, Workers

HEADS = (
    Head(name="classes", labels=("a", "b")),
    Head(name="units", labels=("u", "v"), kind="sigmoid"),
    Head(name="place", labels=("x",), kind="linear"),
)
QUICK = Evolution(generations=12, population=16, parents=4, batch=64)


def random_pyramid(dataset):
    blank = architectures.pyramid(dataset.heads)
    return randomised(blank, prepare(blank, dataset.inputs), np.random.default_rng(0))


def test_the_loss_of_each_kind_of_head_skips_unknown_targets():
    network = Sketch((1, 1, 2), None).network(HEADS)
    outputs = np.array([[[16, 0], [0, 0], [32, 9], [-16, 9], [24, 2]]], np.int16).T.copy()
    targets = np.array([[0.75, 0.25, 1, np.nan, 0.5], [np.nan, np.nan, np.nan, np.nan, 0]])
    classes = 0.75 * math.log(1 + 1 / math.e) + 0.25 * math.log(1 + math.e)
    units, place = math.log(1 + math.e**-2) / 2, (1 - 0.125) + 0.125**2 / 0.5
    loss = losses(network, outputs, targets, Objective(head_weights={"units": 3}))
    assert loss == pytest.approx([(classes + 3 * units + place) / 2])


def test_a_pyramid_learns_from_random_weights(shapes):
    training, test = shapes(600, 25, 31), shapes(300, 25, 31, seed=1)
    start = random_pyramid(training)
    settings = Evolution(generations=150, population=48, parents=12, batch=256, mutation=(12, 4))
    assert evaluate(start, test).accuracy < 0.55
    assert evaluate(evolve(start, training, settings, Objective(), Session()), test).accuracy > 0.9


@pytest.mark.parametrize("strategy", [Breeder, CovarianceAdaptation])
def test_raw_vectors_with_three_kinds_of_head_and_half_the_targets_unknown(strategy):
    rng = np.random.default_rng(0)
    inputs = rng.integers(-64, 64, (800, 3)).astype(np.int8)
    a, b, c = inputs.T
    truth = np.stack([a > 0, a <= 0, b > 0, c > a, b / 32], axis=1)
    targets = np.where(np.repeat(rng.random((800, 4)) < 0.5, [2, 1, 1, 1], axis=1), np.nan, truth)
    dataset = Dataset(inputs=inputs, heads=HEADS, targets=targets, labels=np.full(800, -1), names=np.full(800, ""))
    start = randomised(Sketch((1, 1, 3), None).dense(5, SIGNED).network(HEADS), inputs, rng)
    settings = Evolution(generations=200, population=32, parents=8, batch=256)
    network = evolve(start, dataset, settings, Objective(), Session(), strategy_type=strategy)
    scores = network.scores(network.run(inputs))
    assert auc(scores["classes"][:, 0], truth[:, 0]) > 0.97
    assert auc(scores["units"][:, 1], truth[:, 3]) > 0.97
    assert np.abs(scores["place"][:, 0] - truth[:, 4]).mean() < 0.15


def test_refining_the_last_layer_leaves_the_others(shapes):
    dataset = shapes(90, 25, 31)
    start = random_pyramid(dataset)
    network = evolve(start, dataset, replace(QUICK, layers=1), Objective(), Session())
    assert network.layers[:2] == start.layers[:2]
    assert not np.array_equal(network.layers[2].weights, start.layers[2].weights)


def test_targets_must_go_with_the_heads(shapes):
    with pytest.raises(FfpError, match="the data set has targets for"):
        evolve(architectures.pyramid(HEADS), shapes(9, 25, 31), QUICK, Objective(), Session())


def genes(dataset, **session):
    return Genome(evolve(random_pyramid(dataset), dataset, QUICK, Objective(), Session(**session))).genes.tolist()


def test_the_seed_alone_decides_the_result(shapes):
    dataset = shapes(90, 25, 31)
    with Workers(3) as workers:
        assert genes(dataset, workers=workers) == genes(dataset) != genes(dataset, seed=1)


@pytest.mark.parametrize("strategy", [Breeder, CovarianceAdaptation])
def test_an_interrupted_run_ends_with_the_same_network_and_history(strategy, shapes, tmp_path, monkeypatch):
    dataset, save = shapes(90, 25, 31), Checkpoint.save

    def run(path=None):
        own = Session(checkpoint=Checkpoint(path))
        network = evolve(random_pyramid(dataset), dataset, replace(QUICK, layers=1), Objective(), own, "GA", strategy)
        return Genome(network).genes.tolist(), own.histories["GA"]()

    def save_and_stop(checkpoint, stage, description, arrays):
        save(checkpoint, stage, description, arrays)
        if description["step"] == 7:
            raise KeyboardInterrupt

    unbroken = run()
    monkeypatch.setattr(session, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "checkpoint")
    assert run(tmp_path / "checkpoint") == unbroken
    assert run(tmp_path / "checkpoint") == unbroken  # now from a finished stage


def test_the_hall_of_fame_keeps_a_network_that_later_generations_spoil(shapes):
    dataset, ours = shapes(90, 25, 31), Session()
    wild = Evolution(generations=20, population=8, parents=2, batch=1, mutation=(0, 400))
    start = evolve(random_pyramid(dataset), dataset, replace(QUICK, generations=60), Objective(), Session())
    network = evolve(start, dataset, wild, Objective(), ours)
    assert network_loss(network, dataset, Objective()) < 1.05 * network_loss(start, dataset, Objective())
    assert np.mean(ours.histories["Genetic algorithm"]()["loss"]["mean"][-5:]) > 2


def test_a_cluster_that_loses_a_worker_gives_the_same_result(shapes):
    distributed = pytest.importorskip("distributed")
    dataset, generations = shapes(90, 25, 31), []

    class Unlucky(Cluster):
        def map(self, function, items):
            generations.append(len(items))
            if len(generations) == 3:
                holder = next(iter(self._client.who_has([self._remote_function]).values()))[0]
                psutil.Process(next(it.pid for it in local.workers.values() if it.worker_address == holder)).kill()
            return super().map(function, items)

    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as local:
        before = {nanny.pid for nanny in local.workers.values()}
        with Unlucky(local.scheduler_address) as cluster:
            assert genes(dataset, workers=cluster) == genes(dataset)
        assert len(before & {nanny.pid for nanny in local.workers.values()}) == 1
    assert generations[0] == 2
