"""What a listener hears from a sensor, and what each status means for the user."""

from typing import TypedDict

from ffp.sensor.report import Description, FaceDescription, Status

# The host's own statuses, for when nothing can be heard.
UNPLUGGED, SILENT = "unplugged", "silent"

NORMAL = {status.word for status in (Status.OK, Status.STANDBY)}

_REBUILD = "write it with `python -m hdl.build --board NAME --sensor --flash`"
ADVICE = {
    Status.STARTING.word: "the sensor is starting again: if that recurs unasked, check its power",
    Status.STANDBY.word: "an I2C master has put the sensor in standby",
    Status.HOST.word: "a host has taken the board over; it goes back to sensing when that host falls silent",
    Status.NO_CAMERA.word: "the camera does not answer: check its power, SIOC, SIOD and XCLK",
    Status.CAMERA_RESET.word: "the camera lost its settings, and is being set up again: check its power and RESET",
    Status.BAD_FRAME.word: "the camera's frame had the wrong shape: check PCLK, HREF and VSYNC, and shorten the wires",
    Status.FLASH_BLANK.word: f"the flash holds no sensor's image: {_REBUILD}",
    Status.FLASH_DAMAGED.word: f"the image in the flash fails its checksum: {_REBUILD}",
    Status.FLASH_MISMATCH.word: f"the image in the flash is for another build: {_REBUILD}",
    Status.MEMORY.word: "the frame memory does not read back what was written: run `ffp selftest`",
    Status.ENGINE.word: "a search broke off, and the sensor is starting again: if it recurs, run `ffp selftest`",
    UNPLUGGED: "the serial port has gone; listening goes on when it is back",
    SILENT: "no line has come for a while: unless the sensor is in standby, check its power and the cable",
}


class Reading(TypedDict):
    """Only one whose status is "ok" has faces."""

    frame: int | None  # None with the host's own statuses
    latency_ms: float | None  # only in simulation
    status: str
    faces: list[FaceDescription]


def reading_of(report: Description, latency_seconds: float | None = None) -> Reading:
    latency = None if latency_seconds is None else round(1000 * latency_seconds, 2)
    return Reading(frame=report["frame"], latency_ms=latency, status=report["status"], faces=report["faces"])
