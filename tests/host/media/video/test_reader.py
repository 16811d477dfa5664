from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from ffp.errors import FfpError
from host.images import read_image
from host.media.video.reader import read_frames
from host.sample import PHOTO

SMALL = cv2.resize(read_image(PHOTO), (96, 64), interpolation=cv2.INTER_AREA)
FRAMES = [np.roll(SMALL, 3 * number, axis=1) for number in range(20)]
INDEX_FIRST = {"movflags": "faststart"}
KINDS = {
    "camera.mp4": {},
    "web.mp4": INDEX_FIRST,
    "fragments.mp4": {"movflags": "frag_keyframe+empty_moov", "frag_duration": "200000"},
    "ten bits.mov": {"codec": "libx265", "pixels": "yuv420p10le", **INDEX_FIRST},
    "a.mkv": {},
    "browser.webm": {"codec": "libvpx", "live": "1"},
    "a.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "a.wmv": {"codec": "wmv2"},
    "a.ogv": {"codec": "libvpx"},
}


def read_video(path):
    return (pixels for pixels, _ in read_frames(path))


def difference(pixels, expected):
    assert pixels.shape == expected.shape
    return np.abs(pixels.astype(int) - expected).mean()


def frames_before_the_error(path):
    frames = []
    with pytest.raises(FfpError, match=f"{path.name}: .*(truncated|damaged)"):
        frames.extend(read_video(path))
    return frames


@pytest.mark.parametrize("name", KINDS)
def test_a_cut_anywhere_is_a_quiet_error_after_true_frames_only(tmp_path, write_video, capfd, name):
    path = write_video(tmp_path / name, FRAMES, **KINDS[name])
    content, whole = path.read_bytes(), list(read_video(path))
    assert max(difference(*pair) for pair in zip(whole, FRAMES, strict=True)) < 12
    with av.open(path) as container:
        packets = [packet for packet in container.demux() if packet.size]
    last_frame = max(packet.pos or 0 for packet in packets)
    capfd.readouterr()
    for cut in [*range(0, last_frame, 197), last_frame + 1]:
        path.write_bytes(content[:cut])
        assert all(map(np.array_equal, frames_before_the_error(path), whole))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["web.mp4", "a.mkv", "a.avi"])
def test_a_cut_between_frames_and_a_download_s_unfilled_end_are_errors(tmp_path, write_video, name):
    path = write_video(tmp_path / name, FRAMES, **KINDS[name])
    content = path.read_bytes()
    with av.open(path) as container:
        packet = bytes(list(container.demux())[-3])
    start = content[: content.rindex(packet) + len(packet)]
    for broken in (start, start.ljust(len(content), b"\0")):
        path.write_bytes(broken)
        assert 10 < len(frames_before_the_error(path)) < len(FRAMES)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_frame_that_the_decoder_would_patch_up_is_an_error(tmp_path, write_video, name):
    path = write_video(tmp_path / name, FRAMES)
    with av.open(path) as container:
        packet = bytes(next(container.demux()))
    path.write_bytes(path.read_bytes().replace(packet[-300:], bytes(300)))
    assert frames_before_the_error(path) == []


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_a_longer_sound_track_and_appended_data_are_healthy(tmp_path, write_video, name):
    times = [number**2 for number in range(len(FRAMES))]
    path = write_video(tmp_path / name, FRAMES, times=times, sound=20)
    path.write_bytes(path.read_bytes() + b"a camera's own trailer")
    assert [showing.start for _, showing in read_frames(path)] == [Fraction(time, 25) for time in times]


def test_an_edit_list_gives_the_frames_that_a_player_shows(tmp_path, write_video):
    frames = list(read_video(write_video(tmp_path / "trimmed.mp4", FRAMES, times=range(-12, 8))))
    assert len(frames) == 8
    assert difference(frames[0], FRAMES[12]) < 12


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_phone_s_video_is_upright(tmp_path, write_video, name, quarters, mirrored):
    def tag(stream):
        stream.set_display_rotation(90 * quarters, hflip=mirrored)  # anticlockwise, and then the flip

    stored = np.rot90(np.fliplr(SMALL) if mirrored else SMALL, -quarters)
    frames = list(read_video(write_video(tmp_path / name, [stored] * 2, prepare=tag)))
    assert [difference(frame, SMALL) < 12 for frame in frames] == [True, True]


def test_tags_in_an_old_code_page_do_no_harm(tmp_path, write_video):
    path = write_video(tmp_path / "a.avi", FRAMES, "mpeg4")
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Кино".encode("cp1251")))
    assert len(list(read_video(path))) == len(FRAMES)


def test_a_name_is_never_a_pattern_or_an_address(tmp_path, write_video, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(list(read_video(write_video("ролик 顔 %d.MKV", FRAMES)))) == len(FRAMES)
    with pytest.raises(FfpError, match=r"^data:a\.mp4: No such file"):
        next(read_video("data:a.mp4"))


@pytest.mark.parametrize("name", ["a.mov", "a.mkv", "a.avi"])
def test_huge_frames_are_refused_from_their_header(tmp_path, name):
    jpeg = cv2.imencode(".jpg", SMALL)[1].tobytes().replace(b"\x08\x00\x40\x00\x60", b"\x08\x36\xb0\x36\xb0")
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_mux_stream("mjpeg", rate=25, width=14_000, height=14_000)
        packet = av.Packet(jpeg)
        packet.stream, packet.pts, packet.dts, packet.time_base = stream, 0, 0, Fraction(1, 25)
        container.mux(packet)
    with pytest.raises(FfpError, match="limit of 160 megapixels"):
        next(read_video(tmp_path / name))
