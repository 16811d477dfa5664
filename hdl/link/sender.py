"""From reply packets to bytes for the UART."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.wire import CRC_BYTES
from hdl.link import crc
from hdl.link.ports import PACKET_ITEM, PACKETS
from hdl.pipeline import register
from hdl.ports import BYTES


class Sender(wiring.Component):
    """Takes whole packets from two sources in turn, and adds the CRC, the byte stuffing and the delimiter.

    Each zero is sent as the distance back to the zero before, which needs no buffer but limits a packet to 250 bytes.
    A reset sends a delimiter, to cut off any packet that it broke.

    Ports:
        sources[i]: Packets. Once a source's first byte is taken, the other waits for its end mark.
        output: A byte every 10 clocks at most: one to fetch it, eight for the CRC, and one to stuff it.
        idle: High between packets, once the last byte has been taken.
    """

    def __init__(self) -> None:
        super().__init__({"sources": In(PACKETS).array(2), "output": Out(BYTES), "idle": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A byte is fetched, rotated once round while the CRC takes its bits, and then stuffed.
        byte = Signal(8, reset_less=True)
        fetching = Signal(init=1)
        summing = Signal()
        stuffing = Signal()
        in_body = Signal()
        # One-hot, after a packet's body: the bytes of its CRC, a zero to close the last run, the delimiter.
        ending = Signal(CRC_BYTES + 2, init=1 << CRC_BYTES + 1)
        crc_state = Signal(32, init=crc.START)
        bit = Signal(3)

        offered, item, locked = self._choose(m, ready=fetching & in_body)
        with m.If(fetching):
            m.d.sync += byte.eq(Mux(in_body, item.byte, Mux(ending[:CRC_BYTES].any(), ~crc_state[:8], 0)))
            with m.If(in_body & offered & item.end):
                m.d.sync += [in_body.eq(0), ending.eq(1)]
            with m.Elif(offered | ~in_body):
                m.d.sync += [fetching.eq(0), summing.eq(1)]

        with m.If(summing):
            # After the body the CRC only shifts out, and the ones that it takes in are its start for the next packet.
            feedback = Mux(in_body & (crc_state[0] ^ byte[0]), crc.POLYNOMIAL, 0)
            m.d.sync += [crc_state.eq(Cat(crc_state[1:], ~in_body) ^ feedback), byte.eq(byte.rotate_right(1))]
            m.d.sync += [bit.eq(bit + 1), summing.eq(~bit.all()), stuffing.eq(bit.all())]

        payload = Signal(8, name="stuffed", reset_less=True)
        distance = Signal(8, init=1)  # back to the last zero
        zero = register(m, "zero", byte == 0)
        m.d.sync += self.output.valid.eq(Mux(self.output.valid, ~self.output.ready, stuffing))
        with m.If(stuffing & ~self.output.valid):
            m.d.sync += [
                payload.eq(Mux(zero & ~ending[-1], distance, byte)),
                distance.eq(Mux(zero, 1, distance + 1)),
                ending.eq(ending << 1),
                in_body.eq(in_body | ending[-1]),
                stuffing.eq(0),
                fetching.eq(1),
            ]
        m.d.comb += [self.output.payload.eq(payload), self.idle.eq(in_body & ~locked & ~self.output.valid)]
        return m

    def _choose(self, m: Module, ready: Value) -> tuple[Value, data.View, Value]:
        """The offer of the source whose turn it is, and whether that source is in the middle of a packet."""
        owner = Signal()
        locked = Signal()
        offered = Mux(owner, self.sources[1].valid, self.sources[0].valid)
        item = data.View(PACKET_ITEM, Mux(owner, self.sources[1].payload, self.sources[0].payload))
        m.d.comb += [source.ready.eq(ready & (owner == number)) for number, source in enumerate(self.sources)]
        with m.If(ready & offered):
            m.d.sync += locked.eq(~item.end)
        with m.If(ready & Mux(offered, item.end, ~locked)):
            m.d.sync += owner.eq(~owner)
        return offered, item, locked
