"""Powers a sensor build up in front of a scene, listens to its lines, and times its results on the I2C bus."""

import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ffp.errors import FfpError
from ffp.ov7670 import FRAME_SECONDS
from ffp.progress import waiting
from ffp.sensor.image import flash_image
from ffp.sensor.line import parse_line
from ffp.sensor.registers import Register
from ffp.sensor.report import CHECKSUM_BYTES, FRAME_NUMBERS, HEADER, Description, Report, Status, checksum, report_bytes
from ffp.sensor.spec import SensorSpec
from hdl.design import Design
from sim.board.sensor_board import SensorBoard, SentFrame
from sim.chips.camera import CameraChip
from sim.chips.i2c import I2cMaster

_IDLE_SECONDS = 0.0005  # between looks at the UART
_PATIENCE_SECONDS = 2.0  # of the board's time, beside the settling frames: then it has hung
_AWAITED_LINES = 16  # more reports than can pass while a line waits for the UART
_POLLED_BYTES = 3  # of a report's header: the frame's number and the status


@dataclass(frozen=True)
class Heard:
    """A line from the UART. Times are the board's, in seconds, and only a report that is OK has them."""

    report: Description
    readable: float | None = None  # from power-up until the I2C master had read the frame's number
    latency: float | None = None  # to that moment from the frame's last pixel


def read_report(board: SensorBoard, master: I2cMaster) -> Report:
    """As a client does: the header, and then as many faces as that names."""
    assert board.spec.sensor
    address = board.spec.sensor.i2c_address
    content = board.i2c(master.read_register(address, Register.REPORT, HEADER.size))
    rest = report_bytes(HEADER.from_bytes(content)["count"]) - HEADER.size + CHECKSUM_BYTES
    content += board.i2c(master.read_register(address, Register.MORE, rest))
    if checksum(content):
        raise FfpError(f"the simulated sensor's report fails its checksum: {content.hex()}")
    return Report.from_bytes(content[:-CHECKSUM_BYTES])


class SensorRig:
    """Iterating gives what is `Heard`, until the last of `pictures` has been reported on.

    The camera sees the first picture until the sensor has started, and then the next in each frame. So the sensor's
    frame n shows picture n, and any later frame the last picture.

    From a frame's last pixel on, a master polls the I2C bus at 400 kHz. Each report that it reads must equal its line.
    """

    def __init__(self, design: Design, sensor: SensorSpec, pictures: Iterator[np.ndarray]) -> None:
        assert design.spec.camera and design.spec.sensor
        self.sensor, self._address = sensor, design.spec.sensor.i2c_address
        image = flash_image(sensor, design.spec)
        self._camera = CameraChip(self._scene(pictures), design.spec.camera)
        self._frames_before: int | None = None  # that the camera sent before the sensor's first
        self._last_frame: int | None = None  # in the sensor's count, once the pictures have run out
        self._polled = 0  # the latest frame that the master has seen, in a count that does not wrap
        self._read: deque[Heard] = deque(maxlen=_AWAITED_LINES)  # by the master
        self._master = I2cMaster()
        self.board = SensorBoard(design, image, self._camera)

    def _scene(self, pictures: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        first = next(pictures)
        while self.board.pin("flash_selected") or not self._camera.sends_luma_first:
            yield first
        self._frames_before = self.board.frames[-1].number + 1
        count = 0
        for picture in itertools.chain([first], pictures):
            count += 1
            yield picture
        self._last_frame = count
        yield from itertools.repeat(picture)

    def __iter__(self) -> Iterator[Heard]:
        while True:
            with waiting("Simulating the next frame" if self._polled else "Simulating the sensor's start"):
                heard = self._until_result()
            yield from heard
            if self._last_frame and self._count_of(heard[-1].report["frame"]) >= self._last_frame:
                return

    def _count_of(self, frame: int) -> int:
        """A frame's number near the one last polled, as if numbers never wrapped."""
        return self._polled + (frame - self._polled + FRAME_NUMBERS // 2) % FRAME_NUMBERS - FRAME_NUMBERS // 2

    def _until_result(self) -> list[Heard]:
        board, heard = self.board, []
        deadline = board.seconds + _PATIENCE_SECONDS + self.sensor.settling_frames * FRAME_SECONDS
        while board.seconds < deadline:
            while line := board.next_line():
                report = parse_line(line)
                if report["status"] != Status.OK.word:
                    heard.append(Heard(report))
                elif read := next((read for read in self._read if read.report == report), None):
                    return [*heard, read]
                else:
                    raise FfpError(f"the simulated sensor sent {line!r}, but no such report came over I2C")
            self._step()
        last = heard[-1].report["status"] if heard else "nothing"
        raise FfpError(f"the simulated sensor gave no result by {deadline:.1f} s after power-up; it last said {last}")

    def _sent(self, count: int) -> SentFrame | None:
        frames, before = self.board.frames, self._frames_before
        place = len(frames) if before is None else before + count - 1 - frames[0].number
        return frames[place] if 0 <= place < len(frames) else None

    def _step(self) -> None:
        board, awaited = self.board, self._sent(self._polled + 1)
        if not awaited or board.seconds < awaited.last_pixel:
            board.run(_IDLE_SECONDS)
            return
        start = board.i2c(self._master.read_register(self._address, Register.REPORT, _POLLED_BYTES))
        header, readable = HEADER.from_bytes(start.ljust(HEADER.size, b"\0")), board.seconds
        if (count := self._count_of(header["frame"])) > self._polled and header["status"] == Status.OK:
            self._polled, sent = count, self._sent(count)
            report = read_report(board, self._master).describe(self.sensor.names)
            assert sent
            self._read.append(Heard(report, readable, readable - sent.last_pixel))
