import json
import random
from dataclasses import replace

import pytest
from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from boards import load_board
from ffp.sdram import SdramSpec
from hdl.build.netlist import Netlist
from hdl.build.ram_tiling import BLOCK_18K
from hdl.camera.ports import CAMERA_PINS
from hdl.memory.ports import sdram_pins
from hdl.pipeline import register
from hdl.ram import Ram
from hdl.sensor import SENSOR_PINS
from hdl.tools import run_yosys
from hdl.verilog import to_rtlil


class SmallTop(wiring.Component):
    """The top level's ports around a ROM, a true dual-port RAM and a multiplier."""

    cores = ("small",)

    def __init__(self, first_word=1, depth=512, slow=False, board=None):
        """With a `board` that has a sensor and video, it has all of their ports too."""
        self.depth, self.slow, self.board = depth, slow, board
        self.words = list(range(first_word, first_word + 300))
        sdram = sdram_pins(SdramSpec(**(board.sdram if board else {})))
        members = {"uart_rx": In(1), "uart_tx": Out(1), "sdram": Out(sdram), "leds": Out(3)}
        if board:
            dvi = {"symbols": Out(10).array(3)}
            vga = {"red": Out(8), "green": Out(8), "blue": Out(8), "hsync_n": Out(1), "vsync_n": Out(1)}
            video = wiring.Signature(dvi if board.monitor == "dvi" else vga)
            members |= {"camera": Out(CAMERA_PINS), "video": Out(video), **SENSOR_PINS}
        super().__init__(members)

    def elaborate(self, platform):
        m = Module()
        m.submodules.rom = rom = Ram(32, 300, name="my table", init=self.words)
        m.submodules.ram = ram = Ram(18, self.depth, name="shared", read_ports=2)
        count, pins = Signal(range(self.depth)), self.sdram
        m.d.sync += [
            count.eq(count + register(m, "step", self.uart_rx)),
            self.uart_tx.eq(count[8]),
            self.leds.eq(count),
        ]
        left, right = (register(m, f"factor{number}", port.data) for number, port in enumerate(ram.read))
        m.d.comb += [
            rom.read[0].address.eq(count),
            ram.read[0].address.eq(count),
            ram.read[1].address.eq(count[::-1]),
            ram.write.data.eq(pins.dq_in),
            ram.write.enable.eq(count[0]),
            Cat(pins.cke, pins.cs_n, pins.ras_n, pins.cas_n, pins.we_n, pins.ba, pins.a, pins.dqm).eq(rom.read[0].data),
            pins.dq_enable.eq(count[1]),
            pins.dq_out.eq(register(m, "product", (left * right)[:18] * left * right if self.slow else left * right)),
        ]
        if self.board:
            self._use_the_sensor_s_pins(m, count)
        return m

    def _use_the_sensor_s_pins(self, m, count):
        pixel_sum, screen = Signal(10), Signal(30)
        m.d.pixel += pixel_sum.eq(pixel_sum + self.camera.video.as_value())
        m.d.video += screen.eq(screen + 12345)
        inputs = Cat(self.flash.data_in, self.i2c.scl, self.i2c.sda, self.camera.sccb.data, pixel_sum[-1])
        sccb, flash = self.camera.sccb, self.flash
        outputs = Cat(flash.select_n, flash.clock, flash.data_out, self.i2c.pull_sda, sccb.pull_clock, sccb.pull_data)
        m.d.sync += [outputs.eq(count ^ inputs), self.face.eq(inputs.xor())]
        m.d.comb += Cat(pin for _, _, pin in self.video.signature.flatten(self.video)).eq(screen)


@pytest.fixture(scope="session")
def small_top():
    return SmallTop


@pytest.fixture(scope="session")
def board_with():
    return lambda name, **changes: replace(load_board(name), **changes)


@pytest.fixture
def roms_both_ways(tmp_path):
    """The netlist of one full block of each width from `platform`, as `oursN`, and one that Yosys infers, `theirsN`."""

    def netlist(platform, synthesis, widths):
        m, ports, rng = Module(), [], random.Random(0)
        for width in widths:
            depth = BLOCK_18K[width]
            init = [rng.getrandbits(width) for _ in range(depth)]
            ram = Ram(width, depth, name="ours", latency=1, init=init)
            memory = Memory(shape=width, depth=depth, init=init)
            m.submodules += [ram, memory]
            read, address = memory.read_port(), Signal(range(depth), name=f"address{width}")
            ours, theirs = Signal(width, name=f"ours{width}"), Signal(width, name=f"theirs{width}")
            m.d.comb += [ram.read[0].address.eq(address), read.addr.eq(address)]
            m.d.comb += [ours.eq(ram.read[0].data), theirs.eq(read.data)]
            ports += [address, ours, theirs]
        (tmp_path / "x.il").write_text(to_rtlil(m, platform=platform, ports=ports))
        mapping = f"{synthesis} -top top -run :map_ffram; opt_clean; blackbox =A:whitebox"
        run_yosys(f"read_rtlil x.il; {mapping}; write_json x.json", tmp_path)
        return Netlist(json.loads((tmp_path / "x.json").read_text())["modules"]["top"])

    return netlist
