"""Faults on the I2C bus. None may give a wrong report that passes its checksum, or harm the next read."""

import contextlib

import numpy as np

from ffp.sensor.registers import ADDRESS, Register
from ffp.sensor.report import CHECKSUM_BYTES, HEADER, Report, checksum, report_bytes
from hdl.link.i2c import TIMEOUT_NS
from sim.board.sensor_rig import read_report
from sim.chips.i2c import FAST, STANDARD, I2cError, I2cMaster, Levels, NoAcknowledge, Transfer, cut_short
from sim.faults.judge import MOST_FACES, Judge

_READ_BYTES = report_bytes(MOST_FACES) + CHECKSUM_BYTES
_LEVELS_A_BYTE = 40  # that a master yields, at the least


def _master(rng: np.random.Generator, spikes: float = 0) -> I2cMaster:
    return I2cMaster(STANDARD if rng.random() < 0.1 else FAST, seed=int(rng.integers(1 << 32)), spikes=spikes)


def _reading(master: I2cMaster, count: int = _READ_BYTES) -> Transfer[bytes]:
    return master.read_register(ADDRESS, Register.REPORT, count)


def _judge_bytes(judge: Judge, content: bytes) -> bool:
    """Whether they start with a report that passes its checksum, which must then be right."""
    content = content[: report_bytes(HEADER.from_bytes(content[: HEADER.size])["count"]) + CHECKSUM_BYTES]
    if passes := not checksum(content):
        judge.judge(Report.from_bytes(content[:-CHECKSUM_BYTES]).describe(judge.sensor.names))
    return passes


def _read_afresh(judge: Judge, *, clear: bool = True) -> None:
    """A new master reads a report, after the specification's remedy for a stuck bus."""
    master = I2cMaster()
    judge.run(0)
    held = judge.board.i2c(master.vanish(FAST.period))
    if clear:
        judge.board.i2c(master.clear_bus())
    elif held:
        raise AssertionError("the sensor still holds SDA low")
    if judge.judge(read_report(judge.board, master).describe(judge.sensor.names)) is None:
        raise AssertionError("a fault on the bus stopped the sensor")


def spikes(judge: Judge, rng: np.random.Generator) -> None:
    """Of 50 ns on both lines, all through a read, which they must not harm."""
    judge.judge(read_report(judge.board, _master(rng, spikes=0.3)).describe(judge.sensor.names))


def long_glitch(judge: Judge, rng: np.random.Generator) -> None:
    """One line is inverted for longer than the filter hides, which makes a false clock, bit, START or STOP."""

    def glitched(transfer: Transfer[bytes]) -> Transfer[bytes]:
        before, on_scl = int(rng.integers(_LEVELS_A_BYTE * rng.choice([4, 30]))), int(rng.integers(2))
        try:
            levels = next(transfer)
            while True:
                if not before:
                    yield Levels(levels.scl ^ on_scl, levels.sda ^ 1 - on_scl, int(rng.integers(100, 1500)))
                before, levels = before - 1, transfer.send((yield levels))
        except StopIteration as finished:
            return finished.value

    with contextlib.suppress(I2cError, NoAcknowledge):
        _judge_bytes(judge, judge.board.i2c(glitched(_reading(_master(rng)))))
    _read_afresh(judge)


def abandoned(judge: Judge, rng: np.random.Generator) -> None:
    """The master stops at any moment of a transfer, and another takes its place."""
    master = _master(rng)
    judge.board.i2c(cut_short(_reading(master), int(rng.integers(_LEVELS_A_BYTE * 12))))
    judge.board.i2c(master.vanish(int(rng.integers(1000, 200_000)), scl=int(rng.integers(2))))
    _read_afresh(judge)


def left_holding(judge: Judge, rng: np.random.Generator) -> None:
    """The master stops while the sensor holds SDA low, and nobody clears the bus."""
    master = _master(rng)
    transfer = _reading(master)

    def until_held() -> Transfer[None]:
        levels, early = next(transfer), int(rng.integers(_LEVELS_A_BYTE * 8))
        while not ((pulled := (yield levels)) and levels.scl and early < 0):
            levels, early = transfer.send(pulled), early - 1

    judge.board.i2c(until_held())
    judge.run(1.1 * TIMEOUT_NS * 1e-9)
    _read_afresh(judge, clear=False)


def noise(judge: Judge, rng: np.random.Generator) -> None:
    """Both lines take random levels, from some moment of a transfer on."""

    def levels() -> Transfer[None]:
        yield from cut_short(_reading(_master(rng)), int(rng.integers(_LEVELS_A_BYTE * 6)))
        for scl, sda, nanoseconds in rng.integers((0, 0, 20), (2, 2, 2000), (200, 3)).tolist():
            yield Levels(scl, sda, nanoseconds)

    judge.board.i2c(levels())
    _read_afresh(judge)


def other_address(judge: Judge, rng: np.random.Generator) -> None:
    """Bytes that would put the sensor in standby go to an address that differs in one bit."""
    master = _master(rng)
    judge.board.i2c(master.start())
    for byte in ((ADDRESS ^ 1 << int(rng.integers(7))) << 1, ADDRESS << 1, Register.MODE, 0):
        if judge.board.i2c(master.write_byte(byte)):
            raise AssertionError("the sensor acknowledged a byte for another address")
    judge.board.i2c(master.stop())
    _read_afresh(judge, clear=False)


def slow_read(judge: Judge, rng: np.random.Generator) -> None:
    """The master pauses between bytes, so that newer frames are published during its read."""
    master = _master(rng)
    judge.board.i2c(master.write(ADDRESS, bytes([Register.REPORT])))
    if not _judge_bytes(judge, judge.board.i2c(master.read(ADDRESS, _READ_BYTES, pause_ns=60_000))):
        raise AssertionError("a slow read mixed two reports")
