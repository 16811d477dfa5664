import numpy as np
import pytest

from ffp import frame_store as areas
from ffp import wire
from ffp.errors import FfpError
from ffp.frame_memory import HOST_WORDS, SETTINGS_WORDS, WINDOW, FrameStore

SMALL = FrameStore.in_block_ram(
    slots=3,
    frame_words=38_912,
    map_words=13_312,
    segment_words=26_624,
    colour_words=30_720,
    workspace_words=12_288,
    cascade_words=20_480,
    plan_words=4096,
    program_words=150_528,
)
STORES = [SMALL, *(FrameStore.in_sdram(megabytes << 19) for megabytes in (4, 8, 16, 32))]


def words_of(store, address, count):
    starts = np.full(128, -1 << 30)
    starts[list(store.window_starts)] = list(store.window_starts.values())
    addresses = np.arange(address, address + count)
    return starts[addresses // WINDOW] + addresses % WINDOW


def both_ends(address, whole, words, top):
    return [(address, words - top), (address + whole - top, top)]


@pytest.mark.parametrize("store", STORES, ids=["block RAM", "4 MB", "8 MB", "16 MB", "32 MB"])
def test_what_is_in_use_at_once_never_shares_a_word(store):
    lasting = [
        *((areas.slot_address(slot), store.frame_words) for slot in range(store.slots)),
        (areas.CASCADE_ADDRESS, store.cascade_words),
        (areas.SCAN_PLAN_ADDRESS, store.plan_words),
        (areas.PROGRAM_ADDRESS, store.program_words - HOST_WORDS),
        (wire.PROBE_ADDRESS, HOST_WORDS),
    ]
    maps, spare = areas.slot_address(store.slots - 1) + areas.MAPS_OFFSET, areas.slot_address(areas.SPARE_SLOT)
    detecting = [
        *both_ends(maps, 1 << 18, store.map_words, SETTINGS_WORDS),
        *both_ends(maps + (1 << 18), 3 << 18, store.segment_words, store.segment_words // 3),
    ]
    skin = [(spare + areas.COLOUR_OFFSET, store.colour_words), (spare + areas.WORKSPACE_OFFSET, store.workspace_words)]
    for job in (detecting, skin, [(spare, store.spare_words)]):
        uses = np.bincount(np.concatenate([words_of(store, *run) for run in lasting + job]))
        assert (len(uses), uses.max()) == (store.words, 1)


@pytest.mark.parametrize("megabytes", [4, 8, 16, 32])
def test_an_sdram_is_not_overfilled_and_holds_what_the_manual_says(megabytes):
    store = FrameStore.in_sdram(megabytes << 19)
    assert store.words <= megabytes << 19
    assert store.holds_frame(512, 512)
    assert store.holds_frame(800, 600) == (megabytes > 4)
    assert store.holds_frame(1024, 1024) == (megabytes > 8)


@pytest.mark.parametrize("store", STORES)
def test_each_address_line_can_be_reached(store):
    for line in range((store.tables_address - 1).bit_length()):
        assert words_of(store, store.address_of(1 << line), 1) == 1 << line


def test_what_is_too_large_is_refused_with_both_sizes():
    SMALL.require_frame(320, 243)
    with pytest.raises(FfpError, match="320x244 would take 78,080 bytes, but the frame store has room for 77,824"):
        SMALL.require_frame(320, 244)
