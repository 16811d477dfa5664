import pytest

from ffp.heads import EYES
from ffp.model_file import SHIPPED, load_model
from training.budget import Budget


@pytest.mark.parametrize("name", ["default", "tiny"])
def test_a_shipped_model_has_every_head_and_came_from_a_full_schedule(name):
    model = load_model(name)
    classes, units, eyes = model.classifier.heads
    assert classes.labels == ("neutral", "happy", "sad", "fear", "surprise", "disgust", "anger")
    assert (units.name, units.kind, "AU12" in units.labels, eyes) == ("action_units", "sigmoid", True, EYES)
    assert model.notes["minutes"] is model.notes["teacher"]["minutes"] is None
    assert Budget.of_board("de0nano").compile(model.classifier).cycles_at(taps=4) <= 100_000


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.ffp")), ids=lambda path: path.stem)
def test_a_shipped_model_names_its_data_and_seed(path):
    notes = load_model(path).notes
    assert notes["data"] and notes["seed"] == 0


def test_the_default_model_is_within_its_budget():
    assert (SHIPPED / "default.ffp").stat().st_size <= 64_000
    assert Budget.of_board("de0nano").compile(load_model("default").classifier).cycles <= 60_000


def test_the_tiny_model_is_within_its_budget():
    layers = load_model("tiny").classifier.weighted_layers
    assert sum(layer.weights.size * layer.weight_bits for layer in layers) <= 8 * 8_000


def test_a_board_whose_table_grows_has_room_for_the_default_model(tmp_path):
    settings = 'name="mine", part="LFE5U-25F-8MG285C", slot_words=2048, cores=("network",)'
    (tmp_path / "mine.py").write_text(f"from boards import Board\nBOARD = Board({settings})")
    program = Budget.of_board(str(tmp_path / "mine.py")).compile(load_model("default").classifier)
    assert program.sizes.table_words > len(program.words) > 7168
