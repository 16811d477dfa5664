"""Identity in integers: AT&T's faces, strangers, whole London photos, and the time a face takes."""

import time

import numpy as np

from bench.data import data_folder, london_pairs
from host.analyzer import Analyzer
from host.devices.model import ModelDevice
from host.identity.gallery import DEFAULT_THRESHOLD, Gallery
from host.identity.portrait import SIDE, portrait
from host.images import read_image, to_grey
from training.budget import Budget
from training.identity.fit import fit_gallery

DEVICE = ModelDevice()


def enrol(portraits: np.ndarray, people: list[int]) -> Gallery:
    names = [str(person) for person in people for _ in portraits[person]]
    return fit_gallery(names, portraits[people].reshape(-1, SIDE, SIDE))


def trial(portraits: np.ndarray, enrolled: int, left_out: range) -> dict[str, float]:
    """`portraits` has a row for each person. The first `enrolled` of each row go in, but none of those left out."""
    known = [person for person in range(len(portraits)) if person not in left_out]
    gallery = enrol(portraits[:, :enrolled], known)

    def nearest(face: np.ndarray) -> tuple[str | None, float]:
        return gallery.nearest(gallery.embed(DEVICE, face).values[0])

    own = [(str(person), *nearest(face)) for person in known for face in portraits[person, enrolled:]]
    right, named = np.array([(name == said, similarity >= DEFAULT_THRESHOLD) for name, said, similarity in own]).T
    strangers = [nearest(face)[1] >= DEFAULT_THRESHOLD for person in left_out for face in portraits[person]]
    marks = {"nearest": right, "kept": right & named, "misnamed": ~right & named, "strangers named": strangers}
    return {name: float(np.mean(values)) for name, values in marks.items() if len(values)}


def show(title: str, shares: dict[str, float]) -> None:
    print(f"{title:26}", *(f"{name} {share:6.1%} " for name, share in shares.items()))


def att_images() -> list[list[np.ndarray]]:
    folder = data_folder("att_faces")
    return [[read_image(folder / f"s{person}/{number}.pgm") for number in range(1, 11)] for person in range(1, 41)]


def att() -> None:
    images = att_images()
    portraits = np.array([[portrait(image) for image in row] for row in images])
    show("AT&T, all 40", trial(portraits, 5, range(0)))
    for first in range(0, 40, 10):
        show(f"AT&T without s{first + 1} to s{first + 10}", trial(portraits, 5, range(first, first + 10)))
    show("AT&T, s1 to s3 alone", trial(portraits, 5, range(3, 40)))

    gallery = enrol(portraits[:, :5], list(range(40)))
    start = time.process_time()
    for image in (image for row in images for image in row):
        gallery.identify(gallery.embed(DEVICE, portrait(image)).values[0])
    print(f"{1000 * (time.process_time() - start) / 400:.2f} ms of CPU a face, from pixels to name, on the model")
    program = Budget.of_board("de0nano").compile(gallery.network)
    print(f"de0nano: {program.words.nbytes:,} bytes, {program.cycles:,} cycles by the cost model")


def london() -> None:
    analyzer, pairs = Analyzer(), []
    for neutral, smiling in london_pairs():
        photos = [read_image(neutral), read_image(smiling)]
        if all(found := [analyzer.analyze(photo) for photo in photos]):
            pairs.append([portrait(to_grey(photo), faces[0]) for photo, faces in zip(photos, found, strict=True)])
        else:
            print(f"{neutral.name}: no face found in one of the pair; left out")
    show(f"London, {len(pairs)} pairs", trial(np.array(pairs), 1, range(len(pairs) - 10, len(pairs))))


if __name__ == "__main__":
    att()
    london()
