"""The sizes of one build of the network core."""

from dataclasses import dataclass, replace

from ffp.errors import FfpError, require_power_of_two, require_range
from ffp.scratch import ScratchSizes

HEADER_INDEX_BITS = 15  # a bundle's header holds two indices of the scratch memory
MAX_TABLE_BITS = 14
USUAL_TABLE_WORDS = 7168  # holds a network of the `default` preset


@dataclass(frozen=True, kw_only=True)
class NetworkSizes:
    """The defaults are the de0nano build. The core has `lanes` 9x9 multipliers, and `drains` of 18x18 for crops."""

    lanes: int = 64  # four for each position: two input channels by two output channels
    pool_positions: int = 1  # the positions that can take a maximum
    table_words: int = 0  # of 32 bits, to hold whole programs on the chip; 0 streams them from the SDRAM
    sum_bits: int = 23  # the last positions'; see `sum_widths`
    wide_sum_bits: int = 28  # the first position's, where dense layers run
    watchdog_bits: int = 26  # a job is abandoned after 2**watchdog_bits clocks
    crops: int = 1  # 0 leaves out the cropper: the host then sends each crop's pixels
    ring_words: int = 1024  # of 32 bits, in the ring buffer through which programs stream
    detector: int = 1  # 0 leaves out the detector core, which a core with a table or with no cropper never has
    drain_words: int = 2  # that can leave the lanes on a clock, in a core that streams; each takes two requantisers
    logic_lanes: int = 0  # those of `lanes` that multiply in logic cells, for a chip that is short of multipliers

    def __post_init__(self) -> None:
        require_range("the network core's lanes", self.lanes, 4, 256)
        if self.lanes % 4:
            raise FfpError(f"the network core's lanes must be a multiple of 4, not {self.lanes}")
        require_range("the network core's logic_lanes", self.logic_lanes, 0, self.lanes)
        if self.logic_lanes % 4:
            raise FfpError(f"the network core's logic_lanes must be a multiple of 4, not {self.logic_lanes}")
        require_range("the network core's pool_positions", self.pool_positions, 1, 64)
        if self.table_words:
            require_range("the network core's table_words", self.table_words, 64, 1 << MAX_TABLE_BITS)
        require_power_of_two("the network core's ring_words", self.ring_words, 128, 1 << MAX_TABLE_BITS)
        require_range("the network core's drain_words", self.drain_words, 1, 2)
        require_range("the network core's sum_bits", self.sum_bits, 18, 31)
        require_range("the network core's wide_sum_bits", self.wide_sum_bits, self.sum_bits, 31)
        require_range("the network core's watchdog_bits", self.watchdog_bits, 10, 32)
        require_range("the network core's crops", self.crops, 0, 1)
        require_range("the network core's detector", self.detector, 0, 1)

    @property
    def streams(self) -> bool:
        return not self.table_words

    @property
    def detects(self) -> bool:
        """Whether it takes the neural detector's jobs."""
        return bool(self.detector and self.streams and self.crops)

    def with_table(self, words: int = USUAL_TABLE_WORDS) -> "NetworkSizes":
        """For a core that has no SDRAM to stream from. One that has a table already keeps its size."""
        return replace(self, table_words=self.table_words or words)

    @property
    def positions(self) -> int:
        return self.lanes // 4

    @property
    def drains(self) -> int:
        """The `drain_words` that the core really has. It also normalises this many pixels a clock."""
        return min(self.drain_words, self.positions) if self.streams else 1

    @property
    def sum_widths(self) -> list[int]:
        """Each position's accumulator bits. Half of them have one more, a quarter two more, and so on."""
        extra = [(self.positions - 1).bit_length() - position.bit_length() for position in range(1, self.positions)]
        return [self.wide_sum_bits, *(min(self.sum_bits + bits, self.wide_sum_bits) for bits in extra)]

    def usable_scratch(self, scratch: ScratchSizes) -> ScratchSizes:
        """The part of the scratch memory that the core can address. Streaming adds a base to a header's indices."""
        if self.positions > scratch.banks:
            raise FfpError(f"{self.lanes} lanes need {self.positions} scratch banks or more, not {scratch.banks}")
        if self.streams and scratch.split:
            raise FfpError("with one scratch bank, the network core needs table_words to hold its programs")
        if self.logic_lanes and scratch.split:
            raise FfpError("with one scratch bank, the network core can have no logic_lanes")
        return replace(scratch, rows=min(scratch.words, 1 << HEADER_INDEX_BITS + self.streams) // scratch.banks)
