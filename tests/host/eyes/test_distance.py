import json
import math

import cv2
import numpy as np
import pytest
from PIL import Image

from ffp.errors import FfpError
from host import Analyzer
from host.cli import main
from host.commands.demo import PHOTO
from host.eyes.calibration import Calibration, load_calibration
from host.eyes.distance import FieldOfView, zone_of
from host.images import read_image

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


def test_a_thousands_point_in_a_width_is_not_taken_for_a_fraction(tmp_path, capsys):
    rows = "".join(f"{distance};{6000 // distance};1.280;720\n" for distance in (40, 60, 100, 150))
    (tmp_path / "sizes.csv").write_text(f"distance_cm;eye_pixels;width;height\n{rows}")
    assert calibrate(tmp_path / "sizes.csv") == 2
    assert "line 2: width and height are whole pixels" in capsys.readouterr().err
