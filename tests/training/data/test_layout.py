import os
import wave
from pathlib import Path

import pytest
from PIL import Image

from ffp.errors import FfpError
from training.data.folders import find_files
from training.data.layout import find_layout
from training.data.names import matching_class

ROOT = Path("set")
BOTH = ("happy", "neutral")


def layout_of(folders, level=None):
    """Each folder has one image. A `*` stands for each of the two classes."""
    names = {folder.replace("*", name) for folder in folders.split() for name in BOTH}
    return find_layout(ROOT, [ROOT / name / "1.png" for name in sorted(names)], level)


def folders_of(examples):
    return examples and " ".join(
        sorted({each.path.parent.relative_to(ROOT).as_posix().replace(each.class_name, "*") for each in examples})
    )


@pytest.mark.parametrize(
    ("folders", "training", "test"),
    [
        ("*", "*", None),
        ("*/ann */bo", "*/ann */bo", None),
        ("Training/* PublicTest/* PrivateTest/*", "Training/*", "PublicTest/*"),
        ("train/* validation/* images/train/* images/validation/*", "train/*", "validation/*"),
        ("train/* test/* val/* samples extra/*", "train/*", "test/*"),
        ("archive/fer/train/* archive/fer/test/*", "archive/fer/train/*", "archive/fer/test/*"),
        ("seg_train/seg_train/* seg_test/seg_test/* seg_pred", "seg_train/seg_train/*", "seg_test/seg_test/*"),
        ("train/images/* Test_Set/images/*", "train/images/*", "Test_Set/images/*"),
        ("train/* test val/*", "train/*", "val/*"),
        ("train/* test", "train/*", []),
        ("train/*", "train/*", None),
        ("*/train */test", "*/train", "*/test"),
        ("*/train/ann */train/bo */val/cy", "*/train/ann */train/bo", "*/val/cy"),
        ("fold1/* fold2/*", "fold1/* fold2/*", None),
        ("CK+48/*", "CK+48/*", None),
    ],
)
def test_the_classes_are_found_in_each_usual_layout(folders, training, test):
    layout = layout_of(folders)
    assert {example.class_name for example in layout.training} == set(BOTH)
    assert (folders_of(layout.training), folders_of(layout.test)) == (training, test)
    assert all(example.name.startswith(example.class_name) for example in layout.training)


@pytest.mark.parametrize("folders", ["car train", "valid invalid", "car/red car/blue train", "cat/ann cat/bo dog/ann"])
def test_a_class_may_be_called_like_a_part(folders):
    classes = {example.class_name for example in layout_of(folders).training}
    assert classes == {folder.partition("/")[0] for folder in folders.split()}


@pytest.mark.parametrize(
    "folders",
    [
        "train test",
        "lernen/* pruefen/*",
        "learn/cat learn/dog test/cat test/dog",
        "train/cat train/dog more/cat more/dog",
        "* test",
        "* images/*",
        "a/train/cat a/train/dog b/train/cat b/train/dog",
        "train/ann/* train/bo/* test/cy/*",
    ],
)
def test_a_doubtful_layout_is_refused_with_the_way_out(folders):
    with pytest.raises(FfpError, match=r"cannot tell which folders are the classes: .*--class-level"):
        layout_of(folders)


def test_the_class_level_settles_it():
    def names(level):
        return [example.name for example in layout_of("ann/* bo/*", level).training]

    assert names(1) == ["ann/happy/1.png", "ann/neutral/1.png", "bo/happy/1.png", "bo/neutral/1.png"]
    assert names(2) == ["happy/ann/1.png", "happy/bo/1.png", "neutral/ann/1.png", "neutral/bo/1.png"]
    assert folders_of(layout_of("train/ann/* test/cy/*", 3).test) == "test/cy/*"


def test_files_that_are_left_out_are_counted(caplog):
    layout_of("train/* test/* val/* samples .").warn_of_unused_files()
    assert "2 files are in no class" in caplog.text


@pytest.mark.skipif(os.name != "posix", reason="Windows needs a privilege to make links")
def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    for name in ("set/happy/1.png", "elsewhere/ann/2.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        Image.new("L", (1, 1)).save(tmp_path / name)
    links = {"set/sad": "elsewhere", "set/happy/bo": "elsewhere/ann", "set/happy/up": ".", "elsewhere/ann/back": "set"}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    found = [path.relative_to(tmp_path / "set").as_posix() for path in find_files(tmp_path / "set")]
    assert found == ["happy/1.png", "happy/bo/2.png", "sad/ann/2.png"]
    (tmp_path / "set/fear").symlink_to("unplugged")
    with pytest.raises(FfpError, match="fear: this link leads nowhere"):
        find_files(tmp_path / "set")


@pytest.mark.parametrize("name", ["3 happy", "03_Happiness", "3-happy", "3. happy", "(3) happy", "happy_3", "3happy"])
def test_a_number_beside_a_class_name_is_ignored(name):
    assert (matching_class(name, ("sad", "happy")), matching_class("happy", ("0 sad", name))) == (1, 1)


def test_a_number_that_tells_classes_apart_is_not():
    assert matching_class("2 dots", ("1 dots", "line")) is matching_class("dots", ("1 dots", "2 dots")) is None


def test_recordings_are_sorted_in_the_same_way(tmp_path):
    pytest.importorskip("scipy")
    from training.speech.corpus import _classes_of_recordings

    for name in ("train/calm/1.wav", "train/loud/1.wav", "test/calm/2.wav"):
        (tmp_path / name).parent.mkdir(parents=True)
        with wave.open(str(tmp_path / name), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes(bytes(3200))
    expected = {tmp_path / "train" / name / "1.wav": name for name in ("calm", "loud")}
    assert _classes_of_recordings(tmp_path, None) == expected
