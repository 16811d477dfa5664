from dataclasses import replace

import pytest
from amaranth.sim import Simulator

from ffp.sdram import Command, SdramSpec
from sim.chips.sdram import Rule, SdramChip

# At 100 MHz: tRCD 2, tRP 2, tRAS 5, tRRD 2, tWR 2, tRFC 7, tREFI 100 and 20 clocks to power up. tRC, at 9, exceeds
# tRAS + tRP so that it can be broken alone.
CHIP = replace(SdramSpec(), t_rc=90, t_refi=1000, t_power_up=200)
ACTIVATE, READ, PRECHARGE, REFRESH = (
    {"command": Command[name]} for name in ("ACTIVATE", "READ", "PRECHARGE", "REFRESH")
)
WRITE = {"command": Command.WRITE, "dq_enable": 1}
CLOSE_ALL, MODE = {**PRECHARGE, "a": 1 << 10}, {"command": Command.LOAD_MODE, "a": 0x30}
REFRESHED = [20, CLOSE_ALL, 1, *[REFRESH, 6] * 8]
READY = [*REFRESHED, MODE, 1]


def play(script, spec=CHIP):
    """A number in the script is that many idle clocks. Returns the violation, and dq_in on each clock."""
    chip, words = SdramChip(spec, 100_000_000), []

    async def bench(ctx):
        for step in (step for item in script for step in ([{}] * item if isinstance(item, int) else [item])):
            pins = {"cke": 1, "a": 0, "ba": 0, "dqm": 0, "dq_enable": 0, "command": Command.NOP, **step}
            command = pins.pop("command")
            for name, value in {**pins, "we_n": command & 1, "cas_n": command >> 1 & 1, "ras_n": command >> 2}.items():
                ctx.set(getattr(chip.pins, name), value)
            *_, read, address, word = await ctx.tick().sample(chip.storage.read, chip.storage.address, chip.pins.dq_in)
            words.append(word)
            if read:
                ctx.set(chip.storage.read_data, address)
        words.append(ctx.get(chip.violation))

    simulator = Simulator(chip)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return words.pop(), words


# Each is the script before a gap, the least gap in idle clocks, and what follows.
TIMINGS = [
    (Rule.POWER_UP_WAIT, [], 20, CLOSE_ALL),
    (Rule.T_RCD, [*READY, ACTIVATE], 1, READ),
    (Rule.T_RP, [*READY, ACTIVATE, 10, PRECHARGE], 1, ACTIVATE),
    (Rule.T_RP, [*READY, ACTIVATE, 10, CLOSE_ALL], 1, REFRESH),
    (Rule.T_RC, [*READY, ACTIVATE, 4, PRECHARGE], 3, ACTIVATE),
    (Rule.T_RFC, [*READY, REFRESH], 6, ACTIVATE),
    (Rule.T_RAS, [*READY, ACTIVATE], 4, PRECHARGE),
    (Rule.T_RRD, [*READY, ACTIVATE], 1, {**ACTIVATE, "ba": 1}),
    (Rule.T_WR, [*READY, ACTIVATE, 5, WRITE], 1, PRECHARGE),
    (Rule.T_MRD, [*REFRESHED, MODE], 1, ACTIVATE),
    (Rule.BUS_CONFLICT, [*READY, ACTIVATE, 1, READ], 4, WRITE),
]
MISTAKES = [
    (Rule.POWER_UP_SEQUENCE, [20, REFRESH]),
    (Rule.POWER_UP_SEQUENCE, [*REFRESHED[:-2], MODE]),
    (Rule.POWER_UP_SEQUENCE, [*REFRESHED, ACTIVATE]),
    (Rule.MODE, [*REFRESHED, {**MODE, "a": 0x20}]),
    (Rule.UNSUPPORTED, [*READY, {"cke": 0}]),
    (Rule.UNSUPPORTED, [*READY, ACTIVATE, 1, {**READ, "a": 1 << 10}]),
    (Rule.UNSUPPORTED, [*READY, ACTIVATE, 1, {**WRITE, "dqm": 1}]),
    (Rule.UNSUPPORTED, [*READY, ACTIVATE, 1, READ, {"dqm": 2}, 3]),
    (Rule.BANK_OPEN, [*READY, ACTIVATE, 10, ACTIVATE]),
    (Rule.BANK_OPEN, [*READY, {**ACTIVATE, "ba": 2}, 10, PRECHARGE, 2, REFRESH]),
    (Rule.BANK_CLOSED, [*READY, ACTIVATE, 2, {**READ, "ba": 3}]),
    (Rule.WRITE_UNDRIVEN, [*READY, ACTIVATE, 1, {**WRITE, "dq_enable": 0}]),
    (Rule.T_REFI, [*READY, REFRESH, 100, REFRESH]),
]


@pytest.mark.parametrize(("rule", "before", "gap", "after"), TIMINGS, ids=[case[0].name for case in TIMINGS])
def test_a_timing_fires_one_clock_early_and_no_later(rule, before, gap, after):
    assert play([*before, gap - 1, after])[0] == rule
    assert play([*before, gap, after])[0] == 0


@pytest.mark.parametrize(("rule", "script"), MISTAKES, ids=[case[0].name for case in MISTAKES])
def test_a_mistake_fires_its_rule(rule, script):
    assert play(script)[0] == rule


def test_every_rule_is_tested():
    assert {case[0] for case in TIMINGS + MISTAKES} == set(Rule)


def test_a_refresh_just_in_time_passes():
    assert play([*READY, REFRESH, 99, REFRESH])[0] == 0


def test_read_data_is_there_for_one_clock_after_the_cas_latency():
    violation, words = play([*READY, {**ACTIVATE, "ba": 1, "a": 3}, 1, {**READ, "ba": 1, "a": 7}, 5])
    assert violation == 0
    assert [word == 3 << 11 | 1 << 9 | 7 for word in words[-6:]] == [False, False, False, True, False, False]


WIDE = replace(CHIP, data_bits=32, rows=2048, columns=256)


@pytest.mark.parametrize("dqm", range(16))
def test_a_wide_chip_takes_only_a_write_of_one_half(dqm):
    violation, _ = play([*READY, ACTIVATE, 1, {**WRITE, "dqm": dqm}], WIDE)
    assert violation == (0 if dqm in (0b0011, 0b1100) else Rule.UNSUPPORTED)


def test_a_chip_ignores_the_address_pins_that_its_columns_lack():
    _, words = play([*READY, {**ACTIVATE, "ba": 1, "a": 3}, 1, {**READ, "ba": 1, "a": 0x307}, 3], WIDE)
    assert words[-1] == 3 << 11 | 1 << 9 | 7 << 1
