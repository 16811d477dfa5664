import json
import random

import numpy as np
import pytest

from training import cli
from training.genetic.history import History, load_histories
from training.genetic.individuals import drawing_from, individuals
from training.session import Session, Stage


def run(*arguments):
    return cli.main(list(map(str, arguments)))


def test_a_long_run_keeps_evenly_spaced_generations_and_its_first_and_last():
    history = History(Stage(Session(), "stage", 2051, None), ["loss"])
    for number in range(1, 2052):
        history.record(individuals(np.zeros((3, 1)), np.array([[1.0], [2], [6]]) * number))
    curve = history.curves()["loss"]
    assert curve["generation"] == [1, *range(8, 2051, 8), 2051]
    assert (curve["min"][1], curve["mean"][1], curve["max"][1]) == (8, 24, 48)


def test_deap_draws_from_the_seed_and_the_global_generators_are_left_as_they_were():
    def draw(seed):
        with drawing_from(np.random.default_rng(seed)):
            return random.random(), np.random.random()

    before = random.getstate()
    assert draw(0) == draw(0)
    assert not set(draw(0)) & set(draw(1))
    assert random.getstate() == before


def test_a_run_saves_a_history_that_can_be_plotted(shape_folders, tmp_path, capsys):
    pytest.importorskip("matplotlib")
    options = "--preset", "pyramid", "--generations", 30
    assert run("train", "--data", shape_folders, "--out", tmp_path / "m.ffp", *options) == 0
    assert "Genetic algorithm: 100%" in capsys.readouterr().err
    curve = load_histories(tmp_path / "m.ffp.history.json")["Genetic algorithm"]["loss"]
    assert curve["generation"] == list(range(1, 31))
    assert curve["max"][-1] < curve["min"][0]
    assert run("history", tmp_path / "m.ffp.history.json", "--plot", tmp_path / "history.svg") == 0
    assert f"then {curve['mean'][-1]} in generation 30" in capsys.readouterr().out
    assert "Genetic algorithm" in (tmp_path / "history.svg").read_text()


def test_another_file_in_the_history_s_place_stops_the_run_and_is_kept(shape_folders, tmp_path):
    (tmp_path / "m.ffp.history.json").write_text('{"mine": 1}')
    assert run("train", "--data", shape_folders, "--out", tmp_path / "m.ffp", "--preset", "pyramid") == 1
    assert (tmp_path / "m.ffp.history.json").read_text() == '{"mine": 1}'


def test_a_model_that_was_not_evolved_keeps_no_history_of_the_one_that_it_replaces(shape_folders, tmp_path):
    pytest.importorskip("torch")
    train = "train", "--data", shape_folders, "--out", tmp_path / "m.ffp", "--preset", "pyramid"
    assert run(*train, "--generations", 1) == 0
    assert (tmp_path / "m.ffp.history.json").exists()
    assert run(*train, "--method", "gradient", "--epochs", 1) == 0
    assert not (tmp_path / "m.ffp.history.json").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([1], "not a fitness history"),
        ({"version": 1, "fitness_history": {"stage": {"loss": {"generation": [1]}}}}, "damaged"),
        ({"version": 2, "fitness_history": {}}, "upgrade"),
    ],
)
def test_a_bad_history_is_named(content, message, tmp_path, capsys):
    (tmp_path / "h.json").write_text(json.dumps(content))
    assert run("history", tmp_path / "h.json") == 1
    assert message in capsys.readouterr().err
