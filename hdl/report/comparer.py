"""Compares two of a frame's faces, to drop a double or to put them in order."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ffp.sensor.faces import MAX_CONSIDERED
from hdl.pipeline import register
from hdl.report.slots import SLOT_ADDRESS, SLOT_WORDS, WORD_BITS

# Each test asks whether a word of one face is less than a word of another. It is made twice, with the faces swapped.
_ONE, _ANOTHER = 0, 1
_TESTS = {
    "starts_before_x": ((_ONE, "left"), (_ANOTHER, "centre_x")),
    "ends_after_x": ((_ANOTHER, "centre_x"), (_ONE, "right")),
    "starts_before_y": ((_ONE, "top"), (_ANOTHER, "centre_y")),
    "ends_after_y": ((_ANOTHER, "centre_y"), (_ONE, "bottom")),
    "larger": ((_ANOTHER, "area"), (_ONE, "area")),
    "higher": ((_ONE, "top"), (_ANOTHER, "top")),
    "further_left": ((_ONE, "left"), (_ANOTHER, "left")),
    "surer": ((_ANOTHER, "detector_score"), (_ONE, "detector_score")),
}
_HOLDS_CENTRE, _ORDER = list(_TESTS)[:4], list(_TESTS)[4:]
_OPERANDS = [operand for test in _TESTS.values() for operand in test]


class Comparer(wiring.Component):
    """Compares the faces in two slots, a word at a time.

    Ports:
        run: While it is high, one comparison follows another. `subject` and `other` may change when one is `done`.
        address, word: A read port of the slots, with that `read_latency`.
        done: High for one clock, on which the answers are valid.
        other_hides: Either box holds the other's centre, and `other` is the surer or, if neither is, the earlier.
        other_precedes: `other` comes before `subject` in a report.
    """

    def __init__(self, read_latency: int) -> None:
        self.read_latency = read_latency
        slots = {"subject": In(range(MAX_CONSIDERED)), "other": In(range(MAX_CONSIDERED))}
        answers = {"done": Out(1), "other_hides": Out(1), "other_precedes": Out(1)}
        super().__init__({"run": In(1), "address": Out(SLOT_ADDRESS), "word": In(WORD_BITS), **slots, **answers})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        last_test_at = 2 * len(_OPERANDS) + self.read_latency
        clock = Signal(range(last_test_at + 3))
        m.d.sync += [clock.eq(Mux(self.run & ~self.done, clock + 1, 0)), self.done.eq(clock == last_test_at + 1)]

        operand = Signal(range(len(_OPERANDS)))
        swapped = Signal()
        m.d.comb += Cat(operand, swapped).eq(clock)
        faces = Cat(Const(face, 1) for face, _ in _OPERANDS)
        words = Cat(Const(SLOT_WORDS[word], len(self.address.word)) for _, word in _OPERANDS)
        m.d.comb += [
            self.address.slot.eq(Mux(faces.bit_select(operand, 1) ^ swapped, self.other, self.subject)),
            self.address.word.eq(words.word_select(operand, len(self.address.word))),
        ]

        less = register(m, "less", register(m, "word_before", self.word) < self.word)
        results = Signal(data.ArrayLayout(data.StructLayout(dict.fromkeys(_TESTS, 1)), 2), reset_less=True)
        with m.If(self.run & (clock[0] == last_test_at % 2)):
            m.d.sync += results.eq(Cat(results.as_value()[1:], less))

        subject, other = results
        overlap = Cat(Cat(face[test] for test in _HOLDS_CENTRE).all() for face in (subject, other)).any()
        other_is_earlier = register(m, "other_is_earlier", self.other < self.subject)
        precedes = Const(0)
        for test in reversed(_ORDER):
            precedes = other[test] | (~subject[test] & precedes)
        m.d.sync += [
            self.other_hides.eq(overlap & (other.surer | (~subject.surer & other_is_earlier))),
            self.other_precedes.eq(precedes),
        ]
        return m
