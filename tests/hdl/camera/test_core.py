"""The camera core against its spec, with the pixel clock in a domain of its own."""

import numpy as np
import pytest
from amaranth import ResetInserter, Signal
from amaranth.sim import Simulator

from ffp import frame_store, ov7670
from ffp.camera import take_job, transmission_job
from ffp.ov7670 import Register
from sim.chips.camera import HREF, VSYNC, ControlBus
from sim.testbenches.camera_cases import CLOCK_HZ, SMALL_SIZES, CameraHarness, NoiseCamera, holds, take
from sim.testbenches.core_bench import CoreBench, CoreError

LINE = 4 * SMALL_SIZES.width + NoiseCamera.line_blanking
FRAME = (2 * SMALL_SIZES.height + 3) * LINE
FIRST, LAST = 2 * LINE, (2 * SMALL_SIZES.height + 1) * LINE  # where the picture's lines start


def simulate(test, camera=None, ratio=100 / 24, bus=None, **options):
    harness, stop = CameraHarness(), Signal()

    async def host(ctx):
        async def tick():
            return (await ctx.tick().sample(harness.watch))[-1]

        bench = CoreBench(harness, lambda name, value: ctx.set(getattr(harness, name), value), tick, **options)
        bench.lit = lambda name: ctx.get(getattr(harness.core.status, name))

        async def stopped(job, clocks):
            with pytest.raises(CoreError, match="did not end"):
                await bench.run(job, limit=clocks)
            bench.put("drive", 0)
            ctx.set(stop, 1)
            await tick()
            ctx.set(stop, 0)

        bench.stopped = stopped
        await test(bench)

    async def video(ctx):
        for pins in camera.pins():
            ctx.set(harness.video, pins)
            await ctx.tick("pixel")

    async def control(ctx):
        pins, clocks = harness.core.pins.sccb, 0
        async for *_, pull_clock, pull_data in ctx.tick().sample(pins.pull_clock, pins.pull_data):
            clocks += 1
            bus.drive(not pull_clock, not pull_data, clocks / CLOCK_HZ)
            ctx.set(pins.data, not (pull_data or bus.pulling))

    simulator = Simulator(ResetInserter(stop)(harness))
    simulator.add_clock(1e-8)
    simulator.add_testbench(host)
    if camera:
        simulator.add_clock(1e-8 * ratio, domain="pixel")
        simulator.add_testbench(video, background=True)
    if bus:
        simulator.add_testbench(control, background=True)
    simulator.run()


@pytest.mark.parametrize(("ratio", "stalls"), [(100 / 24, 0.25), (1.99, 0.5), (5.96, 0.9)])
def test_each_frame_lies_halved_in_the_slot_named_before_it(ratio, stalls):
    camera = NoiseCamera(seed=round(ratio))

    async def test(bench):
        before, slots = bench.memory.copy(), [6, 0, 3, 5]
        first = await take(bench, slots[0])
        assert not first["whole"]
        for count, (slot, following) in enumerate(zip(slots, [*slots[1:], 1], strict=True), 1):
            report = await take(bench, following)
            assert holds(bench, slot, camera.shown[-2])
            assert report.pop("clocks") == pytest.approx(FRAME * ratio, abs=4 * ratio)
            lines, number = 2 * SMALL_SIZES.height, first["number"] + count
            assert report == {"whole": 1, "synced": 1, "clocked": 1, "ragged": 0, "lines": lines, "number": number}
        allowed = {frame_store.slot_address(slot) + at for slot in slots for at in range(SMALL_SIZES.words)}
        assert set(np.flatnonzero(bench.memory != before)) <= allowed

    simulate(test, camera, ratio, stalls=stalls)


def test_a_frame_that_no_job_waits_for_is_counted_and_spoils_no_other():
    camera = NoiseCamera()

    async def test(bench):
        await take(bench, 0)
        kept, luma = await take(bench, 1), camera.shown[-2]
        for _ in range(2):
            await bench.run(transmission_job(b""))
        later = await take(bench, 2)
        assert later["whole"] and later["number"] == kept["number"] + 3
        assert holds(bench, 0, luma) and holds(bench, 1, camera.shown[-2])

    simulate(test, camera)


def cleared(pins, bit, at):
    pins[at] &= ~np.uint16(bit)
    return pins


@pytest.mark.parametrize(
    "spoil",
    [
        *(lambda pins, at=at: np.delete(pins, FIRST + at) for at in (0, 6)),
        lambda pins: np.delete(pins, LAST + 23),
        lambda pins: np.delete(pins, range(FIRST, FIRST + 4)),
        lambda pins: np.insert(pins, LAST + 5, HREF),
        lambda pins: np.insert(pins, FIRST + LINE, [HREF] * 4),
        lambda pins: np.insert(pins, FIRST + LINE, [HREF] * 32),  # the column counter goes right round
        lambda pins: np.delete(pins, range(FIRST, FIRST + 2 * LINE)),
        lambda pins: np.insert(pins, FIRST, pins[FIRST : FIRST + LINE]),
        *(lambda pins, at=at: cleared(pins, HREF, FIRST + at) for at in (4, 7, 9)),
        lambda pins: np.append(pins, cleared(pins.copy(), VSYNC, slice(None))),
        lambda pins: np.insert(pins, FIRST + 3 * LINE - 1, [VSYNC] * 8),
    ],
)
def test_a_frame_of_the_wrong_shape_is_not_whole_and_the_next_is(spoil):
    camera = NoiseCamera()
    camera.spoil = lambda number, pins: spoil(pins) if number == 1 else pins

    async def test(bench):
        slot, wholes = 0, []
        await take(bench, slot)
        while len(camera.shown) < 4:
            whole = (await take(bench, slot := slot ^ 1))["whole"]
            assert not whole or holds(bench, slot ^ 1, camera.shown[-2])
            assert bench.lit("fault") != whole
            wholes.append(whole)
        assert wholes in ([1, 0, 1], [1, 0, 0, 1])

    simulate(test, camera, ratio=2.1)


def test_a_frame_that_the_memory_could_not_take_is_not_whole():
    camera = NoiseCamera()

    async def test(bench):
        await take(bench, 0)
        for _ in range(int(0.8 * FRAME * 100 / 24)):  # between jobs the bench serves no memory
            await bench.tick()
        report = await take(bench, 1)
        assert (report["whole"], report["ragged"], report["lines"]) == (0, 0, 2 * SMALL_SIZES.height)
        assert (await take(bench, 0))["whole"] and holds(bench, 1, camera.shown[-2])

    simulate(test, camera)


def test_a_frame_that_a_reset_fell_in_is_not_whole_and_is_written_no_further():
    camera = NoiseCamera()

    async def test(bench):
        await take(bench, 5)
        for clocks in range(10, 2 * FRAME - 30, 79):
            await bench.stopped(take_job(3), clocks)
            before = bench.memory.copy()
            assert not (await take(bench, 4))["whole"]
            assert np.array_equal(bench.memory, before)
            assert (await take(bench, 5))["whole"] and holds(bench, 4, camera.shown[-2])

    simulate(test, camera, ratio=2.1)


@pytest.mark.parametrize("clocked", [0, 1])
def test_a_job_ends_with_no_camera_or_no_vsync(clocked):
    camera = NoiseCamera()
    camera.spoil = lambda _, pins: cleared(pins, VSYNC, slice(None))

    async def test(bench):
        for _ in range(2):
            report = await take(bench, 0)
            assert [report[name] for name in ("whole", "synced", "clocked", "number")] == [0, 0, clocked, 0]
        assert bench.lit("fault")

    simulate(test, camera if clocked else None)


def test_registers_are_written_and_read_within_the_bus_s_timing():
    bus = ControlBus()

    async def read(bench, register):
        await bench.run(transmission_job(bytes([0x42, register])))
        return (await bench.run(transmission_job(b"\x43\xff")))[0]

    async def test(bench):
        assert await read(bench, 0x0A) + await read(bench, 0x0B) == ov7670.PRODUCT_ID
        for value in (0x00, 0xA5, 0xFF):
            await bench.run(transmission_job(bytes([0x42, Register.MVFP, value])))
            assert (bus.registers[0x1E], await read(bench, Register.MVFP)) == (value, bytes([value]))

    simulate(test, bus=bus)


@pytest.mark.parametrize("clocks", [2, 40, 170, 345, 700])
def test_a_reset_lets_a_transmission_finish_and_the_camera_rest(clocks):
    bus = ControlBus()

    async def test(bench):
        await bench.stopped(transmission_job(bytes([0x42, Register.MVFP, 0x5A])), clocks)
        await bench.stopped(transmission_job(bytes([0x42, Register.MVFP, 0xFF])), 5)  # still waiting for the bus
        assert (await bench.run(transmission_job(bytes([0x42, Register.COM9, 0x18]))))[0] == b"\x18"
        assert (bus.registers[Register.MVFP], bus.registers[Register.COM9]) == (0x5A, 0x18)

    simulate(test, bus=bus)
