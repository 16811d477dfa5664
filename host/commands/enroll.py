"""`ffp enroll`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ffp.errors import FfpError
from ffp.outputs import require_output_file
from host.analyzer import Analyzer
from host.commands.printer import Printer
from host.identity.enrolment import named_portrait, person_name
from host.identity.gallery import MAX_PHOTOS, Gallery
from host.identity.gallery_file import GALLERY_KIND, gallery_lock, load_gallery, save_gallery
from host.identity.portrait import SIDE
from host.media.inputs import find_sources

Photos = set[tuple[str, bytes]]  # names and portraits: a photo that is enrolled again counts once


def run(
    gallery: Path, folder: Path | None = None, remove: Sequence[str] = (), cropped: bool = False, **options: Any
) -> int:
    if not folder and not remove:
        for name, count in Counter(load_gallery(gallery).names).items():
            print(f"{count:5}  {name}")
        return 0
    printer = Printer(as_json=False)
    with gallery_lock(gallery):
        require_output_file(gallery, GALLERY_KIND, "the gallery")
        photos = _without(_held(gallery), remove, gallery) if gallery.exists() or remove else set()
        if folder:
            added = _read(folder, cropped, options, printer)
            if not added:
                printer.failure(str(gallery), f"{folder}: no photo could be enrolled, so {gallery} is as it was")
                return printer.status
            photos |= added
        ordered = sorted(photos)
        portraits = np.frombuffer(b"".join(pixels for _, pixels in ordered), np.uint8).reshape(-1, SIDE, SIDE)
        changed = Gallery.of([name for name, _ in ordered], portraits)
        try:
            save_gallery(changed, gallery)
        except OSError as error:
            raise OSError(f"{gallery}: cannot write the gallery, so it is as it was: {error.strerror}") from None
    print(f"{gallery}: people {len(set(changed.names))}, photos {len(changed.names)}")
    return printer.status


def _held(path: Path) -> Photos:
    gallery = load_gallery(path)
    return {(name, portrait.tobytes()) for name, portrait in zip(gallery.names, gallery.portraits, strict=True)}


def _without(photos: Photos, names: Sequence[str], gallery: Path) -> Photos:
    leaving = set(map(person_name, names))
    if unknown := leaving - {name for name, _ in photos}:
        raise FfpError(f"{gallery}: nobody here is called {min(unknown)!r}; `ffp enroll GALLERY` lists the names")
    return {photo for photo in photos if photo[0] not in leaving}


def _read(folder: Path, cropped: bool, options: dict[str, Any], printer: Printer) -> Photos:
    if not folder.is_dir():
        raise FfpError(f"{folder}: no such folder")
    sources = [source for source in find_sources([str(folder)]) if source.has_image_name or not source.is_video]
    if len(sources) > MAX_PHOTOS:
        raise FfpError(f"{folder}: {len(sources):,} photos, and a gallery holds at most {MAX_PHOTOS:,}")
    photos = set()
    with Analyzer(**options) as analyzer:
        for source in tqdm(sources, unit="photo", leave=False, disable=None):
            try:
                name, portrait = named_portrait(analyzer, source, cropped)
                photos.add((name, portrait.tobytes()))
            except FfpError as error:
                printer.failure(source.name, error)
    return photos
