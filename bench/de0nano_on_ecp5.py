"""A board file: the de0nano's exact configuration on the ulx3s-85f, where open tools can route and time it."""

from dataclasses import replace

from boards import de0nano, ulx3s_85f

BOARD = replace(ulx3s_85f.BOARD, name="de0nano-on-ecp5", seed=1, sizes=de0nano.BOARD.chosen_sizes)
