"""A sequencer on the chip and the host's link, as two sources of jobs."""

import random

import pytest
from amaranth import Array, Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from ffp import wire
from ffp.gateware import GatewareSpec
from hdl.control.ports import BYTES_AFTER_ROOM, job_port
from hdl.ports import MEMORY_PORT
from hdl.system import System
from host.devices.board.link import Link
from sim.board.cables import StoppingCable
from sim.board.virtual_board import VirtualBoard
from sim.testbenches.echo_core import JOB, EchoCore

SPEC, WORDS, TALLY_ADDRESS = GatewareSpec(clock_mhz=12), 21, 5000


class Repeater(wiring.Component):
    """Runs one job on the second core again and again. It stores how often, and whether it ever went wrong."""

    def __init__(self):
        super().__init__({"jobs": Out(job_port(2)), "memory": Out(MEMORY_PORT).array(1)})

    def elaborate(self, platform):
        m, jobs, request = Module(), self.jobs, self.memory[0].request
        content = Array(JOB.to_bytes(address=0, words=WORDS)[::-1])
        loaded, received, runs, wrong, clock = Signal(3), Signal(8), Signal(15), Signal(), Signal(6)
        m.d.sync += [clock.eq(clock + 1), received.eq(received + jobs.result.valid)]
        with m.If(jobs.result.valid & (~jobs.granted | (clock[5] & (clock[:5] >= BYTES_AFTER_ROOM)))):
            m.d.sync += wrong.eq(1)
        m.d.comb += [jobs.room.eq(~clock[5]), jobs.load.payload.eq(content[loaded]), jobs.start.payload.eq(1)]
        with m.FSM() as fsm:
            with m.State("load"), m.If(jobs.granted):
                m.d.comb += jobs.load.valid.eq(1)
                m.d.sync += [loaded.eq(loaded + 1), received.eq(0)]
                with m.If(loaded == len(content) - 1):
                    m.d.comb += jobs.start.valid.eq(1)
                    m.next = "run"
            with m.State("run"), m.If(jobs.done):
                m.d.sync += [loaded.eq(0), runs.eq(runs + 1)]
                slow = (jobs.cycles > 40 * WORDS) & (runs > 0)  # the first waits for the SDRAM to wake
                with m.If((received != WORDS) | (jobs.cycles < 9 * WORDS) | slow):
                    m.d.sync += wrong.eq(1)
                m.next = "store"
            with m.State("store"):
                m.d.comb += request.valid.eq(1)
                with m.If(request.ready):
                    m.next = "load"
        m.d.comb += [
            jobs.claim.eq(~fsm.ongoing("store")),
            request.payload.address.eq(TALLY_ADDRESS),
            request.payload.write.eq(1),
            request.payload.data.eq(Cat(runs, wrong)),
        ]
        return m


@pytest.fixture
def board():
    def design():
        return System(SPEC, {"first": EchoCore(), "second": EchoCore()}, {"repeater": Repeater()})

    return VirtualBoard(SPEC, design, variant="echo and repeater")


def connected(cable):
    link = Link(cable, "sim")
    link.connect()
    return link


def runs(link):
    (answer,) = link.execute(wire.read_memory(TALLY_ADDRESS, 1))
    wrong, count = divmod(int.from_bytes(answer.payload, "little"), 1 << 15)
    assert not wrong
    return count


def test_a_sequencer_runs_jobs_with_no_host(board):
    assert not board.wait(100_000).strip(wire.DELIMITER)
    assert 100_000 // (50 * WORDS) < runs(connected(board)) < board.clocks // (9 * WORDS)


def test_each_source_gets_its_own_results_even_while_the_host_starts_afresh(board):
    cable, rng = StoppingCable(board), random.Random(0)
    link, content = connected(cable), rng.randbytes(600)
    link.execute(wire.write_memory(0, content))
    for turn in range(200):
        before, addend, lengths = runs(link), rng.randrange(256), [rng.choice([0, 1, 40, 300]) for _ in range(2)]
        board.wait(rng.randrange(500))
        cable.after = rng.randrange(2000) if turn % 2 else None
        jobs = [wire.run_job(1, JOB.to_bytes(address=0, words=words)) for words in lengths]
        _, *answers = link.execute(wire.write_table(1, bytes([addend])) + jobs)
        assert [list(answer.payload) for answer in answers] == [
            [(byte + addend) % 256 for byte in content[: 2 * words : 2]] for words in lengths
        ]
        board.wait(60 * WORDS)
        assert runs(link) > before
    assert link.faults == 100
