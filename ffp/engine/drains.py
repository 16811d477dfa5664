"""Chooses which layers of a network on a crop drain two words a clock."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ffp.engine.instruction import tiling
from ffp.engine.layout import Drain, Pairing
from ffp.engine.lowering import Stage
from ffp.engine.sizes import NetworkSizes


def with_quickest_drains(stages: Sequence[Stage], sizes: NetworkSizes) -> list[Stage]:
    """The stages, each with the drain that makes the whole network quickest.

    Two words a clock speed up a layer of few steps, but need aligned rows, which can slow that layer and the next.
    So this is dynamic programming: `ways` holds the quickest choices so far that end in a doubled drain, and those
    that end in a single one.
    """
    ways: dict[bool, tuple[int, list[Stage]]] = {False: (0, [])}
    for stage, reader in pairwise([*stages, None]):
        assert stage
        drains = [Drain.SINGLE]
        if reader and reader.is_planar and stage.gains_by_doubling(sizes):
            drains.append(Drain.doubled(reader.planar_input(Pairing.CHANNELS).columns.period))
        earlier, ways = ways, {}
        for drain in drains:
            for written_in_pairs, (clocks, chosen) in earlier.items():
                variant = replace(stage, drain=drain, written_in_pairs=written_in_pairs)
                clocks += _clocks(stage, variant, sizes)
                doubles = drain is not Drain.SINGLE
                if variant.is_planar == stage.is_planar and (doubles not in ways or clocks < ways[doubles][0]):
                    ways[doubles] = clocks, [*chosen, variant]
    return ways[False][1]


def _clocks(stage: Stage, variant: Stage, sizes: NetworkSizes) -> int:
    """The clocks of `stage` that its `variant` can change."""
    if not stage.is_planar:
        return 0
    (bundles, steps, _), (rows, columns, _) = stage.work, stage.output_shape
    positions = (rows - 1) * variant.planar_input(Pairing.CHANNELS).rows.step + columns
    return bundles * tiling(positions, steps, stage.lanes(sizes), variant.drain)[0]
