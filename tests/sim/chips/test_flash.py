import pytest
from amaranth.sim import Simulator

from sim.chips.flash import Command, FlashChip, Rule

CONTENT, START = bytes([0x5A, 0x00, 0xC3, 0x81]), 0x123456
# In clocks of 2.5 ns, each the least that the data sheet allows.
LIMITS = {"low": 10, "high": 10, "setup": 2, "select_setup": 4, "select_hold": 4, "deselect": 40}


def transfer(sent, received=0, **changes):
    """The pins on each clock, with `sample` on those that end where the clock rises."""
    timing, steps = LIMITS | changes, []
    bits = [byte >> place & 1 for byte in sent for place in reversed(range(8))] + [0] * 8 * received
    for number, (before, bit) in enumerate(zip([bits[0], *bits], bits, strict=False)):
        low = timing["low"] if number else timing["select_setup"]
        high = timing["high"] if number < len(bits) - 1 else timing["select_hold"]
        first = len(steps)
        steps += [{"select_n": 0, "clock": int(at >= low), "data_in": before} for at in range(low + high)]
        for step in steps[max(first + low - timing["setup"], 0) :]:
            step["data_in"] = bit
        steps[first + low - 1]["sample"] = number >= 8 * len(sent)
    return [*steps, {"select_n": 1}, *[{"clock": 0}] * (timing["deselect"] - 1)]


def read(address=START, count=4, **changes):
    return transfer([Command.READ, *address.to_bytes(3, "big")], count, **changes)


def play(steps, clock_hz=400_000_000, **options):
    chip, bits, violations = FlashChip(clock_hz, **options), [], []

    async def bench(ctx):
        for step in steps:
            for name in step.keys() - {"sample"}:
                ctx.set(getattr(chip, name), step[name])
            *_, bit = await ctx.tick().sample(chip.data_out)
            bits.extend([str(bit)] * step.get("sample", 0))
        violations.append(ctx.get(chip.violation))

    simulator = Simulator(chip)
    simulator.add_clock(1 / clock_hz)
    simulator.add_process(chip.serve(CONTENT, START))
    simulator.add_testbench(bench)
    simulator.run()
    return violations[0], bytes(int("".join(bits[at : at + 8]), 2) for at in range(0, len(bits), 8))


def test_a_read_at_every_limit_gives_the_content_and_then_erased_bytes():
    assert play(read(START + 1) + read(count=1)) == (0, CONTENT[1:] + b"\xff" + CONTENT[:1])


def test_a_fast_read_has_a_dummy_byte_and_a_quicker_clock():
    assert play(transfer([Command.FAST_READ, *START.to_bytes(3, "big"), 0], 4, low=8, high=8)) == (0, CONTENT)


@pytest.mark.parametrize(("early", "right"), [(4, True), (5, False)])
def test_a_bit_is_wrong_until_15_ns_after_the_clock_falls(early, right):
    steps = read()
    samples = [step.pop("sample", False) for step in steps][early:]
    received = play([step | {"sample": sample} for step, sample in zip(steps, samples, strict=False)])[1]
    assert received == bytes(byte if right else byte ^ 0xFF for byte in CONTENT)


MISTAKES = [
    (Rule.COMMAND, transfer([0x06])),
    (Rule.CLOCK_RATE, read(high=9)),
    (Rule.CLOCK_HIGH_OR_LOW, read(high=7, low=13)),
    (Rule.CLOCK_HIGH_OR_LOW, read(high=13, low=7)),
    (Rule.SELECT_SETUP, read(select_setup=3)),
    (Rule.SELECT_HOLD, read(count=0, select_hold=3)),
    (Rule.DESELECT_TIME, read(count=0, deselect=39) + read()),
    (Rule.DATA_SETUP, read(setup=1)),
    (Rule.DATA_HOLD, read(setup=19)),
    (Rule.WAKE_TIME, transfer([Command.WAKE]) + read()),
]


@pytest.mark.parametrize(("rule", "steps"), MISTAKES, ids=[case[0].name for case in MISTAKES])
def test_a_mistake_fires_its_rule(rule, steps):
    assert play(steps)[0] == rule


def test_every_rule_is_tested():
    assert {case[0] for case in MISTAKES} == set(Rule)


def test_a_sleeping_chip_answers_only_once_woken():
    steps = read(count=1) + transfer([Command.WAKE], deselect=1500) + read(count=1)
    assert play(steps, 50_000_000, asleep=True) == (0, b"\xff" + CONTENT[:1])
