"""What the virtual board compiles: the design, any SDRAM and flash chips, and the flat ports that shim.cc drives."""

from typing import Any

from amaranth import Cat, DomainRenamer, EnableInserter, Module, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.frame_store import ADDRESS_BITS
from hdl.camera.ports import PIXEL_DOMAIN, VIDEO
from hdl.link.uart import Uart
from hdl.system import LEDS, System
from hdl.top import Top
from hdl.video.ports import VIDEO_DOMAIN
from sim.chips import flash, monitor
from sim.chips.sdram import WithSdram

# What the world does to a sensor's pins, and what it sees of them. The last two spoil the data that the flash sends.
SENSOR_INPUTS = data.StructLayout({"pull_scl": 1, "pull_sda": 1, "flash_low": 1, "flash_inverted": 1})
SENSOR_OUTPUTS = data.StructLayout({"pulls_sda": 1, "face": 1, "flash_selected": 1})


def on_enable(design: Any, domain: str, edge: Value) -> Any:
    """`design` with that domain's clock replaced by the system clock's edges on which `edge` is high."""
    return DomainRenamer({domain: "sync"})(EnableInserter({domain: edge})(design))


class Harness(wiring.Component):
    """A `System` is attached at its byte streams. A `Top` gets a serial adapter, whose bits last `divisor` clocks.

    The pixel clock's edges fall on the system clock's: on those with `pixel_edge`. A monitor's fall on those with
    `monitor_edge`.
    """

    def __init__(self, design: System | Top, lateness: int = 0) -> None:
        self.design, self.lateness = design, lateness
        super().__init__(
            {
                "offered": In(1),
                "request": In(8),
                "room": Out(1),
                "replied": Out(1),
                "reply": Out(8),
                "divisor": In(24),
                "busy": Out(1),
                "address": Out(ADDRESS_BITS),
                "read": Out(1),
                "write": Out(1),
                "written": Out(16),
                "word": In(32),
                "violation": Out(5),
                "leds": Out(len(LEDS)),
                "pixel_edge": In(1),
                "video": In(VIDEO.size),
                "sccb": Out(2),  # the board pulls the clock, and the data
                "camera_pulls": In(1),
                "to_sensor": In(SENSOR_INPUTS),
                "from_sensor": Out(SENSOR_OUTPUTS),
                "flash_address": Out(flash.ADDRESS_BITS),
                "flash_byte": In(8),
                "flash_violation": Out(range(len(flash.Rule) + 1)),
                "monitor_edge": In(1),
                "monitor": Out(32),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design, spec = self.design, self.design.spec
        board = self._with_sdram(m) if hasattr(design, "sdram") else design
        if spec.video:
            m.d.comb += self.monitor.eq(monitor.packed(design.video))
            board = on_enable(board, VIDEO_DOMAIN, self.monitor_edge)
        m.submodules.board = self._with_camera(m, board) if spec.camera else board
        if hasattr(design, "flash"):
            self._connect_sensor(m)
        if isinstance(design, Top):
            m.submodules.adapter = adapter = Uart(spec.start_divisor)
            requests, replies = adapter.port.send, adapter.port.received
            m.d.comb += [
                design.uart_rx.eq(adapter.tx),
                adapter.rx.eq(design.uart_tx),
                adapter.port.divisor.valid.eq(1),
                adapter.port.divisor.payload.eq(self.divisor),
                self.room.eq(requests.ready),
            ]
        else:
            requests, replies = design.serial.received, design.serial.send
            m.d.comb += [replies.ready.eq(1), self.room.eq(design.serial.room)]
        m.d.comb += [
            requests.valid.eq(self.offered),
            requests.payload.eq(self.request),
            self.replied.eq(replies.valid),
            self.reply.eq(replies.payload),
            self.leds.eq(design.leds),
            self.busy.eq(design.leds[LEDS.index("busy")]),
        ]
        return m

    def _connect_sensor(self, m: Module) -> None:
        design, world = self.design, self.to_sensor
        m.submodules.flash = chip = flash.FlashChip(design.spec.clock_hz)
        m.d.comb += [
            chip.select_n.eq(design.flash.select_n),
            chip.clock.eq(design.flash.clock),
            chip.data_in.eq(design.flash.data_out),
            design.flash.data_in.eq((chip.data_out & ~world.flash_low) ^ world.flash_inverted),
            chip.storage.byte.eq(self.flash_byte),
            self.flash_address.eq(chip.storage.address),
            self.flash_violation.eq(chip.violation),
            design.i2c.scl.eq(~world.pull_scl),
            design.i2c.sda.eq(~(world.pull_sda | design.i2c.pull_sda)),
            self.from_sensor.pulls_sda.eq(design.i2c.pull_sda),
            self.from_sensor.face.eq(design.face),
            self.from_sensor.flash_selected.eq(~design.flash.select_n),
        ]

    def _with_camera(self, m: Module, board: Any) -> Any:
        video, sccb = self.design.camera.video, self.design.camera.sccb
        m.d.comb += [
            video.eq(self.video),
            self.sccb.eq(Cat(sccb.pull_clock, sccb.pull_data)),
            sccb.data.eq(~(sccb.pull_data | self.camera_pulls)),
        ]
        return on_enable(board, PIXEL_DOMAIN, self.pixel_edge)

    def _with_sdram(self, m: Module) -> WithSdram:
        spec = self.design.spec
        assert spec.sdram
        board = WithSdram(self.design, spec.sdram, spec.clock_hz, lateness=self.lateness)
        m.d.comb += [
            self.address.eq(board.storage.address),
            self.read.eq(board.storage.read),
            self.write.eq(board.storage.write),
            self.written.eq(board.storage.write_data),
            board.storage.read_data.eq(self.word),
            self.violation.eq(board.violation),
        ]
        return board
