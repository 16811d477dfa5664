"""Whatever bytes came before, one zero puts the packet parser back as a reset leaves it."""

from amaranth import Assume, Module, Mux, Signal
from amaranth.lib import wiring

from ffp.wire import ATTENTION_ZEROS, QUEUE_BYTES
from hdl.link import crc, receiver
from tests.formal.prover import prove, refute


class AnyRam:
    """Reads give anything: recovery must not depend on what the queue holds."""

    def __init__(self, proof):
        self._proof = proof

    def get_ram(self, ram):
        self._proof.free(ram.read[0].data.as_value())
        return Module()


def receiver_claims(proof, module):
    m, past = proof.m, proof.past
    framing = proof.add(unstuffer := module.Unstuffer())
    ring = proof.add(queue := module.RequestQueue(), AnyRam(proof))
    wiring.connect(m, unstuffer.output, queue.input)
    line = unstuffer.input
    proof.free(line.valid, line.payload, queue.output.ready)
    m.d.comb += Assume(~(line.valid & past(line.valid)))  # bytes come at least two clocks apart
    zero = line.valid & (line.payload == 0)

    # Each stage is as new before the next packet's first byte can reach it, even with no pause on the line.
    for clocks, registers in (
        (2, [framing.at_count, framing.zero_due]),
        (4, [ring.crc_state, ring.stored, ring.overflowed]),
    ):
        for register in registers:
            proof.claim(register == register.init, when=past(zero, clocks))
    proof.claim(ring.tail == ring.committed, when=past(zero, 5))
    proof.lemma(ring.tail == ring.committed, when=~ring.stored[0] & ~past(zero, 4))

    # The reader is shown more only when a packet ends, and of a damaged packet only the end mark.
    shown = (ring.committed - past(ring.committed)) % QUEUE_BYTES
    proof.claim(shown == 0, when=~past(zero, 5))
    proof.claim(shown <= 1, when=past((ring.crc_state != crc.RESIDUE) | ring.overflowed, 3))
    proof.claim_steady(queue.output)

    zeros = Signal(range(ATTENTION_ZEROS + 1))
    m.d.sync += zeros.eq(Mux(past(zero), zeros + (zeros < ATTENTION_ZEROS), Mux(past(line.valid), 0, zeros)))
    proof.claim(unstuffer.attention == (zeros == ATTENTION_ZEROS))
    proof.lemma((zeros == ATTENTION_ZEROS) | (zeros == framing.zeros))


def test_one_zero_restores_the_parser(tmp_path):
    prove(tmp_path, receiver_claims, receiver, depth=8)


def test_a_parser_that_keeps_counting_past_a_zero_is_caught(tmp_path):
    refute(tmp_path, receiver_claims, receiver, 8, {"at_count.eq(1), ": ""})


def test_a_queue_that_keeps_a_damaged_packet_is_caught(tmp_path):
    refute(tmp_path, receiver_claims, receiver, 14, {"Mux(good, tail - CRC_BYTES, committed)": "tail"})
