import base64
import http.client
import io
import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ffp.errors import FfpError
from ffp.progress import waiting
from host.live.feed import Report
from host.live.server import LiveServer
from host.results import Analysis
from host.sighting import Sighting


def report(number):
    pixels = np.full((30, 40, 3), (250, 0, 0), np.uint8)
    return Report(Sighting(number, 0, (40, 30), Analysis(), pixels), {"frame": number})


@pytest.fixture
def server():
    with LiveServer(0) as server:
        server.show(report(0))
        yield server


def get(server, path, headers=()):
    connection = http.client.HTTPConnection(*server.server_address, timeout=30)
    connection.request("GET", path, headers=dict(headers))
    with connection.getresponse() as reply:
        return reply.status, reply.read()


def test_listens_on_loopback_only(server):
    assert server.socket.getsockname()[0] == "127.0.0.1"


def test_a_frame_comes_with_its_picture_and_the_next_is_waited_for(server):
    picture = json.loads(get(server, "/frame")[1])["picture"]
    image = Image.open(io.BytesIO(base64.b64decode(picture.partition(",")[2])))
    assert (image.size, image.getpixel((5, 5))) == ((40, 30), pytest.approx((250, 0, 0), abs=4))
    threading.Timer(0.1, server.show, [report(3)]).start()
    assert json.loads(get(server, "/frame?after=0")[1])["frame"] == 3


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example:80"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_other_origins_and_host_names_are_refused(server, headers, status):
    assert {get(server, path, headers)[0] for path in ("/", "/page.js", "/page.css", "/frame")} == {status}


def test_with_no_new_frame_it_still_answers_and_says_what_is_awaited(server, monkeypatch):
    monkeypatch.setattr("host.live.server._POLL_SECONDS", 0.01)
    with waiting("Sending", total=4) as wait:
        wait.done = 1
        reply = json.loads(get(server, "/frame?after=0")[1])
    assert (list(reply), reply["server"]["wait"]["share"]) == (["server"], 0.25)
    assert reply["server"]["wait"]["text"].startswith("Sending (25%")
    assert json.loads(get(server, "/frame")[1])["age"] >= 0.01


def test_a_page_that_is_waiting_hears_why_the_source_failed(server, monkeypatch):
    monkeypatch.setattr("host.live.server._POLL_SECONDS", 30)
    monkeypatch.setattr("host.live.server._FAREWELL_SECONDS", 0)
    threading.Timer(0.1, server.fail, [FfpError("unplugged")]).start()
    assert json.loads(get(server, "/frame?after=0")[1])["server"]["error"] == "unplugged"


def test_serves_no_other_file(server):
    assert {get(server, path)[0] for path in ("/server.py", "/../cli.py", "/frame?after=x")} == {404}


def test_a_port_in_use_is_named(server):
    with pytest.raises(FfpError, match=f"port {server.server_address[1]}.*--port"):
        LiveServer(server.server_address[1])


def test_a_board_s_picture_is_fetched_only_while_the_page_asks_and_is_sent_once():
    requests, blind = [], Sighting(9, 0, (40, 30), Analysis())
    with LiveServer(0) as server:
        server.request_preview = lambda: requests.append(1)
        server.show(Report(replace(blind, preview=report(2).sighting), {"frame": 9}))
        reply = json.loads(get(server, "/frame?after=0")[1])
        assert (reply["frame"], reply["picture"], "preview" in reply, requests) == (9, None, False, [])
        preview = json.loads(get(server, "/frame?after=0&preview=-1")[1])["preview"]
        assert (preview["frame"], preview["picture"][:15]) == (2, "data:image/jpeg")
        assert "preview" not in json.loads(get(server, "/frame?after=0&preview=2")[1])
        assert len(requests) == 2


def test_a_picture_that_no_page_took_in_time_is_forgotten():
    with LiveServer(0) as server:
        server.show(Report(Sighting(9, 0.3, (40, 30), Analysis(), preview=report(2).sighting), {}))
        server.show(Report(Sighting(1800, 60, (40, 30), Analysis()), {}))
        assert "preview" not in json.loads(get(server, "/frame?after=0&preview=-1")[1])
