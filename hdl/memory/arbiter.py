"""Shares the SDRAM controller between clients."""

from functools import reduce
from operator import or_

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hdl.memory.ports import tagged_port
from hdl.pipeline import register
from hdl.ports import MEMORY_PORT

LONGEST_RUN = 32  # words; long enough that a row miss at each change of client costs a sixth at most


def _next_in_turn(grant: Value, waiting: Value) -> Value:
    """One-hot: the first waiting client after the granted one, which keeps the grant if no other waits."""
    count = len(grant)

    def follows(client: int, distance: int) -> Value:
        between = Cat(waiting[(client - step) % count] for step in range(1, distance))
        return grant[(client - distance) % count] & ~between.any() & (waiting[client] if distance < count else 1)

    return Cat(Cat(follows(client, step) for step in range(1, count + 1)).any() for client in range(count))


class Arbiter(wiring.Component):
    """Serves the clients in turn. Each keeps the grant until it pauses or, if others wait, for LONGEST_RUN words.

    The client numbered `uninterrupted`, if any, keeps it until it pauses. That gives a monitor its share of the memory
    even if every word of the others' runs misses its row.

    Ports:
        clients[i]: The granted client may give a request on every clock. A client that pauses costs one idle clock.
        memory: Has each request one clock later, with its client's number. Answers go back with no delay.
    """

    def __init__(self, clients: int, uninterrupted: int | None = None) -> None:
        self.uninterrupted = uninterrupted
        super().__init__({"clients": In(MEMORY_PORT).array(clients), "memory": Out(tagged_port(clients))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        request = self.memory.request
        grant = Signal(len(self.clients), init=1)  # one-hot
        run = Signal(range(LONGEST_RUN))  # the words since the grant last moved
        asking = Cat(client.request.valid for client in self.clients)
        owner_asks = (asking & grant).any()
        waiting = register(m, "waiting", asking)  # a clock late, which does no harm: a request stays until taken
        last_turn = Signal()
        # `owner_asks` comes from all over the chip and is late, so it clears the count through a register of its own.
        moved, counted, run_ends = Signal(name="moved"), Signal.like(run, name="counted"), Signal(name="run_ends")
        m.d.comb += [run.eq(Mux(moved, 0, counted)), last_turn.eq(run_ends & ~moved)]
        moves = last_turn | ~owner_asks
        nearly_over = run == LONGEST_RUN - 2
        if self.uninterrupted is not None:
            nearly_over &= ~grant[self.uninterrupted]

        payloads = [Cat(client.request.payload, Value.cast(number)) for number, client in enumerate(self.clients)]
        chosen = Signal.like(request.payload, name="chosen", reset_less=True)
        m.d.comb += request.payload.eq(chosen)
        with m.If(request.ready):
            m.d.sync += [
                request.valid.eq(owner_asks),
                chosen.eq(reduce(or_, (Mux(grant[number], payload, 0) for number, payload in enumerate(payloads)))),
                counted.eq(run + 1),
                run_ends.eq(nearly_over),
                moved.eq(moves),
            ]
            with m.If(moves):
                m.d.sync += grant.eq(_next_in_turn(grant, waiting))

        for number, client in enumerate(self.clients):
            m.d.comb += [
                client.request.ready.eq(request.ready & grant[number]),
                client.response.valid.eq(self.memory.answered[number]),
                client.response.payload.eq(self.memory.word),
            ]
        return m
