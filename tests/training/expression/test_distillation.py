import json
from argparse import Namespace
from dataclasses import replace

import cv2
import numpy as np
import pytest

from ffp.crop import Preprocessing
from ffp.errors import FfpError
from ffp.heads import EYE_GAIN, EYES
from ffp.model_file import CLASSES, CLASSIFIER, SHIPPED, Model, load_model, save_model
from ffp.network import Head
from host.images import read_image, to_grey
from host.pipelines.eyes.geometry import NOMINAL_EYES
from host.sample import PHOTO
from training import architectures, cli
from training.dataset import Dataset, head_columns, prepare
from training.evaluation import evaluate
from training.expression.answers import load_teacher
from training.expression.faces import SMILE, with_further_faces
from training.expression.lessons import lessons_from
from training.expression.sources import for_teacher, read_faces
from training.expression.wear import Wear, with_glasses
from training.session import Session


def no_faces():
    empty = Dataset.of_classes(np.zeros((0, 48, 48), np.uint8), np.zeros(0, int), ["neutral", "happy"])
    return empty.with_head(EYES, np.zeros((0, 4)))


def eye_places(dataset):
    return (dataset.targets_of(EYES.name) / EYE_GAIN + NOMINAL_EYES).reshape(-1, 2, 2) * 48


def coco_of_tilted_faces(folder):
    """Each face is two bright eyes on a dark ground. The last is too small, and a model marked the one before."""
    folder.mkdir()
    images, notes = [], []
    for number, (degrees, side) in enumerate([(0, 80), (35, 80), (-20, 60), (0, 80), (0, 20)]):
        grey, axis = np.full((160, 160), 30, np.uint8), side * np.exp(1j * np.radians(degrees))
        eyes = [80 + 80j + axis * complex(across, -0.1) for across in (-0.2, 0.2)]
        for eye in eyes:
            cv2.circle(grey, (int(eye.real), int(eye.imag)), 5, 250, cv2.FILLED)
        cv2.imwrite(str(folder / f"{number}.png"), grey)
        images.append({"id": number, "file_name": f"{number}.png"} | ({"smile": number} if number < 2 else {}))
        note = {"image_id": number, "category_id": 1, "bbox": [80 - side / 2, 80 - side / 2, side, side]}
        note["keypoints"] = [part for eye in eyes for part in (eye.real, eye.imag, 2)]
        notes.append(note | {"labelled_by": "model" if number == 3 else "people"})
    categories = [{"id": 1, "name": "face", "keypoints": ["eye_on_left", "eye_on_right"]}]
    (folder / "faces.json").write_text(json.dumps({"images": images, "annotations": notes, "categories": categories}))
    return folder


def test_further_faces_are_cut_upright_with_only_the_labels_that_people_gave(tmp_path):
    faces = with_further_faces(no_faces(), [coco_of_tilted_faces(tmp_path / "coco")])
    assert len(faces) == 4 and np.isnan(faces.targets_of(CLASSES)).all()
    np.testing.assert_equal(faces.targets_of(SMILE.name)[:, 0], [0, 1, np.nan, np.nan])
    places = eye_places(faces)
    assert np.isnan(places[3]).all()
    np.testing.assert_allclose(places[:3, 0, 1], places[:3, 1, 1], atol=0.01)
    for crop, pair in zip(faces.inputs[:3], places[:3].astype(int), strict=True):
        assert [crop[y, x] for x, y in pair] == [250, 250]


def test_glasses_go_round_the_eyes_and_leave_the_mouth():
    plain = np.full((20, 96, 96), 255, np.uint8)
    worn = with_glasses(plain, np.tile([30 + 30j, 66 + 30j], (20, 1)), np.random.default_rng(0))
    assert (worn[:, 52:] == 255).all() and (worn[:, 32, 30] > 140).all()
    assert np.median(worn[:, 10:32, 30].min(axis=1)) < 60


def test_wear_keeps_the_targets_and_the_pictures_that_it_was_given(shapes):
    batch, rng = shapes(30, 48, 48), np.random.default_rng(0)
    before = batch.inputs.copy()
    assert np.array_equal(Wear().apply(batch, rng)[0], before)
    for kind in ("glasses", "distance", "dimness"):
        crops, targets = Wear(**{kind: 1}).apply(batch, rng)
        assert (crops != before).any(axis=(1, 2)).all()
        assert np.array_equal(targets, batch.targets) and np.array_equal(batch.inputs, before)


class BrightnessTeacher:
    heads = (Head(name=CLASSES, labels=("top", "bottom")),)

    def answers(self, crops):
        halves = crops.reshape(len(crops), 2, -1).mean(axis=2) + 1
        return halves / halves.sum(axis=1, keepdims=True)

    steady_answers = answers


def test_each_lesson_has_the_teachers_answer_for_its_own_picture():
    rng, teacher = np.random.default_rng(0), BrightnessTeacher()
    crops = np.repeat(rng.integers(60, 200, (300, 8, 1), np.uint8), 8, axis=2)
    faces = Dataset.of_classes(crops, np.where(np.arange(300) < 10, 0, -1), ("top", "bottom"))
    faces.targets[10:] = np.nan
    lessons = lessons_from(teacher, faces, 1, Session())
    batch = lessons[np.arange(len(lessons))]
    assert len(lessons) > 2000 and lessons.chances(0.3).sum() == pytest.approx(1)
    assert np.array_equal(batch.inputs[:300], crops) and len(np.unique(batch.inputs, axis=0)) > 2000
    np.testing.assert_allclose(batch.targets[10:], teacher.answers(batch.inputs[10:]), atol=1e-3)
    np.testing.assert_allclose(batch.targets[:10], (teacher.answers(crops[:10]) + np.array([1, 0])) / 2, atol=1e-3)


def test_a_shipped_model_teaches_its_own_answers_with_less_certainty(shapes):
    crops, network = shapes(30, 48, 48).inputs, load_model("default").classifier
    teacher, scores = load_teacher("default"), network.scores(network.run(prepare(network, crops)))
    answers = {name: teacher.answers(crops)[:, columns] for name, columns in head_columns(teacher.heads).items()}
    taught, own = answers.pop(CLASSES), scores.pop(CLASSES)
    np.testing.assert_equal(answers, scores)
    np.testing.assert_allclose(taught.sum(axis=1), 1)
    assert np.array_equal(taught.argmax(axis=1), own.argmax(axis=1)) and (taught.max(axis=1) < own.max(axis=1)).all()


def test_a_model_teaches_a_student_of_another_input_size():
    teacher, face = load_teacher("default"), to_grey(read_image(PHOTO))[45:165, 100:220]
    own, small, large = (
        teacher.steady_answers(cv2.resize(face, (side, side), interpolation=cv2.INTER_AREA)[None])[0, :7]
        for side in (48, 32, 96)
    )
    assert own.max() > 0.6
    np.testing.assert_allclose([small, large], [own, own], atol=0.15)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.safetensors", "training teacher` makes one"),
        ("notes.txt", "not a model file"),
        ("paper", "it is for --pipeline paper"),
        ("mouth.ffp", "must read the whole face"),
    ],
)
def test_what_cannot_teach_is_refused_by_its_name(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("This is no teacher.")
    mouth = replace(load_model("tiny").classifier, preprocessing=Preprocessing(region=(0.25, 0.5, 0.5, 0.5)))
    save_model(Model({CLASSIFIER: mouth}), tmp_path / "mouth.ffp")
    with pytest.raises(FfpError, match=f"^{name}: .*{cause}"):
        load_teacher(name)


def test_a_student_does_not_replace_its_teacher(shape_folders, tmp_path, capsys):
    pytest.importorskip("torch")
    (file := tmp_path / "mine.ffp").write_bytes(content := (SHIPPED / "default.ffp").read_bytes())
    assert cli.main(["distil", "--teacher", str(file), "--data", str(shape_folders), "--out", str(file)]) == 1
    assert "would replace its teacher" in capsys.readouterr().err and file.read_bytes() == content


def test_marked_eyes_of_further_faces_count_when_only_the_teacher_has_eyes(shape_folders, tmp_path):
    options = Namespace(data=shape_folders, detect=False, detector=None, class_level=None, seed=0)
    options.faces = [coco_of_tilted_faces(tmp_path / "coco")]
    heads = (Head(name=CLASSES, labels=tuple(path.name for path in shape_folders.iterdir())), EYES)
    training, held_out = read_faces(options, architectures.default(heads), heads)
    assert held_out.heads == heads and np.isfinite(training.targets_of(EYES.name)).all(axis=1).sum() == 3


def test_the_data_takes_the_teachers_order_of_classes_and_its_further_outputs(caplog):
    faces = Dataset.of_classes(np.zeros((3, 8, 8), np.uint8), np.array([0, 1, -1]), ["Happiness", "neutral"])
    faces = faces.with_head(Head(name="units", labels=("AU1", "AU2"), kind="sigmoid"), np.tile([0.25, 0.5], (3, 1)))
    units = Head(name="units", labels=("AU2", "AU4"), kind="sigmoid")
    taught = for_teacher(faces, (Head(name=CLASSES, labels=("neutral", "happy")), units))
    assert taught.labels.tolist() == [1, 0, -1] and taught.class_names == ("neutral", "happy")
    np.testing.assert_equal(taught.targets[:2], [[0, 1, 0.5, np.nan], [1, 0, 0.5, np.nan]])
    assert "no output for AU1," in caplog.text
    for classes in (("neutral", "sad"), ("neutral", "happy", "sad"), ("happy",)):
        with pytest.raises(FfpError, match="but the data's are Happiness, neutral"):
            for_teacher(faces, (Head(name=CLASSES, labels=classes),))


@pytest.mark.slow
def test_a_student_learns_from_a_teacher_that_learned_from_the_labels(shape_folders, shapes, monkeypatch, capsys):
    transformers = pytest.importorskip("transformers")
    from training.expression import schedule

    monkeypatch.chdir(shape_folders.parent)
    monkeypatch.setattr(schedule, "TEACHING", replace(schedule.TEACHING, rate=1e-3, shards=1, min_steps=150))
    monkeypatch.setattr(schedule, "SEEDING", replace(schedule.SEEDING, shards=1, min_steps=150))
    monkeypatch.setattr(schedule, "ROUNDING", replace(schedule.ROUNDING, shards=1, min_steps=5))
    transformers.set_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 42, "image_size": 168}
    transformers.Dinov2Model(transformers.Dinov2Config(**sizes)).save_pretrained("base")
    save_model(Model({CLASSIFIER: architectures.small(no_faces().heads)}), shape_folders.parent / "shape.ffp")
    coco_of_tilted_faces(shape_folders.parent / "coco")

    def run(command):
        return cli.main(f"{command} --data shapes --faces coco".split())

    assert run("teacher --base base --out teacher.safetensors") == 0
    assert run("distil --teacher teacher.safetensors --like shape.ffp --board de0nano --out student.ffp") == 0
    student = load_model("student.ffp")
    assert student.notes["teacher"]["base"] == "base" and student.notes["data"] == ["shapes", "coco"]
    assert evaluate(student.classifier, shapes(90, 24, 24, seed=1)).accuracy > 0.8

    assert run("distil --teacher student.ffp --like shape.ffp --out pupil.ffp") == 0
    pupil = load_model("pupil.ffp")
    assert pupil.notes["teacher"] == {"model": "student.ffp", **student.notes}
    assert evaluate(pupil.classifier, shapes(90, 24, 24, seed=1)).accuracy > 0.8

    assert run("distil --teacher default --out other.ffp") == 1
    assert run("teacher --base base --out student.ffp") == 1
    errors = capsys.readouterr().err
    assert "the teacher's classes are neutral, happy" in errors and "is not a teacher's file" in errors
