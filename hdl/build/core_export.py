"""`python -m hdl.build --core`: one core, as a folder that needs nothing of this project."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

from boards import DEFAULT_BOARD, Board, load_board
from ffp.detector.file import DEFAULT_DETECTOR
from ffp.errors import FfpError
from ffp.haar.xml import load_cascade
from ffp.model_file import load_model
from ffp.sensor.spec import SensorSpec
from ffp.skin import DEFAULT_SKIN_MODEL, SKIN_MODELS, skin_model
from hdl.build.output import prepare_folder, replace_own_files
from hdl.design import design_for
from hdl.standalone import GaborSetup, HaarSetup, NetworkSetup, SensorSetup, Setup, SkinSetup
from hdl.standalone.folder import folder_files, read_pictures

_FOR_EVERY_CORE = ("core", "board", "out", "frame", "name", "pictures")
_FOR_ONE_CORE = {
    "skin": ("skin_model",),
    "gabor": (),
    "haar": ("cascade", "scale_factor", "min_size"),
    "network": ("model",),
    "sensor": ("model", "detector", "min_confidence"),
}
CORES = tuple(_FOR_ONE_CORE)
_ONLY_FOR_CORES = ("frame", "name", "pictures", "skin_model", "scale_factor", "min_size")


def _frame(text: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r"(\d{1,9})[xX](\d{1,9})", text)):
        raise argparse.ArgumentTypeError(f"give a width and a height, as in 320x240, not {text!r}")
    return int(size[1]), int(size[2])


def add_options(parser: argparse.ArgumentParser) -> None:
    about = f"stand-alone Verilog with AXI4-Stream ports, sized as on --board (default: {DEFAULT_BOARD})"
    add = parser.add_argument_group("one core", about).add_argument
    add("--core", choices=CORES, help="the core to write")
    add("--frame", type=_frame, metavar="WxH", help="the size of its frames (default: small; see the core's page)")
    add("--name", metavar="WORD", help="calls the module and its files ffp_WORD (default: the core's name)")
    add(
        "--pictures",
        type=Path,
        nargs="+",
        action="extend",
        metavar="IMAGE",
        help="your own pictures, on which the testbench then compares the core with the model",
    )
    add("--scale-factor", type=float, metavar="F", help=f"haar: between levels (default: {HaarSetup.scale_factor})")
    add("--min-size", type=int, metavar="PIXELS", help="haar: the smallest window (default: the cascade's)")
    add("--skin-model", choices=SKIN_MODELS, help=f"skin: the colour table (default: {DEFAULT_SKIN_MODEL})")


def refuse_unused_options(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    given = [name for name, value in vars(options).items() if value != parser.get_default(name)]
    for name in given:
        flag = f"--{name.replace('_', '-')}"
        if options.core and name not in (*_FOR_EVERY_CORE, *_FOR_ONE_CORE[options.core]):
            raise FfpError(f"{flag} does not apply to --core {options.core}")
        if not options.core and name in _ONLY_FOR_CORES:
            raise FfpError(f"{flag} applies only with --core")


def _setup(options: argparse.Namespace) -> tuple[Setup, dict[str, str]]:
    """Also gives what the page says of where the setup came from."""
    board = load_board(DEFAULT_BOARD if options.board is None else options.board)
    if options.core == "sensor":
        return _sensor_setup(board.with_sensor(), options)
    if options.core not in board.cores:
        raise FfpError(f"the board {board.name} has no {options.core} core to take sizes from: leave out --board")
    spec, origins = design_for(board).spec, {"Sizes": board.name}
    settings: dict[str, Any] = {"sizes": spec.cores[options.core]}
    settings |= {name: getattr(options, name) for name in ("frame", "scale_factor", "min_size")}
    settings = {name: value for name, value in settings.items() if value is not None}
    if options.core == "gabor":
        return GaborSetup(**settings), origins
    if options.core == "skin":
        name = options.skin_model or DEFAULT_SKIN_MODEL
        return SkinSetup(model=skin_model(name), **settings), origins | {"Skin model": name}
    if options.core == "haar":
        setup = HaarSetup(cascade=load_cascade(options.cascade), scratch=spec.scratch, **settings)
        return setup, origins | {"Cascade": Path(options.cascade).name}
    name = board.model if options.model is None else options.model
    model = load_model(name)
    try:
        network = NetworkSetup(network=model.classifier, scratch=spec.scratch, **settings)
    except FfpError as error:
        raise FfpError(f"{name}: {error}") from None
    return network, origins | {"Model": Path(name).name}


def _sensor_setup(board: Board, options: argparse.Namespace) -> tuple[Setup, dict[str, str]]:
    """With the sizes and the usual model of `board`, which is a sensor build."""
    spec = design_for(board).spec
    model, detector = options.model or board.model, options.detector or DEFAULT_DETECTOR
    sensor = SensorSpec.chosen(model, detector, options.min_confidence)
    frame = {"frame": options.frame} if options.frame else {}
    origins = {"Sizes": board.name, "Detector": Path(detector).name, "Model": Path(model).name}
    return SensorSetup(sensor=sensor, sizes=spec.network, scratch=spec.scratch, **frame), origins


def run(options: argparse.Namespace) -> int:
    word = options.core if options.name is None else options.name
    if not re.fullmatch(r"\w{1,40}", word, re.ASCII):
        raise FfpError(f"--name takes up to 40 letters A to Z, digits and underscores, not {word!r}")
    module = f"ffp_{word}"
    setup, origins = _setup(options)
    pictures = read_pictures(setup, options.pictures or ())
    folder = options.out or Path("build", module)
    prepare_folder(folder)
    print(f"Writing the {options.core} core to {folder}...", file=sys.stderr, flush=True)
    replace_own_files(folder, folder_files(setup, module, origins, pictures), f".{module}.json")
    print(
        f"Verilog: {folder / module}.v, for frames of {setup.width}x{setup.height}\n"
        f"Ports and timing: {folder / module}.md\n"
        f"With Icarus Verilog, cocotb and cocotbext-axi installed, this command in {folder} tests it:\n"
        f"  python test_{module}.py\n"
        f"To see what it finds in pictures of your own, add their names to that command."
    )
    return 0
