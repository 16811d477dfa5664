"""The start-up and the frame loop. The `World` checks every job, slot and result on the way."""

from dataclasses import replace

import pytest

from ffp.sensor.registers import Settings
from ffp.sensor.report import Status
from ffp.sensor.steps import HEADER, MAGIC, encode
from ffp.wire import CRC_BYTES
from sim.testbenches.ports import PortHarness, play
from sim.testbenches.supervisor_cases import PROGRAM_ADDRESS, World, starts_senses_and_recovers, steps, supervisor

HARNESS = PortHarness(supervisor())
OK, STANDBY = Status.OK, Status.STANDBY


def run(test, **attributes):
    async def scenario(ports):
        world = World(ports)
        vars(world).update(attributes)
        assert await world.statuses(1) == [Status.STARTING]
        await test(world, ports)

    play(HARNESS, scenario, compiled=True)


def test_it_starts_senses_and_recovers():
    play(HARNESS, starts_senses_and_recovers, compiled=True)


@pytest.mark.parametrize("good", [{0, 1}, {2}, {3}])
def test_the_earliest_capture_setting_that_works_is_kept(good):
    async def test(world, ports):
        await ports.until(lambda: world.camera_jobs)
        assert ports["capture"] == min(good)

    run(test, good_captures=good)


def identified_by(**changes):
    first, *others = steps()
    return encode([replace(first, **changes), *others])


@pytest.mark.parametrize(
    ("name", "wrong", "status"),
    [
        ("good_captures", set(), Status.MEMORY),
        ("image", b"", Status.FLASH_BLANK),
        ("image", bytes(2000), Status.FLASH_BLANK),
        ("image", encode(steps())[:-5], Status.FLASH_DAMAGED),
        ("image", encode(steps()[:3]) + encode(steps()[:1] + steps()[3:])[19:], Status.FLASH_DAMAGED),
        ("image", identified_by(option=2), Status.FLASH_MISMATCH),
        ("image", identified_by(argument=steps()[0].argument ^ 1 << 23), Status.FLASH_MISMATCH),
    ],
    ids=["memory", "erased", "zeros", "cut-short", "two-images", "version", "build"],
)
def test_a_fault_at_the_start_is_reported_until_it_is_mended(name, wrong, status):
    async def test(world, ports):
        right = getattr(world, name)
        setattr(world, name, wrong)
        assert await world.statuses(2) == [status] * 2
        assert ports["outcome.status"] == status and not world.searched
        setattr(world, name, right)
        assert await world.statuses(1) == [OK]

    run(test, frame_clocks=1000)


def test_no_flipped_bit_passes_and_no_damaged_header_is_obeyed():
    short = [step for step in steps() if len(step.payload) < 6]
    image, settings_payload = encode(short), len(encode(short[:1])) + HEADER.size + CRC_BYTES

    async def test(world, ports):
        for place in range(len(image)):
            world.image = image[:place] + bytes([image[place] ^ 1 << place % 8]) + image[place + 1 :]
            assert await world.statuses(1) == [Status.FLASH_BLANK if place < len(MAGIC) else Status.FLASH_DAMAGED]
            if place == settings_payload + 2 + CRC_BYTES:  # the first try in which the settings have come whole
                assert world.table_writes[-1] == (7, 0x2211)
                world.table_writes.clear()
        assert {address for address, _ in world.table_writes} == {0x3FF, 0x400}
        assert set(world.memory) == {PROGRAM_ADDRESS} and set(world.camera_jobs) == {b"\xff\x00\x5a"}

    run(test)


@pytest.mark.parametrize("holds_slots", [False, True])
@pytest.mark.parametrize("frame_clocks", [9, 610])
def test_a_slow_search_takes_the_newest_frame_and_none_is_overwritten(frame_clocks, holds_slots):
    async def test(world, ports):
        world.torn = set(range(5, 10_000, 7))
        for _ in range(10):
            await world.next_report()
            newest = world.ended
            await ports.tick(3)
            assert (await world.next_report()).frame >= newest - holds_slots * 2000 // frame_clocks
        assert {heard.status for heard in world.heard[1:]} <= {OK, Status.BAD_FRAME}
        assert len(world.searched) > 8 and world.ended > 2 * len(world.searched)

    run(test, frame_clocks=frame_clocks, holds_slots=holds_slots, search_clocks=300)


def test_a_torn_frame_is_reported_and_costs_no_other():
    async def test(world, ports):
        assert await world.statuses(4) == [OK, Status.BAD_FRAME, OK, OK]
        assert [heard.frame for heard in world.heard[1:]] == [1, 2, 3, 4]

    run(test, torn={2}, frame_clocks=2500, holds_slots=True)


def test_a_long_result_waits_for_a_slow_table():
    async def test(world, ports):
        assert await world.statuses(1) == [OK]

    run(test, result_bytes=1200, table_stalls=0.6, frame_clocks=500)


def test_a_result_that_broke_off_starts_it_again():
    async def test(world, ports):
        assert await world.statuses(2) == [Status.ENGINE] * 2
        world.breaks = False
        assert await world.statuses(1) == [OK] and len(world.camera_jobs) == 2

    run(test, breaks=True, frame_clocks=3000)


def test_a_job_that_never_ends_starts_it_again():
    async def test(world, ports):
        assert await world.statuses(1) == [Status.ENGINE]
        world.search_clocks = 1000
        assert await world.statuses(1) == [OK] and len(world.camera_jobs) == 2

    run(test, search_clocks=10**9, frame_clocks=500)


def test_a_single_shot_is_never_an_earlier_frame_and_outlives_a_fault():
    async def test(world, ports):
        await ports.until(lambda: world.searched)
        world.settings = Settings(continuous=0)
        await ports.tick(2)
        await ports.pulse("requests.single_shot")
        assert await world.statuses(1) == [STANDBY]
        await ports.until(lambda: len(world.searched) == 2)
        world.camera_fault = Status.CAMERA_RESET
        assert await world.statuses(1) == [Status.CAMERA_RESET]
        world.camera_fault = OK
        assert await world.statuses(1) == [OK]

    run(test, frame_clocks=3000, confirm_clocks=2500)


def test_settings_apply_from_the_next_frame_and_an_odd_turn_loads_the_other_proposer():
    async def test(world, ports):
        await world.next_report()
        world.settings = Settings(turns=2, mirror=1, least_confidence=77)
        assert await world.statuses(2) == [OK] * 2
        assert [world.orientations[frame] for frame in (2, 3)] == [(0, 0, 0), (2, 1, 0)]
        world.settings = Settings(turns=3, flip=1)
        assert await world.statuses(2) == [Status.STARTING, OK]
        heard = world.heard[-1]
        assert (heard.size, world.orientations[heard.frame], world.memory[PROGRAM_ADDRESS]) == (
            (12, 20),
            (3, 0, 1),
            0x5454,
        )

    run(test, frame_clocks=2500)


def test_standby_is_said_once_and_each_single_shot_is_of_a_later_frame():
    async def test(world, ports):
        assert await world.statuses(1) == [STANDBY]
        for pause in (0, 400, 0):
            await ports.tick(pause)
            asked = ports.clock
            await ports.pulse("requests.single_shot")
            heard = await world.next_report()
            assert heard.status == OK and 0 <= world.began[heard.frame] - asked <= world.frame_clocks + 1
        await ports.tick(3 * world.frame_clocks)
        assert len(world.heard) == 5 and len(world.searched) == 3

        await ports.pulse("requests.single_shot")
        world.torn = {world.ended + 2}
        assert await world.statuses(2) == [Status.BAD_FRAME, OK]
        world.torn = {world.ended + 1}
        assert await world.statuses(2) == [Status.BAD_FRAME, STANDBY]
        world.settings = Settings()
        assert await world.statuses(3) == [Status.STARTING, OK, OK]

    run(test, settings=Settings(continuous=0), frame_clocks=2200)


def test_a_host_may_take_over_at_any_moment():
    async def test(world, ports):
        for pause in (0, 1, 130, 135, 600, 2000, 3900, 4200, 4900, 5600, 6000, 6500):
            await ports.tick(pause)
            ports["hosted"] = 1
            await ports.tick(4)
            assert ports["jobs.stop"] and not ports["frames.enable"]
            await ports.until(lambda: world.heard[-1].status == Status.HOST and not ports["jobs.claim"], 1000)
            count = len(world.heard)
            world.memory.clear()
            await ports.tick(300)
            assert len(world.heard) == count and not world.memory
            ports["hosted"] = 0
            assert await world.statuses(1) == [Status.STARTING]
        assert await world.statuses(1) == [OK]

    run(test, frame_clocks=300, search_clocks=400)


def test_a_host_may_take_over_a_sensor_that_cannot_start():
    async def test(world, ports):
        for pause in (0, 100, 300):
            assert await world.statuses(1) == [Status.FLASH_BLANK]
            await ports.tick(pause)
            ports["hosted"] = 1
            await ports.until(lambda: world.heard[-1].status == Status.HOST and not ports["jobs.claim"], 400)
            ports["hosted"] = 0
            assert await world.statuses(1) == [Status.STARTING]

    run(test, image=b"")
