import json
import math

import cv2
import numpy as np
import pytest
from PIL import Image

from ffp.errors import FfpError
from host import Analyzer
from host.cli import main
from host.images import read_image
from host.pipelines.eyes.calibration import Calibration, load_calibration
from host.pipelines.eyes.distance import FieldOfView, zone_of
from host.sample import PHOTO

SIZE = (640, 480)
ROWS = [(distance, 3200 / distance) for distance in (30, 45, 60, 90, 150)]


def table(tmp_path, rows=ROWS):
    path = tmp_path / "measured.csv"
    path.write_text("distance_cm,eye_pixels,width,height\n" + "".join(f"{d},{s},640,480\n" for d, s in rows))
    return path


def calibrate(path):
    return main(["calibrate", str(path), "--out", str(path.with_name("camera.json"))])


def test_a_pinhole_at_90_degrees_sees_twice_its_distance_across():
    assert FieldOfView(90).distance_cm(64, SIZE) == pytest.approx(32)


@pytest.mark.parametrize(
    ("distance", "zone"),
    [(10, "close-intimate"), (44, "far-intimate"), (45, "close-personal"), (76, "far-personal"), (9e9, "far-public")],
)
def test_zones(distance, zone):
    assert zone_of(distance) == zone


@pytest.mark.parametrize("pipeline", ["default", "paper"])
def test_the_distance_needs_a_camera_and_the_range_gates_on_it(pipeline):
    assert Analyzer(pipeline=pipeline).analyze(PHOTO)[0].distance_cm is None
    (face,) = Analyzer(pipeline=pipeline, fov=50, range=(45, 75)).analyze(PHOTO)
    assert face.distance_cm == pytest.approx(160 / math.tan(math.radians(25)) * 6.4 / math.dist(*face.eyes), abs=0.1)
    assert face.zone == "close-personal"
    assert Analyzer(pipeline=pipeline, fov=50, range=(75, 120)).analyze(PHOTO) == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--range 45 75", "--fov or --calibration"),
        ("--fov 60 --range 75 45", "nearer and then a farther"),
        ("--fov 60 --range nan 45", "nearer and then a farther"),
        ("--fov 180", "field of view"),
        ("--fov nan", "field of view"),
        ("--fov 60 --calibration c.json", "not both"),
        ("--calibration missing.json", "missing.json"),
    ],
)
def test_a_wrong_call_names_its_cause(options, cause, capsys):
    assert main(["analyze", str(PHOTO), *options.split()]) == 2
    assert cause in capsys.readouterr().err


def test_a_cubic_follows_a_bent_lens_and_is_a_pinhole_beyond_its_data():
    spans = np.linspace(5, 30, 6)
    calibration = Calibration.fit(spans, 2 + 5 * spans + 0.001 * spans**3, 4 / 3)
    assert calibration.distance_cm(32, SIZE) == pytest.approx(110)
    assert calibration.distance_cm(64, (960, 1280)) == pytest.approx(110)
    assert calibration.distance_cm(640 / 60, SIZE) == pytest.approx(2 * 179)
    with pytest.raises(FfpError, match="another camera"):
        calibration.distance_cm(32, (640, 360))


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_calibration(tmp_path):
    path = table(tmp_path)
    assert calibrate(path) == 0
    clean = load_calibration(tmp_path / "camera.json")
    assert clean.distance_cm(40, SIZE) == pytest.approx(80)
    text = path.read_text().upper().replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    path.write_bytes(f"\ufeff{text};;;\r\n".encode())
    assert calibrate(path) == 0
    assert load_calibration(tmp_path / "camera.json") == clean


def test_photos_at_measured_distances_calibrate_the_camera(tmp_path, capsys):
    def photo(distance):
        matrix = cv2.getRotationMatrix2D((160, 100), 0, 60 / distance)
        Image.fromarray(cv2.warpAffine(read_image(PHOTO), matrix, (320, 240))).save(tmp_path / f"{distance}.png")
        return f"{distance}.png,{distance}\n"

    (tmp_path / "photos.csv").write_text("file,distance_cm\n" + "".join(map(photo, (35, 45, 60, 75, 90))))
    assert calibrate(tmp_path / "photos.csv") == 0
    photo(52)
    capsys.readouterr()
    main(["analyze", str(tmp_path / "52.png"), "--json", "--calibration", str(tmp_path / "camera.json")])
    assert json.loads(capsys.readouterr().out)["faces"][0]["distance_cm"] == pytest.approx(52, rel=0.05)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "no measurements"),
        (ROWS[:3] * 2, "at least 4 different"),
        ([*ROWS, (20, 10)], "does not grow steadily"),
        ([*ROWS, (0, 10)], "line 7: distance_cm"),
        ([*ROWS, (200, "")], "line 7: a row needs"),
    ],
)
def test_bad_measurements_are_refused(tmp_path, capsys, rows, cause):
    assert calibrate(table(tmp_path, rows)) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "camera.json").exists()


def test_calibrating_overwrites_nothing_but_a_calibration(tmp_path):
    path = table(tmp_path)
    before = path.read_bytes()
    assert main(["calibrate", str(path), "--out", str(path)]) == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize("content", ["", "[]", '{"version": 2}', '{"version": 1, "coefficients": [1], "spans": 3}'])
def test_a_damaged_calibration_names_its_file(tmp_path, content):
    (tmp_path / "camera.json").write_text(content)
    with pytest.raises(FfpError, match=r"camera\.json"):
        load_calibration(tmp_path / "camera.json")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("20;1.300;4000;3000", "eye_pixels 1.300 could be 1300 or 1.3"),
        ("1.200;20;4000;3000", "distance_cm 1.200 could be 1200 or 1.2"),
        ("20;130;4.000;3000", "width 4.000 could be 4000 or 4"),
        ("20;1,300;4000;3000", "eye_pixels 1,300 could be 1300 or 1.3"),
        ("20;130;12.000;9000", "width and height are whole pixels"),
        ("20;4001;4000;3000", "eye_pixels must be a number from 1 to 4000"),
    ],
)
def test_a_number_with_two_readings_or_none_is_refused(tmp_path, capsys, row, cause):
    (tmp_path / "sizes.csv").write_text(f"distance_cm;eye_pixels;width;height\n{row}\n")
    assert calibrate(tmp_path / "sizes.csv") == 2
    assert f"line 2: {cause}" in capsys.readouterr().err


def test_a_point_that_can_only_be_a_decimal_one_is_taken_so_between_semicolons(tmp_path):
    path = table(tmp_path, [(distance, f"{spacing:.3f}") for distance, spacing in ROWS])
    path.write_text(path.read_text().replace(",", ";"))
    assert calibrate(path) == 0
    assert load_calibration(tmp_path / "camera.json").distance_cm(40, SIZE) == pytest.approx(80, abs=0.01)


def test_a_calibration_is_not_read_from_the_start_of_a_longer_file(tmp_path):
    assert calibrate(table(tmp_path)) == 0
    with (tmp_path / "camera.json").open("a") as file:
        file.write(" " * 70_000 + "more")
    with pytest.raises(FfpError, match="at most 64 KiB"):
        load_calibration(tmp_path / "camera.json")
