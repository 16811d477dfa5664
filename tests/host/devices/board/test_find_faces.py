"""The neural detector on the virtual DE0-Nano, against the model."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from ffp.detector.detector import SCORE_RANGE
from ffp.detector.file import DEFAULT_DETECTOR, load_detector
from host.devices.board.device import Board
from host.devices.device import Frame
from host.devices.model import MODEL, ModelDevice
from host.images import read_image, to_grey
from host.sample import PHOTO
from sim.board.cables import Cable
from sim.testbenches.detector_cases import random_detector

SHIPPED = load_detector(DEFAULT_DETECTOR)
NOISE = Frame(np.random.default_rng(0).integers(256, size=(21, 35), dtype=np.uint8))
RANDOM = random_detector(0, NOISE.grey, 6)


def photo(width, height):
    return cv2.resize(to_grey(read_image(PHOTO)), (width, height), interpolation=cv2.INTER_AREA)


def check_faces(board, frame, detector=RANDOM, threshold=SCORE_RANGE[0], ran_on="sim"):
    result = board.find_faces(frame, detector, threshold)
    assert (result.values, result.ran_on) == (ModelDevice().find_faces(frame, detector, threshold).values, ran_on)
    return result


def test_the_shipped_detector_is_sent_once_and_equals_the_model(virtual):
    cable = Cable(virtual)
    board, frame = Board(cable, "sim"), Frame(photo(107, 80))
    assert check_faces(board, frame, SHIPPED, SHIPPED.threshold).values
    written = cable.written
    assert not check_faces(board, frame, SHIPPED, SCORE_RANGE[1]).values
    assert cable.written - written < 400


def test_a_job_that_is_stopped_at_any_clock_leaves_the_core_working(check_with_stops):
    check_with_stops(check_faces, NOISE)


def test_what_the_board_cannot_run_goes_to_the_model(virtual):
    board = Board(virtual, "sim")
    assert "too small" in check_faces(board, Frame(NOISE.grey[:5]), ran_on=MODEL).fallback
    assert "maps take" in check_faces(board, Frame(np.zeros((700, 700), np.uint8)), ran_on=MODEL).fallback


@pytest.mark.slow
def test_a_crowd_a_flat_frame_and_more_candidates_than_may_be_checked(virtual):
    board, crowd = Board(virtual, "sim"), np.tile(photo(320, 240)[50:150:2, 110:210:2], (5, 6))
    assert len(check_faces(board, Frame(crowd), SHIPPED, SHIPPED.threshold).values) >= 20
    assert not check_faces(board, Frame(np.full((240, 320), 90, np.uint8)), SHIPPED, SHIPPED.threshold).values
    check_faces(board, Frame(photo(101, 77)), replace(SHIPPED, candidate_score=-127))
