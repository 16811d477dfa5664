import numpy as np
import pytest
from amaranth.sim import Simulator

from ffp.scratch import ScratchSizes
from hdl.memory.scratch import Scratch


def mask(bits):
    return sum(int(bit) << place for place, bit in enumerate(bits))


@pytest.mark.parametrize(("banks", "used_rows"), [(2, 16), (8, 16), (16, 16), (32, 16), (4, 4)])
def test_gathers_and_subtracts_what_was_written(banks, used_rows):
    sizes = ScratchSizes(banks=banks, rows=16)
    dut, rng = Scratch(sizes, clients=2), np.random.default_rng(banks)
    client, words, buffers = dut.clients[1], np.zeros(sizes.words, int), np.zeros(banks, int)

    async def bench(ctx):
        ctx.set(dut.owner, 1)
        ctx.set(client.row_mask, used_rows - 1)
        ctx.set(client.load_banks, 0)
        late_data, expected, checked = {}, {}, 0
        for clock in range(200):
            written = rng.integers(2, size=banks) * (rng.random() < 0.4)
            rows, offset = rng.integers(sizes.rows, size=banks), int(rng.integers(sizes.words))
            second_offset = int(offset + sizes.pair_stride * rng.integers(sizes.words)) % sizes.words
            subtract = not written.any() and rng.random() < 0.7
            row, values = int(rng.integers(sizes.rows)), rng.integers(1 << sizes.word_bits, size=banks)
            loaded = rng.random(banks) < 0.7
            late_data[clock + sizes.write_data_delay] = values.tolist(), mask(loaded)
            ctx.set(client.rows, rows.tolist())
            ctx.set(client.offset, offset)
            ctx.set(client.second_offset, second_offset)
            ctx.set(client.subtract, subtract)
            ctx.set(client.write_banks, mask(written))
            ctx.set(client.write_row, row)
            if clock in late_data:
                ctx.set(client.write_data, late_data[clock][0])
                ctx.set(client.load_banks, late_data[clock][1])

            first, second = (
                (rows * banks + np.arange(banks) + at) % (used_rows * banks) for at in (offset, second_offset)
            )
            if not (written[first % banks] & (first // banks == row)).any():  # a word is undefined while it is written
                difference = (words[first] - subtract * words[second]) % (1 << sizes.word_bits)
                expected[clock + sizes.read_latency] = difference.tolist()
            np.copyto(buffers, values, where=loaded)
            np.copyto(words.reshape(-1, banks)[row], buffers, where=written == 1)
            if clock in expected:
                assert list(ctx.get(client.words)) == expected[clock]
                checked += 1
            await ctx.tick()
        assert checked > 100

    simulator = Simulator(dut)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
