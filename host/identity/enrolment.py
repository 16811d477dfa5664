"""From a folder with a subfolder for each person to named portraits."""

import unicodedata
from pathlib import Path

import numpy as np

from ffp.errors import FfpError
from host.analyzer import Analyzer
from host.identity.portrait import portrait
from host.media.inputs import Source

_CLEARLY_LARGER = 1.5


def person_name(text: str) -> str:
    """macOS may spell a folder's accents otherwise than the keyboard does."""
    return unicodedata.normalize("NFC", text)


def named_portrait(analyzer: Analyzer, source: Source, cropped: bool) -> tuple[str, np.ndarray]:
    if source.error:
        raise FfpError(source.error)
    person, *below = Path(source.short_name).parts
    if not below:
        raise FfpError(f"{source.name}: put each photo in a subfolder named after its person")
    frame = analyzer.prepare(source.name)
    grey = frame.grey
    if cropped:
        if grey.min() == grey.max():
            raise FfpError(f"{source.name}: the picture is blank")
        return person_name(person), portrait(grey)
    faces = analyzer.examine(frame).faces
    if not faces:
        raise FfpError(f"{source.name}: no face found; if the pictures are cropped faces, add --cropped")
    if len(faces) > 1 and max(faces[0].box[2:]) < _CLEARLY_LARGER * max(faces[1].box[2:]):
        raise FfpError(f"{source.name}: {len(faces)} faces, and none is clearly the largest: cut the others away")
    if faces[0].facing is False:  # seen from the side, strangers look alike to the identity network
        raise FfpError(f"{source.name}: the head is turned too far from the camera, and would match strangers")
    return person_name(person), portrait(grey, faces[0])
