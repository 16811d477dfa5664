"""Chooses the slot for each of the camera's frames, and keeps the newest until the frame loop takes it."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.frame_store import SLOT_BITS
from hdl.ports import strobe
from hdl.report.ports import FRAME

FRAME_NUMBER = FRAME["number"].shape

# A frame that has ended. It is `fresh` if it began after the latest `outdate`.
ENDED_FRAME = data.StructLayout({"slot": SLOT_BITS, "whole": 1, "fresh": 1})


class FrameSlots(wiring.Component):
    """Lets frames be stored while others are searched and shown, and never in a slot that is in use.

    A frame that still waits when the next ends is dropped. A frame is also dropped if the next has no other slot.

    Ports:
        run: While it is low no frame waits, and none is counted.
        ended, next_slot: See `ended` and `slot` in `hdl.control.ports.FRAME_SOURCE`.
        newest: Offered from the clock after the frame has ended. It may be replaced before it is taken.
        number: Counts the frames, the dropped ones too. While `newest` is offered, it is that frame's number.
        in_use: A bit for each slot that must be kept. A frame's must be high on the clock after it is taken.
        outdate: Marks the frames that have begun as not `fresh`, so that a single shot passes them over.
    """

    def __init__(self, slots: int) -> None:
        self.slots = slots
        super().__init__(
            {
                "run": In(1),
                "ended": In(strobe(1)),
                "next_slot": Out(SLOT_BITS),
                "newest": Out(stream.Signature(ENDED_FRAME)),
                "number": Out(FRAME_NUMBER),
                "in_use": In(slots),
                "outdate": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        filling, waiting = Signal(ENDED_FRAME), Signal(ENDED_FRAME)
        is_filling, is_waiting = Signal(), Signal()
        waits_in_slot = is_waiting & waiting.whole

        # This is a clock old when it is used. That is safe, since a slot comes into use only by being filled.
        free_slot, has_free_slot = Signal(SLOT_BITS), Signal()
        m.d.sync += has_free_slot.eq(0)
        for slot in reversed(range(self.slots)):
            taken = is_filling & (filling.slot == slot) | waits_in_slot & (waiting.slot == slot)
            with m.If(~taken & ~self.in_use[slot]):
                m.d.sync += [free_slot.eq(slot), has_free_slot.eq(1)]

        m.d.comb += [
            self.next_slot.eq(Mux(has_free_slot, free_slot, Mux(waits_in_slot, waiting.slot, filling.slot))),
            self.newest.valid.eq(is_waiting & ~self.ended.valid),
            self.newest.payload.eq(waiting),
        ]
        with m.If(self.newest.ready):
            m.d.sync += is_waiting.eq(0)
        with m.If(self.ended.valid & self.run):
            is_overwritten = self.ended.payload & ~has_free_slot & ~waits_in_slot
            m.d.sync += [
                waiting.eq(filling),
                waiting.whole.eq(self.ended.payload),
                is_waiting.eq(is_filling & ~is_overwritten),
                self.number.eq(self.number + is_filling),
                filling.slot.eq(self.next_slot),
                filling.fresh.eq(1),
                is_filling.eq(1),
            ]
        with m.If(self.outdate):
            m.d.sync += [filling.fresh.eq(0), waiting.fresh.eq(0)]
        with m.If(~self.run):
            m.d.sync += [is_filling.eq(0), is_waiting.eq(0)]
        return m
