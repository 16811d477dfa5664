"""The top level inside a real chip: the PLLs, the reset and the I/O cells around it."""

from typing import Any, TypeAlias

from amaranth import C, ClockDomain, Elaboratable, Module, Signal, Value
from amaranth.build.res import PortMetadata
from amaranth.hdl import IOPort
from amaranth.lib import io, wiring
from amaranth.lib.cdc import FFSynchronizer

from boards.board import PORTS, PULL_UP, TIE_HIGH, Board
from ffp.errors import FfpError
from hdl.build.catalogue import Pin
from hdl.build.clocks import DVI_RATIO, Clocks, Pll
from hdl.build.flash_rom import FlashRom
from hdl.build.pinout import pinout
from hdl.build.ram_tiling import padded
from hdl.camera.ports import PIXEL_DOMAIN
from hdl.top import Top

IoCell: TypeAlias = io.Buffer | io.FFBuffer | io.DDRBuffer

_SDRAM_OUTPUTS = [port.removeprefix("sdram_") for port in PORTS["sdram"] if port not in ("sdram_clk", "sdram_dq")]
_PULLED_UP = ("uart_rx", "camera_siod", "i2c_scl", "i2c_sda", "flash_cipo")  # to idle high while nothing is attached
_HELD_HIGH = (TIE_HIGH, "flash_wp_n", "flash_hold_n")
_CLOCK_SYMBOL = C(0b0000011111, 10)  # DVI's fourth lane


class Chip(Elaboratable):
    """Joins `top` to a real chip's pins, and holds it in reset until the PLL locks and while the reset key is down.

    The SDRAM's pins pass through one register, in the I/O cell where the family has one. `image` is the sensor's, and
    goes into a ROM if the board has no flash for it. It is elaborated with a `ChipPlatform`.
    """

    def __init__(self, top: Top, board: Board, image: bytes = b"") -> None:
        self.top, self.board, self.image = top, board, image
        self.clocks, self.pins = Clocks.of(board), pinout(board)

    def elaborate(self, platform: Any) -> Module:  # each family's platform has its own class
        self._m = m = Module()
        self._platform = platform
        m.submodules.design = top = self.top
        # An I/O cell's register has no synchronous reset, so the pins have a domain without one.
        m.domains.sync = sync = ClockDomain()
        m.d.comb += self._clock("pins").eq(sync.clk)

        oscillator = self._port("oscillator")
        platform.add_clock_constraint(oscillator.io, 1e6 * self.clocks.oscillator_mhz)
        source = oscillator.io if platform.pll_takes_pin else self._cell("oscillator", "i", port=oscillator).i
        locked = Signal()
        m.submodules.pll = platform.get_pll(
            Pll(
                oscillator=source,
                oscillator_mhz=self.clocks.oscillator_mhz,
                mhz=self.clocks.mhz,
                clock=sync.clk,
                locked=locked,
                shifted=self._wire_sdram() if self.board.sdram else None,
                lag=self.clocks.sdram_lag,
                slow=self._wire_camera() if self.board.has_camera else None,
                slow_mhz=self.clocks.camera_mhz or 0,
            )
        )
        may_run = locked & (self._wire_sensor() if self.board.has_sensor else 1)
        if "reset_n" in self.pins:
            may_run &= self._cell("reset_n", "i").i
        running, resetting = Signal(), Signal(init=1)
        m.submodules.reset = FFSynchronizer(may_run, running, o_domain="pins")
        m.d.pins += resetting.eq(~running)
        m.d.comb += [sync.rst.eq(resetting), top.uart_rx.eq(self._cell("uart_rx", "i").i)]
        self._drive("uart_tx", top.uart_tx)
        if self.board.has_video:
            self._wire_video(source)
        for port, pins in self.pins.items():
            if port == "leds" or port.startswith(_HELD_HIGH):
                m.d.comb += self._cell(port, "o", width=len(pins)).o.eq(top.leds if port == "leds" else -1)
            elif port.startswith(PULL_UP):
                self._cell(port, "i", width=len(pins))  # the constraints add the resistor
        return m

    def _clock(self, name: str) -> Signal:
        """Of a new domain with no reset."""
        self._m.domains += (domain := ClockDomain(name, reset_less=True))
        return domain.clk

    def _port(self, name: str, width: int = 1) -> io.SingleEndedPort | io.DifferentialPort:
        pins = self.pins.get(name) or [Pin("")] * width  # inside the package, where the tools know its place
        if len(pins) != width:
            raise FfpError(f"{self.board.name}: {name} needs {width} pin{'s' * (width > 1)}, not {len(pins)}")
        pulled_up = name in _PULLED_UP or name.startswith(PULL_UP)
        if name == "reset_n":  # unless the key drives it high, or its I/O standard may have no resistor
            plain = self._platform.plain_pin
            pulled_up = not pins[0].inverted and {**plain, **pins[0].settings}.items() >= plain.items()

        def io_port(name: str, side: str) -> IOPort:
            settings = [self._platform.pin_settings(name, pin.settings, pulled_up=pulled_up) for pin in pins]
            places = [PortMetadata(getattr(pin, side), each) for pin, each in zip(pins, settings, strict=True)]
            return IOPort(len(pins), name=self._platform.port_name(name), metadata=places)

        positive, invert = io_port(name, "location"), [pin.inverted for pin in pins]
        if pins[0].negative:
            return io.DifferentialPort(positive, io_port(f"{name[:-1]}n", "negative"), invert=invert)
        return io.SingleEndedPort(positive, invert=invert)

    def _cell(
        self,
        name: str,
        direction: str,
        kind: type[IoCell] = io.Buffer,
        *,
        width: int = 1,
        port: io.PortLike | None = None,
        **domains: str,
    ) -> IoCell:
        self._m.submodules[f"{name}_cell"] = cell = kind(
            direction, self._port(name, width) if port is None else port, **domains
        )
        return cell

    def _drive(self, name: str, value: Value, domain: str = "") -> None:
        """Through a register in `domain`, if that is given."""
        kind, domains = (io.FFBuffer, {"o_domain": domain}) if domain else (io.Buffer, {})
        self._m.d.comb += self._cell(name, "o", kind, width=len(value), **domains).o.eq(value)

    def _send_clock(self, name: str) -> Signal:
        """The clock to drive. Through a DDR cell it takes as long to reach its pin as data does."""
        self._m.d.comb += self._cell(name, "o", io.DDRBuffer, o_domain=name).o.eq(0b01)
        return self._clock(name)

    def _open_drain(self, name: str, pull_low: Value) -> Value:
        cell = self._cell(name, "io")
        self._m.d.comb += [cell.o.eq(0), cell.oe.eq(pull_low)]
        return cell.i

    def _wire_sdram(self) -> Signal:
        sdram = self.top.sdram
        for name in _SDRAM_OUTPUTS:
            value, pins = getattr(sdram, name), self.pins.get(f"sdram_{name}", ())
            if name in ("a", "ba") and len(pins) > len(value):  # the board is wired for a larger chip
                value = padded(value, len(pins))
            self._drive(f"sdram_{name}", value, "pins")
        dq = self._cell("sdram_dq", "io", io.FFBuffer, width=len(sdram.dq_in), i_domain="pins", o_domain="pins")
        self._m.d.comb += [dq.o.eq(sdram.dq_out), dq.oe.eq(sdram.dq_enable), sdram.dq_in.eq(dq.i)]
        return self._send_clock("sdram_clk")

    def _wire_camera(self) -> Signal:
        video, sccb, pclk = self.top.camera.video, self.top.camera.sccb, self._port("camera_pclk")
        self._platform.add_clock_constraint(pclk.io, 1e6 * (self.clocks.camera_mhz or 0))
        self._m.d.comb += [
            self._clock(PIXEL_DOMAIN).eq(self._cell("camera_pclk", "i", port=pclk).i),
            *(
                video[name].eq(self._cell(f"camera_{name}", "i", width=len(video[name])).i)
                for name in ("data", "href", "vsync")
            ),
            sccb.data.eq(self._open_drain("camera_siod", sccb.pull_data)),
        ]
        self._drive("camera_sioc", ~sccb.pull_clock)
        return self._send_clock("camera_xclk")

    def _wire_sensor(self) -> Value:
        """Gives whether the flash can be read yet."""
        m, i2c, flash = self._m, self.top.i2c, self.top.flash
        m.d.comb += [i2c.scl.eq(self._cell("i2c_scl", "i").i), i2c.sda.eq(self._open_drain("i2c_sda", i2c.pull_sda))]
        self._drive("face", self.top.face)
        if self.board.flash_offset is None:
            m.submodules.image = rom = FlashRom(self.image)
            wiring.connect(m, flash, rom.pins)
            return C(1)
        self._drive("flash_cs_n", flash.select_n)
        self._drive("flash_copi", flash.data_out)
        m.d.comb += flash.data_in.eq(self._cell("flash_cipo", "i").i)
        if "flash_clk" in self.pins:
            self._drive("flash_clk", flash.clock)
            return C(1)
        flash_ready = Signal()
        m.submodules.flash_clock = self._platform.get_flash_clock(flash.clock, flash_ready)
        return flash_ready

    def _wire_video(self, oscillator: Value) -> None:
        m, video, clocks = self._m, self.top.video, self.clocks
        pixels, video_locked = self._clock("video"), Signal()
        outputs: dict[str, Any] = {"mhz": clocks.video_mhz, "clock": pixels}
        if clocks.dvi_mhz:
            outputs = {"mhz": clocks.dvi_mhz, "clock": self._clock("dvi"), "slow": pixels, "slow_ratio": DVI_RATIO}
            symbols = [*video.symbols, _CLOCK_SYMBOL]
            lanes = [self._port("dvi_p", len(symbols))]
            lanes += [~self._port("dvi_n", len(symbols))] if "dvi_n" in self.pins else []
            m.submodules.dvi = self._platform.get_dvi(symbols, lanes, video_locked)
        else:
            for port, level in (("vga_r", video.red), ("vga_g", video.green), ("vga_b", video.blue)):
                self._drive(port, level[-len(self.pins[port]) :], "video")
            self._drive("vga_hs", video.hsync_n, "video")
            self._drive("vga_vs", video.vsync_n, "video")
        m.submodules.video_pll = self._platform.get_pll(
            Pll(
                oscillator=oscillator,
                oscillator_mhz=clocks.oscillator_mhz,
                locked=video_locked,
                for_video=True,
                **outputs,
            )
        )
