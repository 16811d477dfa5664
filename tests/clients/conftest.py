import ctypes
import errno
import importlib
import os
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
import smbus2

from clients.generate import FOLDER
from sim.chips.i2c import I2cMaster
from sim.testbenches.outlets_cases import OutletsBench, outlets_harness, random_report

HERE = Path(__file__).parent
harness = cache(outlets_harness)


class Bus:
    """An I2C master that a client drives a byte at a time. `run` carries out a transfer on a simulated sensor."""

    def __init__(self, run):
        self.run, self.master = run, I2cMaster()
        self.before_start = lambda: None
        self.damaged = set()  # the numbers of the bytes read that have a bit flipped on the way
        self.bytes_read = 0

    def act(self, action, value=0):
        """S starts, P stops, W writes and gives whether that was acknowledged, and R reads."""
        master = self.master
        if action == "S":
            self.before_start()
        transfers = {"S": master.start, "P": master.stop, "W": lambda: master.write_byte(value)}
        transfer = transfers.get(action, lambda: master.read_byte(acknowledge=bool(value)))()
        answer = int(self.run(transfer) or 0)
        if action == "R":
            answer ^= self.bytes_read in self.damaged
            self.bytes_read += 1
        return answer

    def printed_by(self, command, environment=None):
        """Serves a program that asks for each action with a line such as `!W 196`, and yields its other lines."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(command, **pipes, env=environment) as program:
            try:
                for line in program.stdout:
                    if line.startswith("!"):
                        print(self.act(line[1], int(line[2:])), file=program.stdin, flush=True)
                    else:
                        yield line.strip()
            finally:
                program.kill()


class Sensor(Bus):
    """The outlets' gateware alone, which publishes whatever report it is given."""

    def __init__(self):
        self.bench = bench = OutletsBench(harness())
        super().__init__(lambda transfer: bench.run_compiled(bench.on_bus(transfer)))
        bench.inputs["line_enable"] = 0
        bench.run_compiled(bench.load_names())

    def publish(self, report):
        self.bench.run_compiled(self.bench.publish(report))


@pytest.fixture
def bus_to():
    return Bus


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


@pytest.fixture
def pi(sensor, monkeypatch):
    """The Raspberry Pi's class, on the real smbus2. Only the kernel is stood in for."""

    def ioctl(_, request, argument):
        if request != smbus2.smbus2.I2C_RDWR:
            return
        try:
            for message in argument.msgs[: argument.nmsgs]:
                reads = message.flags & smbus2.smbus2.I2C_M_RD
                sensor.act("S")
                if not all(sensor.act("W", byte) for byte in [message.addr << 1 | reads, *([] if reads else message)]):
                    raise OSError(errno.EIO, "no acknowledge")
                if reads:
                    content = bytes(sensor.act("R", left) for left in reversed(range(message.len)))
                    ctypes.memmove(message.buf, content, message.len)
        finally:
            sensor.act("P")

    def open_bus(path, flags):
        assert path == "/dev/i2c-1"
        return os.open(os.devnull, flags)

    monkeypatch.setattr(smbus2.smbus2, "ioctl", ioctl)
    monkeypatch.setattr(smbus2.smbus2, "os", SimpleNamespace(open=open_bus, close=os.close, O_RDWR=os.O_RDWR))
    monkeypatch.syspath_prepend(FOLDER / "python")
    return importlib.import_module("ffp_sensor_pi").PiFaceSensor


@pytest.fixture(scope="session")
def on_uno(tmp_path_factory):
    """Gives the command that runs a sketch for some simulated seconds. The paths are those of Debian's packages."""
    if not shutil.which("arduino-builder"):
        pytest.skip("needs the Debian packages of `make arduino`")
    folder = tmp_path_factory.mktemp("uno")
    compiler = ["cc", "-I/usr/include/simavr", HERE / "piped_uno.c", "-lsimavr", "-o", folder / "uno"]
    subprocess.run(compiler, check=True)

    def on_uno(seconds, sketch=FOLDER / "arduino/FfpSensor/examples/PrintFaces/PrintFaces.ino"):
        build = folder / sketch.stem
        build.mkdir(exist_ok=True)
        command = ["arduino-builder", "-fqbn", "arduino:avr:uno", "-warnings", "all", "-tools", "/usr/bin"]
        command += ["-hardware", "/usr/share/arduino-builder", "-hardware", "/usr/share/arduino/hardware"]
        # Debian 12's Arduino core needs this of <float.h>, which its AVR compiler gives only to C.
        command += ["-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"]
        command += ["-libraries", FOLDER / "arduino", "-build-path", build, sketch]
        built = subprocess.run(command, capture_output=True, text=True, check=False)
        assert built.returncode == 0, built.stdout + built.stderr
        assert "FfpSensor" not in built.stderr, built.stderr  # no warning about the library
        return [folder / "uno", build / f"{sketch.name}.elf", str(seconds)]

    return on_uno


@pytest.fixture
def in_micropython():
    """Gives the command and the environment that run an example."""
    if not shutil.which("micropython"):
        pytest.skip("needs MicroPython's Unix port, as `micropython`")
    path = {"MICROPYPATH": f"{FOLDER / 'python'}:{FOLDER / 'python/examples'}"}
    return lambda example: (["micropython", HERE / "piped_board.py", example], os.environ | path)
