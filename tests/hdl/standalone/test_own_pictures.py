import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from hdl.standalone import SkinSetup
from hdl.standalone.own_pictures import pixel_beats, read_frame

PIXELS = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8)


def frame_of(path, size=(32, 24), stretch=False):
    return np.asarray(read_frame(path, size, colour=True, stretch=stretch))


def test_a_picture_of_the_frame_s_size_is_unchanged_however_it_is_turned(tmp_path):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(PIXELS)).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(frame_of(tmp_path / "turned.png"), PIXELS)


def test_another_shape_gets_borders_or_is_stretched_and_transparency_is_white(tmp_path):
    Image.new("RGBA", (5, 500)).save(path := tmp_path / "clear.png")
    assert frame_of(path)[12, 14:17, 0].tolist() == [128, 255, 128]
    assert (frame_of(path, stretch=True) == 255).all()


@pytest.mark.parametrize("name", ["deep.png", "deep.tif", "deep.ppm"])
@pytest.mark.parametrize("channels", [0, slice(None)])
def test_deep_samples_are_refused_and_not_read_as_black(tmp_path, name, channels):
    path = tmp_path / (name.replace("ppm", "pgm") if channels == 0 else name)
    cv2.imwrite(str(path), PIXELS[..., channels].astype(np.uint16) << 4)
    with pytest.raises(ValueError, match="more than 8 bits"):
        frame_of(path)


def test_colours_are_packed_as_the_model_packs_them():
    ramps = np.resize(np.arange(256, dtype=np.uint8), (24, 32, 3))
    assert pixel_beats(Image.fromarray(ramps)) == SkinSetup(frame=(32, 24)).pixels(ramps)
