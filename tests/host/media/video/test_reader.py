import io
import re
import subprocess
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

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
STATE_NO_LENGTH = ("fragments.mp4", "browser.webm", "a.wmv", "a.ogv")
REORDERED_FRAMES = 4  # x264 may store a late frame before this many earlier ones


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
def test_a_cut_gives_true_frames_only_and_an_error_if_the_length_was_stated(tmp_path, write_video, capfd, name):
    path = write_video(tmp_path / name, FRAMES, **KINDS[name])
    content, whole = path.read_bytes(), list(read_video(path))
    assert max(difference(*pair) for pair in zip(whole, FRAMES, strict=True)) < 12
    capfd.readouterr()
    for cut in range(0, len(content), 197):
        path.write_bytes(content[:cut])
        frames = []
        try:
            frames.extend(read_video(path))
        except FfpError as error:
            assert re.search("truncated|damaged", str(error))
            assert all(map(np.array_equal, frames, whole))
        else:
            assert len(frames) >= len(whole) - REORDERED_FRAMES or name in STATE_NO_LENGTH
            assert {frame.tobytes() for frame in frames} <= {frame.tobytes() for frame in whole}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["web.mp4", "a.mkv", "a.avi"])
def test_a_cut_between_frames_and_a_download_s_unfilled_end_are_errors(tmp_path, write_video, name):
    path = write_video(tmp_path / name, FRAMES, **KINDS[name])
    content = path.read_bytes()
    with av.open(path) as container:
        packet = bytes(list(container.demux())[-7])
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


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("stored_width", [48, 72, 128])
def test_pixels_that_are_not_square_are_made_so(tmp_path, write_video, name, stored_width):
    def tag(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(96, stored_width)

    stored = cv2.resize(SMALL, (stored_width, 64), interpolation=cv2.INTER_AREA)
    frames = list(read_video(write_video(tmp_path / name, [stored] * 4, prepare=tag)))
    assert [difference(frame, SMALL) < 14 for frame in frames] == [True] * 4


def test_pixels_are_made_square_before_the_turn(tmp_path, write_video):
    def tag(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)

    stored = cv2.resize(np.rot90(SMALL, -1), (32, 96), interpolation=cv2.INTER_AREA)
    assert difference(next(read_video(write_video(tmp_path / "a.mp4", [stored], prepare=tag))), SMALL) < 14


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize(("format", "stored"), [("gray16le", "gray16le"), ("rgb48le", "gbrp16le")])
def test_fewer_bits_in_16_bit_frames_keep_one_scale(tmp_path, bits, format, stored):
    bright = SMALL if format == "rgb48le" else SMALL[..., 1]
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25, width=96, height=64, pix_fmt=stored)
        for pixels in (bright, bright // 8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels.astype(np.uint16) << bits - 8, format)))
        container.mux(stream.encode())
    expected = np.broadcast_to(np.atleast_3d(bright), SMALL.shape)
    np.testing.assert_array_equal(list(read_video(tmp_path / "a.mkv")), [expected, expected // 8])


def test_a_broadcast_may_start_between_key_frames_and_be_joined_to_another(tmp_path, write_video):
    def short_groups(stream):
        stream.codec_context.gop_size = 10

    content = write_video(tmp_path / "a.ts", FRAMES, prepare=short_groups).read_bytes()
    (tmp_path / "a.ts").write_bytes(content[188 * 6 :] + content)
    frames = list(read_video(tmp_path / "a.ts"))
    assert len(FRAMES) < len(frames) < 2 * len(FRAMES)
    assert difference(frames[-1], FRAMES[-1]) < 12


def test_a_colour_profile_in_a_frame_crashes_nothing(tmp_path):
    png = io.BytesIO()
    Image.fromarray(SMALL).save(
        png, "PNG", icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    )
    with av.open(tmp_path / "a.mov", "w") as container:
        stream = container.add_mux_stream("png", rate=25, width=96, height=64)
        packet = av.Packet(png.getvalue())
        packet.stream, packet.pts, packet.dts, packet.time_base = stream, 0, 0, Fraction(1, 25)
        container.mux(packet)
    code = """
import gc, sys
from host.media.video.reader import read_frames
for _ in range(20):
    [(pixels, _)] = read_frames(sys.argv[1])
    gc.collect()
print(pixels.sum())
"""
    assert int(subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.mov"])) == SMALL.sum()
