"""Damage that the checksum cannot see, as from a faulty program that writes model files."""

import random

import numpy as np
import pytest
import safetensors.numpy

from ffp.errors import FfpError
from ffp.model_file import Model, decode_model, encode_model
from tests.ffp.plain_network import random_network
from tests.ffp.test_model_file import rewritten

ODD_VALUES = [None, True, 0, 1, 2, -1, 255, 5000, 2**70, 1.0, 0.5, 1e308, float("nan"), "", "max", [], [1], [[1]], {}]


def places(value):
    for key in value.keys() if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def spoil_description(rng, description):
    holder, key = rng.choice(list(places(description)))
    match rng.randrange(6):
        case 0:
            del holder[key]
        case 1:
            holder[key] = [holder[key]] * rng.randint(1, 3)
        case _:
            holder[key] = rng.choice(ODD_VALUES)


def spoil_tensor(rng, content):
    tensors = safetensors.numpy.load(content)
    name = rng.choice(sorted(set(tensors) - {"description", "sha256"}))
    old = tensors.pop(name)
    kinds = (np.uint8, np.int64, np.uint64, np.float32, bool)
    choices = [old.ravel(), old[:0], old[:-1], old[None], old.T, np.array(1), ~old, *map(old.astype, kinds), None]
    if (new := rng.choice(choices)) is not None:
        tensors[name] = np.array(new, order="C")
    return safetensors.numpy.save(tensors)


@pytest.mark.parametrize("rounds", [1000, pytest.param(30_000, marks=pytest.mark.slow)])
def test_any_content_gives_a_clear_error_or_a_model_that_runs(rounds):
    rng, refused = random.Random(rounds), 0
    files = [encode_model(Model({"one": random_network(np.random.default_rng(seed))})) for seed in range(8)]
    for _ in range(rounds):
        if rng.random() < 0.25:
            content = rewritten(spoil_tensor(rng, rng.choice(files)), lambda description: None)
        else:
            content = rewritten(rng.choice(files), lambda description: spoil_description(rng, description))
        try:
            model = decode_model(content)
        except FfpError:
            refused += 1
            continue
        for network in model.networks.values():
            scores = network.scores(network.run(np.ones((1, *network.input_shape), np.int16)))
            assert all(np.isfinite(head).all() for head in scores.values())
    assert 0.5 * rounds < refused < 0.98 * rounds
