import numpy as np
import pytest
from amaranth.sim import Simulator

from ffp.scratch import ScratchSizes
from hdl.memory.scratch import Scratch


@pytest.mark.parametrize(("banks", "used_rows"), [(2, 16), (8, 16), (16, 16), (4, 4)])
def test_gathers_what_was_written(banks, used_rows):
    sizes = ScratchSizes(banks=banks, rows=16)
    dut, rng = Scratch(sizes, clients=2), np.random.default_rng(banks)
    client, words = dut.clients[1], np.zeros(sizes.words, int)

    async def bench(ctx):
        ctx.set(dut.owner, 1)
        ctx.set(client.row_mask, used_rows - 1)
        late_data, expected, checked = {}, {}, 0
        for clock in range(300):
            rows, offsets = rng.integers(sizes.rows, size=banks), rng.integers(sizes.words, size=2)
            ctx.set(client.rows, rows.tolist())
            for port in range(2):
                ctx.set(client.offsets[port], int(offsets[port]))
            written = rng.integers(2, size=banks) * (rng.random() < 0.4)
            row, values = int(rng.integers(sizes.rows)), rng.integers(1 << sizes.word_bits, size=banks)
            ctx.set(client.write_banks, sum(int(bit) << bank for bank, bit in enumerate(written)))
            ctx.set(client.write_row, row)
            late_data[clock + sizes.write_data_delay] = values.tolist()
            ctx.set(client.write_data, late_data.get(clock, [0] * banks))
            if written.any():
                np.copyto(words.reshape(-1, banks)[row], values, where=written == 1)
            else:
                indices = (rows * banks + np.arange(banks) + offsets[:, None]) % (used_rows * banks)
                expected[clock + sizes.read_latency] = words[indices].tolist()
            if clock in expected:
                assert [list(ctx.get(port)) for port in client.words] == expected[clock]
                checked += 1
            await ctx.tick()
        assert checked > 100

    simulator = Simulator(dut)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
