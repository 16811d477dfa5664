import io
import os
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image

from host.images import read_image
from host.media.inputs import find_sources, pictures
from host.sample import PHOTO

PIXELS = read_image(PHOTO)[:96, :128]
VIDEOS = {
    "mjpeg": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "ts": {},
    "h264": {},
    "flv": {"codec": "flv"},
    "y4m": {"codec": "rawvideo"},
    "mp4": {},
}
needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name):
    return [picture.read().shape for picture in pictures(find_sources([name]))]


def jpeg(pixels, format="JPEG", **options):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, format, **options)
    return content.getvalue()


@pytest.mark.parametrize("suffix", VIDEOS)
@pytest.mark.parametrize("name", ["clip", "clip.jpg", "clip.dat", "clip.mkv"])
def test_a_video_is_known_by_its_content_alone_and_in_a_folder(write_video, suffix, name):
    write_video(Path(f"a.{suffix}"), [PIXELS] * 5, **VIDEOS[suffix]).rename(name)
    assert read(name) == read(".") == [PIXELS.shape] * 5


def test_two_jpegs_in_a_row_are_a_video_with_or_without_padding():
    for gap in (b"", bytes(7)):
        Path("a.jpg").write_bytes((jpeg(PIXELS) + gap) * 2)
        assert read("a.jpg") == [PIXELS.shape] * 2


def test_a_photo_is_one_picture_whatever_its_name_and_whatever_follows_it(write_video):
    motion = write_video(Path("motion.mp4"), [PIXELS] * 3).read_bytes()
    stereo = jpeg(PIXELS, "MPO", save_all=True, append_images=[Image.fromarray(PIXELS)])
    for content in (jpeg(PIXELS, "PNG"), jpeg(PIXELS) + jpeg(PIXELS[:9]), jpeg(PIXELS) + motion, stereo):
        Path("a.mp4").write_bytes(content)
        [picture] = pictures(find_sources(["a.mp4"]))
        assert (picture.showing, picture.read().shape) == (None, PIXELS.shape)


def test_a_folder_s_other_files_are_passed_over():
    shutil.copy(PHOTO, "download")
    Image.fromarray(PIXELS).save("raw.NEF", "TIFF")
    for name, content in {"code.ts": b"let a = 1;\n" * 99, "Thumbs.db": bytes(range(256)) * 99, "empty": b""}.items():
        Path(name).write_bytes(content)
    assert [source.short_name for source in find_sources(["."])] == ["download"]


@needs_posix
def test_linked_folders_are_followed_once_and_never_upwards():
    for name in ("in/z/a.jpg", "other/b.jpg", "outside.jpg"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PHOTO, name)
    links = {"in/a": "z", "in/b": "../other", "in/c": "../other", "in/up": "..", "in/self": "self", "other/in": "../in"}
    for link, target in links.items():
        Path(link).symlink_to(target)
    os.mkfifo("in/pipe.jpg")
    assert [source.name for source in find_sources(["in"])] == ["in/b/b.jpg", "in/z/a.jpg"]


@needs_posix
def test_an_image_from_a_pipe_is_not_used_up_by_the_look_at_it():
    reading, writing = os.pipe()
    os.write(writing, jpeg(PIXELS))
    os.close(writing)
    assert read(f"/dev/fd/{reading}") == [PIXELS.shape]
    os.close(reading)
