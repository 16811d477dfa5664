"""A gallery on disk: a model file, and so checksummed, whose notes hold the people."""

import base64
import hashlib
import math
import os
from pathlib import Path

import numpy as np
import platformdirs
from filelock import BaseFileLock, FileLock

from ffp.errors import FfpError
from ffp.model_file import Model, encode_model, load_model
from ffp.outputs import model_kind, writing_result
from host.identity.gallery import Gallery
from host.identity.portrait import SIDE

GALLERY_VERSION = 1

_NETWORK = "identity"
GALLERY_KIND = model_kind("a gallery, or is a truncated one", _NETWORK)


def load_gallery(path: str | Path) -> Gallery:
    path = Path(path)
    if not path.exists():
        raise FfpError(f"{path}: no such gallery; `ffp enroll GALLERY FOLDER` makes one")
    try:
        model = load_model(path)
    except FfpError as error:
        raise FfpError(f"cannot read the gallery {error}") from None
    try:
        notes, network = model.notes, model.networks[_NETWORK]
        if (version := notes["gallery_version"]) != GALLERY_VERSION:
            raise FfpError(f"{path}: a gallery of version {version!r}; this release reads version {GALLERY_VERSION}")
        names = tuple(map(str, notes["names"]))
        portraits, templates = (base64.b64decode(notes[name]) for name in ("portraits", "templates"))
        shape = (len(names), notes["views"], math.prod(network.shapes[-1]))
        return Gallery(
            names=names,
            portraits=np.frombuffer(portraits, np.uint8).reshape(len(names), SIDE, SIDE),
            network=network,
            templates=np.frombuffer(templates, np.int8).reshape(shape),
        )
    except (KeyError, TypeError, ValueError):
        raise FfpError(f"{path}: this is a model file, not a gallery") from None


def save_gallery(gallery: Gallery, path: Path) -> None:
    arrays = {name: base64.b64encode(getattr(gallery, name).tobytes()).decode() for name in ("portraits", "templates")}
    notes = {"gallery_version": GALLERY_VERSION, "names": gallery.names, "views": gallery.templates.shape[1], **arrays}
    _write_privately(path.resolve(), encode_model(Model({_NETWORK: gallery.network}, notes)))


def gallery_lock(path: Path) -> BaseFileLock:
    """Held from loading to saving, so that of two runs at once neither loses the other's people."""
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return FileLock(platformdirs.user_cache_path("ffp-vision", ensure_exists=True) / f"gallery-{name}.lock")


def _write_privately(path: Path, content: bytes) -> None:
    """The file is its owner's alone from its first byte, and is on the disk before it replaces the old one."""
    with writing_result(path, GALLERY_KIND) as partial:
        partial.touch(0o600, exist_ok=False)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file)
