"""A bench with an I2C master on the sensor's outlets, and their tests that both simulators share."""

import random
from collections.abc import Iterable
from typing import TypeVar

from ffp.sensor.faces import NAMES
from ffp.sensor.line import to_line
from ffp.sensor.packet import PACKET_BYTES, to_packet
from ffp.sensor.registers import ADDRESS, MAX_CLASSES, NAME_BYTES, SETTINGS, Register, Settings
from ffp.sensor.report import MAX_FACES, Face, Report, Status, with_checksum
from hdl.link.i2c import TIMEOUT_NS
from hdl.report import Outlets
from hdl.report.ports import SETTINGS as SETTINGS_LAYOUT
from sim.chips.i2c import I2cMaster, Transfer, cut_short
from sim.testbenches.event_bench import EventBench, EventHarness, Process
from sim.testbenches.face_table_cases import END

Result = TypeVar("Result")

CLASS_NAMES = ("happy", "x", "fifteen_letters", "fröhlich", *(f"class{n}" for n in range(4, MAX_CLASSES)))


def outlets_harness(clock_mhz: int = 100, address: int = ADDRESS, timeout_ns: int = TIMEOUT_NS) -> EventHarness:
    outlets = Outlets(clock_mhz * 10**6, address, timeout_ns=timeout_ns)
    inputs = {"scl": outlets.i2c.scl, "sda": outlets.i2c.sda, "line_enable": outlets.line_enable}
    outputs = {name: getattr(outlets, name) for name in ("settings", "single_shot", "published", "face_in_view")}
    return EventHarness(outlets, outlets.report, outlets.line, inputs, outputs | {"pull_sda": outlets.i2c.pull_sda})


def random_report(rng: random.Random, count: int | None = None, classes: int = MAX_CLASSES) -> Report:
    width, height = size = rng.choice(((320, 240), (240, 320), (512, 512), (7, 1000)))

    def place(low: int, high: int) -> int:
        return rng.choice((low, high, rng.randint(low, high), rng.randint(low, high)))

    def face() -> Face:
        left, top = place(0, width - 1), place(0, height - 1)
        box = {"left": left, "top": top, "right": place(left + 1, width), "bottom": place(top + 1, height)}
        eyes = {
            f"{eye}_{axis}": place(0, end - 1)
            for eye in ("left", "right")
            for axis, end in zip("xy", size, strict=True)
        }
        percents = {"confidence": place(0, 100), "score": place(0, 100)}
        return Face(
            **box, **eyes, **percents, facing=place(0, 1), expression=rng.choice((place(0, 3), place(0, classes - 1)))
        )

    faces = tuple(face() for _ in range(rng.randint(0, MAX_FACES) if count is None else count))
    status = Status.OK if faces else rng.choice(list(Status))
    return Report(frame=rng.choice((place(0, 0xFFFF), 10_000, 101)), status=status, size=size, faces=faces)


class OutletsBench(EventBench):
    """`history` has each report that has been published, and `shots` counts the requests for a single frame."""

    def __init__(self, harness: EventHarness, master: I2cMaster | None = None, *, seed: int = 0) -> None:
        super().__init__(harness, seed=seed)
        self.master = master or I2cMaster(seed=seed, spikes=0.1)
        self.address, self.clock_hz = harness.block.address, harness.block.clock_hz
        self.history: list[Report] = []
        self.shots, self._master_sda = 0, 1
        self.inputs |= {"scl": 1, "sda": 1, "line_enable": 1}
        self.start(self._follow_outputs())

    def _follow_outputs(self) -> Process[None]:
        while True:
            self.inputs["sda"] = self._master_sda & 1 - self.outputs["pull_sda"]
            yield None
            self.shots += self.outputs["single_shot"]

    @property
    def settings(self) -> Settings:
        bits = SETTINGS_LAYOUT.from_bits(self.outputs["settings"])
        return Settings(**{name: bits[name] for name in SETTINGS})

    def load_names(self, names: Iterable[str] = CLASS_NAMES) -> Process[None]:
        yield from self.write_tables(b"".join(name.encode().ljust(NAME_BYTES, b"\0") for name in names), NAMES)

    def publish(self, report: Report) -> Process[None]:
        *body, last = report.to_bytes()
        yield from self.send([*body, END | last])
        yield from self.until(lambda: self.outputs["published"])
        self.history.append(report)

    def next_line(self) -> Process[bytes]:
        yield from self.until(lambda: ord("\n") in self.received)
        length = self.received.index(ord("\n")) + 1
        line, self.received[:length] = bytes(self.received[:length]), []
        return line

    def on_bus(self, transfer: Transfer[Result]) -> Process[Result]:
        owed = self.random.random()  # the part of a clock, so that edges come at every phase
        try:
            levels = next(transfer)
            while True:
                self._master_sda = levels.sda
                self.inputs |= {"scl": levels.scl, "sda": levels.sda & 1 - self.outputs["pull_sda"]}
                clocks, owed = divmod(owed + levels.nanoseconds * self.clock_hz / 1e9, 1)
                yield int(clocks)
                levels = transfer.send(bool(self.outputs["pull_sda"]))
        except StopIteration as stop:
            return stop.value

    def read(self, count: int, register: int | None = None) -> Process[bytes]:
        if register is None:
            return self.on_bus(self.master.read(self.address, count))
        repeated_start = self.random.random() < 0.5
        return self.on_bus(self.master.read_register(self.address, register, count, repeated_start=repeated_start))

    def write(self, *content: int) -> Process[None]:
        return self.on_bus(self.master.write(self.address, bytes(content)))


def every_form(bench: OutletsBench, counts: Iterable[int]) -> Process[None]:
    yield from bench.load_names()
    for count in counts:
        report = random_report(bench.random, count)
        yield from bench.publish(report)
        expected = with_checksum(report.to_bytes())
        assert (yield from bench.read(len(expected) + 1, Register.REPORT)) == expected + b"\0"
        assert (yield from bench.read(PACKET_BYTES + 1)) == to_packet(report) + b"\0"
        assert (yield from bench.next_line()) == to_line(report, CLASS_NAMES)
        assert bench.outputs["face_in_view"] == (count > 0)


def bus_faults(bench: OutletsBench, faults: int, checked_bytes: int = PACKET_BYTES) -> Process[None]:
    """A transfer breaks off anywhere, or noise takes its place. The bus must come free, and the next read be right."""
    rng, master, address = bench.random, bench.master, bench.address
    timeout_ns = bench.harness.block.timeout_ns
    bench.inputs["line_enable"] = 0
    for fault in range(faults):
        if fault % 8 == 0:
            yield from bench.publish(random_report(rng, rng.randint(1, 4)))
        if rng.random() < 0.2:
            for _ in range(rng.randrange(60)):
                bench.inputs |= {"scl": rng.getrandbits(1), "sda": rng.getrandbits(1)}
                yield rng.choice((1, 8, 30, 100))
        else:
            transfers = master.read(address, 7), master.read(address, 2), master.write(address, bytes([0x02, 0x01]))
            yield from bench.on_bus(cut_short(rng.choice(transfers), rng.randrange(1, rng.choice((200, 450)))))

        if rng.random() < 0.5:
            yield from bench.on_bus(master.vanish(2000, scl=rng.getrandbits(1)))
            yield from bench.on_bus(master.vanish(2000))
            yield from bench.on_bus(master.clear_bus())
        else:
            assert not (yield from bench.on_bus(master.vanish(timeout_ns + 2000))), "the target holds the bus"
        assert (yield from bench.read(checked_bytes)) == to_packet(bench.history[-1])[:checked_bytes]
        assert bench.settings == Settings()
