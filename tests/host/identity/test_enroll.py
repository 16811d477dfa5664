import gzip
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from ffp.detector import Detection
from ffp.model_file import SHIPPED, Model, decode_model, encode_model
from host import Analyzer
from host.cli import main
from host.identity import gallery_file
from host.identity.gallery_file import load_gallery
from host.identity.portrait import portrait
from host.images import read_image
from host.sample import PHOTO


def picture(person, shot):
    """A smooth pattern for each person, shifted, lit and speckled anew for each shot."""
    pattern = cv2.resize(np.random.default_rng(person).random((9, 8)), (80, 96), interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng([person, shot]).normal(0, 4, pattern.shape)
    return (np.roll(pattern, shot % 3, axis=1) * (180 - 9 * shot) + 30 + noise).clip(0, 255).astype(np.uint8)


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def enroll(*arguments):
    return main(["enroll", "g", *arguments, "--cropped"])


def named(*people):
    with Analyzer(gallery="g") as analyzer:
        return [analyzer.analyze(picture(person, 5), cropped=True)[0].identity for person in people]


@pytest.fixture(autouse=True)
def in_a_folder_with_a_gallery_of_two(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for shot in range(2):
        for person, folder in enumerate(("people/Ann", "people/Zoe\u0308 B", "more/Cy")):
            save(f"{folder}/{shot}.png", picture(person, shot))
    assert enroll("people") == 0


def test_people_are_named_and_strangers_are_not():
    assert named(0, 1, 2, 3, 4) == ["Ann", "Zoë B", None, None, None]


def test_a_gallery_grows_and_counts_a_photo_once(capsys):
    assert enroll("more") == enroll("people") == 0
    assert named(0, 2, 3) == ["Ann", "Cy", None]
    capsys.readouterr()
    assert enroll() == 0
    assert capsys.readouterr().out.split() == ["2", "Ann", "2", "Cy", "2", "Zoë", "B"]


def test_a_head_that_is_turned_away_is_not_enrolled(monkeypatch, capsys):
    save("side/Di/0.png", read_image(PHOTO))
    frontal = Detection.of
    with monkeypatch.context() as patch:
        patch.setattr(Detection, "of", lambda *arguments: replace(frontal(*arguments), facing=False))
        assert main(["enroll", "g", "side"]) == 1
    assert "turned too far" in capsys.readouterr().err
    assert "Di" not in load_gallery("g").names
    assert main(["enroll", "g", "side"]) == 0


def test_removing_a_person_leaves_no_trace_of_them():
    before = Path("g").read_bytes()
    assert enroll("more") == enroll("--remove", "Cy") == 0
    assert Path("g").read_bytes() == before
    assert enroll("--remove", "Ann", "--remove", "Zoë B") == 0
    assert named(0) == [None]


@pytest.mark.parametrize(("name", "status"), [("Ann", 0), ("Cy", 2)])
def test_removing_a_person_clears_the_portraits_that_a_killed_run_left(name, status):
    shutil.copy("g", ".0123456789abcdef.partial")
    assert enroll("--remove", name) == status
    assert {path.name for path in Path().iterdir()} == {"g", "people", "more"}


@pytest.mark.skipif(os.name != "posix", reason="permission bits are POSIX's")
def test_only_the_owner_can_read_it():
    Path("g").chmod(0o644)
    assert enroll("more") == 0
    assert Path("g").stat().st_mode & 0o777 == 0o600


def test_failed_runs_change_nothing(monkeypatch, capsys):
    def full(_):
        raise OSError(28, "No space left on device")

    before = Path("g").read_bytes()
    save("bad/Di/blank.png", np.zeros((50, 50), np.uint8))
    save("bad/loose.png", picture(7, 0))
    assert [enroll("bad"), enroll("absent"), enroll("more", "--remove", "Bo")] == [1, 2, 2]
    monkeypatch.setattr(os, "fsync", full)
    assert enroll("more") == 1
    errors = capsys.readouterr().err
    assert all(cause in errors for cause in ("is blank", "subfolder", "no such folder", "'Bo'", "No space"))
    assert Path("g").read_bytes() == before
    assert {path.name for path in Path().iterdir()} == {"g", "people", "more", "bad"}


def test_one_bad_photo_does_not_stop_the_others(capsys):
    Path("more/Cy/cut.jpg").write_bytes(b"\xff\xd8")
    assert enroll("more") == 1
    assert "cut.jpg" in capsys.readouterr().err
    assert named(2) == ["Cy"]


def test_other_and_damaged_files_are_refused_and_kept(monkeypatch, capsys):
    good = Path("g").read_bytes()
    flipped = good[:-99] + bytes([good[-99] ^ 1]) + good[-98:]
    monkeypatch.setattr(gallery_file, "GALLERY_VERSION", 0)
    cases = {flipped: "checksum", good[:999]: "truncated", (SHIPPED / "default.ffp").read_bytes(): "not a gallery"}
    for content, cause in (cases | {good: "version 3"}).items():
        Path("g").write_bytes(content)
        assert enroll("more") == 2
        assert cause in capsys.readouterr().err
        assert Path("g").read_bytes() == content


@pytest.mark.parametrize("version", [1, 2])
def test_a_gallery_of_an_earlier_version_opens_whole_and_follows_todays_rule(version):
    Path("people/Zoe\u0308 B/1.png").unlink()  # what is left is what the release enrolled
    assert main(["enroll", "fresh", "people", "--cropped"]) == 0
    released = gzip.decompress((Path(__file__).parents[2] / "stored/version-1/people.gallery.gz").read_bytes())
    if version == 2:  # it has its names and portraits where version 1 has
        model = decode_model(released)
        released = encode_model(Model(model.networks, {**model.notes, "gallery_version": 2}))
    Path("g").write_bytes(released)
    old, fresh = load_gallery("g"), load_gallery("fresh")
    assert old.names == fresh.names == ("Ann", "Ann", "Zoë B")
    np.testing.assert_array_equal(old.portraits, fresh.portraits)
    for name, templates in fresh.templates.items():
        np.testing.assert_array_equal(old.templates[name].outputs, templates.outputs)
    assert named(0, 1, 2) == ["Ann", "Zoë B", None]
    assert Path("g").read_bytes() == released
    assert enroll("more") == 0
    assert named(0, 1, 2) == ["Ann", "Zoë B", "Cy"]


def test_two_runs_at_once_both_count():
    save("other/Di/0.png", picture(3, 0))
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(enroll, ["more", "other"])) == [0, 0]
    assert set(load_gallery("g").names) == {"Ann", "Zoë B", "Cy", "Di"}


def test_a_face_in_a_whole_photo_is_named_when_turned_and_smaller(capsys):
    Path("photos/Eileen").mkdir(parents=True)
    shutil.copy(PHOTO, "photos/Eileen")
    pixels = read_image(PHOTO)
    save("photos/Pair/two.png", np.hstack([pixels, pixels]))
    assert main(["enroll", "g", "photos"]) == 1
    assert "none is clearly the largest" in capsys.readouterr().err
    save("turned.png", cv2.warpAffine(pixels, cv2.getRotationMatrix2D((120, 100), 8, 0.8), pixels.shape[1::-1]))
    assert main(["analyze", "turned.png", "--gallery", "g", "--draw", "out"]) == 0
    assert "Eileen" in capsys.readouterr().out
    assert main(["analyze", "turned.png", "--gallery", "g", "--identity-threshold", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["faces"][0]["identity"] is None


def test_the_gateware_gives_the_integers_of_the_model():
    with Analyzer("sim", gallery="g") as board, Analyzer(gallery="g") as model:
        for pixels in (picture(0, 5), np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)):
            runs = (each.gallery.embed(each.device, portrait(pixels)) for each in (board, model))
            for found, expected in zip(*runs, strict=True):
                assert found.ran_on == "sim"
                np.testing.assert_array_equal(found.values, expected.values)
        analysis = board.examine(picture(0, 5), cropped=True)
        assert analysis.faces == model.analyze(picture(0, 5), cropped=True)
        assert analysis.ran_on["identify"] == "sim" and analysis.faces[0].identity == "Ann"
