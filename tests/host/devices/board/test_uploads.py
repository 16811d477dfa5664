"""Which programs a board is sent, and where they go. The board here is only the memory that the requests write."""

import numpy as np
import pytest

from ffp import wire
from ffp.engine import NetworkSizes, compile_network
from ffp.errors import FfpError
from ffp.frame_memory import FrameStore
from ffp.gateware import GatewareSpec, tag_of
from ffp.scratch import ScratchSizes
from ffp.skin.job import SkinSizes
from host.devices.board.link import Connection
from host.devices.board.uploads import Uploads
from sim.testbenches.network_cases import RandomNetwork

STREAMING, WITH_TABLE = NetworkSizes(), NetworkSizes(table_words=1000)


class Memory:
    def __init__(self, sizes=STREAMING, rom_tag=0, **memory):
        self.info = GatewareSpec(skin=SkinSizes(), network=sizes, rom_tag=rom_tag, **memory).info
        self.sdram, self.table, self.table_written = bytearray(2 << 24), bytearray(4000), False

    def new_host(self):
        return Uploads(Connection(self.info, bytes(self.sdram[2 * wire.TAGS_ADDRESS :]), self.table_written, 0))

    def take(self, requests):
        for request in requests:
            content, word = (self.table, 4) if request.operation == wire.Operation.TABLE else (self.sdram, 2)
            self.table_written |= content is self.table
            if content is self.sdram or request.core == self.info.core("network"):
                content[word * request.argument : word * request.argument + len(request.payload)] = request.payload

    def load(self, uploads, *programs):
        """Whether anything had to be sent."""
        placed = uploads.place(*programs)
        self.take(requests := uploads.programs(*placed))
        for each in placed:
            content, start = (self.sdram, 2 * each.address) if each.sizes.streams else (self.table, 4 * each.entry)
            assert content[start : start + len(each.image)] == each.image
        return bool(requests)


def program(seed, kilobytes=1, sizes=STREAMING):
    inputs = 500 if kilobytes == 1 else 4000
    network = RandomNetwork(seed, (1, 1, inputs)).weighted(1000 * kilobytes // inputs).network()
    return compile_network(network, sizes, ScratchSizes())


def test_the_program_that_has_gone_unused_longest_makes_room():
    memory, programs = Memory(), [program(seed) for seed in range(9)]
    uploads = memory.new_host()
    assert all(memory.load(uploads, each) for each in programs[:8])
    assert not memory.load(uploads, programs[0])
    assert memory.load(uploads, programs[8])
    assert not memory.load(memory.new_host(), programs[0], *programs[2:])
    assert memory.load(memory.new_host(), programs[1])


def test_any_programs_that_fit_together_are_all_whole():
    memory, rng = Memory(), np.random.default_rng(0)
    programs = [program(seed, kilobytes) for seed, kilobytes in enumerate((1, 1, 1, 140, 140, 520))]
    uploads = memory.new_host()
    for turn in range(25):
        uploads = uploads if turn % 5 else memory.new_host()
        memory.load(uploads, *(programs[at] for at in rng.choice(len(programs), 2, replace=False)))
    with pytest.raises(FfpError, match="do not fit the SDRAM together"):
        uploads.place(*programs)


def test_a_program_whose_upload_was_cut_short_is_sent_again():
    memory, first, second = Memory(), program(0, 560), program(1, 560)
    memory.load(memory.new_host(), first)
    uploads = memory.new_host()
    memory.take(uploads.programs(*uploads.place(second))[:500])
    assert memory.load(memory.new_host(), first)


def test_small_programs_share_a_table_until_it_is_full():
    memory, programs = Memory(WITH_TABLE), [program(seed, sizes=WITH_TABLE) for seed in range(4)]
    uploads = memory.new_host()
    assert [memory.load(uploads, programs[at]) for at in (0, 1, 2, 0, 1, 3, 0)] == [1, 1, 1, 0, 0, 1, 1]
    with pytest.raises(FfpError, match="the table holds 4,000"):
        uploads.place(*programs)


def test_a_skin_table_does_not_make_the_next_host_doubt_the_rom():
    rom = program(0, sizes=WITH_TABLE)
    memory = Memory(WITH_TABLE, tag_of(rom.image))
    memory.take(memory.new_host().skin(bytes(8)))
    uploads = memory.new_host()
    assert memory.table_written
    assert not uploads.programs(*uploads.place(rom))


def test_programs_in_block_ram_are_whole_within_their_room_and_not_sent_twice():
    store = FrameStore.in_block_ram(slots=1, program_words=20_480)
    memory, rng = Memory(sdram=None, block_ram=store), np.random.default_rng(0)
    programs = [program(seed, kilobytes) for seed, kilobytes in enumerate((1, 1, 8, 12, 16, 16))]
    for turn in range(60):
        if turn % 3 == 0:
            uploads, history = memory.new_host(), []
        history.append([programs[at] for at in rng.choice(len(programs), 2, replace=False)])
        memory.load(uploads, *history[-1])
        assert not memory.load(uploads, *history[-1])
        assert len(history) > 1 or not memory.load(memory.new_host(), *history[0])
    assert not any(memory.sdram[2 * (programs[0].address + store.program_words) - 256 :][:100_000])
    with pytest.raises(FfpError, match="the frame store has room for 40,704"):
        uploads.place(*programs)
