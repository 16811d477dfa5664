import random

import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.sim import Simulator

from hdl.build.flash_rom import FlashRom, without_repeats
from hdl.memory.flash import FlashReader

RNG = random.Random(0)
WEIGHTS = RNG.randbytes(70)
IMAGE = RNG.randbytes(11) + WEIGHTS + b"a" + WEIGHTS[5:40] + b"b" + WEIGHTS[41:] + bytes(60) + RNG.randbytes(3)


@pytest.mark.parametrize(("image", "kept"), [(IMAGE, 11 + 70 + 2 + 24 + 12 + 3), (b"", 0), (b"x", 1)])
def test_what_is_repeated_is_kept_once(image, kept):
    pool, extents = without_repeats(image)
    assert (b"".join(pool[start : start + length] for start, length in extents), len(pool)) == (image, kept)


@pytest.mark.parametrize("mhz", [48, 100])
def test_the_reader_gets_the_image_each_time_that_it_starts(mhz):
    m = Module()
    m.submodules.reader = reader = FlashReader(0, mhz * 10**6)
    m.submodules.rom = rom = FlashRom(IMAGE)
    reader.rest_clocks = 8  # a ROM needs no time to wake
    wiring.connect(m, reader.pins, rom.pins)
    stream, rng = reader.image.bytes, random.Random(mhz)

    async def bench(ctx):
        for length in (90, len(IMAGE)):
            ctx.set(reader.image.read, 1)
            received = bytearray()
            for _ in range(60 * length):
                ctx.set(stream.ready, rng.random() < 0.5)
                *_, valid, ready, byte = await ctx.tick().sample(stream.valid, stream.ready, stream.payload)
                received += bytes([byte] * (valid & ready))
                if len(received) == length:
                    break
            assert received == IMAGE[:length]
            ctx.set(reader.image.read, 0)
            await ctx.tick().repeat(20)

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
