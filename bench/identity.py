"""Identity on AT&T's and London's faces: over random galleries, who keeps their name, and which strangers get one."""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bench.data import data_folder, london_pairs
from hdl.standalone import markdown
from host.analyzer import Analyzer
from host.devices.model import ModelDevice
from host.identity.gallery import Gallery, default_threshold
from host.identity.portrait import portrait
from host.images import read_image, to_grey
from training.budget import Budget

DEVICE = ModelDevice()
SIZES = (1, 2, 3, 5, 10, 40)
DRAWS = 200
TUNING_ATT, TUNING_LONDON = 20, 26  # the first of each set chose the design and the threshold

Person = list[np.ndarray]  # portraits
Choice = Callable[[np.ndarray, np.random.Generator], np.ndarray]  # which of a person's photos to enrol


def first_half(photos: np.ndarray, _: np.random.Generator) -> np.ndarray:
    return photos[: (len(photos) + 1) // 2]


def any_one(photos: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(photos, 1)


def described(gallery: Gallery, face: np.ndarray) -> list[np.ndarray]:
    return [run.values[0] for run in gallery.embed(DEVICE, face)]


class Shares(NamedTuple):
    kept: float  # of the enrolled people's other photos, on average
    misnamed: float
    strangers: float  # of the strangers' photos that get a name, on average
    worst: float  # the same, in the worst draw

    def __str__(self) -> str:
        return f"{100 * self.kept:.0f} / {100 * self.strangers:.1f} / {100 * self.worst:.1f}"


@dataclass(frozen=True)
class Comparison:
    """A photo's templates do not depend on the rest of its gallery, so one table serves every draw."""

    owners: np.ndarray  # the person in each photo
    similarities: np.ndarray  # (photo shown, photo enrolled)

    @classmethod
    def of(cls, people: list[Person]) -> "Comparison":
        owners = np.repeat(range(len(people)), list(map(len, people)))
        portraits = np.array([one for person in people for one in person])
        gallery = Gallery.of(owners.astype(str).tolist(), portraits)
        return cls(owners, np.array([gallery.similarities(described(gallery, one)) for one in portraits]))

    def row(self, pool: list[int], other_set: list[int], choice: Choice) -> list[Shares]:
        """If the pool is too small for a gallery, the other set joins it. If it just fills one, they are strangers."""
        return [
            self.shares(pool, size, choice, other_set if size == len(pool) else ())
            if size <= len(pool)
            else self.shares(pool + other_set, size, choice)
            for size in SIZES
        ]

    def shares(self, pool: Sequence[int], size: int, choice: Choice, others: Sequence[int] = ()) -> Shares:
        """Each draw enrols `size` people of the pool. The rest of it and the `others` are the strangers."""
        rng, own, strangers = np.random.default_rng(size), [], []
        for _ in range(DRAWS):
            known = rng.choice(pool, size, replace=False)
            enrolled = np.concatenate([choice(np.flatnonzero(self.owners == person), rng) for person in known])
            table = self.similarities[:, enrolled]
            nearest = self.owners[enrolled[table.argmax(axis=1)]]
            named = table.max(axis=1) >= default_threshold(size, np.bincount(self.owners[enrolled])[nearest])
            right = nearest == self.owners
            shown = np.isin(self.owners, known)
            strangers.append(named[np.isin(self.owners, [*pool, *others]) & ~shown].mean())
            shown[enrolled] = False
            own.append(np.column_stack([named & right, named & ~right])[shown])
        kept, misnamed = np.concatenate(own).mean(axis=0)
        return Shares(kept, misnamed, float(np.mean(strangers)), max(strangers))


def att_images() -> list[list[np.ndarray]]:
    folder = data_folder("att_faces")
    return [[read_image(folder / f"s{person}/{number}.pgm") for number in range(1, 11)] for person in range(1, 41)]


def detected(people: list[list[np.ndarray]]) -> list[Person]:
    """As `ffp enroll` cuts them from whole photos. A photo in which no face is found is left out."""
    with Analyzer() as analyzer:
        found = [[(photo, analyzer.analyze(photo)) for photo in person] for person in people]
    return [[portrait(to_grey(photo), faces[0]) for photo, faces in person if faces] for person in found]


def cases(images: list[list[np.ndarray]], people: str) -> Iterator[tuple[str, list[Shares]]]:
    """A row of the table for each case, among the `tuning` people, the `held-out` ones or `all`."""
    london = detected([list(map(read_image, pair)) for pair in london_pairs()])
    cropped = Comparison.of([list(map(portrait, person)) for person in images] + london)
    whole = Comparison.of(detected(images) + london)

    def part(everyone: range, tuning: int) -> list[int]:
        return list({"tuning": everyone[:tuning], "held-out": everyone[tuning:], "all": everyone}[people])

    att = part(range(len(images)), TUNING_ATT)
    sitters = part(range(len(images), len(images) + len(london)), TUNING_LONDON)
    yield "London, one photo", cropped.row(sitters, att, any_one)
    yield "AT&T, five photos", cropped.row(att, sitters, first_half)
    yield "AT&T detected, five photos", whole.row(att, sitters, first_half)
    yield "AT&T, one photo", cropped.row(att, sitters, any_one)


def show_costs(images: list[list[np.ndarray]]) -> None:
    portraits = np.array([portrait(image) for person in images for image in person[:5]])
    start = time.process_time()
    gallery = Gallery.of(list(map(str, range(len(portraits)))), portraits)
    middle = time.process_time()
    for image in (image for person in images for image in person[5:]):
        gallery.identify(described(gallery, portrait(image)))
    enrolling, naming = (1000 * seconds / len(portraits) for seconds in (middle - start, time.process_time() - middle))
    print(f"ms of CPU: {enrolling:.1f} to enrol a portrait; {naming:.2f} from pixels to name, among {len(portraits)}")
    for name, templates in gallery.templates.items():
        program = Budget.of_board("de0nano").compile(templates.network)
        print(f"{name} on de0nano: {program.words.nbytes:,} bytes, {program.cycles:,} cycles by the cost model")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", choices=("held-out", "tuning", "all"), default="held-out")
    people, images = parser.parse_args().people, att_images()
    table = dict(cases(images, people))
    print(f"Per cent who keep their name / of strangers named on average / at worst, in {DRAWS} draws\n")
    print(
        markdown.table(
            ["People in the gallery", *map(str, SIZES)], ([title, *map(str, row)] for title, row in table.items())
        )
    )
    misnamed = max(shares.misnamed for row in table.values() for shares in row)
    print(f"\nEnrolled people given another's name: at most {misnamed:.1%}")
    show_costs(images)


if __name__ == "__main__":
    main()
