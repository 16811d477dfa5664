import cmath
import json
import shutil
import zipfile

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from ffp.errors import FfpError
from training.detector.coco import read_coco


def edit(folder, change, encoding="utf-8"):
    path = folder / "annotations/instances.json"
    coco = json.loads(path.read_bytes())
    change(coco)
    path.write_text(json.dumps(coco), encoding=encoding)


def marks(photos):
    return [[(mark.centre, mark.axis) for mark in photo.marks] for photo in photos]


def test_a_zip_a_byte_order_mark_and_windows_paths_read_as_the_folder_does(rings):
    expected = marks(read_coco(rings))
    assert len(expected) == 30
    assert any(expected)

    def windows_paths(coco):
        for image in coco["images"]:
            image["file_name"] = f"C:\\photos\\{image['file_name']}"

    edit(rings, windows_paths, "utf-8-sig")
    archive = shutil.make_archive(str(rings), "zip", rings)
    assert marks(read_coco(rings.with_name("rings.zip"))) == expected, archive


@pytest.mark.parametrize(
    ("names", "points"),
    [
        (["eye_on_left", "eye_on_right"], [40, 40, 2, 60, 50, 2]),
        (["nose", "left_eye", "right_eye"], [0, 0, 0, 60, 50, 2, 40, 40, 1]),
    ],
)
def test_the_eyes_give_the_tilt(rings, names, points):
    def with_eyes(coco):
        coco["categories"][0]["keypoints"] = names
        coco["annotations"] = [{"image_id": 0, "category_id": 7, "bbox": [30, 20, 40, 60], "keypoints": points}]

    edit(rings, with_eyes)
    (mark,) = read_coco(rings)[0].marks
    assert (mark.centre, mark.eyes, mark.shape) == (50 + 50j, (40 + 40j, 60 + 50j), (40 / 60, 1))
    assert mark.axis == pytest.approx(cmath.rect(60, cmath.phase(2 + 1j)))


def test_a_large_photo_is_reduced_with_its_boxes(rings):
    cv2.imwrite(str(rings / "images/0.png"), np.zeros((960, 1280), np.uint8))

    def enlarge(coco):
        coco["images"][0] |= {"width": 1280, "height": 960}
        coco["annotations"] = [{"image_id": 0, "category_id": 7, "bbox": [200, 100, 80, 80], "iscrowd": 1}]

    edit(rings, enlarge)
    photo = read_coco(rings)[0]
    assert (photo.grey.shape, marks([photo]), photo.marks[0].doubtful) == ((480, 640), [[(120 + 70j, 40)]], True)


def test_one_of_several_categories_must_be_chosen(rings):
    def add_cat(coco):
        coco["categories"].append({"id": 8, "name": "cat"})
        coco["annotations"].append({"image_id": 0, "category_id": 8, "bbox": [0, 0, 20, 20]})

    edit(rings, add_cat)
    assert sum(len(photo.marks) for photo in read_coco(rings, "cat")) == 1
    for category, message in ((None, "--category: cat, ring"), ("dog", "no category 'dog', only cat, ring")):
        with pytest.raises(FfpError, match=message):
            read_coco(rings, category)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda coco: coco["images"][3].update(file_name="lost.png"), "'lost.png' is missing"),
        (lambda coco: coco["images"][3].update(file_name="lost/4.png"), "'lost/4.png' and '4.png' is missing"),
        (
            lambda coco: coco["images"].append({"id": 3, "file_name": "4.png"}),
            "3.png and images/4.png have the same id",
        ),
        (lambda coco: coco["images"][3].update(width=120, height=160), "160x120 when upright"),
        (lambda coco: coco["annotations"][0].update(bbox=[9, 9, -4, 4]), "not x, y, width and height"),
        (lambda coco: coco["annotations"][0].update(bbox=[0.1, 0.1, 0.5, 0.5]), None),
        (lambda coco: coco["annotations"][0].update(image_id=99), "99, which is not listed"),
        (lambda coco: coco["annotations"][0].pop("bbox"), "not laid out as COCO.*bbox"),
        (lambda coco: coco.pop("annotations"), "found no JSON file"),
    ],
)
def test_a_fault_is_named(rings, change, message):
    edit(rings, change)
    if message is None:  # a box too small to learn from is left in doubt
        assert next(mark for photo in read_coco(rings) for mark in photo.marks).doubtful
        return
    with pytest.raises(FfpError, match=message):
        read_coco(rings)


def export(root, cocos):
    """For each COCO file: the name that it gives its one picture, where that lies, and the left edge of its box.

    The picture's grey is that number too, so a box shows which picture it belongs to.
    """
    for file, (name, place, left) in cocos.items():
        for path in (root / file, root / place):
            path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (100, 60), left).save(root / place, "PNG")
        coco = {
            "images": [{"id": 0, "file_name": name, "width": "100", "height": 60.0}],
            "annotations": [{"image_id": "0", "category_id": "1", "bbox": [left, 0, 20, 20]}],
            "categories": [{"id": 0, "name": "cones", "supercategory": "none"}, {"id": 1, "name": "cone"}],
        }
        (root / file).write_text(json.dumps(coco), encoding="utf-8")
    return root


def greys_and_lefts(path, category=None):
    photos = read_coco(path, category)
    return sorted((photo.grey[0, 0], [mark.centre.real - 10 for mark in photo.marks]) for photo in photos)


PARTS = {"train": 10, "val": 20, "test": 30}
LAYOUTS = {
    "Roboflow": ("{}/_annotations.coco.json", "a.png", "{}/a.png"),
    "CVAT": ("annotations/instances_{}.json", "a.png", "images/{}/a.png"),
    "COCO": ("annotations/instances_{}2017.json", "a.png", "{}2017/a.png"),
    "FiftyOne": ("{}/labels.json", "a.png", "{}/data/a.png"),
    "Label Studio": ("{}/result.json", "/data/local-files/?d=x/Zo%C3%AB%201.png", "{}/images/Zoe\u0308 1.PNG"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_part_gets_its_own_pictures_and_the_test_part_stays_unseen(tmp_path, layout):
    file, name, place = LAYOUTS[layout]
    root = export(tmp_path / "set", {file.format(p): (name, place.format(p), left) for p, left in PARTS.items()})
    shutil.make_archive(str(root), "zip", tmp_path, "set")
    assert greys_and_lefts(root) == greys_and_lefts(root.with_suffix(".zip"), "cone") == [(10, [10]), (20, [20])]


def test_a_missing_picture_is_not_taken_from_another_part(tmp_path):
    export(tmp_path, {f"{part}/labels.json": ("a.png", f"{part}/a.png", left) for part, left in PARTS.items()})
    assert greys_and_lefts(tmp_path / "test") == [(30, [30])]
    shutil.rmtree(tmp_path / "val")
    (tmp_path / "train/a.png").unlink()
    with pytest.raises(FfpError, match="is missing"):
        read_coco(tmp_path)


def test_a_picture_that_is_listed_again_is_one_photo_with_all_its_boxes(tmp_path):
    lefts = {"first.json": 40, "copy.json": 40, "second.json": 10}
    root = export(tmp_path / "set", {f"notes/{file}": ("a.png", "images/a.png", left) for file, left in lefts.items()})
    (root / "link").symlink_to("images")
    (root / "images/loop").symlink_to("..")
    captions = {"images": [], "annotations": [{"image_id": 0, "caption": "a cone"}]}
    (root / "notes/captions.json").write_text(json.dumps(captions), encoding="utf-8")
    assert greys_and_lefts(root) == [(10, [40, 10])]


def test_two_files_of_different_categories_are_not_mixed(rings):
    export(rings, {"cones.json": ("a.png", "a.png", 10)})
    with pytest.raises(FfpError, match="--category: cone, ring"):
        read_coco(rings)
    assert sum(len(photo.marks) for photo in read_coco(rings, "cone")) == 1


def test_a_zip_with_backslashes_and_undeclared_utf8_names_is_read(tmp_path):
    root = export(tmp_path / "set", {"a.json": ("é.png", "a.png", 10)})
    with zipfile.ZipFile(path := tmp_path / "set.zip", "w") as archive:
        archive.write(root / "a.json", "a.json")
        archive.write(root / "a.png", "images\\@@.png")
    path.write_bytes(path.read_bytes().replace(b"@@.png", "é.png".encode()))
    assert greys_and_lefts(path) == [(10, [10])]


def test_boxes_lie_in_the_upright_picture(tmp_path):
    export(tmp_path, {"a.json": ("a.jpg", "a.jpg", 10)})
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("L", (60, 100)).save(tmp_path / "a.jpg", exif=exif)
    assert read_coco(tmp_path)[0].grey.shape == (60, 100)
