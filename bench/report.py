"""The size, clock and delay of the blocks that turn a detect job's result into the sensor's I2C registers and lines."""

import json
import random
import tempfile
from dataclasses import replace
from pathlib import Path

from amaranth import Cat, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.arguments import ArgumentParser
from ffp.detector.square import Square
from ffp.sensor.registers import Settings
from hdl.build.ecp5.cells import Ecp5Platform
from hdl.report import FaceTable, Outlets
from hdl.tools import run_tool, run_yosys, yowasp
from hdl.verilog import to_rtlil
from sim.testbenches.event_bench import EventBench, EventHarness
from sim.testbenches.face_table_cases import END, random_detections, random_outputs, random_tables, result_of

CLOCK_MHZ = 100


class Joined(wiring.Component):
    """Both blocks, as the sensor joins them."""

    def __init__(self) -> None:
        self.table, self.outlets = FaceTable(), Outlets(CLOCK_MHZ * 10**6)
        super().__init__({"tables": self.table.signature.members["tables"]})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.table, m.submodules.outlets = table, outlets = self.table, self.outlets
        wiring.connect(m, table.report, outlets.report)
        for block in (table, outlets):
            wiring.connect(m, wiring.flipped(self.tables), block.tables)
        m.d.comb += table.least_confidence.eq(outlets.settings.least_confidence)
        return m


class Registered(wiring.Component):
    """With a register on every port, so that the paths through the ports are timed too."""

    def __init__(self) -> None:
        self.joined = joined = Joined()
        table, outlets, i2c = joined.table, joined.outlets, joined.outlets.i2c
        streams = (Cat(port.valid, port.payload) for port in (joined.tables, table.result))
        self.driven = Cat(*streams, table.frame, i2c.scl, i2c.sda, outlets.line.ready, outlets.line_enable)
        levels = outlets.settings, outlets.single_shot, outlets.face_in_view, table.broken, table.threshold
        self.watched = Cat(
            *map(Value.cast, levels), table.result.ready, i2c.pull_sda, outlets.line.valid, outlets.line.payload
        )
        super().__init__({"inputs": In(len(self.driven)), "outputs": Out(len(self.watched))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.joined = self.joined
        m.d.sync += [self.driven.eq(self.inputs), self.outputs.eq(self.watched)]
        return m


def print_delays() -> None:
    joined, rng, tables = Joined(), random.Random(0), random_tables()
    inputs, outputs = {"frame": joined.table.frame}, {"published": joined.outlets.published}
    bench = EventBench(EventHarness(joined, joined.table.result, joined.outlets.line, inputs, outputs))
    bench.inputs["frame"] = joined.table.frame.shape().const({"width": 320, "height": 240}).as_bits()
    bench.run_compiled(bench.write_tables(tables.words(Settings())))
    for count in (0, 1, 4, 8):
        places = [(16 * (40 + 80 * (n % 4)), 16 * (60 + 120 * (n // 4))) for n in range(count)]
        faces = [
            replace(face, square=Square(place, place), size=(16 * 60, 16 * 75))
            for face, place in zip(random_detections(rng, count, (320, 240)), places, strict=True)
        ]
        bench.run_compiled(bench.send(result_of(faces, random_outputs(rng, tables, count))))
        began = bench.clock
        bench.run_compiled(bench.send([END]))
        bench.run_compiled(bench.until(lambda: bench.outputs["published"]))
        print(f"{count} faces: readable {bench.clock - began:,} clocks after the result's end")
        bench.run_compiled(bench.until(lambda: ord("\n") in bench.received))
        bench.received.clear()


def print_route() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, design = Path(name), Registered()
        (folder / "top.il").write_text(to_rtlil(design, platform=Ecp5Platform()), encoding="utf-8")
        run_yosys("read_rtlil top.il; synth_ecp5 -top top -json top.json", folder)
        options = f"--25k --package CABGA381 --speed 6 --freq {CLOCK_MHZ} --json top.json --report report.json"
        run_tool([*yowasp("nextpnr-ecp5"), *options.split()], step="Routing", log=folder / "nextpnr.log")
        report = json.loads((folder / "report.json").read_bytes())
    used = {name: cells["used"] for name, cells in report["utilization"].items()}
    registers = used["TRELLIS_FF"] - len(design.driven) - len(design.watched)
    (clock,) = report["fmax"].values()
    print(f"ECP5 25F, speed 6: {used['TRELLIS_COMB']:,} LUTs, {registers:,} registers, {used['DP16KD']} RAM blocks")
    print(f"{used['MULT18X18D']} multipliers, {clock['achieved']:.0f} MHz")


if __name__ == "__main__":
    ArgumentParser(description=__doc__).parse_args()
    print_delays()
    print_route()
