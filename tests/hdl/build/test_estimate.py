"""The estimate against counts worked out separately. One design holds every case, since Yosys is slow to start."""

import pytest
from amaranth import Array, Module, Mux, Signal, signed

from hdl.build.estimate import Usage, estimate
from hdl.pipeline import delay
from hdl.ram import Ram

CASES = {}


def case(logic, luts, flip_flops, multipliers=0, ram_blocks=0):
    def register(build):
        CASES[build.__name__] = build, Usage(logic, luts, flip_flops, multipliers, ram_blocks)

    return register


@case(logic=16, luts=16, flip_flops=16)
def each_sum_bit_shares_its_cell(m, new):
    return delay(m, "value", (new(16) - new(16))[:16])


@case(logic=24, luts=0, flip_flops=24)
def a_delay_line_takes_a_cell_a_bit(m, new):
    return delay(m, "value", new(8), 3)


@case(logic=16, luts=8, flip_flops=16)
def a_lut_shares_with_one_flip_flop_only(m, new):
    return delay(m, "value", new(8) ^ new(8) & new(8) | new(8), 2)


@case(logic=16, luts=16, flip_flops=16)
def enable_and_load_are_free_on_a_wide_accumulator(m, new):
    total = Signal(16, reset_less=True)
    with m.If(new(1)):
        m.d.sync += total.eq(Mux(new(1), new(16), total + new(16)))
    return total


@case(logic=8, luts=8, flip_flops=4)
def a_narrow_accumulator_cannot_afford_the_load(m, new):
    total = Signal(4, reset_less=True)
    m.d.sync += total.eq(Mux(new(1), new(4), total + new(4)))
    return total


@case(logic=16, luts=16, flip_flops=16)
def clear_is_free_on_a_wide_register(m, new):
    return delay(m, "value", Mux(new(1), 0, new(16) ^ new(16) ^ new(16) ^ new(16)))


@case(logic=17, luts=17, flip_flops=1)
def a_comparison_leaves_its_chain_through_one_more_cell(m, new):
    return delay(m, "value", new(16) < new(16))


@case(logic=32, luts=32, flip_flops=16)
def three_operands_take_two_adders(m, new):
    return delay(m, "value", (new(16) + new(16) + new(16))[:16])


@case(logic=0, luts=0, flip_flops=0, multipliers=2)
def three_small_multipliers_take_two_blocks_and_their_registers(m, new):
    return [delay(m, "value", delay(m, "value", new(signed(9))) * delay(m, "value", new(signed(8)))) for _ in range(3)]


@case(logic=28, luts=0, flip_flops=28, multipliers=1)
def a_multiplier_cannot_take_a_register_with_a_clear(m, new):
    return delay(m, "value", delay(m, "value", new(18)) * delay(m, "value", new(10)), reset=True)


@case(logic=34, luts=16, flip_flops=34, multipliers=2)
def a_wide_product_takes_two_blocks_and_an_adder(m, new):
    return delay(m, "value", new(24) * new(10), reset=True)


@case(logic=16, luts=16, flip_flops=8)
def a_four_way_multiplexer_takes_two_luts(m, new):
    return delay(m, "value", Array(new(8) for _ in range(4))[new(2)])


def ram_case(m, new, width, depth, name, read_ports=1):
    m.submodules.ram = ram = Ram(width, depth, name=name, read_ports=read_ports)
    inputs = [ram.write.data, ram.write.enable, *(port.address for port in ram.read)]
    m.d.comb += [port.eq(new(len(port))) for port in inputs + ([ram.write.address] if read_ports == 1 else [])]
    return [port.data for port in ram.read]


@case(logic=0, luts=0, flip_flops=0, ram_blocks=1)
def one_read_port_can_be_36_bits_wide(m, new):
    return ram_case(m, new, 36, 256, "wide")


@case(logic=0, luts=0, flip_flops=0, ram_blocks=2)
def two_read_ports_cannot(m, new):
    return ram_case(m, new, 36, 256, "wide", read_ports=2)


@case(logic=9 + 2 + 2, luts=9 + 2, flip_flops=2, ram_blocks=2)
def stacked_blocks_take_a_multiplexer_and_a_decoder(m, new):
    return ram_case(m, new, 9, 2048, "deep")


@pytest.fixture(scope="module")
def result():
    top, ports = Module(), []

    def new(shape):
        ports.append(Signal(shape, name=f"port{len(ports)}"))
        return ports[-1]

    for name, (build, _) in CASES.items():
        top.submodules[name] = m = Module()
        outputs = build(m, new)
        top.d.comb += [new(value.shape()).eq(value) for value in (outputs if isinstance(outputs, list) else [outputs])]
    return estimate(top, ports)


@pytest.mark.parametrize("name", CASES)
def test_hand_count(result, name):
    assert result.parts[f"top.{name}"] == CASES[name][1]


def test_the_total_is_the_sum_of_the_cases(result):
    assert result.logic == sum(usage.logic for _, usage in CASES.values())
    assert result.multipliers == 5


def test_the_ledger_adds_up_memories_of_one_name(result):
    assert result.ram_ledger == {"deep": 2, "wide": 3}
    assert "deep 2, wide 3" in str(result)
