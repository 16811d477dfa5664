import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ffp.errors import FfpError
from ffp.network import Head
from training import architectures
from training.data import sources
from training.data.sources import Source

NETWORK = architectures.default([Head(name="classes", labels=("any",))])
VOTES = [
    "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF",
    "Training,fer0000000.png,0,0,0,9,1,0,0,0,0,0",
    "Training,,0,0,0,0,0,0,0,0,0,10",
    "Training,fer0000002.png,5,0,5,0,0,0,0,0,0,0",
    "PublicTest,fer0000003.png,0,0,0,0,0,0,6,2,2,0",
    "PrivateTest,fer0000004.png,0,10,0,0,0,0,0,0,0,0",
]
FACES = np.random.default_rng(0).integers(0, 256, (5, 48, 48))
IMAGES = ["emotion,pixels,Usage"] + [
    f"{emotion},{' '.join(map(str, face.ravel()))},{row.split(',')[0]}"
    for emotion, face, row in zip((0, 3, 6, 5, 1), FACES, VOTES[1:], strict=True)
]
SAVED_AS = {
    "plain": lambda lines: "\n".join(lines),
    "windows": lambda lines: "\ufeff" + "\r\n".join(lines) + "\r\n\r\n",
    "semicolons": lambda lines: "\n".join(lines).replace(",", ";"),
    "quoted": lambda lines: "\n".join('"' + line.replace(",", '","') + '"' for line in lines),
    "titled and spaced": lambda lines: "\n".join(["My export", "", *lines, ",,"]).replace(",", ", "),
}


def write_fer(folder, images=IMAGES, votes=VOTES, save=SAVED_AS["plain"]):
    (folder / "fer2013.csv").write_bytes(save(images).encode())
    if votes:
        (folder / "fer2013new.csv").write_bytes(save(votes).encode())
    return Source(folder)


def classes(dataset):
    return [dataset.class_names[label] if label >= 0 else None for label in dataset.labels]


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_ferplus_as_users_save_it(tmp_path, save):
    source = write_fer(tmp_path, save=save)
    training, (test, _) = source.training(NETWORK), source.test(NETWORK)
    assert np.array_equal(training.inputs, FACES[[0, 2]])
    assert classes(training) == ["sad", None]
    assert training.targets == pytest.approx(np.array([[0, 0, 27 / 28, 0, 0, 0, 1 / 28], [0.5, 0, 0, 0, 0.5, 0, 0]]))
    assert np.array_equal(test.inputs, FACES[[3]])
    assert classes(test) == ["fear"]


def test_fer2013_alone_uses_its_own_labels(tmp_path):
    write_fer(tmp_path, votes=None)
    assert classes(Source(tmp_path / "fer2013.csv").training(NETWORK)) == ["anger", "happy", "neutral"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"images": [*IMAGES[:-1], IMAGES[-1][:500]]}, "line 6: a face has 2304 pixels"),
        ({"images": [IMAGES[0], "9" + IMAGES[1][1:]]}, "line 2: emotion must be a number from 0 to 6"),
        ({"images": [IMAGES[0], IMAGES[1].replace(" ", " x", 1)]}, "line 2: pixels must be whole numbers"),
        ({"images": [IMAGES[0], IMAGES[1].replace(",", ",999", 1)]}, "line 2: pixels must lie"),
        ({"images": IMAGES[:1]}, "no faces"),
        ({"images": ["a,b", "1,2"]}, "found no header"),
        ({"votes": VOTES[:-1]}, "4 rows of votes for 5 faces"),
        ({"votes": [VOTES[n] for n in (0, 3, 2, 1, 4, 5)]}, "line 2: .*unsorted"),
    ],
)
def test_faulty_fer_files_are_named(tmp_path, files, message):
    with pytest.raises(FfpError, match=f"fer2013.*{message}"):
        write_fer(tmp_path, **files).training(NETWORK)


@pytest.mark.parametrize("name", ["face.JPG", "faces.zip"])
def test_an_image_or_an_archive_is_not_read_as_a_table(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xff\xd8")
    with pytest.raises(FfpError, match=f"{name}: --data names a folder"):
        Source(tmp_path / name).training(NETWORK)


def test_class_folders_with_clutter(shape_folders):
    (shape_folders / "__MACOSX").mkdir()
    for name in ("README.txt", "band/Thumbs.db", "band/._person0_0.png"):
        (shape_folders / name).write_text("clutter")
    (shape_folders / "blob" / "more").mkdir()
    Image.new("RGB", (90, 70), (200, 200, 200)).save(shape_folders / "blob" / "more" / "WIDE.JPG")
    dataset = Source(shape_folders).training(NETWORK)
    assert dataset.class_names == ("band", "blob", "pillar")
    assert np.bincount(dataset.labels).tolist() == [20, 21, 20]
    assert (dataset.inputs[dataset.names == "blob/more/WIDE.JPG"] == np.full((1, 48, 48), 200)).all()


def test_an_image_is_known_by_its_content(shape_folders):
    (shape_folders / "band" / "person0_0.png").rename(shape_folders / "band" / "download")
    assert "band/download" in Source(shape_folders).training(NETWORK).names


def test_train_and_test_folders(shape_folders, tmp_path):
    shutil.copytree(shape_folders, tmp_path / "set" / "train")
    shutil.copytree(shape_folders / "blob", tmp_path / "set" / "Test" / "blob")
    test, training = Source(tmp_path / "set").test(NETWORK)
    assert (len(test), len(training), len(Source(tmp_path / "set").training(NETWORK))) == (20, 60, 60)


def test_every_broken_image_is_named(shape_folders):
    for name in ("band/one.png", "pillar/two.jpg"):
        (shape_folders / name).write_text("not an image")
    with pytest.raises(FfpError, match=r"(?s)one\.png: not an image.*two\.jpg: not an image"):
        Source(shape_folders).training(NETWORK)


def test_empty_classes_and_missing_folders_are_named(shape_folders):
    with pytest.raises(FfpError, match="a folder for each class"):
        Source(shape_folders / "band").training(NETWORK)
    with pytest.raises(FfpError, match="nowhere: "):
        Source(shape_folders / "nowhere").training(NETWORK)
    with pytest.raises(FfpError, match="no face in any image of the class 'band'"):
        Source(shape_folders, detect=True).training(NETWORK)
    (shape_folders / "cross").mkdir()
    with pytest.raises(FfpError, match="the class 'cross' is empty"):
        Source(shape_folders).training(NETWORK)


@pytest.mark.skipif("FFP_DATA" not in os.environ, reason="needs the London photos: set FFP_DATA")
def test_the_detector_crops_photos_and_the_marked_eyes_move_with_the_crop(tmp_path):
    london = Path(os.environ["FFP_DATA"], "london")
    (tmp_path / "neutral").mkdir()
    for path in sorted(london.glob("*_neutral.jpg"))[:3]:
        shutil.copy(path, tmp_path / "neutral")
    Image.new("L", (64, 64)).save(tmp_path / "neutral" / "wall.png")
    dataset = Source(tmp_path, london / "faces.csv", detect=True).training(NETWORK)
    assert len(dataset) == 3
    assert np.abs(dataset.targets_of("eyes") / 8).max() < 0.06


def labelled(folder, text):
    (folder / "labels.csv").write_text(text, encoding="utf-8")
    return Source(folder, folder / "labels.csv").training(NETWORK)


def test_facs_codes_and_eyes_by_file_name(shape_folders):
    dataset = labelled(
        shape_folders,
        "File;AU12;AU04;eye_l_x;eye_l_y;eye_r_x;eye_r_y\nband\\person0_0.png;C;0;18;9,36;7,44;12\nperson1_1.png;0,25;;;;;\n",
    )
    assert dataset.heads[1] == Head(name="action_units", labels=("AU4", "AU12"), kind="sigmoid")
    first, second = (
        dataset.targets[dataset.names == name][0, 3:] for name in ("band/person0_0.png", "blob/person1_1.png")
    )
    assert first == pytest.approx([0, 1, 0, 0.88, 0.48, 0], abs=1e-6)
    assert second == pytest.approx([np.nan, 0.25, *[np.nan] * 4], nan_ok=True)
    assert np.isnan(dataset.targets[:, 4]).sum() == 58


def test_column_names_may_be_typed_as_words(shape_folders):
    typed, plain = (
        labelled(shape_folders, f"{header}\nperson0_0.png,1,0,7,9,18,9\n")
        for header in (
            "File,AU4,AU 12,Eye L X,Eye L Y,Eye R X,Eye R Y",
            "file,AU4,AU12,eye_l_x,eye_l_y,eye_r_x,eye_r_y",
        )
    )
    assert typed.heads == plain.heads
    assert np.array_equal(typed.targets, plain.targets, equal_nan=True)


def eyes_of_a_photo(folder, side, cells):
    Image.new("L", (side, side)).save(folder / "band" / "photo.png")
    dataset = labelled(folder, f"file;eye_l_x;eye_l_y;eye_r_x;eye_r_y\nphoto.png;{cells}\n")
    return (dataset.targets_of("eyes")[dataset.names == "band/photo.png"][0] / 8 + [0.31, 0.39, 0.69, 0.39]) * side


@pytest.mark.parametrize("cell", ["1,250.5", "1.250,5", "1\xa0250,5", "1'250.5", "1250 px"])
def test_a_number_in_another_format_is_named(shape_folders, cell):
    with pytest.raises(FfpError, match=r"line 2: eye_r_x must be a number .* no thousands separator"):
        eyes_of_a_photo(shape_folders, 2000, f"700;900;{cell};900")


def test_full_width_digits_are_digits(shape_folders):
    assert eyes_of_a_photo(shape_folders, 2000, "700;900;\uff11250\uff0e5;900")[2] == pytest.approx(1250.5)


def test_a_number_that_could_be_thousands_or_decimals_is_refused(shape_folders):
    with pytest.raises(FfpError, match=r"line 2: eye_r_x 1\.250 could be 1250 or 1\.25"):
        eyes_of_a_photo(shape_folders, 2000, "700;900;1.250;900")
    assert eyes_of_a_photo(shape_folders, 24, "7.125;9;18;9")[0] == pytest.approx(7.125)


def test_blank_rows_between_a_row_for_each_image_are_skipped(shape_folders):
    assert labelled(shape_folders, "AU12\n1\n  \n" + "0\n" * 59).targets[:, 3].tolist() == [1] + [0] * 59


def test_images_without_a_row_are_counted(shape_folders, caplog):
    labelled(shape_folders, "file,AU12\nperson0_0.png,1\nmisspelt.png,0\n")
    assert "59 of 60 images have no row" in caplog.text


def test_blendshapes_row_for_row(tmp_path):
    write_fer(tmp_path, votes=None)
    dataset = labelled(tmp_path, "mouthSmileLeft,mouthSmileRight,jawOpen\n0.4,0.6,0.25\n,,\n1,1,0\n0,0,0\n0,0,0\n")
    assert dataset.heads[1].labels == ("AU12", "AU26")
    assert dataset.targets[:, 7:] == pytest.approx(np.array([[0.5, 0.5], [np.nan] * 2, [1, 0]]), nan_ok=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,AU12\n", "no rows under its header"),
        ("AU12\n1\n", "1 rows for 60 images"),
        ("file,AU12\nother.png,1\n", "no row names an image"),
        ("file,AU12\nperson0_0.png,yes\n", "line 2: au12 must be a number"),
        ("file,AU12\nperson0_0.png,0,5\n", "line 2: the row has 3 cells"),
        ("file,AU12\nperson0_0.png,1\nband/person0_0.png,0\n", "line 3: .*already has labels, on line 2"),
        ("file,age\nperson0_0.png,30\n", "no action units"),
        ("file,AU12,eye_l_x,eye_l_y,eye_r_x\nperson0_0.png,1,7,9,18\n", "'eye_r_y' is missing"),
    ],
)
def test_faulty_labels_are_named(shape_folders, text, message):
    with pytest.raises(FfpError, match=f"labels.csv.*{message}"):
        labelled(shape_folders, text)


def test_marked_eyes_are_turned_upright_with_their_crop(shape_folders, monkeypatch):
    monkeypatch.setattr(sources, "_largest_face", lambda *_: ((2, 2, 20, 20), np.pi / 4))
    left, right = (12 + 12j + complex(across, -2.2) * np.exp(1j * np.pi / 4) for across in (-3.8, 3.8))
    row = f"person0_0.png,{left.real:.4f},{left.imag:.4f},{right.real:.4f},{right.imag:.4f}"
    (table := shape_folders / "labels.csv").write_text(f"file,eye_l_x,eye_l_y,eye_r_x,eye_r_y\nband/{row}\n")
    offsets = Source(shape_folders, table, detect=True).training(NETWORK).targets_of("eyes")
    assert offsets[0] == pytest.approx([0] * 4, abs=1e-3)


def test_a_photo_without_a_face_takes_its_row_with_it(shape_folders, monkeypatch):
    boxes = iter([((0, 0, 24, 24), 0), None, *[((0, 0, 24, 24), 0)] * 58])
    monkeypatch.setattr(sources, "_largest_face", lambda *_: next(boxes))
    (table := shape_folders / "labels.csv").write_text("AU12\n" + "".join(f"{row / 100}\n" for row in range(60)))
    dataset = Source(shape_folders, table, detect=True).training(NETWORK)
    assert dataset.targets_of("action_units")[:, 0] * 100 == pytest.approx([0, *range(2, 60)])
    boxes = iter([None, *[((0, 0, 24, 24), 0)] * 59])
    table.write_text("AU12\n" + "0\n" * 59)
    with pytest.raises(FfpError, match="59 rows for 60 images"):
        Source(shape_folders, table, detect=True).training(NETWORK)
