import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from ffp.errors import FfpError
from host.images import from_pillow, read_image, to_grey
from host.sample import PHOTO

RGB = read_image(PHOTO)[40:136, 100:228]
GREY = to_grey(RGB)
DEEP = GREY.astype(np.uint16) * 257


def saved(folder, image, name, **options):
    """The file's pixels, having checked that its PIL image gives the same."""
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(folder / name, **options)
    pixels = read_image(folder / name)
    with Image.open(folder / name) as opened:
        assert np.array_equal(from_pillow(opened), pixels)
    return pixels


def difference(pixels, expected):
    assert pixels.shape == expected.shape
    return np.abs(pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.tif", "a.ppm", "a.webp", "лицо 顔.PNG"])
def test_lossless_colour(tmp_path, name):
    assert np.array_equal(saved(tmp_path, RGB, name, lossless=True), RGB)


@pytest.mark.parametrize("name", ["a.png", "a.pgm", "a.tif"])
@pytest.mark.parametrize("pixels", [GREY, DEEP], ids=["8", "16"])
def test_grey_of_8_and_16_bits(tmp_path, name, pixels):
    assert np.array_equal(saved(tmp_path, pixels, name), GREY)


@pytest.mark.parametrize(("name", "channels"), [("a.png", 3), ("a.png", 4), ("a.tif", 3), ("a.ppm", 3)])
def test_colour_of_16_bits(tmp_path, name, channels):
    deep = np.dstack([RGB[..., ::-1], np.full_like(GREY, 255)]).astype(np.uint16) * 257
    (tmp_path / name).write_bytes(cv2.imencode(name, deep[..., :channels])[1])
    assert np.array_equal(read_image(tmp_path / name), RGB)


def widened(pixels, bits):
    return np.rint(pixels / 255 * ((1 << bits) - 1)).astype(np.uint16)


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
@pytest.mark.parametrize(
    ("name", "channels"),
    [("a.png", 1), ("a.tif", 1), ("a.pgm", 1), ("a.png", 3), ("a.tif", 3), ("a.ppm", 3), ("a.png", 4)],
)
def test_fewer_bits_in_a_16_bit_file(tmp_path, bits, name, channels):
    pixels = GREY if channels == 1 else np.dstack([RGB[..., ::-1], np.full_like(GREY, 255)])[..., :channels]
    (tmp_path / name).write_bytes(cv2.imencode(name, widened(pixels, bits))[1])
    assert np.array_equal(read_image(tmp_path / name), GREY if channels == 1 else RGB)
    with Image.open(tmp_path / name) as opened:
        assert np.array_equal(from_pillow(opened), GREY if channels == 1 else RGB)


def test_a_dark_picture_that_was_widened_to_16_bits_stays_dark(tmp_path):
    for dark in (widened(GREY // 8, 16), (GREY // 8).astype(np.uint16) << 8):
        assert np.array_equal(saved(tmp_path, dark, "a.png"), GREY // 8)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_12_bit_colour_is_turned_once_by_its_orientation(name):
    content = cv2.imencode(name, widened(np.rot90(RGB)[..., ::-1], 12))[1].tobytes()
    if name == "a.png":
        exif = Image.Exif()
        exif[274] = 6
        chunk = b"eXIf" + exif.tobytes()[6:]
        chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        content = content[:33] + chunk + content[33:]
    else:  # in the place of a tag that states the default
        content = content.replace(struct.pack("<HHIH", 284, 3, 1, 1), struct.pack("<HHIH", 274, 3, 1, 6))
    assert np.array_equal(read_image(content), RGB)


def test_a_bmp_with_unusual_bit_fields_is_not_called_damaged():
    header = struct.pack("<2sI4xIIiiHHI20x3I", b"BM", 82, 66, 40, 2, 2, 1, 32, 3, 0x3FF00000, 0xFFC00, 0x3FF)
    with pytest.raises(FfpError, match=r"^this kind of BMP is not supported"):
        read_image(header + bytes(16))


def test_a_pgm_is_scaled_by_its_own_white(tmp_path):
    samples = np.rint(GREY / 255 * 1023).astype(">u2")
    (tmp_path / "a.pgm").write_bytes(b"P5 128 96 1023\n" + samples.tobytes())
    assert np.array_equal(read_image(tmp_path / "a.pgm"), GREY)


def test_a_progressive_jpeg_that_lacks_its_last_scan_is_an_error(tmp_path):
    saved(tmp_path, RGB, "a.jpg", progressive=True)
    content = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(content[: content.rindex(b"\xff\xda")])
    with pytest.raises(FfpError, match="truncated"):
        read_image(tmp_path / "a.jpg")


def test_real_samples_run_from_0_to_1_or_to_255(tmp_path):
    assert np.array_equal(saved(tmp_path, GREY / np.float32(255), "a.tif"), GREY)
    assert np.array_equal(saved(tmp_path, GREY.astype(np.float32), "b.tif"), GREY)
    with pytest.raises(FfpError, match="from 0 to 1 or from 0 to 255"):
        saved(tmp_path, (GREY - np.float32(128)) / 64, "c.tif")


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [("RGB", "a.jpg", {"progressive": True}), ("CMYK", "a.jpg", {}), ("CMYK", "a.tif", {}), ("RGB", "a.HEIC", {})],
)
def test_lossy_and_ink(tmp_path, mode, name, options):
    assert difference(saved(tmp_path, Image.fromarray(RGB).convert(mode), name, **options), RGB) < 5


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.heic"])
@pytest.mark.parametrize(("orientation", "stored"), [(6, np.rot90), (8, lambda a: np.rot90(a, -1)), (2, np.fliplr)])
def test_exif_orientation(tmp_path, name, orientation, stored):
    exif = Image.Exif()
    exif[274] = orientation
    assert difference(saved(tmp_path, stored(RGB), name, exif=exif.tobytes()), RGB) < 5


def test_palette(tmp_path):
    image = Image.fromarray(RGB).quantize()
    assert np.array_equal(saved(tmp_path, image, "a.png"), np.asarray(image.convert("RGB")))


@pytest.mark.parametrize("pixels", [RGB, GREY], ids=["RGBA", "LA"])
def test_transparent_parts_are_white(tmp_path, pixels):
    alpha, expected = np.full(GREY.shape, 255, np.uint8), pixels.copy()
    alpha[:10], expected[:10] = 0, 255
    assert np.array_equal(saved(tmp_path, np.dstack([pixels, alpha]), "a.png"), expected)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp", "a.ppm", "a.tif", "a.webp", "a.heic", "a.gif"])
@pytest.mark.parametrize("share", [0, 0.02, 0.8])
@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_a_truncated_file_is_an_error(tmp_path, name, share):
    saved(tmp_path, RGB, name)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * share)])
    with pytest.raises(FfpError, match=f"{name}: .*damaged"):
        read_image(tmp_path / name)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_a_tiff_cut_in_its_directory_gives_one_message(tmp_path, capfd):
    saved(tmp_path, RGB, "a.tif", compression="jpeg")
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-9])
    with pytest.raises(FfpError, match="truncated"):
        read_image(tmp_path / "a.tif")
    assert not capfd.readouterr().err


@pytest.mark.parametrize(("mode", "big_tiff"), [("L", False), ("L", True), ("I;16B", False)])
@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_a_tiff_with_a_tag_past_its_end_is_refused_in_any_layout(tmp_path, mode, big_tiff):
    image = Image.frombytes(mode, (128, 96), (GREY if mode == "L" else DEEP).tobytes())
    assert np.array_equal(saved(tmp_path, image, "a.tif", big_tiff=big_tiff, copyright="x" * 77), GREY)
    content, length = (tmp_path / "a.tif").read_bytes(), struct.Struct("<HL" if mode == "L" else ">HL")
    (tmp_path / "a.tif").write_bytes(content.replace(length.pack(2, 78), length.pack(2, len(content)), 1))
    with pytest.raises(FfpError, match="tags reach past its end"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("side", [13_000, 60_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    saved(tmp_path, GREY, "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(FfpError, match="limit of 160 megapixels"):
        read_image(tmp_path / "a.png")


def test_a_missing_file(tmp_path):
    with pytest.raises(FfpError, match=r"gone\.jpg: No such file"):
        read_image(tmp_path / "gone.jpg")


def test_grey_is_the_stated_formula():
    pixels = np.random.default_rng(0).integers(0, 256, (300, 301, 3), np.uint8)
    assert np.array_equal(to_grey(pixels), pixels @ [9798, 19235, 3735] + (1 << 14) >> 15)


@pytest.mark.parametrize("pixels", [RGB / 255, GREY[0], np.dstack([RGB, GREY]), GREY[:0]])
def test_other_arrays_are_refused(pixels):
    with pytest.raises(FfpError, match="uint8 array"):
        to_grey(pixels)
