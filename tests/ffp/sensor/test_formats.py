import random
import struct

import pytest
from amaranth.lib.crc.catalog import CRC16_MCRF4XX

from ffp.errors import FfpError
from ffp.sensor.line import line_name, parse_line, to_line
from ffp.sensor.packet import to_packet
from ffp.sensor.registers import Settings
from ffp.sensor.report import Face, Report, Status, checksum
from sim.testbenches.outlets_cases import CLASS_NAMES, random_report

EYES = {"left_x": 141, "left_y": 88, "right_x": 178, "right_y": 89}
FACE = Face(left=118, top=48, right=201, bottom=156, **EYES, confidence=98, facing=1, expression=0, score=96)
REPORT = Report(frame=1234, status=Status.OK, size=(320, 240), faces=(FACE,))


def test_the_checksum_is_the_catalogues():
    content = random.Random(0).randbytes(100)
    assert checksum(content) == CRC16_MCRF4XX(8).compute(content)


def test_a_packet_with_no_face_is_the_person_sensors_own():
    """As the tests of the `person-sensor` Rust crate have it."""
    empty = Report(frame=0, status=Status.OK, size=(320, 240))
    assert to_packet(empty) == b"\0\0\x21" + bytes(34) + b"\x25\x37"


def test_a_packet_reads_with_the_formats_of_the_makers_guide():
    whole_view = Face(**vars(FACE) | {"left": 0, "top": 0, "right": 320, "bottom": 240, "facing": 0})
    report = Report(frame=0, status=Status.OK, size=(320, 240), faces=(whole_view, *[FACE] * 5))
    _, _, length, count, *faces, _ = struct.unpack("<BBH" + "B" + "BBBBBBbB" * 4 + "H", to_packet(report))
    assert (length, count) == (33, 4)
    assert faces == [98, 0, 0, 255, 255, 0, 0, 0] + [98, 94, 51, 160, 166, 0, 0, 1] * 3


def test_a_line_looks_as_the_manual_says(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/sensor-interface.md").read_text(encoding="utf-8")
    for report in (REPORT, Report(frame=1235, status=Status.NO_CAMERA, size=(320, 240))):
        assert to_line(report, ["happy"]).decode().replace("\r", "") in manual


def test_reports_come_back_from_their_bytes_and_their_lines():
    rng = random.Random(0)
    for report in (random_report(rng) for _ in range(100)):
        assert Report.from_bytes(report.to_bytes()) == report
        line = to_line(report, CLASS_NAMES)
        assert parse_line(line) == parse_line(b"\xff\0" + line[:17] + line) == report.describe(CLASS_NAMES)


def test_any_damage_to_a_line_is_refused():
    line = to_line(REPORT, ["happy"]).rstrip()
    for place in range(len(line)):
        flipped = (line[:place] + bytes([line[place] ^ 1 << bit]) + line[place + 1 :] for bit in range(8))
        for damaged in (line[:place], line[:place] + line[place + 1 :], *flipped):
            with pytest.raises(FfpError, match="checksum"):
                parse_line(damaged)


def test_a_line_of_another_form_is_refused_though_its_checksum_is_right():
    with pytest.raises(FfpError, match="is expected"):
        parse_line(b"#1 ok;2*%04X" % checksum(b"#1 ok;2*"))


def test_bytes_that_are_no_report_are_refused():
    for content in (b"", REPORT.to_bytes()[:-1], b"\0\0\xff" + bytes(5)):
        with pytest.raises(FfpError, match="not a sensor's report"):
            Report.from_bytes(content)


@pytest.mark.parametrize(
    ("label", "name"),
    [("thumbs up", "thumbs_up"), ("a;b*c#\r\n\x1b\0", "a_b_c_____"), ("", "_"), ("ö" * 9, "ö" * 7), ("\ud800", "?")],
    ids=ascii,
)
def test_no_label_can_break_a_line(label, name):
    assert line_name(label) == name
    assert parse_line(to_line(REPORT, [name]))["faces"][0]["emotion"] == name


def test_a_setting_out_of_range_is_refused():
    with pytest.raises(FfpError, match="least_confidence"):
        Settings(least_confidence=101)
