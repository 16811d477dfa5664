"""From reply packets to bytes for the UART."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.wire import CRC_BYTES
from hdl.link import crc
from hdl.link.ports import BYTES, PACKET_ITEM, PACKETS


class Sender(wiring.Component):
    """Takes whole packets from two sources in turn, and adds the CRC, the stuffing and the delimiter.

    Each zero is sent as the distance back to the zero before, which needs no buffer but limits a packet to 250 bytes.
    A reset sends a delimiter, to cut off any packet that it broke.
    """

    sources: In(PACKETS).array(2)
    output: Out(BYTES)
    idle: Out(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        byte, held = Signal(8, reset_less=True), Signal()
        # One-hot, after a packet's body: the bytes of its CRC, a zero to close the last run, the delimiter.
        ending = Signal(CRC_BYTES + 2, init=1 << CRC_BYTES + 1)
        in_body, in_crc, delimiting = Signal(), ending[:CRC_BYTES].any(), ending[-1]
        state, distance = Signal(32, init=crc.START), Signal(8, init=1)
        owner, locked = Signal(), Signal()

        offered = Mux(owner, self.sources[1].valid, self.sources[0].valid)
        item = data.View(PACKET_ITEM, Mux(owner, self.sources[1].payload, self.sources[0].payload))
        for number, source in enumerate(self.sources):
            m.d.comb += source.ready.eq(~held & in_body & (owner == number))
        with m.If(~held):
            m.d.sync += byte.eq(Mux(in_body, item.byte, Mux(in_crc, ~state[:8], 0)))
            with m.If(~in_body):
                m.d.sync += held.eq(1)
            with m.Elif(offered):
                m.d.sync += [held.eq(~item.end), in_body.eq(~item.end), ending.eq(item.end), locked.eq(~item.end)]
            with m.If(in_body & Mux(offered, item.end, ~locked)):
                m.d.sync += owner.eq(~owner)

        payload = Signal(8, reset_less=True)
        m.d.comb += [self.output.payload.eq(payload), self.idle.eq(in_body & ~locked & ~self.output.valid)]
        m.d.sync += self.output.valid.eq(Mux(self.output.valid, ~self.output.ready, held))
        with m.If(held & ~self.output.valid):
            # After the body the state only shifts, and the ones that it takes in make the next packet's start.
            terms = crc.crc_terms(Mux(in_body, state[:8] ^ byte, 0))
            m.d.sync += [
                held.eq(0),
                payload.eq(Mux((byte == 0) & ~delimiting, distance, byte)),
                distance.eq(Mux(byte == 0, 1, distance + 1)),
                state.eq(Cat(state[8:], (~in_body).replicate(8)) ^ terms),
                ending.eq(ending << 1),
                in_body.eq(in_body | delimiting),
            ]
        return m
