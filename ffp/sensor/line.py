"""A report as a line of text, which the sensor sends on its UART."""

import re
from collections.abc import Sequence
from string import Formatter

from ffp.errors import FfpError
from ffp.sensor.registers import NAME_BYTES
from ffp.sensor.report import Description, Face, Report, checksum

# The writer, the parser and the gateware are all made from these. The checksum covers all that comes before it.
LINE_START = "#{frame} {status}"
LINE_FACE = (
    ";{left},{top} {width}x{height} {confidence} {facing} {expression} {score} {left_x},{left_y} {right_x},{right_y}"
)
BEFORE_CHECKSUM, LINE_END = "*", "\r\n"

_RESERVED = r"\s\x00-\x1f\x7f-\x9f#;*"  # no name has these


def line_name(label: str) -> str:
    """A class's label as the sensor gives it: one word, short enough for its table."""
    word = re.sub(f"[{_RESERVED}]", "_", label) or "_"
    return word.encode(errors="replace")[: NAME_BYTES - 1].decode(errors="ignore")


def to_line(report: Report, names: Sequence[str]) -> bytes:
    text = LINE_START.format(frame=report.frame, status=report.status.word)
    for face in report.faces:
        fields = vars(face) | {"width": face.width, "height": face.height, "expression": names[face.expression]}
        text += LINE_FACE.format(**fields)
    content = (text + BEFORE_CHECKSUM).encode()
    return content + f"{checksum(content):04X}{LINE_END}".encode()


def parse_line(line: bytes) -> Description:
    """What `Report.describe` gives. Whatever comes before the line's start, such as a broken line, is passed over."""
    start = max(line.rfind(LINE_START[0].encode()), 0)
    content, mark, digits = line[start:].rstrip().rpartition(BEFORE_CHECKSUM.encode())
    if not mark or digits != b"%04X" % checksum(content + mark):
        raise FfpError(f"the checksum of the sensor's line is missing or wrong: {line[:60]!r}")
    head, *parts = re.split(f"(?={LINE_FACE[0]})", content.decode(errors="replace"))
    header, faces = _fields(LINE_START, head), []
    for part in parts:
        fields = _fields(LINE_FACE, part)
        name = fields.pop("expression")
        numbers = {field: int(text) for field, text in fields.items()}
        right, bottom = numbers["left"] + numbers.pop("width"), numbers["top"] + numbers.pop("height")
        faces.append(Face(**numbers, right=right, bottom=bottom, expression=0).describe([name]))
    return Description(frame=int(header["frame"]), status=header["status"], faces=faces)


def _fields(template: str, text: str) -> dict[str, str]:
    word, number = f"[^{_RESERVED}]+", "[0-9]{1,5}"
    pattern = "".join(
        f"{re.escape(literal)}(?P<{field}>{word if field in ('status', 'expression') else number})"
        for literal, field, _, _ in Formatter().parse(template)
    )
    if not (match := re.fullmatch(pattern, text)):
        raise FfpError(f"the sensor's line has {text[:60]!r} where {template} is expected")
    return match.groupdict()
