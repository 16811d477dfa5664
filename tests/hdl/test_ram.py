import random

import pytest
from amaranth.sim import Simulator

from hdl.ram import Ram
from hdl.verilog import to_rtlil

KINDS = [{}, {"latency": 1}, {"read_ports": 2}, {"single_port": True, "latency": 1}]


@pytest.mark.parametrize("kind", KINDS)
def test_an_undefined_read_is_neither_the_old_word_nor_the_new_and_any_other_is_right(kind):
    ram, rng = Ram(3, 3, name="test", **kind), random.Random(0)
    dual = len(ram.read) == 2

    async def bench(ctx):
        words, allowed, history = [0] * 4, [{0}] * len(ram.read), []
        for _ in range(300):
            writes, written, word = rng.random() < 0.4, rng.randrange(3), rng.randrange(8)
            ctx.set(ram.write.enable, writes)
            ctx.set(ram.write.data, word)
            if not dual:
                ctx.set(ram.write.address, written)
            for number, port in enumerate(ram.read):
                shared = writes and (ram.single_port or (dual and number == 0))
                address, enable = written if shared else rng.randrange(4), rng.random() < 0.7
                ctx.set(port.address, address)
                ctx.set(port.enable, enable)
                if shared and not enable:  # what it held is spoilt
                    allowed[number] = set(range(8)) - {word} - (allowed[number] if len(allowed[number]) == 1 else set())
                elif enable and writes and address == written:
                    allowed[number] = set(range(8)) - {words[address], word}
                elif enable:
                    allowed[number] = {words[address]} if address < 3 else set(range(1, 8))
            if writes:
                words[written] = word
            history.append(list(allowed))
            await ctx.tick()
            if len(history) >= ram.latency:
                assert all(ctx.get(port.data) in due for port, due in zip(ram.read, history[-ram.latency], strict=True))

    simulator = Simulator(ram)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_simulation_has_the_logic_that_makes_garbage(kind):
    assert "undefined" in to_rtlil(Ram(8, 5, name="test", **kind), platform=None)
    assert "undefined" not in to_rtlil(Ram(8, 5, name="test", **kind))
