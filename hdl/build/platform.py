"""What each family adds to Amaranth's platform for its vendor, which supplies the I/O cells and the project's files."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from amaranth import Elaboratable, Instance, Module, Signal, Value
from amaranth.lib import io

from boards.fpgas import Fpga
from ffp import rom
from hdl.build.clocks import Pll
from hdl.build.serialiser import Serialiser
from hdl.ram import Ram
from hdl.rom_images import RomImages


class ChipPlatform(ABC):
    """To be named before the vendor's platform among a class's bases."""

    device = package = speed = ""
    resources = connectors = ()

    project_files: ClassVar[tuple[str, ...]]  # the endings of those of Amaranth's files that the flow uses
    # A pin's settings: where its board's platform has none; with a pull-up resistor; and for an SDRAM.
    plain_pin: ClassVar[Mapping[str, Any]]
    pulled_up: ClassVar[Mapping[str, Any]]
    sdram_pin: ClassVar[Mapping[str, Any]] = {}
    pll_takes_pin: ClassVar[bool] = False  # the PLL stands in for the oscillator's I/O cell

    def __init__(self, fpga: Fpga, **options: str) -> None:
        self.fpga, self.device, self.package, self.speed = fpga, fpga.device, fpga.package, fpga.speed
        self.roms = RomImages(".mem", rom.readmemh)
        super().__init__(**options)

    @property
    def file_templates(self) -> dict[str, str]:
        """The design is left as RTLIL. Amaranth would need a Yosys of its own to write Verilog."""
        theirs = super().file_templates.items()  # type: ignore[misc]
        kept = {name: text for name, text in theirs if name.endswith(self.project_files)}
        return {"{{name}}.il": "{{emit_rtlil()}}", **kept}

    def pin_settings(self, port: str, given: Mapping[str, Any], *, pulled_up: bool) -> dict[str, Any]:
        sdram = self.sdram_pin if port.startswith("sdram_") else {}
        return {**self.plain_pin, **sdram, **given, **(self.pulled_up if pulled_up else {})}

    def port_name(self, port: str) -> str:
        return port

    @abstractmethod
    def get_pll(self, pll: Pll) -> Elaboratable | Instance: ...

    @abstractmethod
    def get_ram(self, ram: Ram) -> Module:
        """Each block has the attribute `ledger`, with the memory's name, and `blocks` if it stands for several."""

    def get_flash_clock(self, clock: Value, ready: Signal) -> Module:
        """In a family whose flash has its clock on no ordinary pin. `ready` is high once `clock` reaches it."""
        raise NotImplementedError

    def get_dvi(self, symbols: list[Value], lanes: list[io.PortLike], running: Value) -> Module:
        """Sends a 10-bit symbol for each clock of `video` on every port of `lanes`, with the clock of `dvi`."""
        m = Module()
        m.submodules.serialiser = serialiser = Serialiser(len(symbols))
        m.d.comb += [serialiser.running.eq(running), *map(Value.eq, serialiser.symbols, symbols)]
        for number, port in enumerate(lanes):
            m.submodules[f"cells{number}"] = cells = io.DDRBuffer("o", port, o_domain="dvi")
            m.d.comb += [
                cells.o[edge][lane].eq(pair[edge]) for lane, pair in enumerate(serialiser.pairs) for edge in (0, 1)
            ]
        return m
