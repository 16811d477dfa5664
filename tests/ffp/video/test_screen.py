from dataclasses import astuple, replace

import numpy as np
import pytest

from ffp.errors import FfpError
from ffp.sensor.report import Face, Report, Status
from ffp.video import Screen, font, label_table, labels
from ffp.video.screen import COLOURS, Ink

SCREEN, GREY = Screen(), np.random.default_rng(0).integers(1, 256, size=(240, 320), dtype=np.uint8)
EYES = {"left_x": 120, "left_y": 80, "right_x": 160, "right_y": 82}
FACE = Face(left=100, top=50, right=180, bottom=140, **EYES, confidence=99, facing=1, expression=1, score=90)


def dots_of(face, grey=GREY):
    report = Report(frame=0, status=Status.OK, size=grey.shape[::-1], faces=(face,) if face else ())
    return SCREEN.draw(report, grey, ["sad", "happy"])[::2, ::2]


def extent(dots, ink):
    rows, columns = np.nonzero((dots == COLOURS[ink]).all(axis=2))
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def test_the_raster_is_vesas():
    assert astuple(SCREEN.timing) == ((96, 48, 640, 16), (2, 33, 480, 10))


def test_a_frame_fills_the_screen_with_each_pixel_doubled():
    picture = SCREEN.draw(Report(frame=0, status=Status.OK, size=(320, 240)), GREY)
    assert np.array_equal(picture, np.kron(GREY, np.ones((2, 2), np.uint8))[..., None].repeat(3, axis=2))


def test_a_face_has_its_box_its_eyes_and_its_word_above():
    dots, word = dots_of(FACE), font.lettering("happy")
    assert extent(dots, Ink.BOX) == (100, 40, 180, 140)
    assert extent(dots, Ink.MARK) == (119, 79, 161, 83)
    assert np.array_equal(~dots[41:50, 100:][:, : word.shape[1]].any(axis=2), word)
    assert np.array_equal(dots[90:139, 101:179, 0], GREY[90:139, 101:179])


def test_a_word_stays_whole_in_a_corner():
    dots, word = dots_of(replace(FACE, left=310, right=320, top=0)), font.lettering("happy")
    assert np.array_equal(~dots[1:10, -word.shape[1] :].any(axis=2), word)


def test_a_turned_frame_stands_in_the_middle_with_its_box_on_the_face():
    grey = np.full((320, 240), 9, np.uint8)
    grey[50:140, 100:180] = 200
    dots = dots_of(None, grey)[..., 0]
    assert np.flatnonzero(dots.any(axis=0)).tolist() == list(range(70, 250))
    rows, columns = np.nonzero(dots == 200)
    box = (columns.min(), rows.min() - 10, columns.max() + 1, rows.max() + 1)
    assert extent(dots_of(FACE, grey), Ink.BOX) == box


def test_each_fault_has_a_screen_of_its_own_with_nothing_of_the_frame():
    faults = [Report(frame=0, status=status, size=(320, 240)) for status in Status if status != Status.OK]
    screens = [SCREEN.draw(report, GREY) for report in faults]
    assert len({screen.tobytes() for screen in screens}) == len(faults)
    assert np.unique(np.array(screens)[..., 0]).tolist() == [0, 255]
    assert len(SCREEN.message_table()) <= labels.FACES - labels.MESSAGES


def test_no_two_letters_are_alike_and_none_can_end_a_label():
    assert len({(glyph.shape, glyph.tobytes()) for glyph in font.GLYPHS.values()}) == len(font.GLYPHS)
    assert not any(glyph.all(axis=0).any() for glyph in font.GLYPHS.values())


def test_any_names_can_be_told_apart():
    names = ["fröhlich", "Überraschung", "süß", "高兴", "грусть", "glæde", "é", "e", "😀"]
    shown = ["frohlich", "Uberraschung", "suss", "class 3", "class 4", "gl?de", "e 6", "e 7", "class 8"]
    assert labels.shown_names(names) == shown


def test_names_that_do_not_fit_are_refused():
    assert len(label_table([f"emotion{letter}" for letter in "abcdefghijklmnopqrstuvw"])) <= labels.MESSAGES
    with pytest.raises(FfpError, match="these 32 have 448: shorten them"):
        label_table([f"a long name {number:02}" for number in range(32)])
