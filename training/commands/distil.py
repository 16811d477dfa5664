"""`python -m training distil`."""

import logging
from argparse import Namespace
from pathlib import Path

from ffp.crop import Preprocessing
from ffp.errors import FfpError
from ffp.model_file import CLASSIFIER, CLASSIFIER_KIND, Model, save_model
from host.analyzer import load_classifying_model
from training.budget import Budget
from training.commands.long_run import checkpoint_beside_result, identity_of, open_session
from training.evaluation import evaluate
from training.expression.answers import load_teacher
from training.expression.lessons import lessons_from
from training.expression.sources import notes_of, read_faces
from training.heads import with_heads
from training.pipeline import finished, require_pytorch

log = logging.getLogger(__name__)


def run(options: Namespace) -> None:
    require_pytorch()
    from training.expression.schedule import train_student

    checkpoint = checkpoint_beside_result(options, CLASSIFIER_KIND)
    teacher, file = load_teacher(options.teacher), Path(options.teacher)
    if file.is_file() and options.out.exists() and file.samefile(options.out):
        raise FfpError(f"{options.out}: the student would replace its teacher; give another --out")
    shape = with_heads(load_classifying_model(options.like).classifier, teacher.heads)
    if shape.preprocessing != Preprocessing():
        raise FfpError(f"{options.like}: a student must read the whole face, normalised, as its teacher does")
    if options.board:
        log.info("On %s: %s cycles a face", options.board, f"{Budget.of_board(options.board).compile(shape).cycles:,}")
    training, held_out = read_faces(options, shape, teacher.heads)
    if (seed := teacher.notes.get("seed", options.seed)) != options.seed:
        log.warning("The teacher had the seed %s, so it may have learned from these held-out examples", seed)

    which_teacher = file.read_bytes() if file.is_file() else options.teacher
    with open_session(options, checkpoint, which_teacher, *identity_of(shape, training)) as session:
        lessons = lessons_from(teacher, training, options.length, session)
        network = finished(train_student(shape, lessons, options.balance, options.length, session), held_out)
        notes = {"method": "distillation", **notes_of(options, training), "balance": options.balance}
        notes["teacher"] = teacher.notes
        if (held_out.labels >= 0).any():
            notes["held_out"] = evaluate(network, held_out).summary()
            log.info("Held out: %s", notes["held_out"])
        save_model(Model({CLASSIFIER: network}, notes), options.out)
    print(f"Wrote {options.out}")
