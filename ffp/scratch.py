"""The size of the on-chip memory that the cores take turns to use."""

from dataclasses import dataclass

from ffp.errors import require_power_of_two, require_range


@dataclass(frozen=True, kw_only=True)
class ScratchSizes:
    """Word `index` lives in bank `index % banks`, at row `index // banks`."""

    banks: int = 16
    rows: int = 1024
    word_bits: int = 18

    def __post_init__(self) -> None:
        require_power_of_two("scratch banks", self.banks, 1, 64)
        require_power_of_two("scratch rows", self.rows, 16, 1 << 14)
        require_range("scratch word_bits", self.word_bits, 16, 24)

    @property
    def words(self) -> int:
        return self.banks * self.rows

    @property
    def split(self) -> bool:
        """A lone bank is two single-port halves, for chips with no true dual-port RAM: one is read, one written."""
        return self.banks == 1

    @property
    def region_words(self) -> int:
        """The most that can be read, or written, at one stretch."""
        return self.words // 2 if self.split else self.words

    @property
    def bank_bits(self) -> int:
        return self.banks.bit_length() - 1

    @property
    def row_bits(self) -> int:
        return self.rows.bit_length() - 1

    @property
    def index_bits(self) -> int:
        return self.bank_bits + self.row_bits

    @property
    def pair_stride(self) -> int:
        """Two words that are read together lie a multiple of this apart, so they can share most of their rotators."""
        return max(self.banks // 4, 1)

    @property
    def rotation_clocks(self) -> int:
        """A barrel rotator takes two bits of its amount a clock."""
        return (self.bank_bits + 1) // 2

    @property
    def read_latency(self) -> int:
        """Clocks from a read's rows and offset to its words. A split memory has no subtraction."""
        return 2 * self.rotation_clocks + (4 if self.split else 5)

    @property
    def write_data_delay(self) -> int:
        """Clocks from a write's banks and row to its data. Late data spares a wide delay line."""
        return self.rotation_clocks + 1
