"""The text of a Quartus project."""

import re
from collections.abc import Iterable

from boards.board import Board
from ffp.errors import FfpError
from hdl.build.chip import Clocks, is_pulled_up, port_pins
from hdl.build.cyclone.cells import FAMILY

PROJECT = 'PROJECT_REVISION = "top"\n'

# A -7 chip, in nanoseconds: input setup and hold, access time by CAS latency, and output hold.
_SETUP, _HOLD, _ACCESS, _OUTPUT_HOLD = 1.5, 0.8, {2: 6.5, 3: 5.4}, 2.7
_TRACE_SKEW, _TRACE_ROUND_TRIP = 0.2, 0.4  # allowances, not measurements
_CAMERA_DELAY, _JUMPER_SKEW = 5, 4  # from the fall of PCLK to its data, by the data sheet; an allowance
_PLL_CLOCK = "{{pll|auto_generated|pll1|clk[{}]}}"


def part_of(board: Board) -> re.Match[str]:
    """`device` is Quartus's name for the part, which leaves out the N for a lead-free package. `die` is its start."""
    part = re.fullmatch(r"(?P<device>(?P<die>EP4CE(6|10|15|22|30|40|55|75|115))[EFMU]\d+[CIA]\dL?)N?", board.part)
    if not part:
        raise FfpError(
            f"{board.name}: {board.part!r} is not a part of the family {board.family}, "
            f"the {FAMILY}, whose parts are named like EP4CE22F17C6"
        )
    return part


def settings(board: Board, roms: Iterable[str], seed: int) -> str:
    assignments = [
        ("FAMILY", f'"{FAMILY}"'),
        ("DEVICE", part_of(board)["device"]),
        ("TOP_LEVEL_ENTITY", "top"),
        ("VERILOG_FILE", "top.v"),
        ("SDC_FILE", "top.sdc"),
        *(("MIF_FILE", name) for name in roms),
        ("SEED", seed),
        ("NUM_PARALLEL_PROCESSORS", "ALL"),
        ("OPTIMIZE_HOLD_TIMING", '"ALL PATHS"'),
        ("OPTIMIZE_MULTI_CORNER_TIMING", "ON"),
        # Every memory is instantiated. Quartus must not spend further blocks on delay lines and tables.
        *((f"AUTO_{kind}_RECOGNITION", "OFF") for kind in ("SHIFT_REGISTER", "ROM", "RAM")),
        ("STRATIX_DEVICE_IO_STANDARD", '"3.3-V LVTTL"'),
        # openFPGALoader takes only an uncompressed rbf.
        ("GENERATE_RBF_FILE", "ON"),
        ("ON_CHIP_BITSTREAM_DECOMPRESSION", "OFF"),
    ]
    lines = [f"set_global_assignment -name {name} {value}" for name, value in assignments]
    for port, pin in port_pins(board).items():
        options = {"IO_STANDARD": '"3.3-V LVTTL"'}
        if port.startswith("sdram_") and port != "sdram_clk":
            # A pin that is only an output has an enable register too.
            options |= {"FAST_OUTPUT_REGISTER": "ON", "FAST_OUTPUT_ENABLE_REGISTER": "ON"}
        if port.startswith("sdram_dq["):
            options["FAST_INPUT_REGISTER"] = "ON"
        if is_pulled_up(port) and port != "reset_n":  # keys have their own resistor, and may be on a pin with none
            options["WEAK_PULL_UP_RESISTOR"] = "ON"
        lines += ["", f"set_location_assignment PIN_{pin} -to {port}"]
        lines += [f"set_instance_assignment -name {name} {value} -to {port}" for name, value in options.items()]
    return "\n".join(lines) + "\n"


def constraints(board: Board) -> str:
    clocks = Clocks.of(board)
    return f"""\
create_clock -name oscillator -period {1000 / clocks.oscillator_mhz:.3f} [get_ports oscillator]
derive_pll_clocks
{_sdram_constraints(clocks, _ACCESS[board.sdram.get("cas_latency", 3)]) if board.sdram else ""}
derive_clock_uncertainty

set_false_path -from [get_ports {{reset_n uart_rx}}]
set_false_path -to [get_ports {{uart_tx leds*}}]
{_camera_constraints(clocks.camera_mhz) if clocks.camera_mhz else ""}"""


def _sdram_constraints(clocks: Clocks, access: float) -> str:
    return f"""\
create_generated_clock -name sdram_clk -source [get_pins {_PLL_CLOCK.format(1)}] [get_ports sdram_clk]

set sdram_outputs [get_ports {{sdram_cke sdram_*_n sdram_ba[*] sdram_a[*] sdram_dqm[*] sdram_dq[*]}}]
set_output_delay -clock sdram_clk -max {_SETUP + _TRACE_SKEW:.1f} $sdram_outputs
set_output_delay -clock sdram_clk -min {-_HOLD - _TRACE_SKEW:.1f} $sdram_outputs
set_input_delay -clock sdram_clk -max {access + _TRACE_ROUND_TRIP:.1f} [get_ports {{sdram_dq[*]}}]
set_input_delay -clock sdram_clk -min {_OUTPUT_HOLD:.1f} [get_ports {{sdram_dq[*]}}]

# The SDRAM's edge comes early: read data is taken a whole period after the system's edge that goes with it.
set_multicycle_path -setup -end {2 if clocks.sdram_lag else 1} \\
    -from [get_clocks sdram_clk] -to [get_clocks {_PLL_CLOCK.format(0)}]
"""


def _camera_constraints(mhz: float) -> str:
    return f"""
create_clock -name camera_pclk -period {1000 / mhz:.3f} [get_ports camera_pclk]
set camera_inputs [get_ports {{camera_data[*] camera_href camera_vsync}}]
set_input_delay -clock camera_pclk -clock_fall -max {_CAMERA_DELAY + _JUMPER_SKEW} $camera_inputs
set_input_delay -clock camera_pclk -clock_fall -min {-_JUMPER_SKEW} $camera_inputs

# A sample stands still from two system clocks before it is read until long after.
set_clock_groups -asynchronous -group [get_clocks camera_pclk]
set_false_path -from [get_ports camera_siod]
set_false_path -to [get_ports {{camera_xclk camera_sioc camera_siod}}]
"""
