"""`python -m training`. It imports nothing heavy until the call is known to be good."""

import argparse
import importlib
import logging
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from boards import DEFAULT_BOARD, BoardError
from ffp import console
from ffp.arguments import ArgumentParser
from ffp.errors import FfpError
from ffp.rom import FORMATS

PRESET_NAMES = ("default", "tiny", "small", "pyramid")
FAILED, INTERRUPTED = 1, 130

# The folder inside the class folder or, without one, the file's name up to the first underscore, hyphen or space.
PERSON_PATTERN = r"^[^/]+/([^/]+(?=/)|[^/_\- .]+)"


def _number(kind: type, low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}, not {text}")
        return kind(text)

    return number


def _by_channel(number: Callable[[str], float]) -> Callable[[str], list[float]]:
    def numbers(text: str) -> list[float]:
        if text.count(",") not in (0, 2):
            raise argparse.ArgumentTypeError(f"must be one number, or three with commas between them, not {text}")
        return list(map(number, text.split(",")))

    return numbers


def add_data_options(
    parser: argparse.ArgumentParser,
    layouts: str = "a folder for each class, or FER2013's CSV files",
    labels: bool = True,
    labels_required: bool = False,
) -> Callable[..., object]:
    add = parser.add_argument_group("data").add_argument
    add("--data", type=Path, required=True, metavar="DIR", help=layouts)
    add("--detect", action="store_true", help="the images are whole photos: crop the largest face of each")
    add("--detector", metavar="neural|haar|FILE", help="for --detect: the one that the model will be used with")
    add_class_level_option(add)
    if labels:
        meaning = "action units and eye positions (see docs/training.md)"
        add("--labels", type=Path, required=labels_required, metavar="CSV", help=meaning)
    return add


def add_class_level_option(add: Callable[..., object]) -> None:
    meaning = "the classes are the folders N levels below DIR (default: found from the folders' names)"
    add("--class-level", type=_number(int, 1, 100), metavar="N", help=meaning)


def _add_run_options(parser: argparse.ArgumentParser, genetic: bool = True) -> None:
    add = parser.add_argument_group("long runs").add_argument
    add("--seed", type=_number(int, 0, 2**63), default=0, metavar="N", help="the same seed gives the same result")
    add("--minutes", type=_number(float, 0.001, 1e6), metavar="M", help="shorten the schedule to fit about this time")
    add("--resume", action="store_true", help="go on from the checkpoint of an interrupted run")
    add("--workers", type=_number(int, 1, 1024), default=1, metavar="N", help="local cores to use (default: 1)")
    parser.set_defaults(scheduler=None)
    if genetic:
        add("--generations", type=_number(int, 1, 10**9), metavar="N", help="of the genetic algorithm")
        add("--scheduler", metavar="ADDRESS", help="score the genetic algorithm's population on this Dask cluster")


def _add_length_option(add: Callable[..., object]) -> None:
    add("--length", type=_number(float, 1e-5, 100), default=1, metavar="X", help="times the usual number of steps")


def _add_expression_options(parser: argparse.ArgumentParser) -> None:
    """A teacher and its students must be given the same data and seed, so that they hold out the same examples."""
    add = add_data_options(parser)
    meaning = "COCO data sets of further faces, with eyes marked and no classes"
    add("--faces", type=Path, nargs="+", action="extend", default=[], metavar="DIR_OR_ZIP", help=meaning)
    _add_length_option(parser.add_argument)
    _add_run_options(parser, genetic=False)


def _add_teacher_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    meaning = "the pretrained network to start from: its name on Hugging Face, or a folder (default: %(default)s)"
    add("--base", default="facebook/dinov2-small", metavar="NAME", help=meaning)
    meaning = "the size to which it enlarges a crop; the time grows with its square (default: %(default)s)"
    add("--side", type=_number(int, 48, 448), default=168, metavar="PIXELS", help=meaning)
    add("--out", type=Path, required=True, metavar="FILE", help="the teacher's file to write")
    _add_expression_options(parser)


def _add_distil_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    meaning = "a file from the command `teacher`, or a finished model: a file, or a shipped one's name"
    add("--teacher", required=True, metavar="TEACHER", help=meaning)
    meaning = "a model whose shape to train from random weights: a file, or a shipped one's name (default: %(default)s)"
    add("--like", default="default", metavar="MODEL", help=meaning)
    add("--out", type=Path, required=True, metavar="FILE", help="the model file to write")
    add("--board", metavar="NAME", help="refuse, before training, a network that this board cannot run")
    meaning = "from 0, which draws all faces equally often, to 1, which draws all classes so (default: %(default)s)"
    add("--balance", type=_number(float, 0, 1), default=0.3, metavar="X", help=meaning)
    _add_expression_options(parser)


def _add_detector_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, nargs="+", action="extend", required=True, metavar="DIR_OR_ZIP", help="COCO data sets")
    add("--out", type=Path, required=True, metavar="FILE", help="the detector file to write")
    add("--category", metavar="NAME", help="the kind of object to find, if the data marks several")
    add("--init", metavar="MODEL", help="fine-tune this detector: a file, or `neural` for the shipped one")
    add("--board", metavar="NAME", help="refuse, before training, a detector that this board cannot run")
    _add_length_option(add)
    add("--batch", type=_number(int, 1, 64), default=1, metavar="N", help="times the usual examples a step, for a GPU")
    meaning = "of the photos, to set the threshold on (default: 0.08)"
    add("--hold-out", type=_number(float, 0, 0.9), default=0.08, metavar="SHARE", help=meaning)
    _add_run_options(parser, genetic=False)


def _add_train_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--preset", choices=PRESET_NAMES, default="small", help="the network and its schedule (default: small)")
    add("--out", type=Path, required=True, metavar="FILE", help="the model file to write")
    add("--board", metavar="NAME", help="refuse, before training, a network that this board cannot run")
    add("--init", metavar="MODEL", help="fine-tune this model, in the place of the preset's network")
    add("--method", choices=("both", "gradient", "genetic"), help="default: genetic for pyramid, both for the others")
    add("--epochs", type=_number(float, 0.001, 1e6), metavar="N", help="of gradient descent")
    add("--hold-out", type=_number(float, 0, 0.9), metavar="SHARE", help="of the examples, to score and calibrate on")
    add(
        "--person",
        nargs="?",
        const=PERSON_PATTERN,
        metavar="REGEX",
        help="hold out whole people: CLASS/PERSON/*.jpg, CLASS/PERSON_*.jpg, or the group that REGEX finds in the path",
    )
    add_data_options(parser)
    _add_run_options(parser)


def _add_import_options(parser: argparse.ArgumentParser) -> None:
    add, real = parser.add_argument, _number(float, -1e9, 1e9)
    add("network", type=Path, metavar="NET.onnx", help="a float classifier of images (see docs/onnx.md)")
    add("--out", type=Path, required=True, metavar="FILE", help="the model file to write")
    add("--board", metavar="NAME", help=f"refuse what this board cannot run (default: only report on {DEFAULT_BOARD})")
    add("--json", action="store_true", help="print one JSON object")
    add = parser.add_argument_group("what the network was trained with").add_argument
    add("--classes", nargs="+", metavar="NAME", help="in the order of its outputs (default: the sorted folders)")
    add("--input-range", nargs=2, type=real, metavar=("BLACK", "WHITE"), help="of its pixels (default: 0 1)")
    add("--mean", type=_by_channel(real), metavar="M", help="then subtracted from them; M,M,M for three channels")
    add("--std", type=_by_channel(_number(float, 1e-9, 1e9)), metavar="S", help="then divided by; or S,S,S")
    add("--size", nargs=2, type=_number(int, 1, 4096), metavar=("WIDTH", "HEIGHT"), help="if the file leaves it open")
    add("--trust", action="store_true", help="keep the classes and the scaling even if the images speak against them")
    add_data = add_data_options(
        parser, "a folder of images, a folder for each class, or FER2013's CSV files", labels=False
    )
    add_data("--unlabelled", action="store_true", help="the folders are not classes: report agreement alone")
    add_data(
        "--calibration-images", type=_number(int, 1, 10**6), default=1000, metavar="N", help="at most (default: 1000)"
    )
    add_data("--seed", type=_number(int, 0, 2**63), default=0, metavar="N", help="chooses them")


def _parser() -> argparse.ArgumentParser:
    parser = ArgumentParser(prog="python -m training", description="Train, import, score and export FFP models.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, reads_model: bool = True) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=summary, description=summary)
        if reads_model:
            parser.add_argument("model", metavar="FILE", help="a model file, or the name of a shipped model")
        return parser

    _add_train_options(command("train", "train a model", reads_model=False))

    _add_detector_options(command("detector", "train a detector of faces or other objects", reads_model=False))

    _add_teacher_options(command("teacher", "train a large network, to teach small ones", reads_model=False))

    _add_distil_options(command("distil", "train a model from a teacher's answers", reads_model=False))

    importer = command("import", "round an ONNX network to integers, and report the accuracy lost", reads_model=False)
    importer.set_defaults(command="import_onnx")  # a module cannot be called `import`
    _add_import_options(importer)

    evaluate = command("evaluate", "print a model's accuracy, mean recall and confusion matrix")
    evaluate.add_argument("--json", action="store_true", help="print one JSON object")
    evaluate.add_argument("--plot", type=Path, metavar="IMAGE", help="also draw them, as a .png, .svg or .pdf file")
    add_data_options(evaluate)

    export = command("export", "write a model as the network engine's ROM images")
    export.add_argument("--format", choices=FORMATS, required=True, help="hex is Intel HEX; mem is for $readmemh")
    export.add_argument("--out", type=Path, required=True, metavar="DIR")
    export.add_argument("--board", default=DEFAULT_BOARD, metavar="NAME", help=f"default: {DEFAULT_BOARD}")

    search = command("search", "find the smaller and faster forms of a model that lose the least accuracy")
    search.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the models, a table and a plot")
    search.add_argument("--board", default=DEFAULT_BOARD, metavar="NAME", help=f"default: {DEFAULT_BOARD}")
    meaning = "search among the forms whose weights take nearly, and at most, this much of the engine's memory"
    search.add_argument("--max-weight-bytes", type=_number(int, 1, 10**9), metavar="N", help=meaning)
    add_data_options(search)
    _add_run_options(search)

    history = command("history", "sum up or plot the fitness history of a genetic run", reads_model=False)
    history.add_argument("history", type=Path, metavar="FILE", help="the .history.json file that the run wrote")
    history.add_argument("--plot", type=Path, metavar="IMAGE", help="draw it, as a .png, .svg or .pdf file")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    return exit_status(_run, _parser().parse_args(arguments))


def _run(options: argparse.Namespace) -> None:
    importlib.import_module(f"training.commands.{options.command}").run(options)


def exit_status(run: Callable[[argparse.Namespace], None], options: argparse.Namespace) -> int:
    """Runs any of this package's commands, with its log and its failure on the console."""
    console.allow_any_text()
    log, handler = logging.getLogger("training"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        run(options)
    except BrokenPipeError:
        console.discard_output()
        return FAILED
    except (FfpError, BoardError, OSError) as error:
        print(f"training: {error}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        if "resume" in options:
            print("training: interrupted; the same command with --resume goes on from here", file=sys.stderr)
        return INTERRUPTED
    finally:
        log.removeHandler(handler)
    return 0
