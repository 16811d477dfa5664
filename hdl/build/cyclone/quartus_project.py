"""The text of a Quartus project."""

from collections.abc import Iterable

from boards.board import Board
from hdl.build.chip import Clocks, port_pins
from hdl.build.cyclone.cells import FAMILY

PROJECT = 'PROJECT_REVISION = "top"\n'

# A -7 chip, in nanoseconds: input setup and hold, access time by CAS latency, and output hold.
_SETUP, _HOLD, _ACCESS, _OUTPUT_HOLD = 1.5, 0.8, {2: 6.5, 3: 5.4}, 2.7
_TRACE_SKEW, _TRACE_ROUND_TRIP = 0.2, 0.4  # allowances, not measurements
_CAMERA_DELAY, _JUMPER_SKEW = 5, 4  # from the fall of PCLK to its data, by the data sheet; an allowance
_PLL_CLOCK = "{{pll|auto_generated|pll1|clk[{}]}}"


def settings(board: Board, roms: Iterable[str], seed: int) -> str:
    assignments = [
        ("FAMILY", f'"{FAMILY}"'),
        ("DEVICE", board.part),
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
            options["FAST_OUTPUT_REGISTER"] = "ON"
        if port.startswith("sdram_dq["):
            options |= {"FAST_INPUT_REGISTER": "ON", "FAST_OUTPUT_ENABLE_REGISTER": "ON"}
        if port in ("uart_rx", "camera_siod"):
            options["WEAK_PULL_UP_RESISTOR"] = "ON"  # idle while nothing is attached
        lines += ["", f"set_location_assignment PIN_{pin} -to {port}"]
        lines += [f"set_instance_assignment -name {name} {value} -to {port}" for name, value in options.items()]
    return "\n".join(lines) + "\n"


def constraints(board: Board) -> str:
    clocks, access = Clocks.of(board), _ACCESS[board.sdram.get("cas_latency", 3)]
    return f"""\
create_clock -name oscillator -period {1000 / clocks.oscillator_mhz:.3f} [get_ports oscillator]
derive_pll_clocks
create_generated_clock -name sdram_clk -source [get_pins {_PLL_CLOCK.format(1)}] [get_ports sdram_clk]
derive_clock_uncertainty

set sdram_outputs [get_ports {{sdram_cke sdram_*_n sdram_ba[*] sdram_a[*] sdram_dqm[*] sdram_dq[*]}}]
set_output_delay -clock sdram_clk -max {_SETUP + _TRACE_SKEW:.1f} $sdram_outputs
set_output_delay -clock sdram_clk -min {-_HOLD - _TRACE_SKEW:.1f} $sdram_outputs
set_input_delay -clock sdram_clk -max {access + _TRACE_ROUND_TRIP:.1f} [get_ports {{sdram_dq[*]}}]
set_input_delay -clock sdram_clk -min {_OUTPUT_HOLD:.1f} [get_ports {{sdram_dq[*]}}]

# The SDRAM's edge comes early: read data is taken a whole period after the system's edge that goes with it.
set_multicycle_path -setup -end {2 if clocks.sdram_lag else 1} \\
    -from [get_clocks sdram_clk] -to [get_clocks {_PLL_CLOCK.format(0)}]

set_false_path -from [get_ports {{reset_n uart_rx}}]
set_false_path -to [get_ports {{uart_tx leds*}}]
{_camera_constraints(clocks.camera_mhz) if clocks.camera_mhz else ""}"""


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
