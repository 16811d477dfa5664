import numpy as np
import pytest

from host.images import read_image
from host.sample import PHOTO


@pytest.fixture
def clip(tmp_path, write_video):
    """Six frames at 10 a second, in which the photo slides 6 pixels a frame to the right."""
    frames = [np.roll(read_image(PHOTO), 6 * number, axis=1) for number in range(6)]
    return str(write_video(tmp_path / "clip.mkv", frames, "ffv1", rate=10, pixels="bgr0"))
