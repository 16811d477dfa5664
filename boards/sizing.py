"""Chooses the sizes that a board file leaves open: the largest that suit the part, up to the de0nano's.

The costs are rounded from the de0nano's estimate. They only guide the choice, since the build counts for itself.
"""

import itertools
import math
from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeAlias

from boards.fpgas import Fpga

Sizes: TypeAlias = Mapping[str, Mapping[str, int]]


class Cost(NamedTuple):
    logic: int
    small_blocks: int  # RAM blocks of 9 kbit
    large_blocks: int  # or of 18 kbit
    multipliers: int = 0


# Without the scratch memory, and what grows with the banks and lanes.
_COSTS = {
    "link": Cost(2_000, 2, 2),
    "skin": Cost(1_300, 2, 2),
    "haar": Cost(3_200, 17, 11, 9),
    "gabor": Cost(600, 2, 2, 2),
    "network": Cost(3_700, 9, 6, 2),
    "camera": Cost(750, 2, 2),
    "sensor": Cost(2_500, 8, 6),
    "video": Cost(1_000, 5, 3),
}
_BANK_LOGIC, _HAAR_LANE_LOGIC, _LANE_LOGIC = 200, 150, 55
_SKIN_MULTIPLIERS = 2
_BANKS = (16, 8, 4, 2)
_SCRATCH_WORDS = (16_384, 8_192)  # every shipped network fits the smaller, in more strips
_DEFAULT_ROWS = 1024
_LANES_PER_BANK, _MOST_LANES = 4, 64
_ONE_DRAIN_LANES = 8  # more lanes need a second drain, which takes a multiplier
_SPARE_BLOCKS = 2  # that the frames leave, for a larger cascade's buffers


class _Choice(NamedTuple):
    banks: int
    rows: int
    lanes: int


class Sizer:
    """`parts` names a build's cores, and its sensor and video. `given` holds the sizes that its board file sets.

    A build that takes `only_crops` gains nothing from a large scratch memory, and needs the room for its model.
    """

    def __init__(self, fpga: Fpga, parts: Collection[str], given: Sizes, *, only_crops: bool = False) -> None:
        self.fpga, self.parts, self.given = fpga, parts, given
        self._scratch_words = [min(_SCRATCH_WORDS)] if only_crops else _SCRATCH_WORDS
        self._choice = self._choose()

    def sizes(self) -> dict[str, dict[str, int]]:
        banks, rows, lanes = self._choice
        chosen = {"scratch": {"banks": banks, "rows": rows}, "network": {"lanes": lanes}}
        if self._one_drain_will_do(lanes):
            chosen["network"] |= {"pool_positions": 2, "drain_words": 1}
        lacking = self._multipliers(self._choice) - self.fpga.resources["multipliers"]
        if lacking + _SKIN_MULTIPLIERS > 0:
            chosen["skin"] = {"multipliers": 0}
        sizes = {section: {**chosen.get(section, {}), **given} for section, given in self.given.items()}
        if lacking > 0 and banks > 1 and "network" in sizes:  # lanes that find no multiplier work in logic
            more = _LANES_PER_BANK * math.ceil(lacking * self.fpga.family.lanes_per_multiplier / _LANES_PER_BANK)
            sizes["network"]["logic_lanes"] = min(sizes["network"].get("logic_lanes", 0) + more, lanes)
        return sizes

    def spare_words(self) -> int:
        """The 16-bit words of the RAM blocks that the design leaves, as a multiple of 1,024."""
        blocks = self.fpga.resources["ram_blocks"] - self._blocks(self._choice) - _SPARE_BLOCKS
        return max(blocks * self.fpga.family.block_words // 1024, 0) * 1024

    def _choose(self) -> _Choice:
        scratch, network = self.given["scratch"], self.given.get("network", {})
        bank_counts = [scratch["banks"]] if "banks" in scratch else _BANKS
        choices = [
            _Choice(banks, scratch.get("rows", _DEFAULT_ROWS if "banks" in scratch else words // banks), lanes)
            for banks, words in itertools.product(bank_counts, self._scratch_words)
            for lanes in ([network["lanes"]] if "lanes" in network else range(4, _MOST_LANES + 1, _LANES_PER_BANK))
        ]
        # Sizes that make no sense are left for the design to refuse.
        choices = [choice for choice in choices if choice.lanes <= _LANES_PER_BANK * choice.banks] or choices
        return max(choices or [_Choice(scratch["banks"], _DEFAULT_ROWS, 4)], key=self._merit)

    def _merit(self, choice: _Choice) -> tuple[float, ...]:
        """Fitting comes first. The Haar core has a lane for each bank, and is kept in step with the network's."""
        resources = self.fpga.resources
        excess = (
            self._multipliers(choice) / resources["multipliers"],
            self._blocks(choice) / resources["ram_blocks"],
            self._logic(choice) / (resources["logic"] * self.fpga.family.fill),
        )
        lanes = choice.lanes if "network" in self.parts else choice.banks
        haar_lanes = min(choice.banks, lanes) if "haar" in self.parts else 0
        words = choice.banks * choice.rows
        return *(-max(share, 1) for share in excess), lanes * max(haar_lanes, 1), words, -choice.banks

    def _one_drain_will_do(self, lanes: int) -> bool:
        """A file that sets the lanes gets the core's usual drains."""
        return "lanes" not in self.given.get("network", {}) and lanes <= _ONE_DRAIN_LANES

    def _costs(self) -> list[Cost]:
        return [_COSTS[name] for name in ("link", *self.parts)]

    def _logic(self, choice: _Choice) -> int:
        each_bank = _BANK_LOGIC + _HAAR_LANE_LOGIC * ("haar" in self.parts)
        lanes = _LANE_LOGIC * choice.lanes * ("network" in self.parts)
        return sum(cost.logic for cost in self._costs()) + each_bank * choice.banks + lanes

    def _blocks(self, choice: _Choice) -> int:
        words = self.fpga.family.block_words
        fixed = sum(cost.large_blocks if words == 1024 else cost.small_blocks for cost in self._costs())
        return fixed + choice.banks * math.ceil(choice.rows / words)

    def _multipliers(self, choice: _Choice) -> int:
        """Without the skin core's, which it can do without."""
        given = self.given.get("network", {})
        lanes = math.ceil((choice.lanes - given.get("logic_lanes", 0)) / self.fpga.family.lanes_per_multiplier)
        second_drain = (
            choice.lanes > 4 and given.get("drain_words", 2) > 1 and not self._one_drain_will_do(choice.lanes)
        )
        network = (lanes + second_drain) * ("network" in self.parts)
        return sum(cost.multipliers for cost in self._costs()) + choice.banks * ("haar" in self.parts) + network
