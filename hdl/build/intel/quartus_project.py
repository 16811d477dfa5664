"""What a Quartus project needs beyond the pins, which Amaranth writes."""

from boards.board import Board
from hdl.build import sdc
from hdl.build.clocks import Clocks
from hdl.build.pinout import reads_flash

PROJECT = 'PROJECT_REVISION = "top"\n'

# A -7 chip, in nanoseconds: input setup and hold, access time by CAS latency, and output hold.
_SETUP, _HOLD, _ACCESS, _OUTPUT_HOLD = 1.5, 0.8, {2: 6.5, 3: 5.4}, 2.7
_TRACE_SKEW, _TRACE_ROUND_TRIP = 0.2, 0.4  # allowances, not measurements
_PLL_CLOCK = "{{pll|auto_generated|pll1|clk[{}]}}"

_OTHER_CONSTRAINTS = """\
derive_clock_uncertainty
set_false_path -from [get_ports {reset_n uart_rx}]
set_false_path -to [get_ports {uart_tx leds*}]
"""
_CAMERA_CONSTRAINTS = f"""\
{sdc.CAMERA_INPUTS}
# A sample stands still from two system clocks before it is read until long after.
set_clock_groups -asynchronous -group [get_clocks camera_pclk]
set_false_path -from [get_ports camera_siod]
set_false_path -to [get_ports {{camera_xclk camera_sioc camera_siod}}]
"""
_SENSOR_CONSTRAINTS = """\
set_false_path -from [get_ports {i2c_scl i2c_sda}]
set_false_path -to [get_ports {i2c_sda face}]
"""
_FLASH_CONSTRAINTS = """\
# The flash has 40 ns from its clock's fall to answer, and half that to see its inputs.
set_false_path -from [get_ports flash_cipo]
set_false_path -to [get_ports {flash_cs_n flash_clk flash_copi}]
"""
_VIDEO_CONSTRAINTS = """\
# What crosses between the monitor's clock and the system's stands still for several clocks before it is read.
set_clock_groups -asynchronous -group [get_clocks {video_pll|auto_generated|pll1|clk[0]}]
set_false_path -to [get_ports {vga_*}]
"""


def settings(board: Board, seed: int) -> str:
    """What Amaranth's qsf lacks."""
    assignments = [
        ("FAMILY", f'"{board.fpga.family.title}"'),
        ("SDC_FILE", "top.sdc"),
        ("SEED", seed),
        ("NUM_PARALLEL_PROCESSORS", "ALL"),
        ("OPTIMIZE_HOLD_TIMING", '"ALL PATHS"'),
        ("OPTIMIZE_MULTI_CORNER_TIMING", "ON"),
        # Every memory is instantiated. Quartus must not spend further blocks on delay lines and tables.
        *((f"AUTO_{kind}_RECOGNITION", "OFF") for kind in ("SHIFT_REGISTER", "ROM", "RAM")),
        ("STRATIX_DEVICE_IO_STANDARD", '"3.3-V LVTTL"'),
    ]
    if board.fpga.family.name == "max10":
        assignments.append(("INTERNAL_FLASH_UPDATE_MODE", '"SINGLE IMAGE WITH ERAM"'))  # else no RAM has content
    else:
        assignments.append(("ON_CHIP_BITSTREAM_DECOMPRESSION", "OFF"))  # openFPGALoader takes no compressed rbf
        if reads_flash(board):
            pins = ("DATA0", "DATA1", "FLASH_NCE", "DCLK")
            assignments += [(f"RESERVE_{pin}_AFTER_CONFIGURATION", '"USE AS REGULAR IO"') for pin in pins]
    return "\n".join(f"set_global_assignment -name {name} {value}" for name, value in assignments)


def constraints(board: Board) -> str:
    """What follows the clocks of the oscillator and the camera in Amaranth's sdc."""
    clocks = Clocks.of(board)
    sections = [
        "derive_pll_clocks\n",
        _sdram_constraints(clocks, _ACCESS[board.sdram.get("cas_latency", 3)]) if board.sdram else "",
        _OTHER_CONSTRAINTS,
        _CAMERA_CONSTRAINTS * board.has_camera,
        _SENSOR_CONSTRAINTS * board.has_sensor,
        _FLASH_CONSTRAINTS * reads_flash(board),
        _VIDEO_CONSTRAINTS * board.has_video,
    ]
    return "\n".join(filter(None, sections))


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
