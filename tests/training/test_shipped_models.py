import pytest

from ffp.heads import EYES
from ffp.model_file import load_model
from training.budget import Budget
from training.presets import PRESETS


@pytest.mark.parametrize(("name", "most_bytes"), [("default", 32_000), ("tiny", 8_000)])
def test_a_shipped_model_is_its_presets_network_and_within_its_budget(name, most_bytes):
    model = load_model(name)
    network = model.classifier
    classes, units, eyes = network.heads
    assert classes.labels == ("neutral", "happy", "sad", "fear", "surprise", "disgust", "anger")
    assert (units.name, units.kind, "AU12" in units.labels, eyes) == ("action_units", "sigmoid", True, EYES)
    assert network.shapes == PRESETS[model.notes["preset"]].architecture(network.heads).shapes
    assert sum(layer.weights.size + 4 * layer.bias.size for layer in network.weighted_layers) <= most_bytes
    assert Budget.of_board("de0nano").compile(network).cycles_at(taps=4) <= 100_000
