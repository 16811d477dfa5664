"""Timing constraints that Quartus and Vivado take in the same words."""

_CAMERA_DELAY_NS = 5  # from the fall of PCLK to its data, by the OV7670's data sheet
_JUMPER_SKEW_NS = 4  # an allowance, not a measurement

CAMERA_INPUTS = f"""\
set camera_inputs [get_ports {{camera_data[*] camera_href camera_vsync}}]
set_input_delay -clock camera_pclk -clock_fall -max {_CAMERA_DELAY_NS + _JUMPER_SKEW_NS} $camera_inputs
set_input_delay -clock camera_pclk -clock_fall -min {-_JUMPER_SKEW_NS} $camera_inputs
"""
