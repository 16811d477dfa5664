from dataclasses import replace

import pytest

from boards import Board, load_board


def banks_and_lanes(board):
    sizes = board.chosen_sizes
    return sizes["scratch"]["banks"], sizes["network"]["lanes"]


def test_every_build_of_the_de0nano_has_the_default_sizes():
    board = load_board("de0nano")
    for build in (board, board.with_camera(), board.with_video()):
        chosen = {section: sizes for section, sizes in build.chosen_sizes.items() if sizes}
        assert chosen == {"scratch": {"banks": 16, "rows": 1024}, "network": {"lanes": 64}}


def test_a_sensor_gets_the_multipliers_that_the_other_cores_had():
    board = load_board("ulx3s-25f")
    assert (banks_and_lanes(board), banks_and_lanes(board.with_sensor())) == ((8, 8), (8, 24))
    assert board.chosen_sizes["skin"] == {"multipliers": 0}


def test_sizes_follow_the_part():
    sizes = [
        banks_and_lanes(replace(load_board("ulx3s-25f"), platform=f"amaranth_boards.ulx3s.ULX3S_{size}F_Platform"))
        for size in (25, 45, 85)
    ]
    assert sizes == [(8, 8), (16, 44), (16, 64)]


@pytest.mark.parametrize(
    ("given", "expected"),
    [({"scratch": {"banks": 4}}, (4, 16)), ({"network": {"lanes": 72}, "scratch": {"banks": 32}}, (32, 72))],
)
def test_what_the_file_sets_stands_and_the_rest_suits_it(given, expected):
    assert banks_and_lanes(replace(load_board("de0nano"), sizes=given)) == expected


@pytest.mark.parametrize(
    ("part", "sizes", "logic_lanes"),
    [
        ("LFE5U-25F-6BG381C", {"scratch": {"banks": 8}, "network": {"lanes": 8}}, 4),
        ("LFE5U-45F-6BG381C", load_board("ulx3s-85f").sizes, 104),
        ("LFE5U-85F-6BG381C", load_board("ulx3s-85f").sizes, 80),
    ],
)
def test_lanes_that_find_no_multiplier_work_in_logic(part, sizes, logic_lanes):
    board = replace(load_board("ulx3s-85f"), part=part, sizes=sizes)
    assert board.chosen_sizes["network"]["logic_lanes"] == logic_lanes


def test_with_no_sdram_the_frames_get_the_blocks_that_are_left():
    board = Board(name="mine", part="LFE5U-85F-8MG285C")
    assert 165 * 1024 <= board.chosen_frame_words < 208 * 1024
    assert replace(board, frame_words=170 * 1024).chosen_frame_words == 170 * 1024
    assert load_board("de0nano").chosen_frame_words == 0
