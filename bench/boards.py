"""Each board's build with --sensor --video: its simulated rate and latency, and its size and clock."""

from typing import Any

from bench import sensor
from bench.gateware import build_report, sizes_and_clock
from boards import SHIPPED_BOARDS, Board, load_board
from ffp.sensor.spec import SensorSpec
from hdl.standalone.markdown import table

FRAMES = 6
HEADINGS = (
    *("Board", "Lanes", "First result, ms", "Frames a second", "Latency, ms", "worst"),
    *("Logic", "RAM blocks", "Multipliers", "MHz", "Fmax", "Size and Fmax are"),
)


def row(board: Board, pace: sensor.Pace) -> list[Any]:
    report = build_report(board.name, "--sensor", "--video")
    return [f"`{board.name}`", report["sizes"]["network"]["lanes"], *pace.cells(), *sizes_and_clock(report)]


def sensors() -> str:
    photos = sensor.crowds(SensorSpec.chosen(), sensor.FACES, FRAMES)
    boards = [board.with_video() for board in map(load_board, SHIPPED_BOARDS) if board.monitor]
    return table(HEADINGS, [row(board, sensor.measure(board, photos)) for board in boards])
