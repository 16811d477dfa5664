import io
import shutil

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
from host.pipelines.cutouts import stored_crop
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


def test_the_astronaut_smiles_where_opencv_finds_her():
    analyzer = Analyzer(detector="haar")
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


def test_bytes_open_files_and_arrays_of_other_types_give_the_same_picture(analyzer):
    content, just_written = PHOTO.read_bytes(), io.BytesIO()
    just_written.write(content)
    rgba = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])
    arrays = [rgba, rgba / 255, RGB / np.float32(255), RGB.astype(float), RGB.astype(int), rgba.astype(np.uint16) * 257]
    with PHOTO.open("rb") as file:
        for picture in (content, bytearray(content), memoryview(content), just_written, file, *arrays):
            assert np.array_equal(analyzer.read(picture), RGB)
        assert analyzer.analyze(file) == analyzer.analyze(PHOTO)
    assert analyzer.read(np.zeros((2, 2, 4), np.uint8)).tolist() == [[[255] * 3] * 2] * 2


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (b"text", "not an image"),
        (io.StringIO("text"), "open for text"),
        (RGB.transpose(2, 0, 1), "up to 4 channels"),
        (RGB / 127.5 - 1, "from 0 to 1"),
        (np.full((9, 9), np.nan), "from 0 to 1"),
        (RGB.astype(int) - 128, "from 0 to 65535"),
        (PHOTO.parent, "walk"),
        (None, "NoneType"),
    ],
    ids=range(8),
)
def test_what_is_no_picture_is_refused(analyzer, picture, message):
    with pytest.raises(FfpError, match=message):
        analyzer.analyze(picture)


@pytest.mark.parametrize("pipeline", ["default", "paper"])
def test_a_user_s_boxes_are_classified_in_their_order_and_nothing_is_detected(pipeline):
    (found,) = Analyzer(detector="haar").analyze(RGB)
    boxes = [[-5, 200, 50, 50], found.box]
    with Analyzer(pipeline=pipeline) as chosen:
        analysis = chosen.examine(RGB, boxes=np.array(boxes, np.float32))
        assert chosen.analyze(RGB, boxes=[]) == []
    assert [face.box for face in analysis.faces] == boxes
    assert analysis.faces[1].emotion == "happy" and not {"detect", "skin"} & set(analysis.ran_on)
    if pipeline == "default":
        assert analysis.faces[1].scores == found.scores


@pytest.mark.parametrize("box", [5, (1, 2, 3), (0.1, 0.1, 0.5, 0.5), (320, 0, 9, 9), (0, 0, 9, 1e9), (np.nan, 0, 9, 9)])
def test_a_wrong_box_is_refused(analyzer, box):
    with pytest.raises(FfpError, match="box"):
        analyzer.analyze(RGB, boxes=[box])


def test_walking_a_folder_gives_each_image_and_frame_and_each_failure(analyzer, tmp_path, write_video):
    shutil.copy(PHOTO, tmp_path / "a.jpg")
    (tmp_path / "b.jpg").write_text("not an image")
    write_video(tmp_path / "c.mkv", [RGB * 0, RGB], "ffv1", pixels="bgr0")
    photo, failed, blank, frame = analyzer.walk(tmp_path)
    assert (photo.source, photo.seconds, frame.frame, frame.seconds) == (str(tmp_path / "a.jpg"), None, 1, 0.04)
    assert (blank.faces, photo.faces) == ([], frame.faces) and frame.faces == analyzer.analyze(RGB)
    assert photo.draw() == analyzer.draw(PHOTO) == analyzer.draw(RGB, photo.faces) != analyzer.draw(RGB, [])
    with pytest.raises(FfpError, match=r"b\.jpg: not an image"):
        _ = failed.faces


def test_a_small_face_in_a_large_photo_is_found(analyzer):
    photo = np.full((2000, 2000), 128, np.uint8)
    photo[:96, :128] = cv2.resize(to_grey(RGB), (128, 96), interpolation=cv2.INTER_AREA)
    assert [face.box[2] < 2000 / 50 for face in analyzer.analyze(photo)] == [True]


@pytest.mark.parametrize("shape", [(1, 1), (23, 500), (2500, 10), (1100, 1100)])
def test_no_faces(analyzer, shape):
    analysis = analyzer.examine(np.zeros(shape, np.uint8))
    assert (analysis.faces, analysis.ran_on) == ([], {"detect": "model", "classify": "model"})


@pytest.mark.parametrize(("detector", "stages"), [("neural", ["detect"]), ("haar", [])])
def test_cropped_takes_the_whole_image_as_the_input(detector, stages):
    analyzer = Analyzer(detector=detector)
    network = analyzer.pipeline.model.classifier
    height, width, _ = network.input_shape
    pixels = cv2.resize(to_grey(RGB)[56:143, 116:203], (width, height), interpolation=cv2.INTER_AREA)
    analysis = analyzer.examine(pixels, cropped=True)
    expected = network.scores(network.run(network.preprocessing.prepare(pixels[None])))["classes"][0]
    assert list(analysis.faces[0].scores.values()) == expected.tolist()
    assert (analysis.faces[0].box, list(analysis.ran_on)) == ([0, 0, width, height], [*stages, "classify", "gabor"])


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
    frame, crop = stored_crop(Frame(grey), region, 48, 48)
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
        ({"rotate": 45}, "rotated"),
        ({"baud": 0}, "baud"),
        ({"board": "nope"}, "no such board"),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(FfpError, match=message):
        Analyzer(**options)
