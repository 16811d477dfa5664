"""The sensor's image in the bitstream, for a board whose flash the design cannot read."""

from typing import NamedTuple

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In

from hdl.memory.flash import FLASH_PINS
from hdl.pipeline import delay, register
from hdl.ram import Ram

_WORD_BYTES = 9  # so that a RAM block's ninth bits are used too
_HEADER_BYTES = 5  # of a fast read: the command, the address and a dummy
_LEAST_REPEAT = 24  # bytes; a shorter one would save less than its two extents take


class Extent(NamedTuple):
    start: int
    length: int


def without_repeats(image: bytes) -> tuple[bytes, list[Extent]]:
    """A pool of bytes, and the extents of it that make up `image`.

    An image holds the proposer's weights twice, for upright and for turned frames, and the pool holds them once.
    """
    pool, extents = bytearray(), list[Extent]()
    places: dict[bytes, int] = {}
    position = 0
    while position < len(image):
        start = places.get(image[position : position + _LEAST_REPEAT])
        if start is None:
            start, length = len(pool), 1
            pool.append(image[position])
            if len(pool) >= _LEAST_REPEAT:
                places.setdefault(bytes(pool[-_LEAST_REPEAT:]), len(pool) - _LEAST_REPEAT)
        else:
            most = min(len(pool) - start, len(image) - position)
            length = next((count for count in range(most) if pool[start + count] != image[position + count]), most)
        position += length
        if extents and sum(extents[-1]) == start:
            extents[-1] = Extent(extents[-1].start, extents[-1].length + length)
        else:
            extents.append(Extent(start, length))
    return bytes(pool), extents


class FlashRom(wiring.Component):
    """Stands in for the flash chip, so that the sensor is the same on every board.

    Ports:
        pins: To a `FlashReader` in the same domain. Every read is taken for a fast one from address 0.
    """

    def __init__(self, image: bytes) -> None:
        self.pool, self.extents = without_repeats(image)
        super().__init__({"pins": In(FLASH_PINS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pins = self.pins
        fallen = register(m, "last_clock", pins.clock) & ~pins.clock
        bit, header_left = Signal(3), Signal(range(_HEADER_BYTES))
        sends_byte = fallen & bit.all() & (header_left == 0)
        next_byte = self._bytes(m, register(m, "byte_sent", sends_byte))

        unsent = Signal(8, reset_less=True)
        m.d.comb += pins.data_in.eq(unsent[-1])
        with m.If(pins.select_n):
            m.d.sync += [bit.eq(0), header_left.eq(_HEADER_BYTES - 1)]
        with m.Elif(fallen):
            m.d.sync += [bit.eq(bit + 1), unsent.eq(Mux(bit.all(), next_byte, unsent << 1))]
            with m.If(bit.all() & (header_left != 0)):
                m.d.sync += header_left.eq(header_left - 1)
        return m

    def _bytes(self, m: Module, advance: Signal) -> Signal:
        """The image's next byte, within nine clocks of `advance`. A byte takes at least sixteen to send."""
        starts = range(0, len(self.pool), _WORD_BYTES)
        words = [int.from_bytes(self.pool[start : start + _WORD_BYTES], "little") for start in starts]
        longest = max((extent.length for extent in self.extents), default=1)
        place = data.StructLayout({"word": range(len(words) + 1), "byte": range(_WORD_BYTES), "more": range(longest)})
        places = [
            place.const({"word": start // _WORD_BYTES, "byte": start % _WORD_BYTES, "more": length - 1}).as_bits()
            for start, length in self.extents
        ]
        m.submodules.pool = pool = Ram(8 * _WORD_BYTES, len(words) + 1, name="sensor image", init=words)
        m.submodules.extents = extents = Ram(place.size, len(places) + 1, name="sensor image extents", init=places)

        at, extent = Signal(place, reset_less=True), Signal(range(extents.depth), reset_less=True)
        ends_extent = advance & (at.more == 0)
        m.d.sync += extent.eq(Mux(self.pins.select_n, 0, extent + ends_extent))
        m.d.comb += [extents.read[0].address.eq(extent), pool.read[0].address.eq(at.word)]
        starts_extent = delay(m, "starts_extent", ends_extent | self.pins.select_n, 1 + extents.latency)
        with m.If(starts_extent):
            m.d.sync += at.eq(extents.read[0].data)
        with m.Elif(advance):
            ends_word = at.byte == _WORD_BYTES - 1
            m.d.sync += at.more.eq(at.more - 1)
            m.d.sync += [at.byte.eq(Mux(ends_word, 0, at.byte + 1)), at.word.eq(at.word + ends_word)]
        return register(m, "next_byte", register(m, "pool_word", pool.read[0].data).word_select(at.byte, 8))
