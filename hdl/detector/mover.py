"""Moves values between the detector's datapath and the SDRAM, the network core and the result."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp import frame_store
from ffp.detector.job import COUNT_BITS, FACE
from hdl.detector.calculator import VALUE, VALUE_ACCESS
from hdl.detector.steps import GROUP_BITS, PLACE_BITS, RAM_LATENCY, Transfer
from hdl.pipeline import register
from hdl.ports import BYTES, MEMORY_PORT

_BYTES_A_VALUE = FACE.size // len(FACE.widths)

# `last` is the number of the first item to move, and `address` is where it is in the maps' area.
ORDER = data.StructLayout(
    {
        "kind": Transfer,
        "group": PLACE_BITS - GROUP_BITS,
        "last": signed(COUNT_BITS + 1),
        "address": frame_store.MAPS_BITS,
        "least_score": signed(8),
    }
)


class Mover(wiring.Component):
    """Carries out one `Transfer` at a time, counting its items down to 0.

    A word arrives as a signed value, and a byte as twice its signed value. FIND stores the number of each cell that
    reaches `least_score` as the group's first value, which leaves the lowest there.

    Ports:
        order: starts a transfer on any clock when its `kind` is not NONE. None may come while `busy` is high.
        busy: high from the clock after the order until the last item has been moved. A negative `last` moves nothing.
        failed: one clock, if the network core ended its job without giving every byte. That ends the transfer.
        access, value: the datapath's RAM. `value` follows `access.place` by RAM_LATENCY clocks.
        slot, memory: the frame's slot, and the SDRAM. Reads go a word a clock.
        network_job, network_result: the handshake of the network core's job, and its bytes.
        result: the bytes that SEND and RUN_AND_SEND give. Between transfers, `network_result` passes through.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "order": In(ORDER),
                "busy": Out(1),
                "failed": Out(1),
                "access": Out(VALUE_ACCESS),
                "value": In(VALUE),
                "slot": In(frame_store.SLOT_BITS),
                "memory": Out(MEMORY_PORT),
                "network_job": Out(stream.Signature(0)),
                "network_result": In(BYTES),
                "result": Out(BYTES),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        order = self.order
        starts = order.kind != Transfer.NONE

        def doing(name: str, *kinds: Transfer) -> Signal:
            return register(m, name, order.kind.matches(*kinds), enable=starts, reset=True)

        finding, splitting = doing("finding", Transfer.FIND), doing("splitting", Transfer.READ_BYTES)
        reading = doing("reading", Transfer.READ_WORDS, Transfer.READ_BYTES, Transfer.FIND)
        writing, sending = doing("writing", Transfer.WRITE), doing("sending", Transfer.SEND)
        takes_words = doing("takes_words", Transfer.READ_WORDS)
        stores = doing("stores", Transfer.READ_WORDS, Transfer.READ_BYTES, Transfer.FIND, Transfer.RUN_AND_KEEP)
        runs = doing("runs", Transfer.RUN_AND_KEEP, Transfer.RUN_AND_SEND)

        item = Signal(order.last.shape(), init=-1)  # the next to arrive or leave
        items_remain = ~item[-1]
        running = Signal()
        m.d.sync += running.eq(
            order.kind.matches(Transfer.RUN_AND_KEEP, Transfer.RUN_AND_SEND) | running & ~self.network_job.ready
        )

        # An outgoing value is ready once its place has been at the RAM for long enough.
        settled = Signal(RAM_LATENCY)
        word_left = self._address(m, starts, reading, finding, splitting, writing & settled[-1])
        value_sent = self._send(m, sending & settled[-1], keeps_bytes=running & stores)
        departs = word_left | value_sent
        m.d.sync += settled.eq(Mux(items_remain & ~departs, Cat(1, settled), 0))

        result, response = self.network_result, self.memory.response
        arrived = register(m, "arrived", response.valid | running & result.valid & result.ready, reset=True)
        wants_high_byte = item[0] ^ arrived  # `item` has yet to count a byte that has just arrived
        byte = Mux(runs, result.payload, response.payload.word_select(wants_high_byte, 8)).as_signed()
        arrival = register(m, "arrival", Mux(takes_words, response.payload.as_signed(), byte << 1))
        least_score = register(m, "least_score", order.least_score, enable=starts)
        wanted = register(m, "wanted", stores & (~finding | (response.payload[:8].as_signed() >= least_score)))

        group = register(m, "group", order.group, enable=starts)
        m.d.comb += [
            self.failed.eq(runs & items_remain & ~running & ~arrived),
            self.busy.eq(items_remain | running),
            self.network_job.valid.eq(running),
            self.access.active.eq(items_remain),
            self.access.place.eq(Cat(Mux(finding, 0, item[:GROUP_BITS]), group)),
            self.access.write.eq(arrived & wanted),
            self.access.data.eq(Mux(finding, item[:-1], arrival)),
        ]
        with m.If(starts | items_remain & (arrived | departs)):
            m.d.sync += item.eq(Mux(starts, order.last, item - 1))
        with m.If(self.failed):
            m.d.sync += item[-1].eq(1)
        return m

    def _address(
        self, m: Module, starts: Value, reading: Value, finding: Value, splitting: Value, word_ready: Value
    ) -> Value:
        """Makes the SDRAM's requests, and says when a word has been written. To split a word it is read twice."""
        request = self.memory.request
        address = Signal(frame_store.MAPS_BITS, reset_less=True)
        read_item = Signal(self.order.last.shape(), reset_less=True)
        stride = Mux(finding, frame_store.CELL_WORDS, ~(splitting & read_item[0]))
        with m.If(starts | request.valid & request.ready):
            m.d.sync += [
                address.eq(Mux(starts, self.order.address, address - stride)),
                read_item.eq(Mux(starts, self.order.last, read_item - 1)),
            ]
        area = Const(frame_store.MAPS_OFFSET, frame_store.SLOT_ADDRESS_BITS)[frame_store.MAPS_BITS :]
        m.d.comb += [
            request.valid.eq(reading & ~read_item[-1] | word_ready),
            request.payload.address.eq(Cat(address, area, self.slot)),
            request.payload.write.eq(~reading),
            request.payload.data.eq(self.value),
        ]
        return word_ready & request.ready

    def _send(self, m: Module, value_ready: Value, keeps_bytes: Value) -> Value:
        """Drives `result`, and says when a value's last byte has been taken."""
        byte_number = Signal(range(_BYTES_A_VALUE), init=_BYTES_A_VALUE - 1)
        with m.If(value_ready & self.result.ready):
            m.d.sync += byte_number.eq(Mux(byte_number == 0, _BYTES_A_VALUE - 1, byte_number - 1))
        widened = Cat(self.value, self.value[-1].replicate(8 * _BYTES_A_VALUE - len(self.value)))
        m.d.comb += [
            self.result.valid.eq(value_ready | self.network_result.valid & ~keeps_bytes),
            self.result.payload.eq(Mux(value_ready, widened.word_select(byte_number, 8), self.network_result.payload)),
            self.network_result.ready.eq(self.result.ready | keeps_bytes),
        ]
        return value_ready & self.result.ready & (byte_number == 0)
