"""Bit-field layouts that software packs and gateware reads, defined once for both."""

from ffp.errors import require_range


class Record:
    """Named fields, least significant first. A negative width marks a signed field of that many bits."""

    def __init__(self, **widths: int) -> None:
        self.widths = widths
        self.bits = sum(map(abs, widths.values()))
        self.size = -(-self.bits // 8)

    def pack(self, **values: int) -> int:
        if values.keys() != self.widths.keys():
            raise TypeError(f"expected the fields {list(self.widths)}, not {list(values)}")
        word = 0
        for name, width in reversed(self.widths.items()):
            span = 1 << abs(width)
            low = -span // 2 if width < 0 else 0
            require_range(name, values[name], low, low + span - 1)
            word = word * span + int(values[name]) % span
        return word

    def unpack(self, word: int) -> dict[str, int]:
        values = {}
        for name, width in self.widths.items():
            span = 1 << abs(width)
            word, value = divmod(word, span)
            values[name] = value - span if width < 0 and value >= span // 2 else value
        return values

    def to_bytes(self, **values: int) -> bytes:
        return self.pack(**values).to_bytes(self.size, "little")

    def from_bytes(self, content: bytes) -> dict[str, int]:
        return self.unpack(int.from_bytes(content, "little"))
