import subprocess
from dataclasses import replace
from functools import cache

import pytest

from sim.chips.i2c import I2cMaster
from sim.testbenches.outlets_cases import OutletsBench, outlets_harness, random_report

harness = cache(outlets_harness)


class Sensor:
    """The outlets' gateware behind an I2C master, which a client drives a byte at a time."""

    def __init__(self):
        self.bench = OutletsBench(harness(), I2cMaster())
        self.bench.inputs["line_enable"] = 0
        self.bench.run_compiled(self.bench.load_names())
        self.before_start = lambda: None
        self.damaged = set()  # the numbers of the bytes read that have a bit flipped on the way
        self.bytes_read = 0

    def publish(self, report):
        self.bench.run_compiled(self.bench.publish(report))

    def act(self, action, value=0):
        """S starts, P stops, W writes and gives whether that was acknowledged, and R reads."""
        master = self.bench.master
        if action == "S":
            self.before_start()
        transfers = {"S": master.start, "P": master.stop, "W": lambda: master.write_byte(value)}
        transfer = transfers.get(action, lambda: master.read_byte(acknowledge=bool(value)))()
        answer = int(self.bench.run_compiled(self.bench.on_bus(transfer)) or 0)
        if action == "R":
            answer ^= self.bytes_read in self.damaged
            self.bytes_read += 1
        return answer

    def printed_by(self, command, **options):
        """Serves a program that asks for each action with a line such as `!W 196`, and yields its other lines."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(command, **pipes, **options) as program:
            try:
                for line in program.stdout:
                    if line.startswith("!"):
                        print(self.act(line[1], int(line[2:])), file=program.stdin, flush=True)
                    else:
                        yield line.strip()
            finally:
                program.kill()


@pytest.fixture
def sensor():
    return Sensor()


@pytest.fixture
def changing(sensor):
    """Makes the sensor publish a new frame before every START, which is the worst that a client can meet."""

    def publish():
        number = len(sensor.bench.history)
        sensor.publish(replace(random_report(sensor.bench.random, (8, 0, 3, 1, 8)[number % 5], 4), frame=number))

    sensor.before_start = publish
    return sensor
