import cmath
import json
import shutil

import cv2
import numpy as np
import pytest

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
