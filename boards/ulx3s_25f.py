"""Radiona ULX3S with an LFE5U-25F: the same circuit board around a smaller FPGA."""

from dataclasses import replace

from boards import ulx3s_85f

BOARD = replace(
    ulx3s_85f.BOARD,
    name="ulx3s-25f",
    platform="amaranth_boards.ulx3s.ULX3S_25F_Platform",
    # Multipliers are the limit. The Gabor core's two would halve the Haar core's lanes, so the host refines the eyes.
    cores=("skin", "haar", "network"),
    sizes={},
    sensor_sizes={},
)
