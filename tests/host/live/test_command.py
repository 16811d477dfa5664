import json
import threading
from pathlib import Path

import cv2
import pytest

from host.cli import main
from host.sample import PHOTO


@pytest.fixture
def ffp(capsys):
    def run(*arguments):
        status = main([*arguments, "--json"])
        return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.fixture
def webcam(monkeypatch):
    """Camera 0 gives three frames and is then unplugged. There is no other."""
    released = threading.Event()

    class Capture:
        def __init__(self, index):
            self.index, self.frames = index, [cv2.imread(str(PHOTO))] * 3

        def isOpened(self):
            return self.index == 0

        def read(self):
            return (True, self.frames.pop()) if self.frames else (False, None)

        def release(self):
            released.set()

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return released


def test_a_video_gives_every_frame_with_one_id_and_what_analyze_finds(ffp, clip):
    status, lines = ffp("live", clip, "--smoothing", "0", "--fov", "60")
    assert status == 0
    assert [(line["frame"], line["seconds"], line["dropped"]) for line in lines] == [(n, n / 10, 0) for n in range(6)]
    assert [[face.pop("id") for face in line["faces"]] for line in lines] == [[1]] * 6
    assert [line["faces"] for line in lines] == [line["faces"] for line in ffp("analyze", clip, "--fov", "60")[1]]


def test_the_virtual_board_gives_the_same_faces(ffp, clip):
    model, sim = (ffp("live", clip, "--width", "160", "--device", device)[1] for device in ("model", "sim"))
    assert [line["faces"] for line in sim] == [line["faces"] for line in model]
    assert (sim[0]["size"], sim[0]["ran_on"]["detect"], len(sim[0]["faces"])) == ([160, 120], "sim", 1)


def test_a_webcam_is_the_default_and_losing_it_is_an_error(ffp, webcam):
    status, (*lines, last) = ffp("live")
    assert (status, lines[-1]["frame"], len(lines) + lines[-1]["dropped"]) == (1, 2, 3)
    assert lines[-1]["faces"][0]["scores"] == pytest.approx(ffp("analyze", str(PHOTO))[1][0]["faces"][0]["scores"])
    assert "camera 0 gives no picture" in last["error"]
    assert webcam.is_set()


def test_a_missing_camera_is_named_and_no_page_is_offered(webcam, capsys, monkeypatch):
    monkeypatch.setattr("host.commands.live._ANNOUNCE_SECONDS", 600)
    assert main(["live", "/dev/video2", "--port", "0"]) == 1
    printed = capsys.readouterr()
    assert (printed.out, "cannot open camera 2" in printed.err) == ("", True)


def test_a_bad_video_is_named(ffp, tmp_path):
    path = str(tmp_path / "clip.mp4")
    assert ffp("live", path) == (1, [{"source": path, "error": f"{path}: No such file or directory"}])
    Path(path).write_text("words")
    assert "not a video" in ffp("live", path)[1][0]["error"]


@pytest.mark.parametrize("option", ["--smoothing=-1", "--smoothing=nan", "--width=0", "--port=70000"])
def test_a_wrong_call(clip, option, capsys):
    assert main(["live", clip, option]) == 2
    assert option[2:].partition("=")[0] in capsys.readouterr().err
