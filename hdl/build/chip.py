"""The top level inside a real chip: the PLL, the reset and the I/O cells around it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from amaranth import ClockDomain, Elaboratable, Module, Signal
from amaranth.hdl import IOPort
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer

from boards.board import PULL_UP, SDRAM_PINS, TIE_HIGH, Board
from ffp import ov7670
from ffp.errors import FfpError
from hdl.camera.ports import PIXEL_DOMAIN
from hdl.top import Top

MIN_CLOCK_MHZ, MAX_CLOCK_MHZ = 10, 143  # the fastest is the SDRAM's limit
_CLOCK_TOLERANCE = 1e-3
SDRAM_OUTPUTS = tuple(name for name in SDRAM_PINS if name not in ("clk", "dq"))

IoCell: TypeAlias = io.Buffer | io.FFBuffer | io.DDRBuffer


@dataclass(frozen=True)
class Clocks:
    """What the PLL makes: the system clock, and the SDRAM's copy of it, `sdram_lag` of a period later.

    A camera's clock is a third output, as near to `camera_mhz` as the PLL can come from below.
    """

    oscillator_mhz: float
    mhz: float
    sdram_lag: float
    camera_mhz: float | None = None

    @classmethod
    def of(cls, board: Board) -> "Clocks":
        if not MIN_CLOCK_MHZ <= board.clock_mhz <= MAX_CLOCK_MHZ:
            raise FfpError(f"the clock must be from {MIN_CLOCK_MHZ} to {MAX_CLOCK_MHZ} MHz, not {board.clock_mhz:g}")
        period = 1000 / board.clock_mhz
        if board.sdram and not -period < board.sdram_phase_ns <= 0:
            raise FfpError(
                f"the SDRAM's phase must be 0 or less than a period ({period:.3g} ns) before it, "
                f"not {board.sdram_phase_ns:g} ns"
            )
        camera_mhz = ov7670.CLOCK_HZ / 1e6 if board.has_camera else None
        return cls(board.oscillator_mhz, board.clock_mhz, board.sdram_phase_ns / period % 1, camera_mhz)

    def require_near(self, nearest_mhz: float) -> None:
        if abs(nearest_mhz / self.mhz - 1) > _CLOCK_TOLERANCE:
            raise FfpError(f"the PLL cannot make {self.mhz:g} MHz: the nearest is --clock {nearest_mhz:.5g}")


def port_pins(board: Board) -> dict[str, str]:
    """The package pin of each port bit, by the name that constraint files know it by."""
    return {
        f"{port}[{bit}]" if len(pins.split()) > 1 else port: pin
        for port, pins in board.used_pins.items()
        for bit, pin in enumerate(pins.split())
    }


def is_pulled_up(port: str) -> bool:
    """Whether the pin must idle high while nothing is attached to it."""
    return port in ("reset_n", "uart_rx", "camera_siod") or port.startswith(PULL_UP)


class Chip(Elaboratable):
    """Joins `top` to a real chip's pins, and holds it in reset until the PLL locks and while the reset key is down.

    `ports` has a port for each of the board's pins. Those of the SDRAM pass through one register, in the I/O cell.

    The platform supplies `get_pll(clocks, oscillator, system, sdram, camera, locked)`, or
    `get_pad_pll(clocks, pin, system, locked)` if its PLL has no clock for an SDRAM, and the I/O cells.
    """

    def __init__(self, top: Top, board: Board) -> None:
        self.top, self.clocks, self.has_sdram = top, Clocks.of(board), bool(board.sdram)
        self.ports = {name: IOPort(len(pins.split()), name=name) for name, pins in board.used_pins.items()}
        for name in (*SDRAM_OUTPUTS, "dq") if self.has_sdram else ():
            needed = len(top.sdram.dq_in if name == "dq" else getattr(top.sdram, name))
            given = len(self.ports[f"sdram_{name}"])
            if needed != given:
                raise FfpError(f"{board.name}: sdram_{name} needs {needed} pins, not {given}")
        if board.has_camera and len(self.ports["camera_data"]) != len(top.camera.video.data):
            raise FfpError(f"{board.name}: the camera's data needs {len(top.camera.video.data)} pins")

    def elaborate(self, platform: Any) -> Module:  # each family's platform has its own class
        m = Module()
        m.submodules.design = top = self.top
        # An I/O cell's register has no synchronous reset, so the pins have a domain without one.
        m.domains.sync = sync = ClockDomain()
        m.domains.pins = pins = ClockDomain(reset_less=True)
        m.domains.sdram = sdram = ClockDomain(reset_less=True)

        def cell(kind: type[IoCell], direction: str, name: str, **domains: str) -> IoCell:
            m.submodules[f"{name}_cell"] = buffer = kind(direction, io.SingleEndedPort(self.ports[name]), **domains)
            return buffer

        locked = Signal()
        running = Signal()
        resetting = Signal(init=1)
        xclk = Signal()
        if hasattr(platform, "get_pad_pll"):
            m.submodules.pll = platform.get_pad_pll(self.clocks, self.ports["oscillator"], sync.clk, locked)
        else:
            oscillator = cell(io.Buffer, "i", "oscillator").i
            m.submodules.pll = platform.get_pll(self.clocks, oscillator, sync.clk, sdram.clk, xclk, locked)
        m.submodules.reset = FFSynchronizer(locked & cell(io.Buffer, "i", "reset_n").i, running, o_domain="pins")
        m.d.pins += resetting.eq(~running)
        m.d.comb += [pins.clk.eq(sync.clk), sync.rst.eq(resetting)]

        if self.has_sdram:
            # Through a DDR cell the clock takes as long to reach its pin as the data does.
            m.d.comb += cell(io.DDRBuffer, "o", "sdram_clk", o_domain="sdram").o.eq(0b01)
            for name in SDRAM_OUTPUTS:
                m.d.comb += cell(io.FFBuffer, "o", f"sdram_{name}", o_domain="pins").o.eq(getattr(top.sdram, name))
            dq = cell(io.FFBuffer, "io", "sdram_dq", i_domain="pins", o_domain="pins")
            m.d.comb += [dq.o.eq(top.sdram.dq_out), dq.oe.eq(top.sdram.dq_enable), top.sdram.dq_in.eq(dq.i)]
        if self.clocks.camera_mhz:
            self._wire_camera(m, cell, xclk)
        m.d.comb += [
            top.uart_rx.eq(cell(io.Buffer, "i", "uart_rx").i),
            cell(io.Buffer, "o", "uart_tx").o.eq(top.uart_tx),
            cell(io.Buffer, "o", "leds").o.eq(top.leds),
        ]
        for name in self.ports:
            if name.startswith(TIE_HIGH):
                m.d.comb += cell(io.Buffer, "o", name).o.eq(-1)
            elif name.startswith(PULL_UP):
                cell(io.Buffer, "i", name)  # the constraints add the resistor
        return m

    def _wire_camera(self, m: Module, cell: Callable[..., IoCell], xclk: Signal) -> None:
        video, sccb = self.top.camera.video, self.top.camera.sccb
        pixel, outgoing = ClockDomain(PIXEL_DOMAIN, reset_less=True), ClockDomain("xclk", reset_less=True)
        m.domains += [pixel, outgoing]
        siod = cell(io.Buffer, "io", "camera_siod")
        m.d.comb += [
            outgoing.clk.eq(xclk),
            cell(io.DDRBuffer, "o", "camera_xclk", o_domain="xclk").o.eq(0b01),
            pixel.clk.eq(cell(io.Buffer, "i", "camera_pclk").i),
            *(video[name].eq(cell(io.Buffer, "i", f"camera_{name}").i) for name in ("data", "href", "vsync")),
            cell(io.Buffer, "o", "camera_sioc").o.eq(~sccb.pull_clock),
            siod.o.eq(0),
            siod.oe.eq(sccb.pull_data),
            sccb.data.eq(siod.i),
        ]
