"""For each FairFace group, how often a model agrees with its teacher and how often it answers each class."""

import argparse
from pathlib import Path

import numpy as np

from bench.data import data_folder
from bench.detection_sets import coco_photos
from ffp.model_file import CLASSES, load_model
from training.dataset import Dataset, head_columns, prepare
from training.expression.answers import load_teacher
from training.expression.faces import with_further_faces


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", nargs="+", default=["default"])
    parser.add_argument("--teacher", required=True)
    options = parser.parse_args()
    models, teacher = {name: load_model(name) for name in options.model}, load_teacher(options.teacher)
    first = models[options.model[0]]
    nobody = np.zeros((0, *first.classifier.input_shape[:2]), np.uint8)
    empty = Dataset.of_classes(nobody, np.zeros(0, int), first.class_names)
    faces = with_further_faces(empty, [data_folder("detection") / "fairface_val.zip"])
    group_of = {image["file_name"]: image["race"] for _, image, _ in coco_photos("fairface_val")}
    groups = np.array([group_of[Path(name).name] for name in faces.names])
    taught = teacher.steady_answers(faces.inputs)[:, head_columns(teacher.heads)[CLASSES]].argmax(axis=1)

    for name, model in models.items():
        network, classes = model.classifier, model.class_names
        answers = network.scores(network.run(prepare(network, faces.inputs)))[CLASSES].argmax(axis=1)
        print(f"\n| `{name}` | Faces | Agrees with the teacher | {' | '.join(classes)} |")
        print("|---" * (len(classes) + 3) + "|")
        for group in np.unique(groups):
            rows = groups == group
            shares = [
                np.mean(answers[rows] == taught[rows]),
                *(np.mean(answers[rows] == n) for n in range(len(classes))),
            ]
            print(f"| {group.replace('_', ' or ')} | {rows.sum()} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main()
