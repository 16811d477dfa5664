import numpy as np
import pytest

from ffp.crop import Crop
from ffp.errors import FfpError
from ffp.model_file import load_model
from ffp.skin import SizedSearch, SkinModel, skin_model
from host.devices.device import Frame
from host.devices.model import ModelDevice
from host.skin import HostFirst, cut_out, thresholds_from_face

FACE = (60, 40, 80, 80)


def portrait(colour):
    rgb = np.full((160, 200, 3), (60, 160, 50), float)
    rgb[40:120, 60:140] = colour
    return (rgb + np.random.default_rng(0).normal(0, 3, rgb.shape)).astype(np.uint8)


@pytest.mark.parametrize("colour", [(130, 140, 200), (180, 110, 140)], ids=["blue light", "pink light"])
def test_thresholds_from_a_face_find_it_where_the_default_cannot(colour):
    rgb = portrait(colour)
    assert SizedSearch().run(rgb, skin_model()).regions == []
    assert SizedSearch().run(rgb, SkinModel.compile(thresholds_from_face(rgb, FACE))).regions == [FACE]


def test_a_range_of_hues_may_pass_through_red():
    low, high = thresholds_from_face(portrait((190, 120, 120)), FACE).hue
    assert -25 < low < 0 < high < 25


def test_a_grey_face_or_one_outside_the_picture_gives_no_thresholds():
    assert thresholds_from_face(np.full((160, 200, 3), 120, np.uint8), FACE) is None
    assert thresholds_from_face(portrait((200, 150, 120)), (300, 10, 50, 50)) is None
    assert thresholds_from_face(portrait((200, 150, 120)), (-100, -100, 50, 50)) is None


def test_a_cut_out_gives_the_same_samples_even_past_the_edges():
    rng = np.random.default_rng(1)
    frame = Frame(rng.integers(256, size=(90, 120), dtype=np.uint8))
    for _ in range(50):
        boxes = [(*rng.uniform(-60, 140, 2), *rng.uniform(2, 70, 2)) for _ in range(rng.integers(1, 3))]
        crops = [Crop.of_box(box, 9, 7, rng.uniform(-3, 3)) for box in boxes]
        part, moved = cut_out(frame, crops)
        assert [crop.sample(part.grey).tolist() for crop in moved] == [c.sample(frame.grey).tolist() for c in crops]


def test_host_first_gives_the_same_results_and_hands_on_only_the_region():
    class Watched(ModelDevice):
        def find_skin(self, frame, search, model):
            pytest.fail("the search must stay on the host")

        def classify(self, frame, network, crops):
            self.shape = frame.grey.shape
            return super().classify(frame, network, crops)

    rgb, network, device = portrait((200, 150, 120)), load_model("default").classifier, Watched()
    frame = Frame(rgb[..., 1].copy(), rgb)
    [region] = HostFirst(device).find_skin(frame, SizedSearch(), skin_model()).values.regions
    crops = [Crop.of_box(region, *network.input_shape[1::-1])]
    outputs = HostFirst(device).classify(frame, network, crops).values
    assert device.shape == (80, 80)
    assert outputs.tolist() == ModelDevice().classify(frame, network, crops).values.tolist()


def test_a_grey_frame_is_refused_by_name():
    with pytest.raises(FfpError, match="needs a colour picture"):
        ModelDevice().find_skin(Frame(np.zeros((9, 9), np.uint8)), SizedSearch(), skin_model())
