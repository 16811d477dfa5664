"""The C++ translation against Amaranth's own simulator."""

import operator
import random
import subprocess

import pytest
from amaranth import Array, Cat, ClockDomain, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

from hdl.ram import Ram
from sim.board.cxx import to_cxx

INPUTS = 4
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.lt, operator.le, operator.gt, operator.ge]
ANY_WIDTH = [operator.and_, operator.or_, operator.xor, operator.eq, operator.ne]


class Jumble(wiring.Component):
    """Random expressions, switches, registers and memories, each feeding the later ones, and all of them outputs."""

    def __init__(self, seed, count=150):
        self.rng = random.Random(seed)
        super().__init__({"inputs": In(64).array(INPUTS), "outputs": Out(64).array(3 * count)})

    def operand(self, most=150):
        rng = self.rng
        value = Cat(rng.choices(self.pool, k=rng.choice([1, 1, 2, 4])), rng.choice(self.inputs))
        width = min(rng.choice([1, 2, 3, 8, 31, 32, 33, 63, 64, 65, 128, 150]), most, len(value))
        start = rng.choice([0, rng.randint(0, len(value) - width)])
        return value[start : start + width].as_signed() if rng.random() < 0.4 else value[start : start + width]

    def stored(self, m):
        """Amaranth's simulator selects past the end of a signal rightly, but not past that of an expression."""
        signal = Signal((value := self.operand()).shape())
        m.d.comb += signal.eq(value)
        return signal

    def expression(self, m):
        rng, any_, small = self.rng, self.operand, lambda most: self.operand(most).as_unsigned()
        return rng.choice(
            [
                lambda: rng.choice(ARITHMETIC)(any_(31), any_(31)),
                lambda: rng.choice(ARITHMETIC)(any_(63), any_(63))[:64],
                lambda: rng.choice(ANY_WIDTH)(any_(), any_()),
                lambda: rng.choice([operator.floordiv, operator.mod])(small(64), small(3)),
                lambda: rng.choice([operator.lshift, operator.rshift])(any_(), small(7)),
                lambda: getattr(any_(), rng.choice(["any", "all", "xor", "bool", "__invert__"]))(),
                lambda: -any_(63),
                lambda: self.stored(m).bit_select(small(8), rng.randint(1, 70)),
                lambda: self.stored(m).word_select(small(3), rng.randint(1, 70)),
                lambda: Mux(any_(2), any_(), any_()),
                lambda: Array([any_(), any_(), rng.getrandbits(70), any_()])[small(2)],
                lambda: any_(3).replicate(rng.randint(1, 30)),
            ]
        )()

    def switch(self, m, domain, target):
        selector = Cat(self.operand(), self.inputs[0])[:3]
        with m.Switch(selector):
            for patterns in self.rng.sample([[0], [1, 2], ["1--"], ["-1-"], [7], ["--0", 3]], 3):
                with m.Case(*patterns), m.If(self.operand(2).as_unsigned()):
                    start = self.rng.randrange(len(target))
                    domain += target[start : start + self.rng.randint(1, 80)].eq(self.expression(m))
            with m.Default():
                domain += target.bit_select(self.operand(3).as_unsigned(), 2).eq(self.operand())

    def elaborate(self, platform):
        m, rng, self.pool = Module(), self.rng, list(self.inputs)
        for number in range(len(self.outputs) // 3):
            expression, domain = self.expression(m), rng.choice([m.d.comb, m.d.comb, m.d.sync])
            target = Signal(signed(min(len(expression) + rng.choice([0, 5]), 192)), init=-rng.getrandbits(1))
            if number % 25 == 24:
                m.submodules[f"ram{number}"] = ram = Ram(rng.choice([9, 40, 100]), 4, name="test", init=[3, 0, 511])
                ports = Cat(ram.write.address, ram.write.enable, ram.read[0].address, ram.read[0].enable)
                m.d.comb += [ports.eq(self.inputs[1]), ram.write.data.eq(expression)]
                target = ram.read[0].data
            elif number % 5 == 4:
                self.switch(m, domain, target)
            else:
                domain += target.eq(expression)
            self.pool.append(target)
            m.d.comb += Cat(self.outputs[3 * number : 3 * number + 3]).eq(target)
        return m


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 30))])
def test_equals_amaranth_on_a_random_design(seed, tmp_path):
    rng, expected = random.Random(seed), []
    vectors = [
        [rng.choice([0, (1 << 64) - 1, *(rng.getrandbits(64) for _ in range(6))]) for _ in range(INPUTS)]
        for _ in range(60)
    ]
    # Inputs that stand still, or alternate, let blocks rest, and each must wake again.
    for _ in range(200):
        vectors.append(list(vectors[-rng.choice([1, 2, 2])]))
        if rng.random() < 0.3:
            vectors[-1][rng.randrange(INPUTS)] ^= 1 << rng.choice([rng.randrange(6), rng.randrange(64)])
    design = Jumble(seed)

    async def bench(ctx):
        for vector in vectors:
            ctx.set(Cat(design.inputs), sum(value << 64 * number for number, value in enumerate(vector)))
            expected.extend((await ctx.tick().sample(*design.outputs))[2:])

    simulator = Simulator(design)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()

    reads = " >> ".join(f"ports.inputs__{number}" for number in range(INPUTS))
    outputs = ", ".join(f"ports.outputs__{number}" for number in range(len(design.outputs)))
    main = f"""
        #include <iostream>
        #include <utility>
        Ports ports; State now, next; Memories memories;
        int main() {{
            for (; std::cin >> {reads}; std::swap(now, next)) {{
                clock_edge(ports, now, next, memories);
                for (u64 value : {{{outputs}}}) std::cout << value << ' ';
            }}
        }}
    """
    (tmp_path / "main.cc").write_text(to_cxx(Jumble(seed)) + main)
    subprocess.run(["c++", "-std=c++14", "main.cc", "-o", "main"], cwd=tmp_path, check=True)
    text = " ".join(str(value) for vector in vectors for value in vector)
    printed = subprocess.run([tmp_path / "main"], input=text, capture_output=True, text=True, check=True).stdout
    assert list(map(int, printed.split())) == expected


def test_what_it_cannot_translate_is_refused_with_its_line():
    class Design(wiring.Component):
        value: In(64)
        result: Out(8)

        def __init__(self, build):
            self.build = build
            super().__init__()

        def elaborate(self, platform):
            m = Module()
            m.domains.falling = ClockDomain(clk_edge="neg")
            self.build(m, self)
            return m

    def wide_sum(m, design):
        m.d.sync += design.result.eq((design.value * design.value)[-8:])

    def second_clock(m, design):
        m.d.falling += design.result.eq(design.value)

    for build, cause in ((wide_sum, "128 bits"), (second_clock, "second clock")):
        with pytest.raises(NotImplementedError, match=rf"{cause}.*\.py"):
            to_cxx(Design(build))
