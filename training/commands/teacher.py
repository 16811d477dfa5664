"""`python -m training teacher`."""

import logging
from argparse import Namespace

from ffp.model_file import CLASSES
from ffp.network import Head
from ffp.outputs import require_output_file
from host.extras import require_extra
from training import architectures
from training.commands.long_run import open_session, require_fresh_start
from training.dataset import head_columns
from training.evaluation import report_of
from training.expression.sources import notes_of, read_faces

log = logging.getLogger(__name__)


def run(options: Namespace) -> None:
    require_extra("teacher")
    from training.expression.schedule import train_teacher
    from training.expression.teacher import TEACHER_KIND, Teacher

    require_output_file(options.out, TEACHER_KIND)
    checkpoint = options.out.with_name(f"{options.out.name}.checkpoint")
    require_fresh_start(checkpoint, options.resume)
    training, held_out = read_faces(options, architectures.default([Head(name=CLASSES, labels=("any",))]))
    teacher = Teacher.pretrained(options.base, held_out.heads, options.side)

    with open_session(options, checkpoint, f"{options.base} {options.side}", training.inputs, training.targets) as session:
        train_teacher(teacher, training, options.length, session)
        teacher.notes |= notes_of(options, training)
        if (held_out.labels >= 0).any():
            answers = teacher.steady_answers(held_out.inputs)
            scores = {name: answers[:, columns] for name, columns in head_columns(teacher.heads).items()}
            report = report_of(teacher.heads, held_out, scores)
            teacher.notes["held_out"] = report.summary()
            log.info("Held out:\n%s", report.as_text())
        teacher.save(options.out)
    print(f"Wrote {options.out}")
