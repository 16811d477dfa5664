"""Image files and arrays, as users have them, to upright 8-bit arrays."""

import contextlib
import io
import mmap
import os
import re
import struct
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from ffp.errors import FfpError
from host.media.depth import eight_bits
from host.media.tiff import has_whole_tags

MAX_PIXELS = 160_000_000
ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}

_SUFFIXES = {
    "JPEG": ".jpg .jpeg .jpe .jfif .mpo",
    "PNG": ".png",
    "PPM": ".pgm .ppm .pbm .pnm",
    "BMP": ".bmp",
    "GIF": ".gif",
    "TIFF": ".tif .tiff",
    "WEBP": ".webp",
    "AVIF": ".avif",
    "HEIF": ".heic .heif .hif",
    "JPEG2000": ".jp2 .j2k",
}
IMAGE_SUFFIXES = frozenset(" ".join(_SUFFIXES.values()).split())

_DECODER_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error, cv2.error)
_BAND_ROWS = 64
_TOO_LARGE = f"the image is larger than the limit of {MAX_PIXELS // 10**6} megapixels"
_JPEG_START, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
_JPEG_GAP_BYTES = 4096  # between two frames, cameras put padding or HTTP headers

pillow_heif.register_heif_opener(thumbnails=False)

ImageFile = str | Path | bytes | bytearray | memoryview | BinaryIO


def read_image(source: ImageFile) -> np.ndarray:
    """The first picture in a file, upright: RGB as (height, width, 3) or grey as (height, width).

    `source` is the file's path, its bytes, or the file itself, open for reading bytes.
    """
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    try:
        with io.BufferedReader(_raw_file(source)) as file:
            return _read(file)
    except (FfpError, *_DECODER_ERRORS) as error:
        raise FfpError(f"{name}: {_cause(error)}" if name else _cause(error)) from None


def _raw_file(source: Any) -> Any:
    if isinstance(source, str | os.PathLike):
        return io.FileIO(source)
    if isinstance(source, io.TextIOBase):
        raise FfpError('the file is open for text: open it with "rb"')
    if not hasattr(source, "read"):
        return io.BytesIO(source)
    if getattr(source, "seekable", bool)():  # as Pillow does, so that a buffer that was just written is read whole
        source.seek(0)
    return io.BytesIO(source.read())


def _read(file: io.BufferedReader) -> np.ndarray:
    format = image_format(file)
    try:
        with Image.open(file, formats=list(_SUFFIXES)) as image:
            if (tags := getattr(image, "tag_v2", None)) and not has_whole_tags(file, tags.offset):
                raise EOFError("its tags reach past its end")
            return from_pillow(image)
    except Image.DecompressionBombError:
        raise FfpError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        if format:
            raise FfpError(f"the image is damaged, or this kind of {format} is not supported") from None
        raise FfpError(f"not an image, or a damaged one (the formats: {', '.join(_SUFFIXES)})") from None
    except _DECODER_ERRORS as error:
        if str(error).startswith("Unsupported"):
            raise FfpError(f"this kind of {format} is not supported ({error}): save it as PNG") from None
        raise


def image_format(file: io.BufferedReader) -> str | None:
    """The format that Pillow knows a file's first bytes for, even if the rest is damaged."""
    start = file.peek(16)[:16]
    Image.preinit()
    for format in _SUFFIXES:
        if format not in Image.OPEN:  # the rarer plug-ins are slow to load
            Image.init()
        accepts = Image.OPEN[format][1] if format in Image.OPEN else None
        if accepts and accepts(start):
            return format
    return None


def is_motion_jpeg(file: io.BufferedReader) -> bool:
    """Whether a JPEG is the first of a run of frames, and not a photo with a thumbnail or a depth map behind it."""
    with contextlib.suppress(Image.DecompressionBombError, *_DECODER_ERRORS):
        first = Image.open(file, formats=["JPEG"])
        if "mp" in first.info or b"Container:Directory" in first.info.get("xmp", b""):  # it lists what follows it
            return False
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            end = content.find(_JPEG_END, file.tell())
            if end > 0 and (start := content.find(_JPEG_START, end, end + _JPEG_GAP_BYTES)) > 0:
                second = Image.open(io.BytesIO(content[start : start + (1 << 20)]), formats=["JPEG"])
                return (second.size, second.mode) == (first.size, first.mode)
    return False


def from_pillow(image: Image.Image) -> np.ndarray:
    """What `read_image` gives for the file that `image` was opened from."""
    require_size(*image.size)
    try:
        deep_file = _deep_colour_file(image)
        image.load()
        if deep_file and np.max(image.getextrema()[:3]) <= 64:  # the top two of 16 bits may be unused
            image = _with_low_bits(image, deep_file)
        return _eight_bits(ImageOps.exif_transpose(image) if _is_turned(image) else image)
    except _DECODER_ERRORS as error:
        raise FfpError(_cause(error)) from None


def from_array(array: np.ndarray) -> np.ndarray:
    """Grey or RGB, with or without alpha, and of any type of number, as 8-bit grey or RGB."""
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channels > 4 or not array.size or array.dtype.kind not in "uif":
        raise FfpError(
            "an image must be an array of numbers, as (height, width) or (height, width, channels) with up to "
            f"4 channels, not {array.dtype} of {array.shape}"
        )
    require_size(array.shape[1], array.shape[0])
    if channels in (1, 3):
        return eight_bits(array.reshape(array.shape[:2]) if channels == 1 else array)
    # Each has its own scale, as 12-bit colour may come with a 16-bit alpha.
    colour, alpha = array[..., :-1], array[..., -1]
    return _eight_bits(Image.fromarray(np.dstack([eight_bits(colour), eight_bits(alpha)])))


def rotated(pixels: np.ndarray, degrees: int) -> np.ndarray:
    """Turned clockwise by 0, 90, 180 or 270 degrees."""
    return cv2.rotate(pixels, ROTATIONS[degrees]) if degrees else pixels


def require_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise FfpError(f"{_TOO_LARGE}: it is {width}x{height}")


def to_grey(pixels: np.ndarray) -> np.ndarray:
    """(9798 R + 19235 G + 3735 B) / 2^15, rounded, as OpenCV's detector takes it."""
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)) or not pixels.size:
        raise FfpError(
            f"an image must be a uint8 array of (height, width) or (height, width, 3), "
            f"not {pixels.dtype} of {pixels.shape}"
        )
    if pixels.shape[2:] == (3,):
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return np.ascontiguousarray(pixels.reshape(pixels.shape[:2]))


def _cause(error: Exception) -> str:
    if isinstance(error, FfpError):
        return str(error)
    return getattr(error, "strerror", None) or f"the image is truncated or damaged ({str(error).strip()})"


def _is_turned(image: Image.Image) -> bool:
    return image.getexif().get(ExifTags.Base.Orientation, 1) != 1


def _eight_bits(image: Image.Image) -> np.ndarray:
    if image.mode[0] in "IF":
        return eight_bits(np.asarray(image))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        # Ink amounts mean little without the press profile. A profile that is not for CMYK is ignored, as viewers do.
        with contextlib.suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            return np.asarray(ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB"))
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    if image.has_transparency_data:
        # What lies under transparent pixels is arbitrary, so show them as a viewer does: on white.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return _to_array(image, mode)


def _to_array(image: Image.Image, mode: str) -> np.ndarray:
    """A band at a time: Pillow would hold two more copies of the whole."""
    pixels = np.empty((image.height, image.width, 3) if mode == "RGB" else (image.height, image.width), np.uint8)
    for top in range(0, image.height, _BAND_ROWS):
        band = image.crop((0, top, image.width, min(top + _BAND_ROWS, image.height)))
        pixels[top : top + _BAND_ROWS] = np.asarray(band if band.mode == mode else band.convert(mode))
    return pixels


def _deep_colour_file(image: Image.Image) -> bytes | None:
    """The bytes of a file with 16-bit colour, of which Pillow keeps only each sample's high byte."""
    tiles, file = getattr(image, "tile", None), getattr(image, "fp", None)
    if not (tiles and file and image.mode in ("RGB", "RGBA")):
        return None
    stated_bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, ())
    if not (16 in stated_bits or re.search(r"[AB];16B|, 65535\)", repr(tiles[0].args))):  # TIFF, PNG and PPM
        return None
    file.seek(0)
    return file.read()


def _with_low_bits(image: Image.Image, content: bytes) -> Image.Image:
    samples = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise FfpError(f"this kind of 16-bit {image.format} is not supported: save it with 8 bits")
    whole = Image.fromarray(from_array(samples[..., [2, 1, 0, 3][: samples.shape[2]]]))
    whole.getexif().update(image.getexif())  # a TIFF is upright by now, in both libraries
    return whole
