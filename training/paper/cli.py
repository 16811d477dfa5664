"""`python -m training.paper`."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path

from ffp.arguments import ArgumentParser
from ffp.errors import FfpError, require_range
from ffp.model_file import Model, save_model
from ffp.outputs import model_kind, require_output_file
from host.pipelines.eyes.template import TEMPLATE_KIND
from host.pipelines.paper.parts import EXPRESSION, UNITS, load_paper_model
from training.cli import add_data_options, exit_status
from training.commands.long_run import checkpoint_beside_result, open_session
from training.data.sources import Source, data_names
from training.data.split import hold_out, near_copies
from training.paper.evaluation import evaluate_networks
from training.paper.faces import READER, marked_eyes
from training.paper.networks import SCHEDULES, train_networks
from training.paper.template import fit_template
from training.paper.units import labelled_units
from training.pipeline import require_pytorch
from training.session import Session

_HOLD_OUT = 0.1
_MIN_MARKED_FACES = 100

log = logging.getLogger(__name__)


def _parser() -> argparse.ArgumentParser:
    parser = ArgumentParser(prog="python -m training.paper", description="Train the paper pipeline.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for run, summary in (
        (_networks, "train the three pyramids and the 12-5-7 network"),
        (_evaluate, "score such a model's expressions and action units"),
        (_eyes, "fit the eye template to faces whose eyes are marked"),
    ):
        command = commands.add_parser(run.__name__[1:], help=summary, description=summary)
        command.set_defaults(run=run)
        add = command.add_argument
        add_data_options(command, labels_required=run is _eyes)
        if run is _evaluate:
            add("model", metavar="FILE", help="a model file, or `paper` for the shipped one")
            continue
        add("--out", type=Path, required=True, metavar="FILE", help="the file to write")
        add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same result")
        if run is _networks:
            add("--method", choices=SCHEDULES, default="both", help="both (default): gradient descent, then evolution")
            add("--generations", type=int, metavar="N", help="of the genetic algorithm, for each network")
            add("--workers", type=int, default=1, metavar="N", help="local cores to use (default: 1)")
            add("--resume", action="store_true", help="go on from the checkpoint of an interrupted run")
            add("--scheduler", metavar="ADDRESS", help="score the populations on this Dask cluster")
            command.set_defaults(minutes=None)
    return parser


def _networks(options: argparse.Namespace) -> None:
    require_range("the seed", options.seed, 0, 2**63)
    checkpoint = checkpoint_beside_result(options, model_kind("a model of the paper pipeline", EXPRESSION))
    require_range("the number of workers", options.workers, 1, 1024)
    schedule = SCHEDULES[options.method]
    if options.generations is not None:
        require_range("the number of generations", options.generations, 1, 10**9)
        schedule = schedule.with_generations(options.generations)
    if schedule.seeding:
        require_pytorch("--method genetic")
    faces = Source.of(options).training(READER)
    held = hold_out(faces, _HOLD_OUT, Session(seed=options.seed).rng("hold-out"))
    training, held_out = faces[~held], faces[held]
    derived = [unit for unit in UNITS if unit not in labelled_units(training)]
    log.info("Units without labels, derived from the expressions: %s", ", ".join(derived) or "none")
    notes = {"method": options.method, **schedule.notes(), **_origin(options)}
    with open_session(options, checkpoint, training.inputs, training.targets) as session:
        networks = train_networks(training, schedule, session)
        save_model(Model(networks, notes | {"examples": len(training), "derived_units": derived}), options.out)
    if (held_out.labels >= 0).any():
        log.info("Held out:\n%s", evaluate_networks(networks, held_out).as_text())
    print(f"Wrote {options.out}")


def _evaluate(options: argparse.Namespace) -> None:
    model = load_paper_model(options.model)
    faces, training = Source.of(options).test(READER)
    copies = None if training is None else near_copies(faces.inputs, training.inputs) >= 0
    print(evaluate_networks(model.networks, faces, copies).as_text())


def _eyes(options: argparse.Namespace) -> None:
    require_range("the seed", options.seed, 0, 2**63)
    require_output_file(options.out, TEMPLATE_KIND)
    faces = Source.of(options).training(READER)
    marked = {row: eyes for row, eyes in enumerate(marked_eyes(faces)) if eyes}
    if len(marked) < _MIN_MARKED_FACES:
        raise FfpError(f"{options.labels}: the template needs the eyes of {_MIN_MARKED_FACES} faces, not {len(marked)}")
    template = fit_template(faces.inputs[list(marked)], list(marked.values()), Session(seed=options.seed).rng("eyes"))
    save_model(template.as_model(**_origin(options), examples=len(marked)), options.out)
    print(f"Wrote {options.out}")


def _origin(options: argparse.Namespace) -> dict[str, object]:
    return {"data": data_names(options.data, options.labels), "seed": options.seed}


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return exit_status(options.run, options)
