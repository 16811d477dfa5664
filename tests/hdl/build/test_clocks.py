"""Each family's PLL, by the rates that its settings give."""

from dataclasses import replace

import pytest
from amaranth import Const, Fragment, Signal
from amaranth.hdl import Instance

from boards import load_board
from ffp.errors import FfpError
from hdl.build.clocks import Clocks, Pll
from hdl.build.flow import flow_for

pytestmark = pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")


def rates_of(board, **wanted):
    """Of the outputs in use, in MHz, by each maker's formula. The VCO's is checked on the way."""
    mhz = Clocks.of(board).oscillator_mhz
    request = Pll(oscillator=Const(0, 1), oscillator_mhz=mhz, clock=Signal(), locked=Signal(), **wanted)
    built = flow_for(board).platform(board.fpga).get_pll(request)
    cells = [built] if isinstance(built, Instance) else [cell for cell, *_ in Fragment.get(built, None).subfragments]
    (pll,) = [cell for cell in cells if "PLL" in cell.type.upper()]
    given = {name: getattr(value, "value", value) for name, value in pll.parameters.items()}
    match pll.type:
        case "altpll":
            return [
                mhz * given[f"clk{n}_multiply_by"] / given[f"clk{n}_divide_by"]
                for n in range(3)
                if f"clk{n}_divide_by" in given
            ]
        case "EHXPLLL":
            vco, limits = mhz / given["CLKI_DIV"] * given["CLKFB_DIV"] * given["CLKOP_DIV"], (400, 800)
            dividers = [given.get(f"CLKOS{number}_DIV") for number in ("", 2, 3)]
        case "PLLE2_BASE":
            vco, limits = mhz / given["DIVCLK_DIVIDE"] * given["CLKFBOUT_MULT"], (800, 1600)
            dividers = [given.get(f"CLKOUT{number}_DIVIDE") for number in range(3)]
        case "SB_PLL40_PAD":
            vco, limits, dividers = mhz / (given["DIVR"] + 1) * (given["DIVF"] + 1), (533, 1066), [2 ** given["DIVQ"]]
        case "rPLL":
            output, limits = given["ODIV_SEL"], (500, 1250)
            vco = mhz / (given["IDIV_SEL"] + 1) * (given["FBDIV_SEL"] + 1) * output
            slower = [3] * ("CLKOUTD3" in pll.ports) + [given.get("DYN_SDIV_SEL", 0)]
            slower += [int(cell.parameters["DIV_MODE"]) for cell in cells if cell.type == "CLKDIV"]
            dividers = [output, *(output * ratio for ratio in slower)]
    assert limits[0] <= vco <= limits[1]
    return [vco / divider for divider in dividers if divider]


@pytest.mark.parametrize("name", ["de0nano", "ulx3s-85f", "nexys-a7"])
@pytest.mark.parametrize("mhz", [50, 66.667, 80, 95, 100, 120])
def test_the_camera_s_clock_is_24_mhz_or_a_little_less(name, mhz):
    system, camera = rates_of(load_board(name), mhz=mhz, slow=Signal(), slow_mhz=24)
    assert system == pytest.approx(mhz, rel=1e-3)
    assert camera == 24 if mhz == 100 else 23 < camera <= 24


@pytest.mark.parametrize(("mhz", "camera"), [(72, 24), (54, 18), (81, 20.25), (96, 24), (108, 18)])
def test_a_gw2a_divides_its_system_clock_for_the_camera(mhz, camera):
    assert rates_of(load_board("tang-nano-20k"), mhz=mhz, slow=Signal(), slow_mhz=24) == [mhz, camera]


@pytest.mark.parametrize("mhz", [24, 30, 36])
def test_the_ice40(mhz):
    assert rates_of(load_board("icebreaker"), mhz=mhz) == [mhz]


@pytest.mark.parametrize(
    ("name", "oscillator", "pixels"), [("ulx3s-25f", 25, 25), ("ulx3s-25f", 48, 25.2), ("tang-nano-20k", 27, 25.2)]
)
def test_dvi_s_two_clocks(name, oscillator, pixels):
    board = replace(load_board(name), oscillator_mhz=oscillator).with_video()
    rates = rates_of(board, mhz=Clocks.of(board).dvi_mhz, slow=Signal(), slow_ratio=5, for_video=True)
    assert rates == pytest.approx([5 * pixels, pixels])


@pytest.mark.parametrize(("name", "mhz", "nearest"), [("ulx3s-25f", 100.4, "100"), ("icebreaker", 25, r"25\.125")])
def test_an_impossible_clock_gets_the_nearest(name, mhz, nearest):
    with pytest.raises(FfpError, match=f"nearest is --clock {nearest}"):
        rates_of(load_board(name), mhz=mhz)


def test_a_tool_s_clocks_are_told_apart_by_their_rates():
    clocks = Clocks.of(load_board("ulx3s-25f").with_video())
    timed = [(125, 300), (100.004, 104.567), (100, 500), (24, 80), (25, 60)]
    assert clocks.limits(timed) == {"system": 104.56, "camera": 80, "video": 60, "dvi": 300}
