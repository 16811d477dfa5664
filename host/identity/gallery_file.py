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
from host.identity.gallery import EDGES, IDENTITY, Gallery
from host.identity.portrait import SIDE
from host.identity.templates import Templates

GALLERY_VERSION = 3
GALLERY_KIND = model_kind("a gallery, or is a truncated one", IDENTITY)


def load_gallery(path: str | Path) -> Gallery:
    path = Path(path)
    if not path.exists():
        raise FfpError(f"{path}: no such gallery; `ffp enroll GALLERY FOLDER` makes one")
    try:
        model = load_model(path)
    except FfpError as error:
        raise FfpError(f"cannot read the gallery {error}") from None
    try:
        notes = model.notes
        if (version := notes["gallery_version"]) not in range(1, GALLERY_VERSION + 1):
            raise FfpError(f"{path}: a gallery of version {version!r}; this release reads up to {GALLERY_VERSION}")
        names = tuple(map(str, notes["names"]))
        portraits = _decoded(notes["portraits"], np.uint8, (len(names), SIDE, SIDE))
        if version < GALLERY_VERSION:  # the threshold is set for today's networks
            return Gallery.of(names, portraits)
        templates = {}
        for name in (IDENTITY, EDGES):
            network = model.networks[name]
            shape = (len(names), notes["views"][name], math.prod(network.shapes[-1]))
            templates[name] = Templates(network, _decoded(notes["templates"][name], np.int8, shape))
        return Gallery(names=names, portraits=portraits, templates=templates)
    except (KeyError, TypeError, ValueError):
        raise FfpError(f"{path}: this is a model file, not a gallery") from None


def save_gallery(gallery: Gallery, path: Path) -> None:
    notes = {
        "gallery_version": GALLERY_VERSION,
        "names": gallery.names,
        "portraits": _encoded(gallery.portraits),
        "views": {name: each.outputs.shape[1] for name, each in gallery.templates.items()},
        "templates": {name: _encoded(each.outputs) for name, each in gallery.templates.items()},
    }
    networks = {name: each.network for name, each in gallery.templates.items()}
    _write_privately(path.resolve(), encode_model(Model(networks, notes)))


def _encoded(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()


def _decoded(text: str, dtype: type, shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), dtype).reshape(shape)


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
