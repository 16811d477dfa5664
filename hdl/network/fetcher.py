"""Takes the cropper's place where logic is scarce: reads pixels that the host has already cropped."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring

from ffp import frame_store
from ffp.scratch import ScratchSizes
from hdl.network.cropper import Cropper
from hdl.network.loops import Level, nest
from hdl.network.ports import source_members
from hdl.pipeline import delay, register

_IN_FLIGHT_BITS = 6  # the memory's pipeline is shorter than this many bits can count


class Fetcher(wiring.Component):
    """Reads a crop's pixels from the first bytes of the job's slot, where they lie with no gap between rows.

    Its ports and their timing are those of `Cropper`, but it needs no multiplier.
    """

    latency = Cropper.latency

    def __init__(self, scratch: ScratchSizes) -> None:
        self.scratch = scratch
        super().__init__(source_members(scratch))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request, response, instruction = self.memory.request, self.memory.response, self.instruction
        reading = Signal()
        no_move = Const(0, 1)
        asks = reading & request.ready
        levels = [Level("column", instruction.write_columns, no_move), Level("row", instruction.write_rows, no_move)]
        pixels = nest(m, "pixel", levels, step=asks, restart=~reading)
        m.d.sync += reading.eq((self.start | reading & ~(asks & pixels.last)) & ~self.control.halt)

        # Each word is read twice, once for each of its bytes.
        byte_address = Signal(self.scratch.index_bits + 1, reset_less=True)
        wants_high_byte = Signal(reset_less=True)
        word_address = Cat(byte_address[1:], Const(0, frame_store.SLOT_ADDRESS_BITS - self.scratch.index_bits))
        m.d.comb += [request.valid.eq(reading), request.payload.address.eq(Cat(word_address, self.job.slot))]
        m.d.sync += [
            byte_address.eq(Mux(self.start, 0, byte_address + asks)),
            wants_high_byte.eq(~self.start & (wants_high_byte ^ response.valid)),
        ]

        in_flight = Signal(_IN_FLIGHT_BITS)
        m.d.sync += in_flight.eq(in_flight + asks - response.valid)
        m.d.comb += [
            self.control.busy.eq(register(m, "busy", reading | in_flight.any(), reset=True)),
            self.pixel_coming.eq(response.valid),
            self.pixel.eq(delay(m, "pixel", response.payload.word_select(wants_high_byte, 8), self.latency)),
        ]
        return m
