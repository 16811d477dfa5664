"""`python -m training teacher`."""

import logging
from argparse import Namespace

from ffp.model_file import CLASSES
from ffp.network import Head
from host.extras import require_extra
from training import architectures
from training.commands.long_run import checkpoint_beside_result, open_session
from training.dataset import head_columns
from training.evaluation import report_of
from training.expression.answers import TEACHER_KIND
from training.expression.sources import notes_of, read_faces

log = logging.getLogger(__name__)


def run(options: Namespace) -> None:
    require_extra("teacher")
    from training.expression.schedule import train_teacher
    from training.expression.teacher import Teacher

    checkpoint = checkpoint_beside_result(options, TEACHER_KIND)
    training, held_out = read_faces(options, architectures.default([Head(name=CLASSES, labels=("any",))]))
    teacher = Teacher.pretrained(options.base, held_out.heads, options.side)

    with open_session(
        options, checkpoint, f"{options.base} {options.side}", training.inputs, training.targets
    ) as session:
        train_teacher(teacher, training, options.length, session)
        teacher.notes |= {"side": options.side, **notes_of(options, training)}
        if (held_out.labels >= 0).any():
            answers = teacher.steady_answers(held_out.inputs)
            scores = {name: answers[:, columns] for name, columns in head_columns(teacher.heads).items()}
            report = report_of(teacher.heads, held_out, scores)
            teacher.notes["held_out"] = report.summary()
            log.info("Held out:\n%s", report.as_text())
        teacher.save(options.out)
    print(f"Wrote {options.out}")
