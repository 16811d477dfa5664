"""The I2C registers of `ffp.sensor.registers`."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.sensor.faces import NAMES, START_SETTINGS
from ffp.sensor.packet import PACKET_CHUNK_BYTES
from ffp.sensor.registers import MAX_CLASSES, NAME_BYTES, Register, Settings
from ffp.sensor.registers import SETTINGS as SETTING_REGISTERS
from hdl.pipeline import register
from hdl.ports import BYTES, strobe
from hdl.report.ports import FACE_TABLE_WRITE, SETTINGS, kept_words
from hdl.report.store import PACKET_OFFSET, PAGE_BYTES, PAGES, PRODUCT_NAME, REPORT_OFFSET, STORE_READS

_NO_REGISTER = 0


class Registers(wiring.Component):
    """A write's first byte names a register. A second byte is its value; without one, the next read is of it.

    Ports:
        addressed, follows_read, received, send: An `I2cTarget`'s.
        read, newest, hold: A `ReportStore`'s. A read begins by holding the newest page, unless it continues the last.
        tables: It takes the settings to start with.
        settings: Change two clocks after their byte is received.
        single_shot: High for one clock when that register is written in standby.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "addressed": In(strobe(1)),
                "follows_read": In(1),
                "received": In(strobe(8)),
                "send": Out(BYTES),
                "read": Out(STORE_READS),
                "newest": In(range(PAGES)),
                "hold": Out(1),
                "tables": In(FACE_TABLE_WRITE),
                "settings": Out(SETTINGS),
                "single_shot": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        settings = kept_words(m, self.tables, START_SETTINGS, SETTINGS, vars(Settings()))
        m.d.comb += [self.settings[name].eq(setting) for name, setting in settings.items()]

        selected = Signal(8)
        register_due = Signal()
        value_due = Signal()
        with m.If(self.addressed.valid):
            m.d.sync += [selected.eq(_NO_REGISTER), register_due.eq(1), value_due.eq(0)]
        with m.If(self.received.valid):
            m.d.sync += [selected.eq(Mux(register_due, self.received.payload, _NO_REGISTER))]
            m.d.sync += [register_due.eq(0), value_due.eq(register_due)]

        value, writes = register(m, "value", self.received.payload), self.received.valid & value_due
        for name, (address, highest) in SETTING_REGISTERS.items():
            allowed = writes & (selected == address) & (self.received.payload <= highest)
            with m.If(register(m, f"sets_{name}", allowed, reset=True)):
                m.d.sync += settings[name].eq(value)
        m.d.sync += self.single_shot.eq(writes & (selected == Register.SINGLE_SHOT) & ~settings["continuous"])

        self._read(m, selected)
        return m

    def _read(self, m: Module, selected: Value) -> None:
        """A byte is fetched from the store as soon as its address is known, long before it is due."""
        is_more, is_report, is_product = (
            register(m, f"is_{each.name.lower()}", selected == each)
            for each in (Register.MORE, Register.REPORT, Register.PRODUCT)
        )
        class_bits = (MAX_CLASSES - 1).bit_length()
        is_name = register(m, "is_name", selected[class_bits:] == Register.NAME >> class_bits)

        address = self.read.address.payload
        gives_setting = Signal()
        offset = address[: (PAGE_BYTES - 1).bit_length()]
        in_page = ~gives_setting & (address < PAGES * PAGE_BYTES)
        after_chunk = in_page & (offset == PACKET_OFFSET + PACKET_CHUNK_BYTES)
        continues_packet = register(m, "continues_packet", self.follows_read & after_chunk)
        reads = self.addressed.valid & self.addressed.payload
        m.d.comb += self.hold.eq(reads & ~is_more & ~continues_packet)

        at_end = register(m, "at_end", (offset == PACKET_OFFSET - 1) | (offset == PAGE_BYTES - 1))
        with m.If(self.hold):
            m.d.sync += [gives_setting.eq(0), address.eq(Cat(offset, self.newest))]
            m.d.sync += offset.eq(Mux(is_report, REPORT_OFFSET, PACKET_OFFSET))
            with m.If(is_product):
                m.d.sync += address.eq(PRODUCT_NAME)
            with m.If(is_name):
                m.d.sync += address.eq(NAMES | selected[:class_bits] * NAME_BYTES)
            for name, (place, _) in SETTING_REGISTERS.items():
                if place >= Register.REPORT:  # reading one of the Person Sensor's gives its packet
                    with m.If(selected == place):
                        m.d.sync += [gives_setting.eq(1), self.send.payload.eq(self.settings[name])]
        with m.Elif(self.send.ready & ~at_end):
            m.d.sync += offset.eq(offset + 1)

        m.d.sync += self.read.address.valid.eq(self.hold | self.send.ready)
        m.d.comb += self.send.valid.eq(1)
        with m.If(self.read.byte.valid & ~gives_setting):
            m.d.sync += self.send.payload.eq(self.read.byte.payload)
