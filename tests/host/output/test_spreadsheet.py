import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from host.cli import main
from host.images import read_image
from host.output.spreadsheet import csv_output
from host.output.text import Place
from host.results import Analysis, Face
from host.sample import PHOTO


@pytest.fixture(autouse=True)
def in_a_folder_with_a_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(PHOTO, "a.jpg")


def rows(delimiter=","):
    assert Path("r.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with Path("r.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


@pytest.mark.parametrize("pipeline", ["default", "paper"])
def test_a_row_holds_all_that_the_json_does(capsys, pipeline):
    assert main(["analyze", "a.jpg", "--json", "--csv", "r.csv", "--fov", "60", "--pipeline", pipeline]) == 0
    (face,), (row,) = json.loads(capsys.readouterr().out)["faces"], rows()
    (left_x, left_y), (right_x, right_y) = face["eyes"]
    numbers = {
        **dict(zip(("x", "y", "width", "height", "mouth_x", "mouth_y"), face["box"] + face["mouth"], strict=True)),
        **{"left_eye_x": left_x, "left_eye_y": left_y, "right_eye_x": right_x, "right_eye_y": right_y},
        **{
            name: float(face[name])
            for name in ("roll_degrees", "distance_cm", "confidence", "facing")
            if face[name] is not None
        },
        **{f"score_{name}": score for name, score in face["scores"].items()},
        **{f"unit_{name}": score for name, score in face["action_units"].items()},
        **{"frame": 0, "faces": 1, "score": max(face["scores"].values())},
    }
    assert {name: float(row.pop(name)) for name in numbers} == pytest.approx(numbers, abs=1e-6)
    texts = {"source": "a.jpg", "emotion": face["emotion"], "zone": face["zone"]}
    assert {name: cell for name, cell in row.items() if cell} == texts


def test_every_face_frame_empty_picture_and_failure_has_a_row(write_video):
    pixels = read_image(PHOTO)
    Image.fromarray(np.hstack([pixels[20:170, 85:235]] * 2)).save("два, 顔.png")
    write_video("b.mp4", [pixels * 0] * 2)
    assert main(["analyze", "два, 顔.png", "gone.jpg", "b.mp4", "--csv", "r.csv"]) == 1
    assert [[row[name] for name in ("source", "frame", "seconds", "faces", "emotion", "error")] for row in rows()] == [
        *[["два, 顔.png", "0", "", "2", "happy", ""]] * 2,
        ["gone.jpg", "", "", "", "", "gone.jpg: No such file or directory"],
        ["b.mp4", "0", "0", "0", "", ""],
        ["b.mp4", "1", "0.04", "0", "", ""],
    ]


@pytest.mark.parametrize("decimal_comma", [False, True])
@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", '=A1&"x";\n=1,=2', "\uff1d1"])
def test_names_stay_text_and_numbers_stay_numbers(name, decimal_comma):
    face = Face(Face.of([0, 0, 9, 9], {name: 1.0}, {name: 1e-5}), identity=name, roll_degrees=-2.5)
    with csv_output(Path("r.csv"), [name], [name], decimal_comma) as output:
        output.result(Place(name), Analysis([face]))
        output.failure("a", name)
    delimiter, point = ";," if decimal_comma else ",."
    found, failed = rows(delimiter)
    assert {found["source"], found["emotion"], found["identity"], failed["error"]} == {f"'{name}"}
    assert (found[f"score_{name}"], found[f"unit_{name}"]) == ("1", f"0{point}00001")
    assert f"{delimiter}-2{point}5{delimiter}".encode() in Path("r.csv").read_bytes()


def test_a_name_that_is_not_valid_text_is_escaped():
    with csv_output(Path("r.csv"), [], [], False) as output:
        output.result(Place("caf\udce9.jpg"), Analysis())
    assert rows()[0]["source"] == r"caf\udce9.jpg"


def test_only_an_earlier_table_of_results_is_replaced(capsys):
    Path("labels.csv").write_text("file,emotion\n")
    Path("folder.csv").mkdir()
    for name in ("a.jpg", "labels.csv", "folder.csv", "a.jpg/r.csv"):
        assert main(["analyze", "--csv", name, "a.jpg"]) == 2
        assert Path(name).parts[0] in capsys.readouterr().err
    assert (Path("a.jpg").read_bytes(), Path("labels.csv").read_text()) == (PHOTO.read_bytes(), "file,emotion\n")
    assert main(["analyze", "a.jpg", "--csv", "r.csv", "--decimal-comma"]) == 0
    assert main(["analyze", "a.jpg", "a.jpg", "--csv", "r.csv"]) == 0
    assert len(rows()) == 2
