import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

import ffp
from host import Analyzer
from host.cli import main
from host.commands import demo
from host.devices.device import StageResult
from host.devices.model import ModelDevice
from host.identity.gallery_file import load_gallery
from host.images import read_image
from host.output.drawing import draw_faces
from host.parallel import ordered_map
from host.results import Face
from host.sample import PHOTO


@pytest.fixture(autouse=True)
def in_a_folder_with_a_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy_photo("a.jpg")


@pytest.fixture
def analyze(capsys):
    def run(*arguments):
        status = main(["analyze", "--json", *arguments])
        return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def copy_photo(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(PHOTO, name)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "host", "analyze", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--min-neighbors" in finished.stdout
    assert "argparse" in finished.stderr
    assert "numpy" not in finished.stderr


def test_the_version(capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["--version"])
    assert capsys.readouterr().out == f"ffp {ffp.__version__}\n"


@pytest.mark.skipif(sys.platform == "win32", reason="no file there has such a name")
def test_control_characters_in_names_do_not_reach_the_terminal(capsys):
    copy_photo("in/a\x1b[2J\n\x9b\u202e.jpg")
    assert main(["analyze", "in", "gone\x07\r.jpg"]) == 1
    assert main(["analyze", "in", "--model", "\x1b]0;title\x07"]) == 2
    printed = capsys.readouterr()
    heading, face = printed.out.splitlines()
    assert r"a\x1b[2J\n\x9b\u202e.jpg" in face and heading.index("expression") == face.index("happy")
    assert [line.isprintable() for line in printed.err.split("\n")] == [True] * 3


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotate_turns_images_and_frames_clockwise_before_all_else(analyze, write_video, capsys, degrees):
    upright = read_image(PHOTO)
    cv2.imwrite("turned.png", np.rot90(upright, degrees // 90)[..., ::-1])
    write_video("turned.mkv", [np.rot90(upright, degrees // 90)], "ffv1", pixels="bgr0")
    faces = Analyzer().analyze(upright)
    _, lines = analyze("turned.png", "turned.mkv", "--rotate", str(degrees), "--draw", "out")
    assert [line["faces"] for line in lines] == [faces] * 2
    assert np.array_equal(read_image("out/turned.png"), draw_faces(upright, faces))
    assert main(["live", "turned.png", "--json", "--rotate", str(degrees)]) == 0
    line = json.loads(capsys.readouterr().out)
    assert (line["size"], line["faces"][0]["box"]) == ([320, 240], faces[0].box)


def test_rotate_turns_the_photos_that_are_enrolled():
    for folder, quarters in (("upright", 0), ("sideways", 1)):
        Path(folder, "Ann").mkdir(parents=True)
        cv2.imwrite(f"{folder}/Ann/1.png", np.rot90(read_image(PHOTO), quarters)[..., ::-1])
        assert main(["enroll", f"{folder}.gallery", folder, "--rotate", str(90 * quarters)]) == 0
    assert np.array_equal(load_gallery("upright.gallery").portraits, load_gallery("sideways.gallery").portraits)


def test_json(analyze):
    expected = {
        "source": "a.jpg",
        "frame": 0,
        "faces": Analyzer().analyze("a.jpg"),
        "ran_on": {"detect": "model", "classify": "model", "gabor": "model"},
        "cycles": {"detect": None, "classify": None, "gabor": None},
    }
    assert analyze("a.jpg") == (0, [expected])


def test_the_table_has_a_row_a_face_and_errors_go_aside(capsys):
    cv2.imwrite("blank.png", np.zeros((50, 50), np.uint8))
    assert main(["analyze", "a.jpg", "gone.jpg", "blank.png"]) == 1
    printed = capsys.readouterr()
    heading, face, blank = printed.out.splitlines()
    assert heading.index("expression") == face.index("happy") == blank.index("no face")
    assert "gone.jpg: No such file" in printed.err


def test_the_table_s_columns_line_up_under_wide_letters(capsys):
    copy_photo("顔写真です.jpg")
    assert main(["analyze", "a.jpg", "顔写真です.jpg"]) == 0
    _, narrow, wide = capsys.readouterr().out.splitlines()
    assert narrow.index("happy") == wide.index("happy") + 5


@pytest.mark.parametrize(
    ("option", "side"), [("--detector=neural", 12), ("--detector=haar", 23), ("--pipeline=paper", 23)]
)
def test_an_image_smaller_than_the_window_has_no_faces(analyze, option, side):
    shapes = [(1, 1), (side, side), (2, 500), (500, 2)]
    for number, shape in enumerate(shapes):
        cv2.imwrite(f"small{number}.png", cv2.resize(cv2.imread("a.jpg")[50:150, 110:210], shape))
    status, lines = analyze(*map(str, Path().glob("small*")), "--draw", "out", option)
    assert (status, [line["faces"] for line in lines]) == (0, [[]] * len(shapes))
    assert len(list(Path("out").iterdir())) == len(shapes)


def test_photos_and_webcams_do_not_wait_for_the_video_library():
    code = "import sys, host.cli, host.commands.live; host.cli.main(['analyze', '.']); sys.exit('av' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("option", ["--stages", "--stills", "--decimal-comma"])
def test_an_option_that_would_do_nothing_is_a_wrong_call(capsys, option):
    assert main(["analyze", "a.jpg", option]) == 2
    assert f"{option} needs" in capsys.readouterr().err


def test_a_failed_input_does_not_stop_the_others(analyze):
    Path("cut.jpg").write_bytes(PHOTO.read_bytes()[:5000])
    Path("empty").mkdir()
    Path("text.mp4").write_text("not a video")
    status, lines = analyze("cut.jpg", "empty", "text.mp4", "gone.mkv", "a.jpg")
    assert status == 1
    assert [set(line) for line in lines[:4]] == [{"source", "error"}] * 4
    assert all(line["error"].startswith(line["source"]) for line in lines[:4])
    assert len(lines[4]["faces"]) == 1


@pytest.mark.parametrize("option", [["--model", "a.jpg"], ["--cascade", "a.jpg"], ["--draw", "a.jpg"]])
def test_a_wrong_call_exits_2_and_names_the_file(capsys, option):
    assert main(["analyze", "a.jpg", *option]) == 2
    printed = capsys.readouterr()
    assert (printed.out, "a.jpg: " in printed.err) == ("", True)


def test_a_folder_gives_its_pictures_by_name_and_passes_over_strays(analyze):
    names = ["in/B.JPG", "in/a b.jpeg", "in/顔.jpg", "in/sub/c.jpg"]
    for name in [*names, "in/._a.jpg", "in/notes.txt", "in/.cache/d.jpg"]:
        copy_photo(name)
    status, lines = analyze("in")
    assert (status, [Path(line["source"]).as_posix() for line in lines]) == (0, names)


def test_drawing_overwrites_nothing(analyze):
    copy_photo("other/a.jpg")
    assert analyze("a.jpg", "other", "--draw", ".")[0] == 0
    assert Path("a.jpg").read_bytes() == PHOTO.read_bytes()
    assert sorted(path.name for path in Path().glob("*.jpg")) == ["a-2.jpg", "a-3.jpg", "a.jpg"]
    assert read_image("a-2.jpg").shape == (240, 320, 3)


def test_drawings_inside_a_folder_are_not_taken_as_input(analyze):
    for _ in range(2):
        assert len(analyze(".", "--draw", "out")[1]) == 1


@pytest.mark.parametrize("side", [20, 300, 3000])
def test_a_label_is_legible_and_inside_the_picture_at_any_size(side):
    face = Face.of([side // 2, 0, side // 2, side // 2], {"surprise": 1.0})
    drawn = np.asarray(draw_faces(np.full((side, side), 255, np.uint8), [face]))
    rows, columns = np.nonzero(drawn[..., 1] < 100)
    assert np.ptp(rows) >= max(10, len(drawn) // 60)
    assert np.ptp(columns) > 4 * np.ptp(rows)
    assert columns.max() < len(drawn) - 1


def test_parallel_work_overlaps_keeps_its_order_and_reads_little_ahead():
    taken, together = [], threading.Barrier(3, timeout=30)

    def work(item):
        together.wait()
        return item

    for number, result in enumerate(ordered_map(work, (taken.append(n) or n for n in range(60)), workers=3)):
        assert result == number >= len(taken) - 7


class FakeGateware(ModelDevice):
    def __init__(self, error):
        self.error = error

    def find_faces(self, frame, detector, threshold):
        return StageResult(super().find_faces(frame, detector, threshold).values, "sim", 1_234_567)

    def detect(self, frame, cascade, levels):
        return StageResult(super().detect(frame, cascade, levels).values, "sim", 1_234_567)

    def classify(self, frame, network, crops):
        values = super().classify(frame, network, crops).values
        values[:, 0] += self.error
        return StageResult(values, "sim", 89)

    def gabor(self, frame, crop, bank):
        return StageResult(super().gabor(frame, crop, bank).values, "sim", 55)


@pytest.mark.parametrize(
    ("device", "status", "message"),
    [
        (FakeGateware(0), 0, "1,234,567 cycles"),
        (FakeGateware(1), 1, "differ"),
        (ModelDevice(), 1, "could not run the detect stage"),
    ],
)
def test_the_demo_passes_only_if_the_gateware_gives_the_model_s_answer(monkeypatch, capsys, device, status, message):
    monkeypatch.setattr("host.devices.board.device.open_board", lambda *_: device)
    assert main(["demo"]) == status
    assert message in "".join(capsys.readouterr())
    assert demo.PICTURE.exists() == (status == 0)


def test_a_face_below_the_minimum_score_keeps_its_scores_and_gets_no_expression(capsys, tmp_path):
    with Analyzer() as analyzer:
        (face,) = analyzer.analyze(PHOTO)
    for min_score, emotion in ((face.top_score, face.emotion), (1, None)):
        with Analyzer(min_score=min_score) as analyzer:
            assert analyzer.analyze(PHOTO) == [{**face, "emotion": emotion}]
    assert main(["analyze", str(PHOTO), "--min-score", "1", "--draw", str(tmp_path)]) == 0
    assert "(unsure)" in capsys.readouterr().out
    assert main(["analyze", str(PHOTO), "--min-score", "80"]) == 2
