"""The options of a sensor build, and the flash image that they make."""

import argparse
from dataclasses import replace

from boards.board import SENSOR, Board
from ffp.detector.file import DEFAULT_DETECTOR
from ffp.errors import FfpError
from ffp.sensor.registers import ADDRESS
from ffp.sensor.spec import SensorSpec

_NEED_SENSOR = (
    "video",
    "flash_image",
    "detector",
    "min_confidence",
    "rotate",
    "mirror",
    "flip",
    "exposure",
    "i2c_address",
)


def address(text: str) -> int:
    try:
        return int(text, 0)
    except ValueError:
        raise argparse.ArgumentTypeError(f"give a number, such as 98 or 0x62, not {text!r}") from None


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the sensor", "a build that runs with no computer; see docs/sensor.md").add_argument
    add("--sensor", action="store_true", help="build the sensor, and write the image that it reads from the flash")
    add("--video", action="store_true", help="also show the picture and its faces on a monitor")
    add("--flash-image", action="store_true", help="write only that image to the flash, as for new weights")
    add("--detector", metavar="neural|FILE", help="ours (default), or one that you trained; also for --core sensor")
    add("--min-confidence", type=float, metavar="P", help="keep the faces that it is this sure of (default: 2/3)")
    add("--rotate", type=int, choices=(0, 90, 180, 270), metavar="90|180|270", help="turn the picture clockwise")
    add("--mirror", action="store_true", help="then exchange left and right")
    add("--flip", action="store_true", help="then exchange top and bottom")
    add("--exposure", type=float, metavar="MS", help="the camera's exposure time (default: automatic)")
    add("--i2c-address", type=address, metavar="ADDRESS", help=f"of seven bits (default: {ADDRESS:#04x})")


def board_for(board: Board, options: argparse.Namespace) -> Board:
    if not options.sensor:
        if given := [
            name for name in _NEED_SENSOR if all(getattr(options, name) is not unset for unset in (None, False))
        ]:
            raise FfpError(f"--{given[0].replace('_', '-')} applies only with --sensor")
        return board
    board = board.with_video() if options.video else board.with_sensor()
    if options.i2c_address is None:
        return board
    return replace(board, sizes={**board.sizes, SENSOR: {**board.sizes[SENSOR], "i2c_address": options.i2c_address}})


def sensor_for(board: Board, options: argparse.Namespace) -> SensorSpec:
    return SensorSpec.chosen(
        board.model,
        options.detector or DEFAULT_DETECTOR,
        options.min_confidence,
        mirror=options.mirror,
        flip=options.flip,
        rotate=options.rotate or 0,
        exposure=options.exposure,
    )
