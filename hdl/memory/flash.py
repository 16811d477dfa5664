"""Reads the sensor's image from the board's SPI flash."""

from amaranth import C, Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.sensor.sizes import FLASH_ADDRESS_BITS
from hdl.control.ports import IMAGE_SOURCE
from hdl.pipeline import register

FLASH_PINS = wiring.Signature({"select_n": Out(1, init=1), "clock": Out(1), "data_out": Out(1), "data_in": In(1)})

_WAKE, _FAST_READ = 0xAB, 0x0B  # every configuration flash has both; the plain read is limited to 20 MHz on some
_MAX_CLOCK_HZ = 25_000_000
_REST_HZ = 20_000  # 50 microseconds, longer than a flash takes to wake


class FlashReader(wiring.Component):
    """Streams bytes from an SPI flash, in mode 0.

    Each reading starts with the command that wakes the flash, as some FPGAs put it to sleep once they are configured.
    Others swallow the first few clocks that a design sends, and that command takes the loss.

    Ports:
        image: The bytes from `address` on. The flash's clock stops while one waits. `read` may fall at any time.
        pins: Outputs come from registers. `data_in` is taken a whole period after the falling edge that brings it,
            which leaves 40 ns for the way through the pins and the flash.
    """

    def __init__(self, address: int, clock_hz: int) -> None:
        self.address, self.rest_clocks = address, clock_hz // _REST_HZ
        self.half_period = -(-clock_hz // (2 * _MAX_CLOCK_HZ))
        super().__init__({"image": In(IMAGE_SOURCE), "pins": Out(FLASH_PINS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pins, output = self.pins, self.image.bytes
        sent = bytes([_WAKE, _FAST_READ]) + self.address.to_bytes(FLASH_ADDRESS_BITS // 8, "big") + bytes(1)
        bits = C(int.from_bytes(sent, "big"), 8 * len(sent))[::-1]
        position = Signal(range(len(bits) + 8))  # in `bits`, and after them within each byte that is read
        receiving = position[3:] == len(sent)

        phase = Signal(self.half_period, init=1)  # one-hot
        m.d.sync += phase.eq(phase.rotate_left(1))
        tick = phase[0]

        rest = Signal(range(-1, self.rest_clocks), init=self.rest_clocks - 1)
        rested = rest[-1]
        m.d.sync += rest.eq(Mux(pins.select_n, rest - ~rested, rest.init))

        # The pin's register is a clock behind, so the bit that stood at a falling edge is taken a clock after it.
        falls = tick & pins.clock
        bit_taken = register(m, "bit_taken", falls & receiving, reset=True)
        byte_taken = register(m, "byte_taken", falls & receiving & position[:3].all(), reset=True)
        data_in = register(m, "data_in", pins.data_in)
        with m.If(bit_taken):
            m.d.sync += output.payload.eq(Cat(data_in, output.payload))
        abandoned = Signal()  # `read` has been low since this reading began
        m.d.sync += abandoned.eq(~self.image.read | abandoned & ~pins.select_n)
        m.d.sync += output.valid.eq(self.image.read & ~abandoned & (byte_taken | output.valid & ~output.ready))

        with m.FSM():
            with m.State("deselected"), m.If(tick & rested & ~abandoned):
                m.d.sync += [pins.select_n.eq(0), pins.data_out.eq(bits.bit_select(position, 1))]
                m.next = "low"
            with m.State("low"), m.If(tick):
                with m.If(abandoned):
                    m.d.sync += [pins.select_n.eq(1), position.eq(0)]
                    m.next = "deselected"
                with m.Elif(~(output.valid | byte_taken)):
                    m.d.sync += pins.clock.eq(1)
                    m.next = "high"
            with m.State("high"), m.If(tick):
                m.d.sync += [pins.clock.eq(0), pins.data_out.eq(bits[1:].bit_select(position, 1))]
                m.d.sync += position.eq(Mux(receiving, Cat((position + 1)[:3], position[3:]), position + 1))
                m.next = "low"
                with m.If(position == 7):
                    m.next = "woken"
            with m.State("woken"), m.If(tick):
                m.d.sync += pins.select_n.eq(1)
                m.next = "deselected"
        return m
