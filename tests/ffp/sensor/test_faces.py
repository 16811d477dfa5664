import random
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ffp.detector.file import load_detector
from ffp.detector.portrait import portrait_crop
from ffp.engine import NetworkSizes, compile_network
from ffp.errors import FfpError
from ffp.model_file import CLASSES, load_model
from ffp.network import Head
from ffp.scratch import ScratchSizes
from ffp.sensor.faces import MAX_CONSIDERED, FaceTables
from ffp.sensor.report import MAX_FACES
from host import Analyzer
from host.devices.device import Frame
from host.devices.model import ModelDevice
from host.images import read_image, to_grey
from host.pipelines.finding.neural import NeuralFinder
from host.pipelines.finding.pyramid import Tile
from host.sample import PHOTO
from sim.testbenches.detector_cases import BUILD
from sim.testbenches.face_table_cases import random_detections, random_outputs, random_tables

SIZE = (320, 240)


def test_the_shipped_networks_give_what_analyze_reports():
    photo, grey = to_grey(read_image(PHOTO)), np.full(SIZE[::-1], 128, np.uint8)
    for left, side in ((0, 140), (140, 180)):
        grey[20 : 20 + side, left : left + side] = cv2.resize(photo, (side, side), interpolation=cv2.INTER_AREA)
    detector, network = load_detector("neural"), load_model("default").classifier
    tables = FaceTables(detector=detector, expression=compile_network(network, NetworkSizes(), ScratchSizes()))

    detections = detector.find(grey, tables.threshold(0))
    crops = [portrait_crop(face, network.preprocessing, *network.input_shape[1::-1]) for face in detections]
    outputs = ModelDevice().classify(Frame(grey), network, crops).values
    with Analyzer() as analyzer:
        analysed = analyzer.analyze(grey)
    assert len(analysed) == 2
    for face, expected in zip(tables.faces(detections, outputs, SIZE), analysed, strict=True):
        got = face.describe(tables.names)
        assert [got[key] for key in ("box", "emotion", "facing")] == [
            expected[key] for key in ("box", "emotion", "facing")
        ]
        assert got["confidence"] == round(expected["confidence"], 2)
        assert got["score"] == pytest.approx(expected.top_score, abs=0.006)
        assert np.abs(np.subtract(got["eyes"], expected["eyes"])).max() < face.width / 10  # analyze refines them


def test_faces_are_clipped_dropped_and_ordered_as_analyze_does_it():
    rng, tables, tile = random.Random(0), random_tables(), Tile(frame=Frame(np.zeros(SIZE[::-1], np.uint8)))
    finder, dropped = NeuralFinder.of(tables.detector), 0
    for _ in range(300):
        detections = random_detections(rng, rng.randint(0, MAX_CONSIDERED), SIZE)
        faces = tables.faces(detections, random_outputs(rng, tables, len(detections)), SIZE)
        expected = finder.faces([(tile, detections)], SIZE)
        dropped += len(expected) < len(detections)
        assert [(face.left, face.top, face.width, face.height) for face in faces] == [
            face.box for face in expected[:MAX_FACES]
        ]
    assert dropped > 50


@pytest.mark.parametrize(("classes", "fraction_bits", "error"), [(7, 4, 0.56), (2, 0, 0.52), (32, 6, 0.7)])
def test_the_score_is_the_softmaxs_to_the_nearest_percent(classes, fraction_bits, error):
    rng, tables = random.Random(0), random_tables(3, classes, 2, fraction_bits)
    detection = replace(random_detections(rng, 1, SIZE)[0], size=(999, 999))
    for outputs in random_outputs(rng, tables, 200):
        (face,) = tables.faces([detection], outputs[None], SIZE)
        scores = tables.expression.network.scores(outputs)[CLASSES]
        assert face.expression == scores.argmax()
        assert face.score == pytest.approx(100 * scores.max(), abs=error)


def test_a_least_confidence_gives_the_threshold_of_analyze():
    tables = random_tables()
    assert tables.threshold(0) == NeuralFinder.of(tables.detector).threshold
    assert tables.threshold(80) == NeuralFinder.of(tables.detector, 0.8).threshold != tables.threshold(0)


@pytest.mark.parametrize(
    ("head", "complaint"),
    [
        (Head(name="other", labels=("a", "b")), "softmax head"),
        (Head(name=CLASSES, labels=("a", "b"), kind="sigmoid"), "softmax head"),
        (Head(name=CLASSES, labels=("a b", "a_b")), "must differ"),
        (Head(name=CLASSES, labels=tuple(map(str, range(33)))), "classes"),
    ],
)
def test_a_network_that_the_sensor_cannot_report_on_is_refused(head, complaint):
    network = random_tables(len(head.labels) - 1, 1, 0).expression.network
    with pytest.raises(FfpError, match=complaint):
        replace(random_tables(), expression=compile_network(replace(network, heads=(head,)), *BUILD))


def test_a_detector_without_eyes_is_refused():
    with pytest.raises(FfpError, match="finds eyes"):
        replace(random_tables(), detector=replace(random_tables().detector, finds_eyes=False))
