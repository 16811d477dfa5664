"""RTLIL and Verilog from a design, through the Yosys that pip installs."""

from typing import Any

from amaranth import Signal, Value
from amaranth.back import rtlil
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from hdl.tools import yosys_result

# The default platform. With none, as in a simulator, each `hdl.ram.Ram` turns undefined reads to garbage.
_ANY_CHIP = object()


def _signal_ports(component: Any) -> dict[str, Any]:
    """Amaranth would also make a port of a constant, such as `ready` of an `always_ready` stream, and then fail."""
    directions = {wiring.In: PortDirection.Input, wiring.Out: PortDirection.Output}
    return {
        "__".join(map(str, path)): (Value.cast(value), directions[member.flow])
        for path, member, value in component.signature.flatten(component)
        if isinstance(Value.cast(value), Signal)
    }


def to_rtlil(design: Any, name: str = "top", platform: Any = _ANY_CHIP, ports: Any = None) -> str:
    """A component's ports are named by their paths, joined with `__`. Its `sync` domain adds `clk` and `rst`."""
    if ports is None and isinstance(design, wiring.Component):
        ports = _signal_ports(design)
    return rtlil.convert(design, name=name, platform=platform, ports=ports, emit_src=False)


def _write_verilog(text: str, commands: str) -> str:
    return yosys_result(f"read_rtlil design.il; {commands} design.v", {"design.il": text}, "design.v")


def rtlil_to_verilog(text: str) -> str:
    return _write_verilog(text, "proc -nomux -norom; memory_collect; write_verilog -norename")


def rtlil_to_portable_verilog(text: str) -> str:
    """With no `always @*`, which a SystemVerilog simulator leaves unknown at first, no attributes and no banner."""
    verilog = _write_verilog(text, "proc -norom; opt -purge -keepdc; memory_collect; write_verilog -noattr")
    return verilog.partition("*/\n")[2]


def to_verilog(design: Any, name: str = "top", platform: Any = _ANY_CHIP, ports: Any = None) -> str:
    return rtlil_to_verilog(to_rtlil(design, name, platform, ports))
