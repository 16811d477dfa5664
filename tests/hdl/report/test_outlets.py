# amaranth: UnusedElaboratable=no
from dataclasses import replace
from functools import cache

import pytest

from ffp.errors import FfpError
from ffp.sensor.faces import START_SETTINGS, TABLE_WORDS
from ffp.sensor.line import parse_line, to_line
from ffp.sensor.packet import PACKET_BYTES, PACKET_CHUNK_BYTES, to_packet
from ffp.sensor.registers import ADDRESS, NAME_BYTES, PRODUCT, SETTINGS, Register, Settings
from ffp.sensor.report import Report, Status, with_checksum
from hdl.link.i2c import I2cTarget
from hdl.report.outlets import MAX_BACKLOG
from sim.chips.i2c import FAST, STANDARD, I2cMaster, NoAcknowledge
from sim.testbenches.outlets_cases import (
    CLASS_NAMES,
    OutletsBench,
    bus_faults,
    every_form,
    outlets_harness,
    random_report,
)

SHORT_TIMEOUT_NS = 100_000
built = cache(outlets_harness)


def quick_harness():
    return built(48, 0x2A, SHORT_TIMEOUT_NS)


@pytest.fixture
def bench():
    """With one report published. `run` is short for `run_compiled`."""
    bench = OutletsBench(quick_harness())
    bench.run = bench.run_compiled
    bench.run(bench.load_names())
    bench.run(bench.publish(random_report(bench.random, 5)))
    bench.run(bench.next_line())
    return bench


def wait(clocks):
    yield clocks


def test_every_report_comes_out_in_every_form(bench):
    bench.run(every_form(bench, [0, 0, 1, 3, 4, 5, 8, 0]))


@pytest.mark.parametrize("timing", [STANDARD, FAST], ids=["100 kHz", "400 kHz"])
def test_both_speeds_work_at_the_specifications_limits_with_spikes(timing):
    bench = OutletsBench(built(), I2cMaster(timing, seed=1, spikes=0.9))
    bench.run_compiled(every_form(bench, [1, 2]))


@pytest.mark.slow
@pytest.mark.parametrize("clock_mhz", [48, 50, 72, 125])
def test_other_clocks_meet_the_specification(clock_mhz):
    bench = OutletsBench(built(clock_mhz), I2cMaster(seed=1, spikes=0.9))
    bench.run_compiled(every_form(bench, [8] * 4))


def test_faults_on_the_bus_leave_it_working(bench):
    bench.run(bus_faults(bench, 60, checked_bytes=7))


@pytest.mark.slow
def test_a_thousand_faults_on_the_bus_leave_it_working(bench):
    bench.run(bus_faults(bench, 1000))


def test_sda_is_let_go_after_25_to_35_ms_in_the_middle_of_a_byte():
    bench, master = OutletsBench(built()), I2cMaster()
    bench.run_compiled(bench.publish(random_report(bench.random)))

    def stop_in_a_zero():
        yield from master.start()
        yield from master.write_byte(ADDRESS << 1 | 1)
        yield from master.bit(1)
        return (yield from master.vanish(25_000_000, scl=0)), (yield from master.vanish(10_000_000, scl=0))

    assert bench.run_compiled(bench.on_bus(stop_in_a_zero())) == (True, False)


def test_it_answers_only_its_own_address_and_only_once_it_has_a_report():
    bench = OutletsBench(quick_harness())
    with pytest.raises(NoAcknowledge):
        bench.run_compiled(bench.read(1))
    bench.run_compiled(bench.publish(random_report(bench.random)))
    for other in (0, *(bench.address ^ 1 << bit for bit in range(7))):
        with pytest.raises(NoAcknowledge):
            bench.run_compiled(bench.on_bus(bench.master.write(other, b"")))
    bench.run_compiled(bench.write())


def test_another_targets_data_is_not_taken_for_its_address(bench):
    def to_another():
        yield from bench.master.start()
        acknowledged = []
        for byte in (0x20, bench.address << 1, Register.MODE, 0):
            acknowledged.append((yield from bench.master.write_byte(byte)))
        yield from bench.master.stop()
        return acknowledged

    assert bench.run(bench.on_bus(to_another())) == [False] * 4


def test_a_slow_read_has_one_frame_while_many_are_published(bench):
    def publish():
        while True:
            yield from bench.publish(random_report(bench.random, 4))

    bench.inputs["line_enable"] = 0
    bench.start(publish())
    for _ in range(3):
        first = len(bench.history) - 1
        packet = bench.run(bench.on_bus(bench.master.read(bench.address, PACKET_BYTES, pause_ns=2 * SHORT_TIMEOUT_NS)))
        assert packet in map(to_packet, bench.history[first : first + 2])
        assert len(bench.history) > first + 10


def test_more_goes_on_in_the_same_report_and_report_begins_the_newest(bench):
    expected, content = with_checksum(bench.history[0].to_bytes()), bench.run(bench.read(8, Register.REPORT))
    while len(content) < 256 + 20:
        bench.run(bench.publish(random_report(bench.random, 1)))
        content += bench.run(bench.read(bench.random.randint(1, 32), Register.MORE))
    assert content == expected.ljust(len(content), b"\0")
    assert bench.run(bench.read(28, Register.REPORT)) == bench.history[-1].to_bytes()


def test_a_program_for_the_person_sensor_always_reads_the_packet(bench):
    start = to_packet(bench.history[0])[:7]
    for register in range(1, 8):
        bench.run(bench.write(register, 1))
        assert bench.run(bench.read(7)) == start
    for register in (0, 1, 3, 7, ADDRESS, 0x83, 0xE0):  # some libraries cannot read without naming a register
        assert bench.run(bench.read(7, register)) == start
    bench.run(bench.read(1, Register.REPORT))
    assert bench.run(bench.read(7)) == start
    bench.run(bench.write(Register.MIRROR, 0))
    assert bench.run(bench.read(7)) == start
    assert bench.run(bench.read(300)) == to_packet(bench.history[0]).ljust(300, b"\0")
    assert (bench.settings, bench.shots) == (Settings(), 0)


def test_the_packet_can_be_read_in_two_chunks_as_the_maker_s_arduino_driver_does(bench):
    for _ in range(2):
        expected = to_packet(bench.history[-1])
        chunk = bench.run(bench.on_bus(bench.master.read(bench.address, PACKET_CHUNK_BYTES, stop=False)))
        bench.run(bench.publish(random_report(bench.random, 4)))
        assert chunk + bench.run(bench.read(PACKET_BYTES - PACKET_CHUNK_BYTES)) == expected


@pytest.mark.parametrize(
    ("register", "count", "stop"),
    [(0, 32, True), (0, 31, False), (0, 33, False), (Register.MIRROR, 32, False), (Register.NAME + 13, 16, False)],
)
def test_a_plain_read_after_any_other_begins_the_packet(bench, register, count, stop):
    bench.run(bench.write(register))
    bench.run(bench.on_bus(bench.master.read(bench.address, count, stop=stop)))
    assert bench.run(bench.read(7)) == to_packet(bench.history[0])[:7]


def test_a_register_that_is_named_between_the_chunks_is_read(bench):
    bench.run(bench.on_bus(bench.master.read(bench.address, PACKET_CHUNK_BYTES, stop=False)))
    assert bench.run(bench.read(8, Register.REPORT)) == bench.history[0].to_bytes()[:8]


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_takes_the_values_in_its_range(bench, name):
    register, highest = SETTINGS[name]
    for written, kept in ((highest, highest), (highest + 1, highest), (0, 0), (0x81, 0), (1, 1)):
        bench.run(bench.write(register, written, 0, 0))
        assert bench.settings == Settings(**{name: kept})
        if register >= Register.REPORT:
            assert bench.run(bench.read(1, register)) == bytes([kept])


def test_the_tables_give_the_settings_to_start_with(bench):
    settings = Settings(continuous=0, led=0, mirror=1, turns=2, least_confidence=77)
    bench.run(bench.write_tables([getattr(settings, name) for name in SETTINGS], START_SETTINGS))
    assert bench.settings == settings


def test_standby_lowers_the_pin_and_allows_single_shots(bench):
    assert bench.outputs["face_in_view"]
    bench.run(bench.write(Register.MODE, 0))
    for value in (0, 1):
        bench.run(bench.write(Register.SINGLE_SHOT, value))
    bench.run(bench.publish(random_report(bench.random, 1)))
    bench.run(bench.write(Register.MODE, 1))
    assert (bench.shots, bench.outputs["face_in_view"]) == (2, 0)


def test_it_gives_its_own_name_and_those_of_its_classes(bench):
    names = {Register.PRODUCT: PRODUCT} | {Register.NAME + n: CLASS_NAMES[n] for n in (0, 2, 3, 11, 31)}
    for register, name in names.items():
        assert bench.run(bench.read(NAME_BYTES, register)) == name.encode().ljust(NAME_BYTES, b"\0")


def test_garbage_in_the_tables_does_not_spoil_a_faults_report(bench):
    def write_garbage():
        for _ in range(8):
            yield from bench.write_tables(bench.random.choices(range(1 << 16), k=TABLE_WORDS))

    bench.start(write_garbage())
    for status in Status:
        report = Report(frame=status, status=status, size=(320, 240))
        bench.run(bench.publish(report))
        assert bench.run(bench.next_line()) == to_line(report, ())
    assert bench.run(bench.read(PACKET_BYTES)) == to_packet(report)


def test_a_slow_uart_loses_whole_lines_and_never_delays_i2c(bench):
    bench.longest_stall, began = 150, bench.clock
    for number in range(12):
        bench.run(bench.publish(replace(random_report(bench.random, 8), frame=number)))
    assert bench.clock - began < 12 * 40_000
    bench.longest_stall = 0
    bench.run(wait(30_000))
    frames = [parse_line(line)["frame"] for line in bytes(bench.received).splitlines()]
    assert 2 < len(frames) < 12
    assert bytes(bench.received) == b"".join(to_line(bench.history[1 + frame], CLASS_NAMES) for frame in frames)
    assert len(bench.received) > 2 * MAX_BACKLOG


def test_no_line_is_made_or_kept_while_a_host_has_the_uart(bench):
    bench.longest_stall = 2000
    bench.run(bench.publish(random_report(bench.random, 2)))
    bench.run(wait(10_000))
    bench.inputs["line_enable"], bench.longest_stall = 0, 0
    bench.run(bench.publish(random_report(bench.random, 2)))
    bench.inputs["line_enable"] = 1
    bench.received.clear()
    bench.run(bench.publish(report := random_report(bench.random, 1)))
    assert bench.run(bench.next_line()) == to_line(report, CLASS_NAMES)


def test_a_reserved_address_or_a_slow_clock_is_refused():
    with pytest.raises(FfpError, match="address"):
        I2cTarget(100_000_000, 0x78)
    with pytest.raises(FfpError, match="clock"):
        I2cTarget(12_000_000, ADDRESS)
