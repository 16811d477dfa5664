"""The format of the sensor's image: a list of steps that the gateware carries out. docs/sensor.md explains it."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from ffp.frame_store import ADDRESS_BITS
from ffp.records import Record
from ffp.sensor.report import Status
from ffp.wire import CRC_BYTES

VERSION = 1  # the magic and the first step keep their form in every version
MAGIC = b"FFPS"

HEADER = Record(action=4, option=4, argument=ADDRESS_BITS, length=16, fault=8)
MAX_PAYLOAD = (1 << HEADER.widths["length"]) - 2  # whole words


class Action(IntEnum):
    IDENTIFY = 0  # passes if the option is the VERSION, and the argument is the build's tag
    WRITE = 1  # the payload's words, from the argument's address on. The option is a `When`
    TABLE = 2  # likewise, to the tables of `ffp.sensor.faces`
    PROBE = 3  # passes if memory holds the payload when read with the option as capture setting, or if an earlier did
    RUN = 4  # the payload as a job, on the option's core. Passes if its result's last byte is as EXPECTED says
    END = 5


class When(IntEnum):
    ALWAYS = 0
    UPRIGHT = 1  # only with an even number of quarter turns
    TURNED = 2  # only with an odd one
    ONCE = 3  # only the first time after a reset


EXPECTED = Record(value=8, mask=8)  # a RUN's argument


@dataclass(frozen=True)
class Step:
    action: Action
    option: int = 0
    argument: int = 0
    payload: bytes = b""
    fault: Status = Status.OK  # if this is another, a step that does not pass ends the start-up with it


def writes(action: Action, address: int, content: bytes, when: When = When.ALWAYS) -> list[Step]:
    content += bytes(len(content) % 2)
    starts = range(0, len(content), MAX_PAYLOAD)
    return [Step(action, when, address + start // 2, content[start : start + MAX_PAYLOAD]) for start in starts]


def encode(steps: Iterable[Step]) -> bytes:
    """Each header and each payload is followed by the CRC-32 of all headers and payloads so far.

    So no header is obeyed before it has been checked, and parts of two images never pass as one. The magic is the CRC's
    starting value, so the gateware checks it as it does every other CRC.
    """
    image, crc = bytearray(MAGIC), int.from_bytes(MAGIC, "little")
    for step in steps:
        header = HEADER.to_bytes(
            action=step.action, option=step.option, argument=step.argument, length=len(step.payload), fault=step.fault
        )
        for part in (header, step.payload):
            crc = zlib.crc32(part, crc)
            image += part + crc.to_bytes(CRC_BYTES, "little")
    return bytes(image)
