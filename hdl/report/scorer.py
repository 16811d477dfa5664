"""A face's confidence, its likeliest expression, and that expression's probability."""

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ffp.sensor.faces import CONFIDENCES, OUTPUT_LAYOUT, OUTPUTS, THRESHOLDS, WEIGHT_BITS, WEIGHTS
from ffp.sensor.registers import MAX_CLASSES
from hdl.pipeline import delay, register
from hdl.ports import BYTES, layout_of
from hdl.ram import Ram
from hdl.report.ports import FACE_TABLE_WRITE, PERCENT_BITS, SCORE_BITS, kept_words
from hdl.report.timer import settled

_RAM_WORDS = 0x400
_CLASS_OUTPUTS = 0x300  # where this face's lie in the RAM, after the tables


class Scorer(wiring.Component):
    """Works out a face's percentages from the tables, which it keeps.

    Ports:
        tables: Must not be written while `run` is high.
        run: Raising it starts a face. Lower it once `finished` is high, and the results have been used.
        detector_score: The face's, counted from the lowest score. Steady while `run` is high.
        outputs: The expression network's result.
        confidence, expression, score: Valid while `finished` is high.
        threshold: The detect job's for `least_confidence`. It follows a change within 5 clocks, unless `run` is high.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "tables": In(FACE_TABLE_WRITE),
                "run": In(1),
                "detector_score": In(SCORE_BITS),
                "outputs": In(BYTES),
                "finished": Out(1),
                "confidence": Out(PERCENT_BITS),
                "expression": Out(range(MAX_CLASSES)),
                "score": Out(PERCENT_BITS),
                "least_confidence": In(PERCENT_BITS),
                "threshold": Out(signed(16)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(16, _RAM_WORDS, name="face_tables")
        layout = kept_words(m, self.tables, OUTPUTS, layout_of(OUTPUT_LAYOUT))
        address = Signal(range(_RAM_WORDS))
        word = ram.read[0].data
        m.d.comb += ram.read[0].address.eq(register(m, "read_address", address))
        read_latency = 1 + ram.latency
        reading = Signal()
        word_ready = settled(m, "word_ready", read_latency, reading)

        place = Signal.like(layout["first_to_come"], name="place", reset_less=True)  # for a class, its number
        is_class = register(m, "is_class", (place >= 0) & (place <= layout["last_class"]))
        is_last = register(m, "is_last", place == layout["last_to_come"])
        output = register(m, "output", self.outputs.payload ^ layout["signed"] << 7)  # from the lowest that it can be
        class_address = Cat(place[: len(self.expression)], Const(_CLASS_OUTPUTS >> len(self.expression)))
        highest = Signal(8, reset_less=True)
        below_highest = Signal(8, reset_less=True)
        total = Signal(range((MAX_CLASSES << WEIGHT_BITS) + 1), reset_less=True)
        # The score is found in half percents, by taking `total` from 200 times the highest class's weight.
        dividend = Signal(signed(9 + WEIGHT_BITS), reset_less=True)
        half_percents = Signal(1 + PERCENT_BITS, reset_less=True)
        keep = Signal()

        with m.FSM(name="scorer") as fsm:
            with m.State("IDLE"):
                m.d.comb += address.eq(THRESHOLDS | self.least_confidence)
                m.d.sync += [place.eq(layout["first_to_come"]), highest.eq(0), total.eq(0)]
                m.d.sync += [dividend.eq(200 << WEIGHT_BITS), half_percents.eq(0)]
                with m.If(self.run):
                    m.next = "READ_CONFIDENCE"
            with m.State("READ_CONFIDENCE"):
                m.d.comb += [address.eq(CONFIDENCES | self.detector_score[1:]), reading.eq(1)]
                m.d.sync += self.confidence.eq(word.word_select(self.detector_score[0], 8))
                with m.If(word_ready):
                    m.next = "TAKE_OUTPUT"
            with m.State("TAKE_OUTPUT"):
                m.d.comb += self.outputs.ready.eq(1)
                with m.If(self.outputs.valid):
                    m.next = "KEEP_OUTPUT"
            with m.State("KEEP_OUTPUT"):
                m.d.comb += keep.eq(is_class)
                with m.If(is_class & (output >= highest)):
                    m.d.sync += [highest.eq(output), self.expression.eq(place)]
                m.d.sync += place.eq(Mux(is_last, layout["last_class"], place - 1))
                with m.If(is_last):
                    m.next = "READ_OUTPUT"
                with m.Else():
                    m.next = "TAKE_OUTPUT"
            with m.State("READ_OUTPUT"):
                m.d.comb += [address.eq(class_address), reading.eq(1)]
                m.d.sync += below_highest.eq(highest - word[:8])
                with m.If(word_ready):
                    m.d.sync += place.eq(place - 1)
                    m.next = "READ_WEIGHT"
            with m.State("READ_WEIGHT"):
                m.d.comb += [address.eq(WEIGHTS | below_highest), reading.eq(1)]
                with m.If(word_ready):
                    m.d.sync += total.eq(total + word[: WEIGHT_BITS + 1])
                    with m.If(place < 0):
                        m.next = "DIVIDE"
                    with m.Else():
                        m.next = "READ_OUTPUT"
            with m.State("DIVIDE"):
                with m.If((dividend < 0) | half_percents[-3:].all()):  # tables of zeros must not make it endless
                    m.next = "FINISHED"
                with m.Else():
                    m.d.sync += [dividend.eq(dividend - total), half_percents.eq(half_percents + 1)]
            with m.State("FINISHED"):
                m.d.comb += self.finished.eq(1)
                with m.If(~self.run):
                    m.next = "IDLE"

        # The division counts one subtraction more than the quotient, which rounds the half to the nearest.
        m.d.comb += self.score.eq(half_percents[1:])
        threshold_read = delay(m, "threshold_read", fsm.ongoing("IDLE"), read_latency)
        m.d.comb += self.threshold.eq(register(m, "job_threshold", word, enable=threshold_read))

        table, loading = self.tables.payload, self.tables.valid
        m.d.comb += [
            ram.write.enable.eq(register(m, "write_enable", Mux(loading, table.address < _RAM_WORDS, keep))),
            ram.write.address.eq(register(m, "write_address", Mux(loading, table.address, class_address))),
            ram.write.data.eq(register(m, "write_data", Cat(Mux(loading, table.data[:8], output), table.data[8:]))),
        ]
        return m
