"""An I2C target for standard and fast mode, which never stretches the clock."""

import math

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import cdc, wiring
from amaranth.lib.wiring import In, Out

from ffp.errors import require_range
from ffp.sensor.registers import ADDRESS_RANGE
from hdl.pipeline import register
from hdl.ports import BYTES, strobe

# A target's pins. The inputs may be asynchronous. SDA is open drain: it is driven low while `pull_sda` is high.
I2C_PINS = wiring.Signature({"scl": In(1, init=1), "sda": In(1, init=1), "pull_sda": Out(1)})

MIN_CLOCK_HZ = 48_000_000
TIMEOUT_NS = 30_000_000  # SMBus gives a target 25 to 35 ms

_SPIKE_NS = 50
_HOLD_NS = 300  # SDA stays this long after SCL falls, for devices that see the slow edge later than we do
_SAMPLE_NS = 100  # after SCL rises. A spike can delay SDA's filter by more than the data's set-up time
# SDA falls at least 600 ns before SCL in a START, and a data bit may seem to change 300 ns before. This parts the two.
_CONDITION_NS = 450


class I2cTarget(wiring.Component):
    """Turns the bus's transfers into bytes. It acknowledges its `address`, and every byte that is written to it.

    A master that stops while SDA is held low could never send a START again, so SDA is let go after `timeout_ns`. But a
    master may keep SCL low before a byte for as long as it likes, since it then holds the bus itself.

    Ports:
        pins: See I2C_PINS.
        enable: While it is low, the address is not acknowledged.
        addressed: A transfer begins. The payload is 1 for a read.
        follows_read: High from the end of a read until the next STOP, or until the clock after `addressed`.
        received: A byte that was written.
        send: `ready` is high for one clock when a byte is due, and the payload is then sent whatever `valid` is. That
            is at least 1.9 microseconds after `addressed` or the last byte. No byte is taken that is not asked for.
    """

    def __init__(self, clock_hz: int, address: int, timeout_ns: int = TIMEOUT_NS) -> None:
        require_range("an I2C address", address, *ADDRESS_RANGE)
        require_range("the I2C target's clock in hertz", clock_hz, MIN_CLOCK_HZ, 1_000_000_000)
        self.clock_hz, self.address, self.timeout_ns = clock_hz, address, timeout_ns
        self.filter_clocks = _SPIKE_NS * clock_hz // 10**9 + 2  # one more than the most samples that a spike covers
        super().__init__(
            {
                "pins": Out(I2C_PINS),
                "enable": In(1),
                "addressed": Out(strobe(1)),
                "follows_read": Out(1),
                "received": Out(strobe(8)),
                "send": In(BYTES),
            }
        )

    def _clocks(self, nanoseconds: int) -> int:
        return math.ceil(nanoseconds * self.clock_hz / 1e9)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        scl, sda = self._filtered(m, "scl", self.pins.scl), self._filtered(m, "sda", self.pins.sda)
        scl_edge = scl != register(m, "scl_before", scl)
        bit, bit_over, start, stop = self._symbols(m, scl, sda, scl_edge)

        shifter = Signal(8, reset_less=True)
        bits = Signal(range(8))  # how many of this byte's bits have ended
        is_ours = register(m, "is_ours", self.enable & (shifter[:7] == self.address))
        reading = Signal()
        before_byte = Signal()
        timed_out = self._timeout(m, self.pins.pull_sda & ~scl_edge & (scl | ~before_byte))
        m.d.comb += [self.addressed.payload.eq(reading), self.received.payload.eq(shifter)]
        m.d.sync += [self.addressed.valid.eq(0), self.received.valid.eq(0)]
        with m.If(stop | self.addressed.valid):
            m.d.sync += self.follows_read.eq(0)

        def leave_on_conditions() -> None:
            with m.If(start):
                m.next = "STARTED"
            with m.If(stop | timed_out):
                m.next = "IDLE"

        def shift() -> None:
            m.d.sync += [shifter.eq(Cat(bit, shifter)), bits.eq(bits + 1), before_byte.eq(0)]

        def begin_sending() -> None:
            m.d.comb += self.send.ready.eq(1)
            m.d.sync += [shifter.eq(self.send.payload), before_byte.eq(1)]
            m.next = "SEND"

        with m.FSM(name="i2c") as fsm:
            with m.State("IDLE"):
                leave_on_conditions()
            with m.State("STARTED"):
                m.d.sync += [bits.eq(0), before_byte.eq(0)]
                with m.If(bit_over):
                    m.next = "ADDRESS"
                leave_on_conditions()
            with m.State("ADDRESS"):
                with m.If(bit_over):
                    shift()
                    with m.If((bits == 7) & is_ours):
                        m.d.sync += [reading.eq(bit), self.addressed.valid.eq(1)]
                        m.next = "ACKNOWLEDGE"
                    with m.Elif(bits == 7):
                        m.next = "IDLE"
                leave_on_conditions()
            with m.State("ACKNOWLEDGE"):
                with m.If(bit_over & reading):
                    begin_sending()
                with m.Elif(bit_over):
                    m.next = "RECEIVE"
                leave_on_conditions()
            with m.State("RECEIVE"):
                with m.If(bit_over):
                    shift()
                    with m.If(bits == 7):
                        m.d.sync += self.received.valid.eq(1)
                        m.next = "ACKNOWLEDGE"
                leave_on_conditions()
            with m.State("SEND"):
                with m.If(bit_over):
                    shift()
                    with m.If(bits == 7):
                        m.next = "AWAIT_ACKNOWLEDGE"
                leave_on_conditions()
            with m.State("AWAIT_ACKNOWLEDGE"):
                with m.If(bit_over & ~bit):
                    begin_sending()
                with m.Elif(bit_over):
                    m.d.sync += self.follows_read.eq(1)
                    m.next = "IDLE"
                leave_on_conditions()

        m.d.sync += self.pins.pull_sda.eq(fsm.ongoing("ACKNOWLEDGE") | (fsm.ongoing("SEND") & ~shifter[-1]))
        return m

    def _filtered(self, m: Module, name: str, pin: Value) -> Signal:
        """The pin's level, which changes once `filter_clocks` samples in a row have differed from it."""
        sample, level = Signal(name=f"{name}_sample"), Signal(name=name, init=1)
        m.submodules[f"{name}_synchroniser"] = cdc.FFSynchronizer(pin, sample, init=1)
        differed = Signal(range(self.filter_clocks), name=f"{name}_differed")
        long_enough = differed == self.filter_clocks - 1
        m.d.sync += differed.eq(Mux((sample == level) | long_enough, 0, differed + 1))
        with m.If(long_enough):
            m.d.sync += level.eq(sample)
        return level

    def _symbols(self, m: Module, scl: Value, sda: Value, scl_edge: Value) -> tuple[Signal, Signal, Signal, Signal]:
        """The last bit, and strobes for its end, for a START and for a STOP.

        A bit ends so long after SCL falls that SDA may then change. While SCL is high, a change of SDA counts as a
        condition only if SCL stays high for some time more, since it may be the next bit ahead of SCL's slow edge.
        """
        bit = Signal(init=1)
        sampled = Signal(init=1)
        bit_over = Signal()
        start = Signal()
        stop = Signal()
        longest = _CONDITION_NS * self.clock_hz // 10**9  # rounded down, since a spike can delay SDA's fall
        timer = Signal(range(longest + 1))
        expired = timer == longest
        with m.If(scl_edge | (scl & sampled & (sda == bit))):
            m.d.sync += timer.eq(0)
        with m.Elif(~expired):
            m.d.sync += timer.eq(timer + 1)

        high, low = scl & ~scl_edge, ~scl & ~scl_edge
        samples = high & ~sampled & (timer == self._clocks(_SAMPLE_NS) - 1)
        condition = high & sampled & expired & (sda != bit)
        with m.If(samples | condition):
            m.d.sync += bit.eq(sda)
        # A spike can bring SCL's fall forward. The filter and five registers on the way to the pin do part of the wait.
        hold = self._clocks(_HOLD_NS) + self._clocks(_SPIKE_NS) - self.filter_clocks - 5
        m.d.sync += [
            sampled.eq(scl & (sampled | samples)),
            bit_over.eq(low & (timer == hold)),
            start.eq(condition & ~sda),
            stop.eq(condition & sda),
        ]
        return bit, bit_over, start, stop

    def _timeout(self, m: Module, stuck: Value) -> Value:
        clocks = self._clocks(self.timeout_ns)
        clocks_left = Signal(range(-1, clocks + 1), init=clocks)
        m.d.sync += clocks_left.eq(Mux(register(m, "stuck", stuck), clocks_left - 1, clocks))
        return clocks_left[-1]
