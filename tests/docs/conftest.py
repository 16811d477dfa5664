"""The files that the manual's commands name."""

import shutil
import wave

import numpy as np
import pytest
from PIL import Image, ImageOps

from host.images import read_image
from host.sample import PHOTO

DISTANCES_CM = {"a.jpg": 40, "b.jpg": 60, "c.jpg": 90, "d.jpg": 150}


def write_photos(folder):
    portrait = Image.open(PHOTO).convert("RGB")
    photos = dict.fromkeys(["photo", "party", "neutral", "holiday/beach", "photos/Ann/1"], portrait)
    photos |= dict.fromkeys(["smile", "holiday/hotel", "photos/Bo/1"], ImageOps.mirror(portrait))
    photos["more-photos/Ann/2"] = portrait.rotate(5)
    for name, photo in photos.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        photo.save(folder / f"{name}.jpg", quality=95)
    for name, distance in DISTANCES_CM.items():
        view = Image.new("RGB", (2 * portrait.width, 2 * portrait.height), "grey")
        view.paste(ImageOps.scale(portrait, 80 / distance))
        view.save(folder / name, quality=95)


def write_voice(path, rate=16_000):
    time = np.arange(rate) / rate
    phase = 2 * np.pi * np.cumsum(150 + 40 * np.sin(9 * time)) / rate
    vowel = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 12)) * np.sin(3 * np.pi * time)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((8000 * vowel).astype("<i2").tobytes())


@pytest.fixture(scope="session")
def samples(tmp_path_factory, write_video):
    folder = tmp_path_factory.mktemp("samples")
    write_photos(folder)
    write_video(folder / "clip.mp4", [np.roll(read_image(PHOTO), 2 * shift, axis=1) for shift in range(3)], rate=10)
    write_voice(folder / "call.wav")
    return folder


@pytest.fixture
def folder(samples, tmp_path):
    return shutil.copytree(samples, tmp_path / "reader")
