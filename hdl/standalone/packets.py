"""The streams of a stand-alone core, and the blocks that make a core's bytes into beats."""

from enum import IntEnum

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out


class Status(IntEnum):
    """The last beat of every result packet."""

    OK = 0
    SHORT = 1
    LONG = 2
    FAILED = 3


def packet_beat(bits: int) -> data.StructLayout:
    return data.StructLayout({"data": bits, "last": 1})


class Formatter(wiring.Component):
    """Turns a core's results, which are bytes meant for the host's driver, into beats that are of use without it.

    Ports:
        bytes: The core's result stream.
        beats: The results, of `bits` each.
        busy: High from the clock after a beat's last byte until that beat has left, so that the status can wait.
    """

    def __init__(self, bits: int) -> None:
        super().__init__({"bytes": In(stream.Signature(8)), "beats": Out(stream.Signature(bits)), "busy": Out(1)})


class Gatherer(Formatter):
    """Makes a beat of every `count` bytes, the first lowest. The beat is valid on the clock after its last byte."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(8 * count)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        next_byte = Signal(self.count, init=1)  # one-hot
        word = Signal.like(self.beats.payload, reset_less=True)
        m.d.comb += [self.bytes.ready.eq(~self.busy), self.busy.eq(self.beats.valid), self.beats.payload.eq(word)]
        with m.If(self.beats.ready):
            m.d.sync += self.beats.valid.eq(0)
        with m.If(self.bytes.valid & self.bytes.ready):
            m.d.sync += [
                word.eq(Cat(word[8:], self.bytes.payload)),
                next_byte.eq(next_byte.rotate_left(1)),
                self.beats.valid.eq(next_byte[-1]),
            ]
        return m
