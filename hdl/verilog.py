"""RTLIL and Verilog from a design, through the Yosys that pip installs."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from amaranth import Elaboratable, Signal, Value
from amaranth.back import rtlil
from amaranth.hdl import IOPort
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from hdl.tools import yosys_result

# The default platform. With none, as in a simulator, each `hdl.ram.Ram` turns undefined reads to garbage.
_ANY_CHIP = object()

Ports: TypeAlias = Iterable[Signal | IOPort] | Mapping[str, tuple[Value, PortDirection]]

_LINT_RULES = Path(__file__).with_name("lint_rules.v")
_WAIVED = """\
// One lint warning is waived, for the generated modules alone. UNOPTFLAT is raised where one bit of a vector feeds
// another bit of it, since the linter looks for loops among whole vectors. The generator checks every bit, and refuses
// a design with a real combinational loop.
// verilator lint_save
// verilator lint_off UNOPTFLAT
{}// verilator lint_restore
"""


def _signal_ports(component: wiring.Component) -> Ports:
    """Amaranth would also make a port of a constant, such as `ready` of an `always_ready` stream, and then fail."""
    directions = {wiring.In: PortDirection.Input, wiring.Out: PortDirection.Output}
    return {
        "__".join(map(str, path)): (Value.cast(value), directions[member.flow])
        for path, member, value in component.signature.flatten(component)
        if isinstance(Value.cast(value), Signal)
    }


def to_rtlil(design: Elaboratable, name: str = "top", platform: object = _ANY_CHIP, ports: Ports | None = None) -> str:
    """A component's ports are named by their paths, joined with `__`. Its `sync` domain adds `clk` and `rst`."""
    if ports is None and isinstance(design, wiring.Component):
        ports = _signal_ports(design)
    return rtlil.convert(design, name=name, platform=platform, ports=ports, emit_src=False)


def _write_verilog(text: str, commands: str) -> str:
    files = {"design.il": text, _LINT_RULES.name: _LINT_RULES.read_text(encoding="utf-8")}
    return yosys_result(f"read_rtlil design.il; {commands} design.v", files, "design.v")


def rtlil_to_verilog(text: str) -> str:
    return _write_verilog(text, "proc -nomux -norom; memory_collect; write_verilog -norename")


def rtlil_to_portable_verilog(text: str) -> str:
    """Verilog for other people's tools, which passes `verilator --lint-only`.

    It has no attributes, and no `always @*`, which a SystemVerilog simulator leaves unknown at first.
    """
    tidying = "proc -norom; opt -purge -keepdc -mux_undef"
    linting = f"techmap -map {_LINT_RULES.name}; opt_clean -purge"
    verilog = _write_verilog(text, f"{tidying}; {linting}; memory_collect; write_verilog -noattr")
    return _WAIVED.format(verilog.partition("*/\n")[2])


def to_verilog(
    design: Elaboratable, name: str = "top", platform: object = _ANY_CHIP, ports: Ports | None = None
) -> str:
    return rtlil_to_verilog(to_rtlil(design, name, platform, ports))
