"""The FPGA families that can be built for, and what each of their parts holds, by the makers' product tables."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from boards.errors import BoardError

RESOURCES = ("logic", "ram_blocks", "multipliers")


@dataclass(frozen=True, kw_only=True)
class Family:
    name: str
    title: str
    example: str
    code: str  # makes a part's ordering code from the attributes of an Amaranth platform
    pattern: str  # takes one apart again; its `size` is a key of `sizes`
    sizes: Mapping[str, tuple[int, int, int]]  # RESOURCES; the multipliers are 18x18
    block_words: int = 1024  # of 18 bits, in a RAM block
    lanes_per_multiplier: int = 1  # how many 9x9 products one multiplier makes
    fill: float = 0.8  # the share of the logic that the tools can use and still meet the clock


_FAMILIES = (
    Family(
        name="cyclone4e",
        title="Cyclone IV E",
        example="EP4CE22F17C6",
        code="{device}{package}{speed}{suffix}",
        pattern=r"(?P<device>EP4CE(?P<size>\d+))(?P<package>[EFMU]\d+)(?P<speed>[CIA]\dL?)N?",
        sizes={
            "6": (6_272, 30, 15),
            "10": (10_320, 46, 23),
            "15": (15_408, 56, 56),
            "22": (22_320, 66, 66),
            "30": (28_848, 66, 66),
            "40": (39_600, 126, 116),
            "55": (55_856, 260, 154),
            "75": (75_408, 305, 200),
            "115": (114_480, 432, 266),
        },
        block_words=512,
        lanes_per_multiplier=2,
        fill=0.95,
    ),
    Family(
        name="max10",
        title="MAX 10",
        example="10M50DAF484C7G",
        code="{device}{package}{speed}{suffix}",
        # The compact parts, SC and DC, cannot start with content in their RAM.
        pattern=r"(?P<device>10M(?P<size>\d+)[SD][AF])(?P<package>[EFMUV]\d+)(?P<speed>[CIA]\d(G|ES)?)",
        sizes={
            "04": (4_032, 21, 20),
            "08": (8_064, 42, 24),
            "16": (15_840, 61, 45),
            "25": (24_960, 75, 55),
            "40": (40_368, 140, 125),
            "50": (49_760, 182, 144),
        },
        block_words=512,
        lanes_per_multiplier=2,
        fill=0.95,
    ),
    Family(
        name="ecp5",
        title="ECP5",
        example="LFE5U-85F-6BG381C",
        code="{device}-{speed}{package}{grade}",
        pattern=r"(?P<device>LFE5U(M|M5G)?-(?P<size>\d+)F)-(?P<speed>[678])(?P<package>[BMT]G\d+)[CI]",
        sizes={"12": (12_144, 32, 28), "25": (24_288, 56, 28), "45": (43_848, 108, 72), "85": (83_640, 208, 156)},
    ),
    Family(
        name="ice40",
        title="iCE40 UltraPlus",
        example="iCE40UP5K-SG48",
        code="{device}-{package}",
        pattern=r"(?P<device>iCE40UP(?P<size>\d)K)-(?P<package>SG48|UWG30)I?",
        sizes={"3": (2_800, 20, 4), "5": (5_280, 30, 8)},
        block_words=256,
    ),
    Family(
        name="gw2a",
        title="Gowin GW2A",
        example="GW2AR-LV18QN88C8/I7",
        code="{part}",
        pattern=r"(?P<device>GW2AR?)-LV(?P<size>\d+)(?P<package>[A-Z]{2}\d+[A-Z]*?)(?P<speed>C\d/I\d)",
        sizes={"18": (20_736, 46, 48)},
        fill=0.66,  # only three of its LUTs in four have a flip-flop
    ),
    Family(
        name="artix7",
        title="Artix-7",
        example="xc7a100tcsg324-1",
        code="{device}{package}-{speed}",
        pattern=r"(?P<device>xc7a(?P<size>\d+)ti?)(?P<package>[a-z]{3}\d+)-(?P<speed>[123]L?)",
        sizes={
            "15": (10_400, 50, 45),
            "35": (20_800, 100, 90),
            "50": (32_600, 150, 120),
            "75": (47_200, 210, 180),
            "100": (63_400, 270, 240),
            "200": (134_600, 730, 740),
        },
    ),
)
FAMILIES = {family.name: family for family in _FAMILIES}


@dataclass(frozen=True, kw_only=True)
class Fpga:
    """A part. `device`, `package` and `speed` are spelt as Amaranth's platforms spell them."""

    family: Family
    part: str
    device: str
    package: str
    speed: str
    resources: Mapping[str, int]


def _parse(family: Family, part: str) -> Fpga | None:
    match = re.fullmatch(family.pattern, part)
    if not match or match["size"] not in family.sizes:
        return None
    names = {name: match.groupdict().get(name, "") for name in ("device", "package", "speed")}
    resources = dict(zip(RESOURCES, family.sizes[match["size"]], strict=True))
    return Fpga(family=family, part=part, resources=resources, **names)


def fpga_named(part: str, family: str = "") -> Fpga:
    """The part with this ordering code, which must be of `family` if that is given."""
    if family and family not in FAMILIES:
        raise BoardError(f"the family must be one of {', '.join(FAMILIES)}, not {family!r}")
    for candidate in [FAMILIES[family]] if family else _FAMILIES:
        if fpga := _parse(candidate, part):
            return fpga
    if family:
        wanted = FAMILIES[family]
        raise BoardError(
            f"{part!r} is not a part of the family {family}, the {wanted.title}, "
            f"whose parts are named like {wanted.example}"
        )
    raise BoardError(f"{part!r} is of no family that can be built for: {_known_families()}")


def fpga_on(platform: type) -> Fpga:
    """The part of an Amaranth platform."""
    names = ("device", "package", "speed", "suffix", "grade", "part")
    attributes = defaultdict(str, {name: text for name in names if isinstance(text := getattr(platform, name, 0), str)})
    for family in _FAMILIES:
        if fpga := _parse(family, family.code.format_map(attributes)):
            return fpga
    part = attributes["device"] or attributes["part"]
    raise BoardError(f"the {part} of {platform.__name__} is of no family that can be built for: {_known_families()}")


def _known_families() -> str:
    return "their parts are named like " + ", ".join(f"{family.example} ({family.title})" for family in _FAMILIES)
