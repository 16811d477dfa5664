"""Writes the register map into the clients, each of which must work without the rest of this project."""

import re
from pathlib import Path

from ffp.files import write_atomically
from ffp.records import Record
from ffp.sensor import registers, report

FOLDER = Path(__file__).parent
_BEGIN, _END = "Written by `python -m clients.generate`. Do not edit.", "End of the generated part."


def _constants() -> dict[str, str]:
    """Each in a form that both C++ and Python read."""
    numbers = {"MAX_FACES": report.MAX_FACES, "NAME_BYTES": registers.NAME_BYTES}
    numbers |= {f"HIGHEST_{name.upper()}": registers.SETTINGS[name][1] for name in ("turns", "least_confidence")}
    codes = {"ADDRESS": registers.ADDRESS} | {f"REGISTER_{each.name}": each.value for each in registers.Register}
    codes |= {"CHECKSUM_START": report.CHECKSUM_START, "CHECKSUM_POLYNOMIAL": report.CHECKSUM_POLYNOMIAL}
    constants = {name: f"0x{code:02X}" for name, code in codes.items()}
    return constants | {name: str(number) for name, number in numbers.items()}


def _cpp() -> list[str]:
    def struct(name: str, record: Record) -> list[str]:
        fields = (f"  uint{width}_t {field};" for field, width in record.widths.items())
        return ["", f"struct {name} {{", *fields, "};", f'static_assert(sizeof({name}) == {record.size}, "padded");']

    return [
        *(
            f"constexpr uint{8 if int(text, 0) < 256 else 16}_t FFP_{name} = {text};"
            for name, text in _constants().items()
        ),
        f'constexpr char FFP_PRODUCT[] = "{registers.PRODUCT}";',
        *("", "enum FfpStatus : uint8_t {", *(f"  FFP_{each.name} = {each.value}," for each in report.Status), "};"),
        *struct("FfpHeader", report.HEADER),
        *struct("FfpFace", report.FACE),
    ]


def _python() -> list[str]:
    def layout(name: str, record: Record) -> list[str]:
        letters = "".join({8: "B", 16: "H"}[width] for width in record.widths.values())
        return [f'_{name}_FORMAT = "<{letters}"', f'_{name}_FIELDS = "{" ".join(record.widths)}"']

    return [
        *(f"{name} = {text}" for name, text in _constants().items()),
        f'PRODUCT = "{registers.PRODUCT}"',
        *("STATUSES = {", *(f'    {each.value}: "{each.word}",' for each in report.Status), "}"),
        *layout("HEADER", report.HEADER),
        *layout("FACE", report.FACE),
    ]


def current_sources() -> dict[Path, str]:
    """What each file should hold."""
    parts = {"arduino/FfpSensor/src/FfpRegisters.h": ("//", _cpp()), "python/ffp_sensor.py": ("#", _python())}
    sources = {}
    for name, (comment, lines) in parts.items():
        begin, end = f"{comment} {_BEGIN}", f"{comment} {_END}"
        text = (FOLDER / name).read_text(encoding="utf-8")
        before, after = re.split(f"(?s){re.escape(begin)}.*{re.escape(end)}", text)
        sources[FOLDER / name] = before + "\n".join([begin, *lines, end]) + after
    return sources


if __name__ == "__main__":
    for path, source in current_sources().items():
        write_atomically(path, source)
