"""A stand-alone core as one file of Verilog-2001 with AXI4-Stream ports, and its ROM images."""

import re
from collections import Counter
from dataclasses import dataclass

from amaranth import Cat, ClockDomain, ClockSignal, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp import rom
from hdl.pipeline import delay
from hdl.ram import Ram
from hdl.rom_images import RomImages
from hdl.standalone.setup import Setup
from hdl.standalone.wrapper import StreamCore
from hdl.verilog import rtlil_to_portable_verilog, to_rtlil

# The forms that synthesis tools know as block RAM. The attributes say that no word is read while it is written.
# Each port names its type, or Vivado fails wherever an earlier file has left `default_nettype none`.
_RAM = """
module {module}(
  input wire clk, write,
  input wire [{top_bit}:0] write_data,
  input wire [{top_address_bit}:0] {addresses},
  input wire {enables},
  output reg [{top_bit}:0] {outputs}
);
  (* ramstyle = "no_rw_check", no_rw_check *) reg [{top_bit}:0] words [0:{last_word}];
{image}  // synthesis translate_off
{zeros}  // Chips differ in what a read during a write gives, so a simulation gives neither the old word nor the new.
  function [{top_bit}:0] garbage(input [{top_bit}:0] old);
    garbage = ~old == write_data ? old ^ {width}'d1 : ~old;
  endfunction
  // synthesis translate_on
{accesses}endmodule
"""
_ZEROS = "  integer i;\n  initial for (i = 0; i < {}; i = i + 1) words[i] = 0;\n"
_WRITE_AND_READ = """  always @(posedge clk) begin
    if (write) words[write_address] <= write_data;
    if (read0) data0 <= words[address0];
    // synthesis translate_off
    if (read0 && write && address0 == write_address) data0 <= garbage(words[address0]);
    // synthesis translate_on
  end
"""
_TRUE_DUAL_PORT = """  always @(posedge clk)
    if (write) begin
      words[address0] <= write_data;
      data0 <= write_data;
      // synthesis translate_off
      data0 <= garbage(words[address0]);
      // synthesis translate_on
    end else if (read0) data0 <= words[address0];
  always @(posedge clk) begin
    if (read1) data1 <= words[address1];
    // synthesis translate_off
    if (read1 && write && address1 == address0) data1 <= garbage(words[address1]);
    // synthesis translate_on
  end
"""


class AxiCore(wiring.Component):
    """A `StreamCore` under the names of AXI4-Stream, with the same timing.

    Ports:
        aclk, aresetn: The clock, and a synchronous reset that is active low.
        s_axis_*: The stream `pixels`.
        m_axis_*: The stream `results`.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        members = {"aclk": In(1), "aresetn": In(1)}
        for side, forth, back, bits in (("s", In, Out, setup.pixel_bits), ("m", Out, In, setup.beat.bits)):
            signals = {"tdata": forth(bits), "tvalid": forth(1), "tready": back(1), "tlast": forth(1)}
            members |= {f"{side}_axis_{name}": member for name, member in signals.items()}
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain()
        m.submodules.stream = core = StreamCore(self.setup)
        m.d.comb += [
            domain.clk.eq(self.aclk),
            domain.rst.eq(~self.aresetn),
            core.pixels.payload.eq(Cat(self.s_axis_tdata, self.s_axis_tlast)),
            core.pixels.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(core.pixels.ready),
            Cat(self.m_axis_tdata, self.m_axis_tlast).eq(core.results.payload),
            self.m_axis_tvalid.eq(core.results.valid),
            core.results.ready.eq(self.m_axis_tready),
        ]
        return m


@dataclass(frozen=True)
class MemoryShape:
    name: str
    width: int
    depth: int
    read_ports: int
    image: str  # the file's name, if it has one


class _InferringPlatform:
    """Gives each shape of RAM a module of its own. Yosys's Verilog for a memory is not what vendors' tools look for."""

    def __init__(self, module: str) -> None:
        self.module, self.roms = module, RomImages(".mem", rom.readmemh)
        self.shapes: Counter[MemoryShape] = Counter()
        self.sources: list[str] = []

    def get_ram(self, ram: Ram) -> Module:
        image = f"{self.module}_{self.roms.add(ram, ram.depth)}" if len(ram.init) else ""
        shape = MemoryShape(ram.name, ram.width, ram.depth, len(ram.read), image)
        self.shapes[shape] += 1
        module = f"{self.module}__ram{list(self.shapes).index(shape)}"
        if self.shapes[shape] == 1:
            self.sources.append(_ram_source(module, shape))

        m = Module()
        ports = {"i_clk": ClockSignal(), "i_write": ram.write.enable, "i_write_data": Cat(ram.write.data)}
        if len(ram.read) == 1:
            ports["i_write_address"] = ram.write.address
        for number, port in enumerate(ram.read):
            word = Signal(ram.width, name=f"word{number}")
            ports |= {f"i_address{number}": port.address, f"i_read{number}": port.enable, f"o_data{number}": word}
            m.d.comb += port.data.eq(delay(m, word.name, word, ram.latency - 1))
        m.submodules.words = Instance(module, **ports)
        return m


def _ram_source(module: str, shape: MemoryShape) -> str:
    ports, dual = range(shape.read_ports), shape.read_ports == 2
    return _RAM.format(
        module=module,
        width=shape.width,
        top_bit=shape.width - 1,
        top_address_bit=(shape.depth - 1).bit_length() - 1,
        last_word=shape.depth - 1,
        addresses="address0, address1" if dual else "write_address, address0",
        enables=", ".join(f"read{port}" for port in ports),
        outputs=", ".join(f"data{port}" for port in ports),
        image=shape.image and f'  initial $readmemh("{shape.image}", words);\n',
        zeros="".join(f"  initial data{port} = 0;\n" for port in ports)
        + _ZEROS.format(shape.depth) * (not shape.image),
        accesses=_TRUE_DUAL_PORT if dual else _WRITE_AND_READ,
    )


def core_verilog(setup: Setup, module: str) -> tuple[dict[str, str], Counter[MemoryShape]]:
    """The files, and how many memories there are of each shape. Every name in them starts with `module`."""
    platform = _InferringPlatform(module)
    text = to_rtlil(AxiCore(setup), module, platform)
    text = re.sub(rf"\\{module}\.\S+", lambda name: name[0].replace(".", "__"), text)
    header = (
        f"// {module}: the {setup.title} of ffp-vision, for frames of {setup.width}x{setup.height}. See {module}.md.\n"
        "// Written by `python -m hdl.build --core`.\n// SPDX-License-Identifier: BSD-2-Clause\n"
    )
    files = {f"{module}.v": "".join([header, rtlil_to_portable_verilog(text), *platform.sources])}
    return files | {f"{module}_{name}": image for name, image in platform.roms.files.items()}, platform.shapes
