"""A flat Yosys netlist, with the driver and the loads of every net."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

Net = int | str  # the strings "0", "1" and "x" are constants


@dataclass(eq=False)
class Cell:
    kind: str
    inputs: dict[str, list[Net]]
    outputs: dict[str, list[Net]]
    parameters: dict[str, str]
    attributes: dict[str, str]

    @property
    def input_nets(self) -> list[Net]:
        return [net for nets in self.inputs.values() for net in nets]

    @property
    def output_nets(self) -> list[Net]:
        return [net for nets in self.outputs.values() for net in nets]


class Netlist:
    """The module's own ports appear as one more cell, `outside`."""

    def __init__(self, module: dict[str, Any]) -> None:
        def nets(direction: str) -> dict[str, list[Net]]:
            return {name: port["bits"] for name, port in module["ports"].items() if port["direction"] == direction}

        self.outside = Cell("outside", nets("output"), nets("input"), {}, {})
        self.cells = [_cell(entry) for entry in module["cells"].values()]
        self.driver: dict[Net, Cell] = defaultdict(lambda: self.outside)
        self.loads: dict[Net, list[tuple[Cell, str]]] = defaultdict(list)
        for cell in (self.outside, *self.cells):
            self.driver.update(dict.fromkeys(cell.output_nets, cell))
            for port, inputs in cell.inputs.items():
                for net in inputs:
                    self.loads[net].append((cell, port))

    def of_kind(self, *kinds: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.kind in kinds]


def _cell(entry: dict[str, Any]) -> Cell:
    def nets(direction: str) -> dict[str, list[Net]]:
        return {
            name: bits for name, bits in entry["connections"].items() if entry["port_directions"][name] == direction
        }

    return Cell(entry["type"], nets("input"), nets("output"), entry["parameters"], entry["attributes"])
