"""Each lane's list of the windows that have passed every stage so far."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.haar.sizes import HaarSizes
from ffp.scratch import ScratchSizes
from hdl.haar.layouts import lane_window, window_chain
from hdl.pipeline import delay, delay_line, register
from hdl.ram import Ram

_BATCHES_IN_FLIGHT = 3  # one leaving the lanes, one active and one entering: each may yet add to every list


class WindowLists(wiring.Component):
    """Keeps the windows that pass one stage, and gives them back without gaps for the next.

    A step shifts the lanes' chain by one: the window that leaves joins its lane's list if it is valid, and a new window
    or one from the same list enters. The lanes take their steps in turn, so one RAM holds all the lists. A stage reads
    each list from slot 0 up, and writes its survivors into the slots that it has already read.

    That would take two lengths for each list, of what is read and of what is written. Instead an invalid window marks
    the end of what is read. No window leaves the lanes while slot 0 is read, so those steps write the end marks and
    then clear the lengths.

    step, lane: one step for this lane. The lanes must come in order.
    new: the window that enters with this step. It must be invalid while `from_list` is high.
    from_list, slot: enter the window at this slot of the lane's list. Both are steady until the step has shifted.
    chain: to the lanes. It shifts `latency` clocks after a step.
    start_stage: a pulse between two stages, after which the lists are read from the start.
    occupied: some window has joined a list since `start_stage`.
    full: some list has room for only the batches in flight. Both flags rise a clock after the shift.
    """

    _READ_CLOCK = 1  # after a step, when the RAM gets its address
    _RAM_LATENCY = 1
    latency = _READ_CLOCK + _RAM_LATENCY + 1

    def __init__(self, sizes: HaarSizes, scratch: ScratchSizes) -> None:
        self.slots, self.lanes, self.window = sizes.list_slots, scratch.banks, lane_window(sizes, scratch)
        super().__init__(
            {
                "step": In(1),
                "lane": In(scratch.bank_bits),
                "new": In(self.window),
                "from_list": In(1),
                "slot": In(range(2 * sizes.list_slots)),
                "chain": Out(window_chain(sizes, scratch)),
                "start_stage": In(1),
                "occupied": Out(1),
                "full": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        depth = self.slots * self.lanes
        m.submodules.ram = ram = Ram(self.window, depth, name="haar window lists", latency=self._RAM_LATENCY)
        step = delay_line(m, "step", self.step, self.latency, reset=True)
        lane = delay_line(m, "lane", self.lane, self.latency)
        m.d.comb += [ram.read[0].address.eq(Cat(lane[self._READ_CLOCK], self.slot)), self.chain.shift.eq(step[-1])]
        self._choose_entering(m, ram, step[-2])
        self._append_leaving(m, ram, lane[-1])
        return m

    def _choose_entering(self, m: Module, ram: Ram, stepping: Value) -> None:
        """Works on the clock before the shift, when the RAM's word has arrived."""
        new, listed = delay(m, "new", self.new, self.latency - 1), ram.read[0].data
        reading = register(m, "reading", self.from_list & ~self.slot[-1])
        # For each lane, whether its last entering window was valid, and so whether its list may go on. The bits rotate
        # with the steps, so that bit 0 is that of the lane whose turn it is.
        last_valid = Signal(self.lanes, reset_less=True)
        with m.If(self.start_stage):
            m.d.sync += last_valid.eq(-1)
        with m.Elif(stepping):
            m.d.sync += last_valid.eq(Cat(last_valid[1:], new.valid | (reading & last_valid[0] & listed.valid)))
        m.d.comb += self.chain.entering.valid.eq(last_valid[-1])
        for field in ("row", "root"):
            chosen = register(m, f"entering_{field}", Mux(self.from_list, listed[field], new[field]))
            m.d.comb += self.chain.entering[field].eq(chosen)

    def _append_leaving(self, m: Module, ram: Ram, lane: Value) -> None:
        """Works on the clock of the shift. An invalid window is written too, as the end mark, but is not counted."""
        shift, leaving = self.chain.shift, self.chain.leaving
        # The lengths rotate with the steps too, which spares a multiplexer.
        lengths = [Signal(range(self.slots + 1), name=f"length_{turn}") for turn in range(self.lanes)]
        length = lengths[0]
        m.d.comb += [
            ram.write.address.eq(Cat(lane, length)),
            ram.write.data.eq(leaving),
            ram.write.enable.eq(shift & ~length[-1]),
        ]
        marking_ends = register(m, "marking_ends", self.from_list & (self.slot == 0))
        with m.If(shift):
            m.d.sync += Cat(lengths).eq(Cat(*lengths[1:], Mux(marking_ends, 0, length + leaving.valid)))
        with m.If(self.start_stage):
            m.d.sync += [self.occupied.eq(0), self.full.eq(0)]
        with m.Elif(shift & leaving.valid):
            nearly_full = length == self.slots - _BATCHES_IN_FLIGHT - 1
            m.d.sync += [self.occupied.eq(1), self.full.eq(self.full | nearly_full)]
