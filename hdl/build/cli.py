"""`python -m hdl.build`."""

import argparse
import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from amaranth.hdl import UnusedElaboratable

from boards import SHIPPED_BOARDS, BoardError, load_board
from ffp import console
from ffp.arguments import ArgumentParser
from ffp.detector.file import DEFAULT_DETECTOR, load_detector
from ffp.detector.fit import detector_cycles
from ffp.errors import FfpError, require_range
from ffp.gateware import GatewareSpec
from ffp.haar.program import cascade_image
from ffp.haar.xml import DEFAULT_CASCADE, load_cascade
from ffp.model_file import load_model
from hdl.build import core_export
from hdl.build.chip import Clocks
from hdl.build.cyclone.quartus import COMPILE
from hdl.build.flow import REPORT, build, flow_for
from hdl.build.loader import Loader
from hdl.build.output import prepare_folder
from hdl.build.report import summary
from hdl.design import design_for
from hdl.tools import ToolError

FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


def _address(text: str) -> int:
    try:
        return int(text, 0)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a number of bytes, such as 0x200000, not {text!r}") from None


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
        help="the model that must fit, and that a board with no SDRAM has in ROM (default: the board file's)",
    )
    add("--cascade", default=DEFAULT_CASCADE, metavar="NAME|XML", help="sizes the Haar core (default: %(default)s)")
    add("--clock", type=float, metavar="MHZ", help="the system clock (default: the board file's)")
    add(
        "--sdram-phase", type=float, metavar="NS", help="the SDRAM clock's shift, 0 or less (default: the board file's)"
    )
    add("--seed", type=int, metavar="N", help="for placement (default: the board's)")
    add("--camera", action="store_true", help="add an OV7670 on the board's header, as docs/camera.md wires it")
    add("--estimate", action="store_true", help="stop before place and route")
    add("--program", action="store_true", help="load the bitstream into the board, until it is switched off")
    add("--flash", action="store_true", help="write the bitstream to the board's flash, from which it starts")
    add(
        "--flash-offset",
        type=_address,
        metavar="ADDRESS",
        help="where in the flash the bitstream goes (default: behind a bootloader if there is one, or else 0)",
    )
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
        return FAILED if isinstance(error, ToolError | OSError) else WRONG_CALL
    except KeyboardInterrupt:
        return INTERRUPTED


def _warn_if_the_detector_does_not_fit(spec: GatewareSpec) -> None:
    """The build is still of use, with a smaller detector or with the Haar core."""
    if spec.network and spec.network.detects:
        try:
            detector_cycles(load_detector(DEFAULT_DETECTOR), spec.network, spec.scratch)
        except FfpError as error:
            print(f"hdl.build: warning: the default detector will run on the host: {error}", file=sys.stderr)


def _run(options: argparse.Namespace) -> int:
    require_range("the seed", options.seed or 0, 0, (1 << 31) - 1)
    changes = {"model": options.model, "clock_mhz": options.clock, "sdram_phase_ns": options.sdram_phase}
    board = replace(load_board(options.board), **{name: value for name, value in changes.items() if value is not None})
    board = board.with_camera() if options.camera else board
    flow_for(board)
    Clocks.of(board)  # before the design, whose own limit on the clock is wider than a board's
    loads = options.program or options.flash
    if loads and options.estimate:
        raise FfpError("--estimate makes no bitstream for --program or --flash to load")
    if options.flash_offset is not None and not options.flash:
        raise FfpError("--flash-offset applies only with --flash")
    loader = Loader(board, flash=options.flash, offset=options.flash_offset) if loads else None
    folder = options.out or Path("build", re.sub(r"[^\w-]", "_", board.name))
    model, cascade = load_model(board.model), load_cascade(options.cascade)
    design_for(board)  # a fault in the board file is a wrong call, unlike a lack of room
    try:
        _ = model.classifier if "network" in board.cores else None
    except FfpError as error:
        raise FfpError(f"{board.model}: {error}; other models are loaded over the link, and need no build") from None
    try:
        design = design_for(board, model=model, cascade=cascade)
        top = design.top()
    except FfpError as error:
        print(
            f"hdl.build: {board.name} cannot hold the model {board.model} and the cascade {options.cascade}: "
            f"{error}.\nChoose another --model or --cascade, or raise the sizes in a board file.",
            file=sys.stderr,
        )
        return FAILED
    _warn_if_the_detector_does_not_fit(design.spec)
    extras = {"cascade.bin": cascade_image(cascade), "cascade-notice.txt": f"{cascade.notice}\n".encode()}
    if "haar" not in board.cores:
        extras = {}

    prepare_folder(folder)
    print(f"Writing the {board.name} project to {folder}...", file=sys.stderr, flush=True)
    seed = board.seed if options.seed is None else options.seed
    content = build(top, board, folder, extras=extras, estimate_only=options.estimate, seed=seed)
    print(f"{summary(content)}\nReport: {folder / REPORT}")
    if content["problems"]:
        print("The design is not usable as it is.", *content["problems"], sep="\n  ", file=sys.stderr)
        return FAILED
    print(_next_step(content, folder, options.estimate))
    if loader:
        if not content["bitstream"]:
            return FAILED
        loader.load(folder / content["bitstream"])
        print("The flash is written: switch the board off and on." if loader.flash else "The board is loaded.")
    return 0


def _next_step(content: dict[str, Any], folder: Path, estimate_only: bool) -> str:
    if content["bitstream"]:
        return f"Bitstream: {folder / content['bitstream']}"
    if estimate_only:
        return "There is no bitstream yet: leave out --estimate to make one."
    return (
        f"There is no bitstream yet: Quartus Prime Lite is not on PATH or in QUARTUS_ROOTDIR.\n"
        f"With it installed, this command in {folder} makes top.rbf:\n  {' '.join(COMPILE)}"
    )
