"""Carries out the steps of the sensor's image."""

from amaranth import Array, Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.sensor.report import Status
from ffp.sensor.steps import EXPECTED, HEADER, MAGIC, VERSION, Action, When
from ffp.wire import CAPTURES, CRC_BYTES, NOMINAL_CAPTURE
from hdl.control.ports import IMAGE_SOURCE, STATUS, job_port
from hdl.link import crc
from hdl.pipeline import register
from hdl.ports import MEMORY_PORT, layout_of
from hdl.report.ports import FACE_TABLE_WRITE


class StartUp(wiring.Component):
    """Does for a sensor what a host does for a board: it fills the memory and the tables, and runs set-up jobs.

    `ffp.sensor.steps` defines the steps. A payload is used as it comes, and checked after it. So a damaged one may
    reach the memory or the tables, but it starts no job, and `done` does not rise until all has been written again.

    Ports:
        run: Raising it starts from the image's first byte. It may fall at any time, which clears `done` and `fault`.
        done: High from the END step on.
        fault: Status.OK, or why the start-up has stopped.
        image, memory, tables: At most a byte in two clocks, and a word at a time.
        jobs: `claim` and `stop` are left to the parent, which must have the cores while `run` is high.
        wants_turned: Whether the settings ask for an odd number of quarter turns.
        turned: What `wants_turned` was when a PROBE step passed. The steps that depend on it come after that one.
        capture: The SDRAM's capture setting: the one being tried, and then the one that worked.
    """

    def __init__(self, tag: int, cores: int) -> None:
        self.tag = tag
        super().__init__(
            {
                "run": In(1),
                "done": Out(1),
                "fault": Out(STATUS),
                "image": Out(IMAGE_SOURCE),
                "memory": Out(MEMORY_PORT),
                "tables": Out(FACE_TABLE_WRITE),
                "jobs": Out(job_port(cores)),
                "wants_turned": In(1),
                "turned": Out(1),
                "capture": Out(range(CAPTURES), init=NOMINAL_CAPTURE),
            }
        )
        self._header = Signal(layout_of(HEADER), name="header", reset_less=True)
        self._word = Signal(16, name="word", reset_less=True)  # payload bytes enter at the top
        self._doing = Signal(len(Action), name="action")  # one-hot; none for a step that is passed over
        self._payload_follows = Signal(name="payload_follows")  # the CRC that is being checked is a header's
        self._checking = Signal(name="checking")
        self._passed = Signal(name="passed", reset_less=True)
        self._capture_found = Signal(name="capture_found")

    def elaborate(self, platform: object) -> Module:
        m = Module()
        steps = Module()
        m.submodules.steps = ResetInserter(~self.run)(steps)
        header, doing = self._header, self._doing

        # `once_done` and `capture` are outside `steps`, so that a restart keeps them.
        once_done, finishing = Signal(), Signal()
        with m.If(finishing & doing[Action.TABLE] & (header.option == When.ONCE)):
            m.d.sync += once_done.eq(1)
        with m.If(doing[Action.PROBE] & ~self._capture_found):
            m.d.sync += self.capture.eq(header.option)

        with steps.If(~self._capture_found):
            steps.d.sync += self.turned.eq(self.wants_turned)
        conditions = {When.ALWAYS: 1, When.UPRIGHT: ~self.turned, When.TURNED: self.turned, When.ONCE: ~once_done}
        is_due = register(steps, "is_due", Array(conditions[when] for when in When)[header.option[:2]])

        steps.d.sync += self.image.read.eq(~self.done & (self.fault == Status.OK))
        self._drive_payloads(steps)
        expected_byte = self._sum(steps)
        with steps.FSM():
            self._check(steps, expected_byte)
            self._take_header(steps, is_due)
            self._take_payload(steps)
            self._finish(steps, finishing)
        return m

    def _sum(self, m: Module) -> Value:
        """The running CRC's next byte. A check rotates the state through its four bytes, which leaves it as it was."""
        source = self.image.bytes
        state = Signal(8 * CRC_BYTES, name="crc_state", init=int.from_bytes(MAGIC, "little") ^ crc.START)
        with m.If(source.valid & source.ready):
            summed = state >> 8 ^ crc.crc_terms(state[:8] ^ source.payload)
            m.d.sync += state.eq(Mux(self._checking, state.rotate_right(8), summed))
        return ~state[:8]

    def _check(self, m: Module, expected_byte: Value) -> None:
        source = self.image.bytes
        crc_byte = Signal(CRC_BYTES, init=1)  # one-hot
        intact, has_magic = Signal(init=1), Signal()
        with m.State("check"):
            m.d.comb += [source.ready.eq(1), self._checking.eq(1)]
            with m.If(source.valid):
                m.d.sync += [
                    crc_byte.eq(crc_byte.rotate_left(1)),
                    intact.eq(intact & (source.payload == expected_byte)),
                ]
                with m.If(crc_byte[-1]):
                    m.next = "checked"
        with m.State("checked"):
            m.d.sync += has_magic.eq(1)
            with m.If(~intact):
                m.d.sync += self.fault.eq(Mux(has_magic, Status.FLASH_DAMAGED, Status.FLASH_BLANK))
                m.next = "stopped"
            with m.Elif(~has_magic):
                m.next = "header"
            with m.Elif(self._payload_follows):
                m.next = "decode"
            with m.Else():
                m.next = "finish"

    def _take_header(self, m: Module, is_due: Value) -> None:
        source, header = self.image.bytes, self._header
        header_byte = Signal(HEADER.size, init=1)  # one-hot
        with m.State("header"):
            m.d.comb += source.ready.eq(1)
            with m.If(source.valid):
                m.d.sync += [header.eq(Cat(header.as_value()[8:], source.payload)), self._doing.eq(0)]
                m.d.sync += header_byte.eq(header_byte.rotate_left(1))
                with m.If(header_byte[-1]):
                    m.d.sync += self._payload_follows.eq(1)
                    m.next = "check"
        with m.State("decode"):
            has_condition = (Action.WRITE, Action.TABLE)
            chosen = ((header.action == action) & (is_due if action in has_condition else 1) for action in Action)
            m.d.sync += [self._doing.eq(Cat(chosen)), self._passed.eq(1)]
            m.next = "count"

    def _take_payload(self, m: Module) -> None:
        source, header, doing, word = self.image.bytes, self._header, self._doing, self._word
        with m.State("count"):
            with m.If(header.length == 0):
                m.d.sync += self._payload_follows.eq(0)
                m.next = "check"
            with m.Else():
                m.next = "payload"
        with m.State("payload"):
            m.d.comb += source.ready.eq(1)
            with m.If(source.valid):
                m.d.sync += [word.eq(Cat(word[8:], source.payload)), header.length.eq(header.length - 1)]
                m.d.sync += self.jobs.load.valid.eq(doing[Action.RUN])
                m.next = "count"
                with m.If(header.length[0] & doing[Action.TABLE]):  # a word's second byte
                    m.d.sync += self.tables.valid.eq(1)
                    m.next = "advance"
                with m.If(header.length[0] & (doing[Action.WRITE] | doing[Action.PROBE])):
                    m.next = "access"
        with m.State("access"):
            m.d.comb += self.memory.request.valid.eq(1)
            with m.If(self.memory.request.ready):
                m.next = "advance"
                with m.If(doing[Action.PROBE]):
                    m.next = "compare"
        with m.State("compare"), m.If(self.memory.response.valid):
            m.d.sync += self._passed.eq(self._passed & (self.memory.response.payload == word))
            m.next = "advance"
        with m.State("advance"):
            m.d.sync += header.argument.eq(header.argument + 1)
            m.next = "count"

    def _drive_payloads(self, m: Module) -> None:
        header, word, request = self._header, self._word, self.memory.request.payload
        m.d.comb += [
            request.address.eq(header.argument),
            request.write.eq(self._doing[Action.WRITE]),
            request.data.eq(word),
            self.tables.payload.address.eq(header.argument),
            self.tables.payload.data.eq(word),
            self.jobs.load.payload.eq(word[8:]),
            self.jobs.start.payload.eq(header.option),
        ]
        # Each strobe falls again unless a state raises it.
        m.d.sync += Cat(self.tables.valid, self.jobs.load.valid, self.jobs.start.valid).eq(0)

    def _finish(self, m: Module, finishing: Signal) -> None:
        """What a step does once its payload has passed the check."""
        header, doing, passed, result = self._header, self._doing, self._passed, self.jobs.result
        with m.State("finish"):
            m.d.comb += finishing.eq(1)
            m.d.sync += [self.done.eq(doing[Action.END]), self.jobs.start.valid.eq(doing[Action.RUN])]
            with m.If(doing[Action.IDENTIFY]):
                m.d.sync += passed.eq((header.option == VERSION) & (header.argument == self.tag))
            with m.If(doing[Action.PROBE]):
                m.d.sync += [it.eq(passed | self._capture_found) for it in (passed, self._capture_found)]
            m.next = "judge"
            with m.If(doing[Action.RUN]):
                m.next = "job"
            with m.If(doing[Action.END]):
                m.next = "stopped"
        with m.State("job"):
            expected = layout_of(EXPECTED)(header.argument[: EXPECTED.bits])
            with m.If(result.valid):
                m.d.sync += passed.eq(result.payload & expected.mask == expected.value)
            with m.If(self.jobs.done):
                m.next = "judge"
        with m.State("judge"):
            m.next = "header"
            with m.If(~passed & (header.fault != Status.OK)):
                m.d.sync += self.fault.eq(header.fault)
                m.next = "stopped"
        with m.State("stopped"):
            pass
