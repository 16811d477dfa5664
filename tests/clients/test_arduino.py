"""The Arduino library, compiled for an Uno by Arduino's own builder, on simavr, against the outlets' gateware."""

from contextlib import closing
from dataclasses import astuple
from itertools import islice
from pathlib import Path

import pytest

from ffp.sensor.packet import to_packet
from ffp.sensor.registers import Settings
from sim.testbenches.outlets_cases import CLASS_NAMES, random_report

pytestmark = pytest.mark.slow

EVERY_CALL = Path(__file__).with_name("EveryCall") / "EveryCall.ino"
TWO_CHUNKS = Path(__file__).with_name("TwoChunks") / "TwoChunks.ino"


def test_the_example_prints_each_face_once(on_uno, sensor):
    sensor.publish(report := random_report(sensor.bench.random, 8))
    lines = [f"{CLASS_NAMES[face.expression]} at {face.left},{face.top}" for face in report.faces]
    assert list(sensor.printed_by(on_uno(0.08))) == lines
    assert sensor.bytes_read > 4 * len(report.to_bytes())


def test_every_call_works_and_a_report_is_of_one_frame_though_frames_keep_coming(on_uno, changing):
    with closing(changing.printed_by(on_uno(5, EVERY_CALL))) as lines:
        assert list(islice(lines, 3)) == ["found 1", "absent 00000", "settings 100"]
        assert changing.bench.settings == Settings(continuous=0, led=0, mirror=1, turns=3, least_confidence=85)
        assert changing.bench.shots == 1
        counts = []
        while sum(counts) < 20:
            flags, count, frame, *header = next(lines).split()
            sent = changing.bench.history[int(frame)]
            assert (flags, *map(int, header)) == ("11", sent.status, *sent.size)
            faces = [tuple(map(int, line.split())) for line in islice(lines, int(count))]
            assert faces == [(*astuple(face), CLASS_NAMES[face.expression] == "happy") for face in sent.faces]
            counts.append(len(faces))
    assert 8 in counts


def test_a_program_for_the_person_sensor_reads_four_faces_in_two_chunks(on_uno, sensor):
    sensor.publish(report := random_report(sensor.bench.random, 4))
    with closing(sensor.printed_by(on_uno(5, TWO_CHUNKS))) as lines:
        assert [bytes(map(int, line.split())) for line in islice(lines, 2)] == [to_packet(report)] * 2


def test_a_damaged_report_has_no_faces(on_uno, sensor):
    sensor.publish(random_report(sensor.bench.random, 1))
    sensor.damaged = {2 * 16 + 10}  # after the product's name
    with closing(sensor.printed_by(on_uno(5, EVERY_CALL))) as lines:
        *_, damaged, whole, _, again = islice(lines, 7)
    assert (damaged[:4], whole[:4], again[:4]) == ("00 0", "11 1", "01 1")
