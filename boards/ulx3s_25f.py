"""Radiona ULX3S with an LFE5U-25F: the same circuit board around a smaller FPGA."""

from dataclasses import replace

from boards import ulx3s_85f

BOARD = replace(
    ulx3s_85f.BOARD,
    name="ulx3s-25f",
    part="LFE5U-25F-6BG381C",
    budget={"logic": 24_288, "ram_blocks": 56, "multipliers": 28},
    seed=1,
    # Multipliers are the limit. The detector needs one of the Gabor core's two, so the host refines the eyes.
    cores=("skin", "haar", "network"),
    sizes={
        "scratch": {"banks": 8, "rows": 1024},
        "skin": {"multipliers": 0},
        "network": {"lanes": 8, "pool_positions": 2, "drain_words": 1},
    },
)
