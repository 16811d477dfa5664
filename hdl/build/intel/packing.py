"""Packs a LUT-mapped netlist into Cyclone IV logic elements and multiplier blocks.

A logic element is a 4-input LUT, or one bit of a carry chain, and a flip-flop with an enable, a synchronous clear
and a synchronous load. The 16 elements of a block share those control signals, so only wide registers can use them.
"""

from collections import Counter, defaultdict

from hdl.build.netlist import Cell, Net, Netlist

MIN_ENABLE_GROUP = 4
MIN_CLEAR_OR_LOAD_GROUP = 8

PLAIN_FLIP_FLOPS = ("$_DFF_P_", "$_DFFE_PP_")
FLIP_FLOPS = (*PLAIN_FLIP_FLOPS, "$_SDFF_PP0_", "$_SDFFCE_PP0P_", "$_DFF_PP0_", "$_DFFE_PP0P_")
LUTS = ("$lut", "lut4", "carry", "carry_end")


def pack_logic(netlist: Netlist) -> tuple[list[Cell], list[Cell], list[Cell]]:
    """The LUTs, the flip-flops in the fabric, and those of them that need an element of their own."""
    merged = _synchronous_loads(netlist) | _inverted_sums(netlist)
    luts = [cell for cell in netlist.of_kind(*LUTS) if cell not in merged and not _is_free_inverter(netlist, cell)]
    in_multipliers = _multiplier_registers(netlist)
    flip_flops = [cell for cell in netlist.of_kind(*FLIP_FLOPS) if cell not in in_multipliers]

    vacant, lone = set(luts), []
    for flip_flop in flip_flops:
        driver = netlist.driver[flip_flop.inputs["D"][0]]
        driver = merged.get(driver, driver)
        if driver in vacant:
            vacant.remove(driver)
        else:
            lone.append(flip_flop)
    return luts, flip_flops, lone


def multiplier_blocks(multipliers: list[Cell]) -> int:
    """A block is one 18x18 multiplier, or two 9x9 of the same signedness."""
    small = Counter(_is_signed(cell) for cell in multipliers if max(_width(cell, "A"), _width(cell, "B")) <= 9)
    return len(multipliers) - sum(count // 2 for count in small.values())


def _is_signed(multiplier: Cell) -> bool:
    return "1" in multiplier.parameters["A_SIGNED"]


def _width(multiplier: Cell, port: str) -> int:
    nets = list(multiplier.inputs[port])
    while len(nets) > 1 and nets[-1] == (nets[-2] if _is_signed(multiplier) else "0"):
        nets.pop()
    return len(nets)


def _is_free_inverter(netlist: Netlist, cell: Cell) -> bool:
    """Carry cells and control inputs take either polarity."""
    if cell.kind != "$lut" or len(cell.input_nets) != 1:
        return False
    loads = netlist.loads[cell.output_nets[0]]
    return all(load.kind in LUTS or (load.kind in FLIP_FLOPS and port != "D") for load, port in loads)


def _inverted_sums(netlist: Netlist) -> dict[Cell, Cell]:
    """Each inverter that the carry cell before it can take in, with that cell."""
    return {
        lut: netlist.driver[net]
        for lut in netlist.of_kind("$lut")
        for net in lut.input_nets
        if len(lut.input_nets) == 1 and netlist.driver[net].kind.startswith("carry") and len(netlist.loads[net]) == 1
    }


def _select_of(lut: Cell) -> Net | None:
    """The select input, if the LUT is a two-way multiplexer."""
    nets, table = lut.input_nets, lut.parameters["LUT"][::-1]
    if len(nets) == 3:
        for select, low, high in ((s, (s + turn) % 3, (s - turn) % 3) for s in range(3) for turn in (1, 2)):
            if all(int(table[i]) == i >> (high if i >> select & 1 else low) & 1 for i in range(8)):
                return nets[select]
    return None


def _synchronous_loads(netlist: Netlist) -> dict[Cell, Cell]:
    """Each multiplexer between a sum and its flip-flop that the synchronous load replaces, with the sum's cell."""
    by_select: dict[Net, dict[Cell, Cell]] = defaultdict(dict)
    for flip_flop in netlist.of_kind(*FLIP_FLOPS):
        data = flip_flop.inputs["D"][0]
        lut = netlist.driver[data]
        if lut.kind == "$lut" and len(netlist.loads[data]) == 1 and (select := _select_of(lut)) is not None:
            for net in lut.input_nets:
                if net != select and netlist.driver[net].kind == "carry" and len(netlist.loads[net]) == 1:
                    by_select[select][lut] = netlist.driver[net]
    groups = [group for group in by_select.values() if len(group) >= MIN_CLEAR_OR_LOAD_GROUP]
    return {lut: adder for group in groups for lut, adder in group.items()}


def _multiplier_registers(netlist: Netlist) -> set[Cell]:
    """The flip-flops that move wholly into multipliers, whose registers have one enable and no synchronous clear."""

    def can_move(cells: list[Cell]) -> bool:
        enables = {tuple(cell.inputs.get("E", ())) for cell in cells}
        return len(enables) == 1 and all(cell.kind in PLAIN_FLIP_FLOPS for cell in cells)

    moved: set[Cell] = set()
    registered_operands = set()
    for multiplier in netlist.of_kind("multiplier"):
        product_loads = [load for net in multiplier.output_nets for load in netlist.loads[net]]
        if all(port == "D" for _, port in product_loads) and can_move([cell for cell, _ in product_loads]):
            moved.update(cell for cell, _ in product_loads)
        for port, nets in multiplier.inputs.items():
            if can_move([netlist.driver[net] for net in nets if isinstance(net, int)]):
                registered_operands.add((multiplier, port))
    for flip_flop in netlist.of_kind(*PLAIN_FLIP_FLOPS):
        if registered_operands.issuperset(netlist.loads[flip_flop.output_nets[0]]):
            moved.add(flip_flop)
    return moved
