"""`python -m training distil`."""

import logging
from argparse import Namespace

from ffp.crop import Preprocessing
from ffp.errors import FfpError
from ffp.model_file import CLASSIFIER, CLASSIFIER_KIND, Model, save_model
from host.analyzer import load_classifying_model
from host.extras import require_extra
from training.budget import Budget
from training.commands.long_run import checkpoint_beside_result, identity_of, open_session
from training.evaluation import evaluate
from training.expression.lessons import lessons_from
from training.expression.sources import notes_of, read_faces
from training.heads import with_heads
from training.pipeline import finished

log = logging.getLogger(__name__)


def run(options: Namespace) -> None:
    require_extra("teacher")
    from training.expression.schedule import train_student
    from training.expression.teacher import Teacher

    checkpoint = checkpoint_beside_result(options, CLASSIFIER_KIND)
    teacher = Teacher.load(options.teacher)
    shape = with_heads(load_classifying_model(options.like).classifier, teacher.heads)
    if shape.preprocessing != Preprocessing():
        raise FfpError(f"{options.like}: a student must read the whole face, normalised, as its teacher does")
    if options.board:
        log.info("On %s: %s cycles a face", options.board, f"{Budget.of_board(options.board).compile(shape).cycles:,}")
    training, held_out = read_faces(options, shape)
    if held_out.heads != teacher.heads:
        raise FfpError(f"{options.teacher} learned other classes or labels: give the same --data and --labels as then")
    if options.seed != teacher.notes["seed"]:
        log.warning(
            "The teacher had the seed %s, so it has learned from these held-out examples", teacher.notes["seed"]
        )

    with open_session(options, checkpoint, options.teacher.read_bytes(), *identity_of(shape, training)) as session:
        lessons = lessons_from(teacher, training, options.length, session)
        network = finished(train_student(shape, lessons, options.balance, options.length, session), held_out)
        notes = {"method": "distillation", **notes_of(options, training), "balance": options.balance}
        notes["teacher"] = teacher.notes
        if (held_out.labels >= 0).any():
            notes["held_out"] = evaluate(network, held_out).summary()
            log.info("Held out: %s", notes["held_out"])
        save_model(Model({CLASSIFIER: network}, notes), options.out)
    print(f"Wrote {options.out}")
