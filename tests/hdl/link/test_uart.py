import random

import pytest
from amaranth.sim import Simulator

from hdl.link.uart import Uart

START = 80


def levels(content, bit_clocks):
    """The line's level on each clock, for bytes sent back to back."""
    bits = [bit for byte in content for bit in (0, *(byte >> place & 1 for place in range(8)), 1)]
    return [bits[int(clock / bit_clocks)] for clock in range(int(len(bits) * bit_clocks))]


def run(line, divisor=START, send=b""):
    """What was received from `line`, and the transmitter's level on each clock."""
    dut, received, sent = Uart(START), bytearray(), []

    async def bench(ctx):
        port, waiting = dut.port, list(send)
        ctx.set(port.divisor.payload, divisor)
        ctx.set(port.divisor.valid, 1)
        await ctx.tick()
        ctx.set(port.divisor.valid, 0)
        for level in [1] * 5 + line + [1] * START:
            ctx.set(dut.rx, level)
            ctx.set(port.send.valid, bool(waiting))
            ctx.set(port.send.payload, waiting[0] if waiting else 0)
            *_, valid, byte, ready, tx = await ctx.tick().sample(
                port.received.valid, port.received.payload, port.send.ready, dut.tx
            )
            received.extend([byte] * valid)
            sent.append(tx)
            del waiting[:ready]

    simulator = Simulator(dut)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return bytes(received), sent


@pytest.mark.parametrize(("divisor", "error"), [(8, -0.02), (8, 0.02), (9, 0.02), (33, -0.032), (33, 0.032)])
def test_receives_despite_a_clock_error(divisor, error):
    """The larger errors add the worst that the host accepts of the divider."""
    content = bytes([0, 0xFF, 0x55, 0x80, 0x7F, 0]) + random.Random(divisor).randbytes(14)
    assert run(levels(content, divisor * (1 + error)), divisor)[0] == content


def test_sends_bits_of_exactly_the_divisor():
    content = b"\x00\xa5\xff"
    sent = run([1] * 300, 9, content)[1]
    assert sent[1:] == ([level for byte in content for level in [*levels([byte], 9), 1]] + [1] * 400)[: len(sent) - 1]


def test_ignores_a_glitch_and_a_byte_with_no_stop_bit():
    line = [0] * 3 + [1] * 20 + levels(b"\x0f", 16)[:-16] + [0] * 40 + [1] * 20 + levels(b"ok", 16)
    assert run(line, 16)[0] == b"ok"


@pytest.mark.parametrize("divisor", [0, 1, 2, 8, 64, 127])
def test_zeros_at_the_starting_rate_restore_it_from_any_divisor(divisor):
    assert run(levels(b"\0\0\0ok", START), divisor)[0].endswith(b"\0ok")


def test_zeros_at_the_least_faster_rate_do_not():
    assert run(levels(b"\0\0\0ok", START / 1.25), int(START / 1.25))[0] == b"\0\0\0ok"
