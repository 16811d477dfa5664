"""Each vendor's `Ram` against the behavioural one.

No vendor's simulation model may be shipped, so the primitives are modelled here. For the ECP5,
`test_nextpnr` also compares the wiring and the initial values with those that Yosys makes.
"""

import random
import re

import pytest
from amaranth import Cat, Fragment, Module
from amaranth.lib.memory import Memory
from amaranth.sim import Simulator

from boards.fpgas import FAMILIES, fpga_named
from hdl.build.artix7 import cells as artix7_cells
from hdl.build.ecp5 import cells as ecp5_cells
from hdl.build.gowin import cells as gowin_cells
from hdl.build.intel import cells as intel_cells
from hdl.pipeline import delay
from hdl.ram import Ram

PLATFORMS = {
    "artix7": artix7_cells.Artix7Platform,
    "cyclone4e": intel_cells.IntelPlatform,
    "ecp5": ecp5_cells.Ecp5Platform,
    "gw2a": gowin_cells.Gw2aPlatform,
}


def dp16kd(_, **given):
    def bus(name, count):
        return [given[f"{name}{bit}"] for bit in range(count) if f"{name}{bit}" in given]

    m, width = Module(), given["p_DATA_WIDTH_A"]
    pairs = [given[f"p_INITVAL_{row:02X}"].value >> 20 * pair for row in range(64) for pair in range(16)]
    bits = "".join(f"{pair >> half & 511:09b}"[::-1][: 9 if width >= 9 else 8] for pair in pairs for half in (0, 9))
    init = [int(bits[start : start + width][::-1], 2) for start in range(0, len(bits), width)]
    m.submodules.words = words = Memory(shape=width, depth=len(init), init=init)
    low = 15 - len(init).bit_length()
    byte_enables = Cat(bus("i_ADA", {18: 2, 36: 4}.get(width, 0))).all()
    write = words.write_port()
    m.d.comb += [
        write.addr.eq(Cat(bus("i_ADA", 14)[low:])),
        write.data.eq(Cat(bus("i_DIA", 18), bus("i_DIB", 18))),
        write.en.eq(given["i_CEA"] & given["i_WEA"] & byte_enables),
    ]
    outputs = {"A": bus("o_DOA", 18), "B": bus("o_DOB", 18)}
    for side, output in ({"B": outputs["A"] + outputs["B"]} if width == 36 else outputs).items():
        read = words.read_port()
        m.d.comb += [
            read.addr.eq(Cat(bus(f"i_AD{side}", 14)[low:])),
            read.en.eq(given[f"i_CE{side}"] & ~given[f"i_WE{side}"]),
            Cat(output).eq(delay(m, "word", read.data, int(given[f"p_REGMODE_{side}"] == "OUTREG"))),
        ]
    return m


def block_of_18k(width, init, write, reads, latency=1):
    """`write` and each of `reads` are the 14 address pins, an enable and a word."""
    m, depth = Module(), {9: 2048, 18: 1024, 36: 512}.get(width, 16384 // width)
    m.submodules.words = words = Memory(shape=width, depth=depth, init=init)
    low = 15 - depth.bit_length()
    port = words.write_port()
    m.d.comb += [port.addr.eq(write[0][low:]), port.en.eq(write[1]), port.data.eq(write[2])]
    for number, (address, enable, word) in enumerate(reads):
        port = words.read_port()
        m.d.comb += [port.addr.eq(address[low:]), port.en.eq(enable)]
        m.d.comb += word.eq(delay(m, f"word{number}", port.data, latency - 1))
    return m


def fields_of(given, prefix, width):
    """Of all the parameters whose names start with `prefix`, as one number."""
    text = "".join(f"{row.value:0{len(row)}b}"[::-1] for name, row in sorted(given.items()) if name.startswith(prefix))
    return [int(text[start : start + width][::-1], 2) for start in range(0, len(text), width)]


def bsram(kind, **given):
    width, shared = given["p_BIT_WIDTH_0"], kind.startswith("DP")
    assert ("X9" in kind) == (width >= 9)
    enable = given["i_CEA"] & given["i_ADA"][: {18: 2, 36: 4}.get(width, 0)].all()
    write = given["i_ADA"], enable & given.get("i_WREA", 1), given["i_DIA" if shared else "i_DI"]
    reads = [(given["i_ADB"], given["i_CEB"], given["o_DOB" if shared else "o_DO"])]
    if shared:
        reads.append((given["i_ADA"], given["i_CEA"] & ~given["i_WREA"], given["o_DOA"]))
    return block_of_18k(width, fields_of(given, "p_INIT_RAM_", width), write, reads)


def ramb18e1(_, **given):
    """Here a word has its parity bits on top, as UG473 numbers them."""
    wide = given["p_RAM_MODE"] == "SDP"
    writer = "B" if wide else "A"
    width = given[f"p_WRITE_WIDTH_{writer}"]
    parity = width // 9

    def word(way, sides):
        plain, extra = (Cat(given[f"{way}{p}{side}{way[2:]}{p}"] for side in sides) for p in ("", "P"))
        return Cat(plain[: width - parity], extra[:parity])

    init = fields_of(given, "p_INIT_", width - parity)
    if parity:
        init = [
            low | high << width - parity for low, high in zip(init, fields_of(given, "p_INITP_", parity), strict=True)
        ]
    ports = {"A": (given["i_ADDRARDADDR"], given["i_ENARDEN"]), "B": (given["i_ADDRBWRADDR"], given["i_ENBWREN"])}
    address, enable = ports[writer]
    write = address, enable & given["i_WEBWE" if wide else "i_WEA"].all(), word("i_DI", "AB" if wide else "A")
    reads = [(*ports[side], word("o_DO", "AB" if wide else side)) for side in "AB" if given[f"p_READ_WIDTH_{side}"]]
    return block_of_18k(width, init, write, reads, 1 + given["p_DOA_REG"])


def altsyncram(files, **given):
    m = Module()
    assert all(len(given[f"i_address_{side}"]) == given[f"p_widthad_{side}"] for side in "ab")
    assert ("o_q_a" in given) == (given["p_operation_mode"] == "BIDIR_DUAL_PORT")
    init = [int(word, 16) for word in re.findall(r": (\w+);", files[given["p_init_file"]])]
    assert len(init) == given["p_numwords_a"]
    m.submodules.words = words = Memory(shape=given["p_width_a"], depth=len(init), init=init)
    write = words.write_port()
    m.d.comb += [write.addr.eq(given["i_address_a"]), write.data.eq(given["i_data_a"]), write.en.eq(given["i_wren_a"])]
    for side in "ab":
        if f"o_q_{side}" in given:
            read = words.read_port()
            m.d.comb += [
                read.addr.eq(given[f"i_address_{side}"]),
                read.en.eq(given[f"i_rden_{side}"]),
                given[f"o_q_{side}"].eq(delay(m, "word", read.data, int(given[f"p_outdata_reg_{side}"] == "CLOCK0"))),
            ]
    return m


@pytest.mark.parametrize(
    ("width", "depth", "read_ports", "latency"),
    [
        (18, 512, 2, 2),
        (40, 300, 1, 2),
        (33, 100, 1, 1),
        (9, 5000, 2, 1),
        (9, 5000, 1, 2),
        (3, 4000, 1, 2),
        (2, 8000, 2, 2),
    ],
)
@pytest.mark.parametrize("vendor", PLATFORMS)
def test_random_traffic(monkeypatch, vendor, width, depth, read_ports, latency):
    platform = PLATFORMS[vendor](fpga_named(FAMILIES[vendor].example))
    for cells, model in ((ecp5_cells, dp16kd), (gowin_cells, bsram), (artix7_cells, ramb18e1)):
        monkeypatch.setattr(cells, "Instance", model)
    monkeypatch.setattr(intel_cells, "Instance", lambda _, **given: altsyncram(platform.roms.files, **given))
    rng = random.Random(width)
    init = [rng.getrandbits(width) for _ in range(depth - 7)]
    plain, built = (Ram(width, depth, name="x", read_ports=read_ports, latency=latency, init=init) for _ in range(2))
    m = Module()
    m.submodules += [plain, Fragment.get(built, platform)]
    addresses = [0, depth - 1, *rng.sample(range(depth), 30)]

    async def bench(ctx):
        spoilt, history = False, []  # whether the first port's word is undefined
        for _ in range(200):
            written, word, writes = rng.choice(addresses), rng.getrandbits(width), rng.random() < 0.25
            reads = [(rng.choice([a for a in addresses if a != written]), rng.random() < 0.7) for _ in plain.read]
            if writes and read_ports == 2:
                reads[0], spoilt = (written, False), True
            elif reads[0][1]:
                spoilt = False
            history.append(spoilt)
            for ram in (plain, built):
                ctx.set(ram.write.data, word)
                ctx.set(ram.write.enable, writes)
                if read_ports == 1:
                    ctx.set(ram.write.address, written)
                for port, (address, enable) in zip(ram.read, reads, strict=True):
                    ctx.set(port.address, address)
                    ctx.set(port.enable, enable)
            await ctx.tick()
            ours, theirs = ([ctx.get(port.data) for port in ram.read] for ram in (plain, built))
            first_defined = int(history[-latency:][0])
            assert theirs[first_defined:] == ours[first_defined:]

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
