"""A queue loses, repeats and reorders nothing, holds its offer, and neither stalls nor refuses without need."""

from amaranth import Array, Mux, Signal

from hdl import fifo, pipeline
from tests.formal.prover import OpenRam, prove, refute

WIDTH, DEPTH = 2, 4


def claim_a_queue(proof, block, *, room, most, latency, clear=0):
    """Compares the block with an ideal queue, whose items, oldest first, and count are returned."""
    m, source, sink = proof.m, block.input, block.output
    proof.free(source.valid, source.payload, sink.ready)
    items, count = Array(Signal(WIDTH) for _ in range(most + 1)), Signal(range(most + 2))
    push, pop = source.valid & source.ready, sink.valid & sink.ready
    for at in range(most):
        m.d.sync += items[at].eq(Mux(push & (count - pop == at), source.payload, Mux(pop, items[at + 1], items[at])))
    m.d.sync += count.eq(Mux(clear, 0, count + push - pop))

    proof.claim(count <= most)
    proof.claim((count > 0) & (sink.payload == items[0]), when=sink.valid)
    proof.claim_steady(sink, unless=clear)
    proof.claim(source.ready, when=count < room)
    overdue = count > 0
    for ago in range(1, latency):
        overdue &= proof.past((count > 0) & ~sink.valid, ago)
    proof.claim(sink.valid, when=overdue)
    return items, count


def skid_claims(proof, module):
    own = proof.add(skid := module.Skid(WIDTH))
    proof.free(skid.clear)
    items, count = claim_a_queue(proof, skid, room=2, most=2, latency=1, clear=skid.clear)
    proof.lemma(count == skid.output.valid + ~own.room)
    proof.lemma(skid.output.valid & (own.spare == items[1]), when=~own.room)


def fifo_claims(proof, module):
    own = proof.add(queue := module.Fifo(WIDTH, DEPTH, name="queue"), ram := OpenRam(proof))
    items, count = claim_a_queue(proof, queue, room=DEPTH, most=DEPTH + 2, latency=3)
    level, leaving = queue.level, queue.output.valid + own.fetched
    proof.lemma((count == level + leaving) & (level <= DEPTH) & (own.stored == (level > 0)))
    proof.lemma(own.tail == (own.head + level) % DEPTH)
    proof.lemma(ram.output == items[queue.output.valid], when=own.fetched)
    for at in range(DEPTH):
        proof.lemma(ram.words[(own.head + at) % DEPTH] == items[leaving + at], when=at < level)


def test_skid(tmp_path):
    prove(tmp_path, skid_claims, pipeline, depth=2)


def test_a_skid_that_forgets_its_spare_is_caught(tmp_path):
    refute(tmp_path, skid_claims, pipeline, 6, {"Mux(room, self.input.payload, spare)": "self.input.payload"})


def test_fifo(tmp_path):
    prove(tmp_path, fifo_claims, fifo, depth=4)


def test_a_fifo_that_fetches_during_a_stall_is_caught(tmp_path):
    refute(tmp_path, fifo_claims, fifo, 10, {"stored & (~fetched | advance)": "stored"})
