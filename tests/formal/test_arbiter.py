"""No client of the SDRAM starves, whatever the others ask and however the controller stalls."""

from functools import partial

from amaranth import Assume, Cat, Const, Mux, Signal

from hdl.memory import arbiter
from tests.formal.prover import prove, refute

CLIENTS = 7  # as in a build with every core


def arbiter_claims(proof, module, clients=CLIENTS):
    m, run = proof.m, module.LONGEST_RUN
    own = proof.add(block := module.Arbiter(clients))
    memory = block.memory.request
    proof.free(memory.ready)
    proof.claim_steady(memory)
    proof.lemma(sum(own.grant) == 1)
    proof.lemma(own.last_turn == (own.run == run - 1))

    taken = [client.request.valid & client.request.ready for client in block.clients]
    proof.claim(sum(taken) <= memory.ready)
    proof.claim(memory.valid == proof.past(Cat(taken).any()), when=proof.past(memory.ready))
    for number, client in enumerate(block.clients):
        request = client.request
        proof.free(request.valid, request.payload.as_value())
        tagged = Cat(request.payload, Const(number, range(clients)))
        proof.claim(memory.payload.as_value() == proof.past(tagged), when=proof.past(taken[number]))

        # The clocks on which the controller was ready and this client was kept waiting.
        waited, kept = Signal(range(clients * run + 2)), request.valid & ~request.ready
        m.d.comb += Assume(request.valid | ~proof.past(kept))
        m.d.sync += waited.eq(Mux(kept, waited + memory.ready, 0))
        proof.claim(waited <= (clients - 1) * run + 1)

        proof.lemma(proof.past(kept), when=waited > 0)
        for turns in range(clients - 1):
            proof.lemma(waited <= turns * run + own.run + 1, when=own.grant[(number + 1 + turns) % clients])


def test_a_client_waits_at_most_one_run_of_each_other(tmp_path):
    prove(tmp_path, arbiter_claims, arbiter, depth=2)


def test_an_arbiter_that_never_cuts_a_run_short_is_caught(tmp_path):
    short_runs = {"LONGEST_RUN = 32": "LONGEST_RUN = 2"}  # so that the search need not go deep
    refute(
        tmp_path,
        partial(arbiter_claims, clients=3),
        arbiter,
        10,
        short_runs | {"last_turn | ~owner_asks": "~owner_asks"},
    )
