import threading
from types import SimpleNamespace

import pytest

from ffp import wire
from ffp.camera import CameraSizes
from host.camera.previews import Previews
from host.results import Analysis
from host.sighting import Sighting


@pytest.mark.parametrize(("baud", "rounds"), [(None, 1), (3_000_000, 25), (921_600, 55)])
def test_a_picture_says_how_much_of_it_has_come(baud, rounds):
    (wanted := threading.Event()).set()
    previews, shares = Previews(CameraSizes(), baud, wanted, spare=3), []
    previews.release(0)
    while wanted.is_set():
        previews.receive(SimpleNamespace(payload=bytes(wire.MAX_REPLY_PAYLOAD)) for _ in previews.next_reads())
        shares.append((sighting := previews.added_to(Sighting(len(shares), 0, (320, 240), Analysis()))).fetched)
    assert shares == pytest.approx([number / rounds for number in range(1, rounds + 1)], abs=0.02)
    assert (sighting.preview.number, sighting.preview.pixels.shape) == (0, (240, 320))
