import json
import os
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from host import Analyzer
from host.cli import main
from host.images import read_image
from host.media.video import Showing
from host.media.video.reader import read_frames
from host.media.video.writer import video_writer
from host.output.drawing import draw_faces
from host.output.text import Table
from host.sample import PHOTO

PIXELS = read_image(PHOTO)
LOSSLESS = {"codec": "ffv1", "pixels": "bgr0"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draw(*arguments):
    return main(["analyze", *arguments, "--draw", "вывод"])


def drawn():
    return sorted(os.listdir("вывод"))  # noqa: PTH208


def test_a_video_gives_a_line_a_frame_and_one_marked_video(write_video, capsys):
    odd = PIXELS[:239, :319]
    write_video("ролик %d.MKV", [odd, odd * 0, odd], rate=10, **LOSSLESS)
    assert draw("ролик %d.MKV", "--json") == 0
    faces, lines = Analyzer().analyze(odd), map(json.loads, capsys.readouterr().out.splitlines())
    found = [(line["frame"], line["seconds"], line["faces"]) for line in lines]
    assert found == [(0, 0, faces), (1, 0.1, []), (2, 0.2, faces)]
    assert drawn() == ["ролик %d.mp4"]

    path = Path("вывод", "ролик %d.mp4")
    (first, _), (blank, _), _ = read_frames(path)
    assert (first.shape, blank.max() < 8) == (PIXELS.shape, True)
    expected = np.asarray(draw_faces(odd, faces)).astype(int)
    marks = (expected != odd).any(axis=2)
    errors = np.abs(first[:239, :319] - expected)
    assert errors.mean() < 5
    assert errors[marks].mean() < np.abs(odd - expected)[marks].mean() / 3
    with av.open(f"file:{path}") as container:
        decoder = container.streams.video[0].codec_context
        assert (decoder.name, decoder.pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("rate", [Fraction(30000, 1001), 12])
def test_the_frame_rate_is_the_source_s(write_video, name, rate):
    assert draw(write_video(name, [PIXELS[:32, :32]] * 7, "mpeg4", rate=rate)) == 0
    with av.open("вывод/a.mp4") as container:
        assert (container.streams.video[0].average_rate, container.streams.video[0].frames) == (rate, 7)


def test_a_variable_rate_is_kept_and_wide_pixels_are_drawn_square(write_video):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    times = [0, 1, 2, 10, 11, 50]
    assert draw(write_video("a.mp4", [PIXELS[:200, :150]] * 6, times=times, prepare=widen)) == 0
    shown = [(showing.start * 25, pixels.shape) for pixels, showing in read_frames("вывод/a.mp4")]
    assert shown == [(time, (200, 200, 3)) for time in times]


def test_frames_of_another_size_take_the_first_one_s():
    with video_writer(Path("a.mp4")) as add:
        for number, size in enumerate([(64, 48), (32, 24), (129, 97)]):
            add(cv2.resize(PIXELS, size), Showing(Fraction(number), *[Fraction(1)] * 2))
    assert [frame.shape for frame, _ in read_frames("a.mp4")] == [(48, 64, 3)] * 3


@pytest.mark.parametrize("option", ["--stills", "--stages"])
def test_stills(write_video, option):
    assert draw(write_video("a.mp4", [PIXELS] * 2), option) == 0
    assert drawn() == ["a-000000.jpg", "a-000001.jpg"]


def test_a_video_overwrites_neither_its_input_nor_another_result(write_video):
    content = write_video(Path("a.mp4"), [PIXELS[:32, :32]] * 2).read_bytes()
    write_video("a.mkv", [PIXELS[:32, :32]] * 3)
    assert main(["analyze", "a.mp4", "a.mp4", "a.mkv", "--draw", "."]) == 0
    assert Path("a.mp4").read_bytes() == content
    assert [len(list(read_frames(f"a-{number}.mp4"))) for number in (2, 3, 4)] == [2, 2, 3]


def test_a_truncated_video_leaves_no_file_and_the_next_is_drawn(write_video, capfd):
    content = write_video(Path("whole.mkv"), [PIXELS[:64, :64]] * 6, **LOSSLESS).read_bytes()
    Path("cut.mkv").write_bytes(content[: len(content) * 2 // 3])
    assert draw("cut.mkv", "whole.mkv") == 1
    assert drawn() == ["whole.mp4"]
    assert capfd.readouterr().err == (
        "ffp: cut.mkv: the video is truncated or damaged: only its first 3 frames can be read\n"
    )


def test_a_video_that_cannot_be_written_is_one_error(write_video, capsys):
    write_video("wide.mkv", [np.zeros((2, 16_400, 3), np.uint8)] * 2, **LOSSLESS)
    assert draw("wide.mkv") == 1
    assert (drawn(), capsys.readouterr().err.count("--stills")) == ([], 1)


def test_ctrl_c_leaves_no_half_file(write_video, monkeypatch):
    def interrupt(_, place, analysis):
        if place.frame == 59:
            assert {Path(name).suffix for name in drawn()} == {".partial", ".lock"}
            raise KeyboardInterrupt

    monkeypatch.setattr(Table, "result", interrupt)
    assert draw(write_video("a.mp4", [PIXELS[:16, :16]] * 70), "--csv", "вывод/a.csv") == 130
    assert drawn() == []
