"""The picture that `ffp sensor --screen` saves."""

from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ffp.errors import FfpError
from ffp.outputs import marked_kind, require_output_file, writing_result

_MARK = "Saved by ffp sensor --screen"
_KIND = marked_kind("a picture of a monitor that was saved before", _MARK.encode())


def require_screen_file(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise FfpError(f"--screen takes the name of the picture to write, ending in .png or .jpg, not {path}")
    require_output_file(path, _KIND, "--screen")


def save_screen(path: Path, pixels: np.ndarray) -> None:
    image, texts = Image.fromarray(pixels), PngInfo()
    texts.add_text("Comment", _MARK)
    with writing_result(path, _KIND) as partial:
        if path.suffix.lower() == ".png":
            image.save(partial, "PNG", pnginfo=texts)
        else:
            image.save(partial, "JPEG", quality=92, subsampling=0, comment=_MARK)
