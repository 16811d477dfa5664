from dataclasses import replace

import numpy as np
import pytest

from ffp.errors import FfpError
from host.analyzer import Analyzer
from host.cli import main
from host.devices.model import ModelDevice
from host.inspection import compare_layers, compare_network
from host.sample import PHOTO
from sim.testbenches.network_cases import RandomNetwork


def test_every_layer_of_the_gateware_equals_the_model_s(tmp_path, capsys):
    out = tmp_path / "layers.npz"
    assert main(["layers", str(PHOTO), "--cropped", "--out", str(out)]) == 0
    network, arrays = Analyzer().pipeline.model.classifier, np.load(out)
    assert len(capsys.readouterr().out.splitlines()) == len(network.shapes) + 2
    for depth, shape in enumerate(network.shapes):
        values = arrays[f"layer{depth}_gateware" if depth else "input_gateware"]
        assert values.shape == (1, *shape)
        assert values.ravel().tolist() == network.run(arrays["input_model"], depth).ravel().tolist()
        assert values.any()


def test_a_difference_is_found_in_its_layer_and_the_model_never_stands_in_for_the_gateware():
    network = RandomNetwork(0, (1, 1, 9), None).weighted(7).weighted(5).weighted(3).network()

    class Faulty:
        def infer(self, cut, vectors):
            result = ModelDevice().infer(cut, vectors)
            if cut.shapes[-1][2] == 3:
                return replace(result, fallback="too large")
            result.values[1, 2] += cut.shapes[-1][2] == 5
            return replace(result, ran_on="sim")

    vectors = np.random.default_rng(0).integers(-128, 128, (2, 9))
    layers = compare_network(Faulty(), network, lambda device, cut: [device.infer(cut, vectors)])
    assert [layer.differences for layer in layers] == [0, 0, 1, None]
    assert (layers[0].model.ravel().tolist(), layers[3].reason) == (vectors.ravel().tolist(), "too large")


def test_the_model_is_not_compared_with_itself():
    with pytest.raises(FfpError, match="must be sim or a serial port"):
        compare_layers(Analyzer(), PHOTO, cropped=True)


@pytest.mark.parametrize("command", [["waveform", "link"], ["layers", str(PHOTO)]])
def test_another_file_is_never_replaced(command, tmp_path, capsys):
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert main([*command, "--out", str(notes)]) == 2
    assert "left as it is" in capsys.readouterr().err
    assert notes.read_text() == "mine"
