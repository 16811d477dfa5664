"""`python -m hdl.build`."""

import argparse
import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from amaranth.hdl import UnusedElaboratable

from boards import SHIPPED_BOARDS, Board, BoardError, load_board
from ffp import console
from ffp.arguments import ArgumentParser
from ffp.detector.file import DEFAULT_DETECTOR, load_detector
from ffp.detector.fit import detector_cycles
from ffp.errors import FfpError, require_range
from ffp.gateware import GatewareSpec
from ffp.haar.program import cascade_image
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from ffp.model_file import load_model
from ffp.sensor.image import IMAGE_FILE, flash_image
from hdl.build import core_export, sensor_options
from hdl.build.flow import REPORT, build, flow_for, write_image
from hdl.build.loader import Loader
from hdl.build.output import prepare_folder
from hdl.build.pinout import reads_flash
from hdl.build.report import summary
from hdl.design import Design, NoRoomError, design_for
from hdl.tools import ToolError
from hdl.top import Top

FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


def _parser() -> argparse.ArgumentParser:
    parser = ArgumentParser(
        prog="python -m hdl.build",
        description="Write a board's FPGA project and build it with the tools at hand, or write one core as Verilog.",
    )
    add = parser.add_argument
    add("--board", metavar="NAME", help=f"{', '.join(SHIPPED_BOARDS)} or a board file")
    add("--out", type=Path, metavar="DIR", help="the output folder (default: build/NAME)")
    add(
        "--model",
        metavar="NAME|FILE",
        help="the model that must fit, and that a sensor or the icebreaker holds (default: the board file's)",
    )
    add("--cascade", default=DEFAULT_CASCADE, metavar="NAME|XML", help="sizes the Haar core (default: %(default)s)")
    add("--clock", type=float, metavar="MHZ", help="the system clock (default: the board file's)")
    add(
        "--sdram-phase", type=float, metavar="NS", help="the SDRAM clock's shift, 0 or less (default: the board file's)"
    )
    add("--seed", type=int, metavar="N", help="for placement (default: the board's)")
    add("--camera", action="store_true", help="add an OV7670 on the board's header, as docs/wiring.md wires it")
    add("--estimate", action="store_true", help="stop before place and route")
    add("--program", action="store_true", help="load the bitstream into the board, until it is switched off")
    add(
        "--flash", action="store_true", help="write it, and any sensor's image, to the flash that the board starts from"
    )
    add(
        "--flash-offset",
        type=sensor_options.address,
        metavar="ADDRESS",
        help="where in the flash the bitstream goes (default: behind a bootloader if there is one, or else 0)",
    )
    sensor_options.add_options(parser)
    core_export.add_options(parser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    console.allow_any_text()
    if options.board is None and options.core is None:
        parser.error("one of --board and --core is required")
    try:
        core_export.refuse_unused_options(parser, options)
        return core_export.run(options) if options.core else _run(options)
    except (FfpError, BoardError, OSError) as error:
        warnings.simplefilter("ignore", UnusedElaboratable)  # the error leaves parts unused; that is no news
        print(f"hdl.build: {error}", file=sys.stderr)
        return FAILED if isinstance(error, ToolError | NoRoomError | OSError) else WRONG_CALL
    except KeyboardInterrupt:
        return INTERRUPTED


def _warn_if_the_detector_does_not_fit(spec: GatewareSpec) -> None:
    """The build is still of use, with a smaller detector or with the Haar core."""
    if spec.network and spec.network.detects:
        try:
            detector_cycles(load_detector(DEFAULT_DETECTOR), spec.network, spec.scratch)
        except FfpError as error:
            print(f"hdl.build: warning: the default detector will run on the host: {error}", file=sys.stderr)


def _board(options: argparse.Namespace) -> Board:
    board = load_board(options.board)
    board = sensor_options.board_for(board.with_camera() if options.camera else board, options)
    changes = {"model": options.model, "clock_mhz": options.clock, "sdram_phase_ns": options.sdram_phase}
    return replace(board, **{name: value for name, value in changes.items() if value is not None})


def _loader(board: Board, options: argparse.Namespace) -> Loader | None:
    loads = options.program or options.flash or options.flash_image
    if loads and options.estimate:
        raise FfpError("--estimate makes nothing for --program, --flash or --flash-image to load")
    if options.flash_offset is not None and not options.flash:
        raise FfpError("--flash-offset applies only with --flash")
    if options.flash_image and not reads_flash(board):
        raise FfpError(f"{board.name} has the sensor's image in its bitstream, so new weights need --flash")
    image = reads_flash(board) and (options.flash or options.flash_image)
    return Loader(board, flash=options.flash, image=image, offset=options.flash_offset) if loads else None


def _design(board: Board, options: argparse.Namespace) -> tuple[Design, Top, dict[str, bytes]]:
    """Also gives the files that go beside the project: the sensor's image, or the cascade."""
    model, cascade = load_model(board.model), load_cascade(options.cascade)
    if "network" in board.cores:
        try:
            _ = model.classifier
        except FfpError as error:
            advice = "other models are loaded over the link, and need no build"
            raise FfpError(f"{board.model}: {error}; {advice}") from None
    design_for(board)  # a fault in the board file is a wrong call, unlike a lack of room
    sensor = sensor_options.sensor_for(board, options) if board.has_sensor else None
    try:
        design = design_for(board, model=model, cascade=cascade, detector=sensor.detector if sensor else None)
        extras = {IMAGE_FILE: flash_image(sensor, design.spec)} if sensor else {}
        top = design.top()
    except FfpError as error:
        held = {"model": board.model}
        held |= {"detector": options.detector or DEFAULT_DETECTOR} if sensor else {}
        held |= {"cascade": options.cascade} if "haar" in board.cores else {}
        names = " and ".join(f"the {option} {name}" for option, name in held.items())
        choices = " or ".join(f"--{option}" for option in held)
        raise NoRoomError(
            f"{board.name} cannot hold {names}: {error}.\nChoose another {choices}, or raise the sizes in a board file."
        ) from None
    if "haar" in board.cores:
        extras = {"cascade.bin": cascade_image(cascade), "cascade-notice.txt": f"{cascade.notice}\n".encode()}
    return design, top, extras


def _run(options: argparse.Namespace) -> int:
    require_range("the seed", options.seed or 0, 0, (1 << 31) - 1)
    board = _board(options)
    flow = flow_for(board)  # before the design, whose own limit on the clock is wider than a board's
    loader = _loader(board, options)
    folder = options.out or Path("build", re.sub(r"[^\w-]", "_", board.name) + "-sensor" * board.has_sensor)
    design, top, extras = _design(board, options)
    if not board.has_sensor:
        _warn_if_the_detector_does_not_fit(design.spec)

    prepare_folder(folder)
    if loader and not (options.program or options.flash):
        warnings.simplefilter("ignore", UnusedElaboratable)  # the design was made only for its sizes
        loader.write_image(write_image(folder, extras[IMAGE_FILE]))
        print("The sensor's image is written: switch the board off and on.")
        return 0
    print(f"Writing the {board.name} project to {folder}...", file=sys.stderr, flush=True)
    seed = board.seed if options.seed is None else options.seed
    content = build(top, board, folder, extras=extras, estimate_only=options.estimate, seed=seed)
    print(f"{summary(content)}\nReport: {folder / REPORT}")
    if content["problems"]:
        print("The design is not usable as it is.", *content["problems"], sep="\n  ", file=sys.stderr)
        return FAILED
    if reads_flash(board):
        print(f"Sensor's image: {folder / IMAGE_FILE}, which must be in the flash at {board.flash_offset:#x}")
    if not content["bitstream"]:
        reason = "leave out --estimate to make one." if options.estimate else flow.without_router.format(folder=folder)
        print(f"There is no bitstream yet: {reason}")
        return FAILED if loader else 0
    print(f"Bitstream: {folder / content['bitstream']}")
    if loader:
        loader.load(folder / content["bitstream"])
        print("The flash is written: switch the board off and on." if loader.flash else "The board is loaded.")
    return 0
