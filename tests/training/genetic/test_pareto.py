from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from ffp.engine import NetworkSizes
from ffp.errors import FfpError
from ffp.layers import Pool
from ffp.network import Head
from ffp.scratch import ScratchSizes
from training import architectures
from training.architectures import SIGNED, Sketch
from training.budget import Budget
from training.dataset import prepare
from training.genetic.genome import randomised
from training.genetic.pareto import divergence, repairing_and_judging, search, weight_bytes
from training.genetic.shrinking import Shrinker
from training.gradient.graph import Graph
from training.session import Checkpoint, Session
from training.workers import Workers

HEADS = [Head(name="classes", labels=("band", "blob", "pillar"))]


@pytest.fixture
def teacher(shapes):
    dataset, blank = shapes(60, 24, 24), architectures.small(HEADS)
    return randomised(blank, prepare(blank, dataset.inputs), np.random.default_rng(0)), dataset


def test_genes_of_zero_are_the_network_itself_and_the_largest_its_least_form(teacher):
    network, dataset = teacher
    inputs = prepare(network, dataset.inputs)
    shrinker = Shrinker(network, inputs)
    assert np.array_equal(shrinker.decode(0 * shrinker.high).run(inputs), network.run(inputs))
    least = shrinker.decode(shrinker.high)
    assert [shape[2] for shape in least.shapes] == [1, *[2] * 7, 3]
    assert [layer.weight_bits for layer in least.layers] == [4, 4, 8, 4, 8, 4, 8, 8]


def test_channels_that_repeat_others_go_first_and_cost_nothing():
    rng = np.random.default_rng(0)
    sketch = Sketch((6, 6, 2), None).convolution(6, 3, clamp=SIGNED).add(Pool(kind="max", window=(2, 2), stride=(2, 2)))
    inputs = rng.integers(-64, 64, (200, 6, 6, 2))
    network = randomised(sketch.network(HEADS), inputs, rng)
    first = replace(network.layers[0], weights=network.layers[0].weights[[0, 1, 0, 2, 3, 3]])
    network = replace(network, layers=(first, *network.layers[1:]))
    shrinker = Shrinker(network, inputs)
    smaller = shrinker.decode(shrinker.uniformly(0.5, narrow_from=10**9))
    assert smaller.layers[0].channels == 4
    assert network.run(inputs).std(axis=0).min() > 4
    assert np.abs(smaller.run(inputs) - network.run(inputs)).max() <= 1


def test_the_front_fits_the_board_and_no_member_beats_another(teacher):
    network, dataset = teacher
    budget = Budget("cramped", NetworkSizes(table_words=1500), ScratchSizes())
    with pytest.raises(FfpError, match="too large for the cramped board"):
        budget.compile(network)

    _, inputs = repairing_and_judging(prepare(network, dataset.inputs))
    wanted = network.scores(network.run(inputs))["classes"]

    def costs(**session):
        front = search(network, dataset, budget, 3, Session(**session))
        programs = map(budget.compile, front)
        return [(divergence(each.network, inputs, wanted), each.cycles, each.words.nbytes) for each in programs]

    front = costs()
    assert len(front) > 1
    assert front == sorted(front)
    assert not any(np.less_equal(one, other).all() for one, other in permutations(front, 2))
    with Workers(2) as workers:
        assert costs(workers=workers) == front


def test_a_limit_counts_narrow_weights_as_half_a_byte(teacher):
    budget, session = Budget.of_board("de0nano"), Session()
    front = search(*teacher, budget, 2, session, max_weight_bytes=3000)
    assert all(2400 < weight_bytes(budget.compile(network)) <= 3000 for network in front)
    assert 3000 < max(session.histories["NSGA-II"]()["bytes"]["max"]) < 6000
    assert max(sum(layer.weights.size for layer in form.weighted_layers) for form in front) > 3000


def test_the_repair_makes_up_for_much_of_the_rounding_where_inputs_are_alike(teacher):
    network, coarse = teacher[0], np.random.default_rng(0).integers(-64, 64, (60, 4, 4))
    inputs = coarse.repeat(6, axis=1).repeat(6, axis=2)
    shrinker = Shrinker(network, inputs)
    genes = shrinker.uniformly(0, narrow_from=0)
    nearest = Graph.chain(shrinker.shape(genes).layers).quantised(Graph.chain(network.layers).reals())
    forms = shrinker.decode(genes), replace(network, layers=nearest.layers)
    repaired, rounded = (np.abs(form.run(inputs, 2) - network.run(inputs, 2)).mean() for form in forms)
    assert repaired < 0.7 * rounded


def test_few_examples_do_not_make_a_ruined_form_look_faithful(teacher, shapes):
    network, dataset = teacher
    session, unseen = Session(), prepare(network, shapes(90, 24, 24, seed=1).inputs)
    front = search(network, dataset[:8], Budget.of_board("de0nano"), 1, session)
    wanted = network.scores(network.run(unseen))["classes"]
    claimed = session.histories["NSGA-II"]()["divergence"]["max"][0]
    assert claimed > divergence(front[-1], unseen, wanted) / 4


@pytest.mark.parametrize(("words", "limit", "cause"), [(64, None, "board$"), (9000, 10, "board in 10 bytes")])
def test_a_limit_that_nothing_meets_is_named_and_leaves_no_checkpoint(words, limit, cause, teacher, tmp_path):
    budget = Budget("speck", NetworkSizes(table_words=words), ScratchSizes())
    with pytest.raises(FfpError, match=f"fits the speck {cause}"):
        search(*teacher, budget, 1, Session(checkpoint=Checkpoint(tmp_path / "checkpoint")), limit)
    assert not list(tmp_path.iterdir())
