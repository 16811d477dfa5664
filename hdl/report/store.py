"""The memory from which I2C reads: three pages of reports, and the names."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ffp.sensor.faces import NAMES
from ffp.sensor.registers import MAX_CLASSES, NAME_BYTES, PRODUCT
from ffp.sensor.report import Status
from hdl.pipeline import delay, register
from hdl.ports import strobe
from hdl.ram import Ram
from hdl.report.ports import FACE_TABLE_WRITE

# A page has a report and its checksum, and the same report as a packet. Zeros follow each.
PAGES, PAGE_BYTES = 3, 0x100
REPORT_OFFSET, PACKET_OFFSET = 0x00, 0xC0

# The classes' names lie at NAMES, as in the tables. These names come with the bitstream, and no write reaches them.
STATUS_NAMES, PRODUCT_NAME = 0x300, 0x600
STORE_BYTES = 0x800

STORE_WRITES = stream.Signature(data.StructLayout({"address": range(STORE_BYTES), "byte": 8}))
STORE_READS = wiring.Signature({"address": Out(stream.Signature(range(STORE_BYTES))), "byte": In(strobe(8))})


def _fixed_names() -> list[int]:
    content = bytearray(STORE_BYTES)
    names = {STATUS_NAMES + NAME_BYTES * status: status.word for status in Status} | {PRODUCT_NAME: PRODUCT}
    for address, name in names.items():
        content[address : address + len(name)] = name.encode()
    return list(content)


class ReportStore(wiring.Component):
    """One page is the newest, one is held for the I2C master, and so the third is always free to be filled.

    Ports:
        tables: It keeps the names.
        write: Stalls only while a name is written.
        urgent_read, read: Each byte comes `latency` clocks after its address is taken. `read` gives way to the other.
        free: A page that may be filled. It stays free until it is published.
        publish: Makes that page the newest.
        hold: Makes the newest page the held one, from the next clock.
        newest: A page, once `has_report` is high.
    """

    latency = 3  # the address's register, and the RAM's two

    def __init__(self) -> None:
        super().__init__(
            {
                "tables": In(FACE_TABLE_WRITE),
                "write": In(STORE_WRITES),
                "urgent_read": In(STORE_READS),
                "read": In(STORE_READS),
                "free": Out(range(PAGES)),
                "publish": In(strobe(range(PAGES))),
                "hold": In(1),
                "newest": Out(range(PAGES)),
                "has_report": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(8, STORE_BYTES, name="reports", init=_fixed_names(), latency=self.latency - 1)

        table, written = self.tables.payload, self.write.payload
        name_bits = (MAX_CLASSES * NAME_BYTES - 1).bit_length()
        naming = register(m, "naming", self.tables.valid & (table.address[name_bits:] == NAMES >> name_bits))
        name_address = NAMES | register(m, "name_offset", table.address[:name_bits])
        name_byte = register(m, "name_byte", table.data[:8])
        m.d.comb += [
            self.write.ready.eq(~naming),
            ram.write.enable.eq(naming | self.write.valid),
            ram.write.address.eq(Mux(naming, name_address, written.address)),
            ram.write.data.eq(Mux(naming, name_byte, written.byte)),
        ]

        urgent, other = self.urgent_read.address, self.read.address
        address = register(m, "read_address", Mux(urgent.valid, urgent.payload, other.payload))
        m.d.comb += [urgent.ready.eq(1), other.ready.eq(~urgent.valid), ram.read[0].address.eq(address)]
        for name, port in (("urgent_read", self.urgent_read), ("read", self.read)):
            taken = port.address.valid & port.address.ready
            m.d.comb += port.byte.valid.eq(delay(m, name, taken, self.latency, reset=True))
            m.d.comb += port.byte.payload.eq(ram.read[0].data)

        held = Signal(range(PAGES))
        with m.If(self.hold):
            m.d.sync += held.eq(self.newest)
        with m.If(self.publish.valid):
            m.d.sync += [self.newest.eq(self.publish.payload), self.has_report.eq(1)]
        in_use = Cat((held == page) | (self.newest == page) for page in range(PAGES - 1))
        m.d.comb += self.free.eq(Mux(in_use[0], Mux(in_use[1], 2, 1), 0))
        return m
