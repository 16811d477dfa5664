"""The `ffp` command. It imports nothing heavy until the call is known to be good."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from boards import DEFAULT_BOARD, SHIPPED_BOARDS
from ffp.errors import FfpError

WRONG_CALL, INTERRUPTED = 2, 130


def _add_analyze_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="an image, a folder or a video")
    add("--json", action="store_true", help="print one JSON object a line, for each image or frame")
    add("--draw", type=Path, metavar="DIR", help="save each picture with its faces marked; overwrites nothing")
    add("--cropped", action="store_true", help="take each image as one face")
    add("--model", metavar="NAME|FILE", help="a shipped model or a model file (default: default)")

    add = parser.add_argument_group("device").add_argument
    add("--device", metavar="model|sim|SERIAL_PORT", help="the Python model (default), simulated gateware or a board")
    add("--baud", type=int, metavar="N", help="the serial port's rate (default: the fastest that works)")
    add("--board", metavar="NAME", help=f"{', '.join(SHIPPED_BOARDS)} or a board file (default: {DEFAULT_BOARD})")

    add = parser.add_argument_group("detection").add_argument
    add("--cascade", metavar="NAME|XML", help="an OpenCV Haar cascade (default: frontalface_default)")
    add("--scale-factor", type=float, metavar="F", help="the ratio between the face sizes searched (default: 1.2)")
    add("--min-neighbors", type=int, metavar="N", help="a face needs more than this many hits (default: 3)")
    add(
        "--min-size",
        type=int,
        metavar="PIXELS",
        help="the smallest face (default: the cascade's window; above 2 megapixels, 1/50 of the shorter side)",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ffp", description="Find faces and their expressions, on an FPGA or its model."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        # An option that is not given is not passed on, so its default is stated once, where it is used.
        return commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)

    _add_analyze_options(command("analyze", "find the faces and expressions in images, folders and videos"))
    command("demo", "run a photo through the simulated gateware, and check it against the model")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may not fit the console's encoding
    try:
        return importlib.import_module(f"host.commands.{options.pop('command')}").run(**options)
    except FfpError as error:
        print(f"ffp: {error}", file=sys.stderr)
        return WRONG_CALL
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
        return 1
    except OSError as error:
        print(f"ffp: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
