import random
import zlib
from dataclasses import make_dataclass, replace

import pytest

from ffp import wire
from ffp.camera import CameraSizes
from ffp.engine import NetworkSizes
from ffp.errors import FfpError
from ffp.gateware import BoardInfo, GatewareSpec
from ffp.haar.sizes import HaarSizes


def stuffed_reply(content):
    packet = content + zlib.crc32(content).to_bytes(4, "little")
    return b"".join(run + bytes([len(run) + 1]) for run in packet.split(b"\0"))


def test_a_request_is_cobs_of_its_content_and_crc():
    assert wire.frame_request(b"123456789") == b"\x0e123456789\x26\x39\xf4\xcb\x00"  # CRC-32's check value
    assert wire.frame_request(b"").hex() == "010101010100"


def test_a_reply_decodes():
    assert wire.Reply.decode(stuffed_reply(b"\x07\x06a\0\0b")) == wire.Reply(7, wire.Kind.PART, 1, 0, b"a\0\0b")


def test_no_damaged_or_random_frame_decodes():
    rng = random.Random(0)
    for _ in range(20_000):
        frame = bytearray(good := stuffed_reply(bytes(rng.choices([0, 1, 2, 200], k=rng.randrange(2, 20)))))
        at = rng.randrange(len(frame))
        frame[at : at + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
        assert frame == good or wire.Reply.decode(bytes(frame)) is None
        assert wire.Reply.decode(bytes(rng.choices(range(6), k=rng.randrange(12)))) is None


def test_board_info_survives_the_wire():
    info = GatewareSpec(clock_mhz=62.5, haar=HaarSizes(list_slots=256), rom_tag=(1 << 64) - 1).info
    assert BoardInfo.from_bytes(info.to_bytes() + bytes(9)) == info
    assert BoardInfo.from_bytes(replace(info, cores={}).to_bytes()).cores == {}


def test_another_version_is_named():
    with pytest.raises(FfpError, match=f"protocol version 99, and this release speaks {wire.VERSION}"):
        BoardInfo.from_bytes(b"\x63" + GatewareSpec().info.to_bytes()[1:])


def test_any_info_gives_sizes_or_a_clear_error():
    rng, good = random.Random(0), GatewareSpec(haar=HaarSizes()).info.to_bytes()
    refused = 0
    for _ in range(2000):
        content = bytearray(good)
        content[rng.randrange(len(good))] = rng.randrange(256)
        try:
            assert BoardInfo.from_bytes(bytes(content[: rng.choice([None, 9])])).scratch
        except FfpError:
            refused += 1
    assert 1000 < refused < 2000


def test_a_camera_is_numbered_last():
    info = GatewareSpec(haar=HaarSizes(), network=NetworkSizes(), camera=CameraSizes(height=100)).info
    assert (BoardInfo.from_bytes(info.to_bytes()), info.core("camera")) == (info, 2)


def test_a_board_with_other_gateware_must_be_built_again():
    released = bytes.fromhex("0180c2d72f00031080041202800402088004208001801001800240800401400740018038171c1a0100")
    with pytest.raises(FfpError, match=r"protocol version 1, .* build and load it again"):
        BoardInfo.from_bytes(released)

    fewer_sizes = make_dataclass("Sizes", [("lanes", int)])(16)
    other = replace(GatewareSpec().info, cores={"network": fewer_sizes})
    with pytest.raises(FfpError, match=r"network core has 1 sizes, .* build and load it again"):
        BoardInfo.from_bytes(other.to_bytes() + bytes(20))
