"""Many faults, in a random order, on one simulated sensor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ffp.errors import FfpError
from sim.faults import bus, camera, flash, frames
from sim.faults.judge import Judge
from sim.faults.small_sensor import LEADING_LINES, noise_pictures, random_sensor, small_design

_FLASH_FAULTS_IN_A_ROW = 10  # each spoils one attempt to start. Then the flash is left whole, and results must come


@dataclass(frozen=True)
class Fault:
    place: str
    name: str
    inject: Callable[[Judge, np.random.Generator], None]
    count: int  # of a thousand. Those that make the sensor set its camera up again take far longer to simulate


def _faults(place: str, counts: dict[Callable[[Judge, np.random.Generator], None], int]) -> list[Fault]:
    return [Fault(place, inject.__name__, inject, count) for inject, count in counts.items()]


FAULTS = (
    *_faults("I2C", {bus.spikes: 80, bus.long_glitch: 100, bus.abandoned: 115, bus.left_holding: 10}),
    *_faults("I2C", {bus.noise: 60, bus.other_address: 15, bus.slow_read: 20}),
    *(Fault("camera", fault.__name__, partial(camera.in_frame, fault), 40) for fault in frames.FAULTS),
    *_faults("camera", {camera.unplugged: 10, camera.loose_plug: 10, camera.reset: 10, camera.hidden_reset: 10}),
    *_faults("flash", {flash.flipped_bit: 80, flash.wrong_bytes: 30, flash.half_written: 20, flash.blank: 5}),
    *_faults("flash", {flash.half_replaced: 15, flash.stuck_data: 10, flash.inverted_bits: 40}),
)
THOUSAND = tuple(fault for fault in FAULTS for _ in range(fault.count))


def small_judge(seed: int) -> Judge:
    """Its sensor has just given its first result."""
    judge = Judge(small_design(), random_sensor(seed), noise_pictures(seed), LEADING_LINES)
    judge.await_result()
    return judge


def survived(judge: Judge, faults: tuple[Fault, ...], seed: int) -> Iterator[Fault]:
    """Injects `faults`, and gives each afterwards. A wrong face, a hidden fault or a hang raises AssertionError."""
    rng = np.random.default_rng(seed)
    shuffled = [faults[number] for number in rng.permutation(len(faults))]
    of_flash = [fault for fault in shuffled if fault.place == "flash"]
    groups = [[fault] for fault in shuffled if fault.place != "flash"]
    groups += [of_flash[at : at + _FLASH_FAULTS_IN_A_ROW] for at in range(0, len(of_flash), _FLASH_FAULTS_IN_A_ROW)]
    for group in (groups[number] for number in rng.permutation(len(groups))):
        for number, fault in enumerate(group, 1):
            try:
                fault.inject(judge, rng)
                if fault.place == "flash" and number == len(group):
                    judge.await_result()
            except (AssertionError, FfpError) as error:
                raise AssertionError(f"{fault.name} at {judge.board.seconds:.4f} s: {error}") from error
            yield fault
    judge.await_result()
