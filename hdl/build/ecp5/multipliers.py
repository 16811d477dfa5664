"""Makes the ECP5's multiplier blocks easier to route and to time than Yosys leaves them.

The blocks lie in long rows. With a register outside at both ends, two long wires and the multiplier share a clock. And
a narrow signed factor needs as many wires into those crowded rows as a wide one: its sign goes to every spare pin.
"""

from typing import Any

from hdl.build.netlist import Cell, Netlist

_REGISTERED = {"REG_OUTPUT_CLK": "CLK0", "REG_OUTPUT_CE": "CE0", "REG_OUTPUT_RST": "RST0", "GSR": "DISABLED"}
_FACTOR_PINS = 18


def _is_plain_register(cell: Cell, port: str) -> bool:
    """It loads on every rising edge, and starts at zero."""
    settings = {name: cell.parameters.get(name, "").strip() for name in ("CEMUX", "CLKMUX", "LSRMUX", "REGSET")}
    return (
        (cell.kind, port) == ("TRELLIS_FF", "DI")
        and settings == {"CEMUX": "1", "CLKMUX": "CLK", "LSRMUX": "LSR", "REGSET": "RESET"}
        and cell.inputs["LSR"] == ["0"]
    )


def absorb_product_registers(module: dict[str, Any]) -> None:
    """Rewrites a module of Yosys's JSON. A multiplier whose product feeds anything else is left alone."""
    netlist = Netlist(module)
    names = dict(zip(netlist.cells, module["cells"], strict=True))
    for multiplier in netlist.of_kind("MULT18X18D"):
        loads = {pin: netlist.loads[net] for pin, (net,) in multiplier.outputs.items() if netlist.loads[net]}
        if not all(len(pin_loads) == 1 and _is_plain_register(*pin_loads[0]) for pin_loads in loads.values()):
            continue
        registers = {pin: register for pin, ((register, _),) in loads.items()}
        clocks = {register.inputs["CLK"][0] for register in registers.values()}
        if len(clocks) != 1:
            continue
        entry, controls = module["cells"][names[multiplier]], {"CLK0": [*clocks], "CE0": ["1"], "RST0": ["0"]}
        entry["parameters"] |= _REGISTERED
        entry["port_directions"] |= dict.fromkeys(controls, "input")
        entry["connections"] |= controls | {pin: register.outputs["Q"] for pin, register in registers.items()}
        for register in registers.values():
            del module["cells"][names[register]]


def align_signed_factors(module: dict[str, Any]) -> None:
    """Moves each narrow signed factor to the top of its pins, and takes the product from as much higher up.

    The pins below it are tied to zero, which needs no wire.
    """
    netlist = Netlist(module)
    for multiplier, entry in zip(netlist.cells, module["cells"].values(), strict=True):
        if multiplier.kind != "MULT18X18D":
            continue
        connections = entry["connections"]
        product = [connections[f"P{bit}"] for bit in range(2 * _FACTOR_PINS)]
        for port in "AB":
            factor = [connections[f"{port}{bit}"] for bit in range(_FACTOR_PINS)]
            if connections[f"SIGNED{port}"] != ["1"]:
                continue
            while factor[-1] == factor[-2] != ["0"] and not netlist.loads[product[-1][0]]:
                factor, product = [["0"], *factor[:-1]], [product[-1], *product[:-1]]
            connections |= {f"{port}{bit}": net for bit, net in enumerate(factor)}
        connections |= {f"P{bit}": net for bit, net in enumerate(product)}
