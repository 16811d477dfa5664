import cv2
import numpy as np
import pytest
from PIL import Image

from ffp import frame_store
from ffp.crop import Crop
from ffp.errors import FfpError
from host import Analyzer
from host.devices.device import Frame, StageResult
from host.devices.model import ModelDevice
from host.images import read_image, to_grey
from host.pipelines.cutouts import crop_batches
from host.pipelines.grouping import group_boxes
from host.sample import PHOTO

RGB = read_image(PHOTO)


@pytest.fixture(scope="module")
def analyzer():
    with Analyzer() as analyzer:
        yield analyzer


class CountingDevice(ModelDevice):
    """Takes 10 cycles a face and, like a board, crops only from frames that fit the frame store."""

    def classify(self, frame, network, crops):
        assert frame_store.fits(*frame.grey.shape[::-1])
        return StageResult(super().classify(frame, network, crops).values, "counter", 10 * len(crops))


def test_the_astronaut_smiles_where_opencv_finds_her(analyzer):
    (face,) = analyzer.analyze(PHOTO)
    detector = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_default.xml")
    assert np.abs(detector.detectMultiScale(to_grey(RGB), 1.2, 3) - face.box).max() <= 2
    assert face.emotion == face["emotion"] == "happy"
    assert tuple(face.scores) == analyzer.class_names
    assert sum(face.scores.values()) == pytest.approx(1)
    assert face.distance_cm is face.zone is face.confidence is None


def test_every_form_of_a_picture_gives_the_same_faces(analyzer):
    with Image.open(PHOTO) as image:
        for picture in (str(PHOTO), image, RGB, to_grey(RGB), np.asfortranarray(RGB), np.asfortranarray(to_grey(RGB))):
            assert analyzer.analyze(picture) == analyzer.analyze(PHOTO)


@pytest.mark.parametrize("shape", [(1, 1), (23, 500), (2500, 10), (1100, 1100)])
def test_no_faces(analyzer, shape):
    analysis = analyzer.examine(np.zeros(shape, np.uint8))
    assert (analysis.faces, analysis.ran_on) == ([], {"detect": "model", "classify": "model"})


def test_cropped_takes_the_whole_image_as_the_input(analyzer):
    network = analyzer.pipeline.model.classifier
    height, width, _ = network.input_shape
    pixels = to_grey(RGB)[70 : 70 + height, 130 : 130 + width]
    analysis = analyzer.examine(pixels, cropped=True)
    expected = network.scores(network.run(network.preprocessing.prepare(pixels[None])))["classes"][0]
    assert list(analysis.faces[0].scores.values()) == expected.tolist()
    assert (analysis.faces[0].box, list(analysis.ran_on)) == ([0, 0, width, height], ["classify", "gabor"])


def test_a_photo_beyond_the_frame_store_is_classified_face_by_face():
    photo = np.full((500, 2100), 128, np.uint8)
    photo[:240, :320] = to_grey(RGB)
    photo[:480, -640:] = cv2.resize(to_grey(RGB), None, fx=2, fy=2)
    analyzer = Analyzer(min_size=70, min_neighbors=6)
    analyzer.device = CountingDevice()
    analysis = analyzer.examine(photo)
    assert [(face.box[0] > 1400, face.emotion) for face in analysis.faces] == [(True, "happy"), (False, "happy")]
    assert analysis.cycles == {"detect": None, "classify": 20, "gabor": None}


@pytest.mark.parametrize("region", [(300.5, 200.25, 60, 60), (900, 100, 700, 700), (-30, 850, 200, 200)])
def test_a_cut_out_shows_what_the_whole_frame_does(region):
    y, x = np.mgrid[:1000, :2100]
    grey = (128 + 60 * np.sin(x / region[2] * 5) + 60 * np.cos(y / region[3] * 4)).astype(np.uint8)
    ((frame, (crop,)),) = crop_batches(Frame(grey), [region], 48, 48)
    assert max(frame.grey.shape) <= 98
    assert np.abs(crop.sample(frame.grey).astype(int) - Crop.of_box(region, 48, 48).sample(grey)).max() <= 4


def test_groups_are_clipped_and_come_in_one_order():
    hits = np.repeat([[90, 5, 24, 24], [0, 50, 40, 40], [50, 5, 24, 24], [5, 5, 24, 24]], [4, 4, 4, 3], axis=0)
    for order in (hits, hits[::-1]):
        assert group_boxes(order, 3, 110, 100) == [(0, 50, 40, 40), (50, 5, 24, 24), (90, 5, 20, 24)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale_factor": 1.0}, "scale factor"),
        ({"scale_factor": float("nan")}, "scale factor"),
        ({"min_neighbors": -1}, "neighbours"),
        ({"min_size": 2.5}, "minimum size"),
        ({"baud": 0}, "baud"),
        ({"board": "nope"}, "no such board"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(FfpError, match=message):
        Analyzer(**options)
