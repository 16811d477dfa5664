import re

from clients.generate import FOLDER, current_sources
from ffp.sensor.registers import Register
from ffp.sensor.report import Status


def test_the_clients_constants_are_those_of_the_register_map():
    for path, source in current_sources().items():
        assert path.read_text(encoding="utf-8") == source, f"{path.name} is stale: run python -m clients.generate"


def test_the_manual_has_every_register_every_status_and_the_arduino_example():
    interface, clients = (
        (FOLDER.parent / "docs" / name).read_text("utf-8") for name in ("sensor-interface.md", "clients.md")
    )
    for register in Register:
        assert re.search(rf"\| 0x{register:02X}( \+ n)? \| `{register.name}` \|", interface)
    for status in Status:
        assert f"| {status:d} | `{status.word}` |" in interface
    assert (FOLDER / "arduino/FfpSensor/examples/PrintFaces/PrintFaces.ino").read_text("utf-8") in clients
