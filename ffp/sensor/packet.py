"""A report as the packet of Useful Sensors' Person Sensor, which a plain I2C read gives."""

from ffp.records import Record
from ffp.sensor.report import CHECKSUM_BYTES, Report, with_checksum

PACKET_FACES = 4

# An `id_confidence` of 0 says that the face was not recognised.
PACKET_FACE = Record(confidence=8, left=8, top=8, right=8, bottom=8, id_confidence=-8, id=-8, facing=8)
PACKET_HEADER = Record(reserved=16, length=16, count=8)
PACKET_LENGTH = 1 + PACKET_FACES * PACKET_FACE.size  # the count and the faces
PACKET_BYTES = PACKET_HEADER.size + PACKET_FACES * PACKET_FACE.size + CHECKSUM_BYTES

# The maker's Arduino driver reads this many bytes, which fill Wire's buffer, and the rest after a repeated START.
PACKET_CHUNK_BYTES = 32


def across_view(place: int, extent: int) -> int:
    """A place from 0 to `extent` pixels, as a byte."""
    return min(256 * place // extent, 255)


def to_packet(report: Report) -> bytes:
    faces, (width, height) = report.faces[:PACKET_FACES], report.size
    content = PACKET_HEADER.to_bytes(reserved=0, length=PACKET_LENGTH, count=len(faces))
    for face in faces:
        content += PACKET_FACE.to_bytes(
            confidence=face.confidence,
            left=across_view(face.left, width),
            top=across_view(face.top, height),
            right=across_view(face.right, width),
            bottom=across_view(face.bottom, height),
            id_confidence=0,
            id=0,
            facing=face.facing,
        )
    return with_checksum(content.ljust(PACKET_BYTES - CHECKSUM_BYTES, b"\0"))
