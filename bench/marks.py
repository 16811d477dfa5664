"""The marked faces of the Caltech and London photos, and which found face is which."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.data import data_folder
from host.pipelines.eyes.geometry import Eyes
from host.results import Face


@dataclass(frozen=True)
class Mark:
    eyes: Eyes
    nose: complex
    mouth: complex

    def found_in(self, faces: Sequence[Face]) -> Face | None:
        """The first face whose box holds both eyes and the nose, and is under five eye distances wide."""
        for face in faces:
            x, y, width, height = face.box
            points = (self.eyes.left, self.eyes.right, self.nose)
            if width < 5 * self.eyes.spacing and all(
                0 <= p.real - x <= width and 0 <= p.imag - y <= height for p in points
            ):
                return face
        return None


def caltech_marks() -> dict[Path, list[Mark]]:
    folder, marks = data_folder("caltech_webfaces"), defaultdict(list)
    for line in (folder / "WebFaces_GroundThruth.txt").read_text().splitlines():
        name, *numbers = line.split()
        *eyes, nose, mouth = (complex(float(numbers[at]), float(numbers[at + 1])) for at in (0, 2, 4, 6))
        marks[folder / "Caltech_WebFaces" / name].append(
            Mark(Eyes(*sorted(eyes, key=lambda eye: eye.real)), nose, mouth)
        )
    return marks


def london_rows() -> list[tuple[Path, dict[str, str], Mark | None]]:
    """Each photo, its row of faces.csv, and for a neutral photo its mark, whose nose is inferred from the eyes."""
    folder, photos = data_folder("london"), []
    with (folder / "faces.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            mark = None
            if row["eye_l_x"]:
                eyes = Eyes(*(complex(float(row[f"eye_{side}_x"]), float(row[f"eye_{side}_y"])) for side in "lr"))
                mark = Mark(eyes, eyes.at(0.6j), eyes.mouth)
            photos.append((folder / row["file"], row, mark))
    return photos
