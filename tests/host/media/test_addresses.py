"""Every address here is that of a server which the test starts on this computer."""

import functools
import json
import re
import shutil
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import av
import numpy as np
import pytest

from ffp.errors import FfpError
from host.cli import main
from host.images import read_image
from host.media import ffmpeg
from host.media.video.reader import read_frames
from host.sample import PHOTO

PIXELS = read_image(PHOTO)


@pytest.fixture(autouse=True)
def in_an_empty_folder_with_no_proxy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("http_proxy", raising=False)


@contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@pytest.fixture
def requests():
    return []


@pytest.fixture
def host(tmp_path, requests):
    class Files(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

        def copyfile(self, source, destination):
            try:
                super().copyfile(source, destination)
            except ConnectionError:
                return

    with serving(functools.partial(Files, directory=tmp_path)) as address:
        yield address


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main([*arguments, "--json"])
        return status, [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.mark.parametrize("command", ["analyze", "live"])
@pytest.mark.parametrize(("name", "count"), [("a.ts", 3), ("a.m3u8", 3), ("a.jpg", 1)])
def test_an_http_address_is_read_and_its_password_is_not_shown(host, run, write_video, command, name, count):
    shutil.copy(PHOTO, "a.jpg")
    write_video("a.ts", [PIXELS] * 3)
    Path("a.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:0.12,\na.ts\n#EXT-X-ENDLIST\n")
    status, lines = run(command, f"http://ann:secret@{host}/{name}?size=2")
    found = [(line["source"], line["faces"][0]["emotion"]) for line in lines]
    assert (status, found) == (0, [(f"http://ann:***@{host}/{name}?size=2", "happy")] * count)


def test_an_mp4_with_its_index_last_needs_no_range_requests(host, write_video):
    noise = np.random.default_rng(0).integers(0, 256, (12, 240, 320, 3), np.uint8)
    assert write_video(Path("a.mp4"), list(noise), "mjpeg", pixels="yuvj420p").stat().st_size > 200_000
    assert len(list(read_frames(f"http://{host}/a.mp4"))) == 12


def test_a_drawing_is_named_after_the_address_s_file(host, run, write_video):
    write_video("a.mkv", [PIXELS[:32, :32]] * 2)
    assert run("analyze", f"http://{host}/sub/../a.mkv?x=/../b", "--draw", "out")[0] == 0
    assert [path.name for path in Path("out").iterdir()] == ["a.mp4"]


def test_a_missing_file_and_a_silent_server_are_named(host, run, monkeypatch):
    monkeypatch.setattr(ffmpeg, "PATIENCE_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        addresses = [f"http://a:secret@{host}/gone.{suffix}" for suffix in ("mp4", "jpg")]
        status, lines = run("analyze", *addresses, f"http://127.0.0.1:{silent.getsockname()[1]}/")
    assert status == 1 and "secret" not in str(lines)
    assert [re.search("404|nothing came", line["error"])[0] for line in lines] == ["404", "404", "nothing came"]


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
@pytest.mark.parametrize("start", ["#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n", "ffconcat version 1.0\nfile "])
@pytest.mark.parametrize("is_recognised", [True, False])
def test_a_local_playlist_opens_no_address(host, requests, write_video, monkeypatch, name, start, is_recognised):
    if not is_recognised:
        monkeypatch.setattr(ffmpeg, "_PLAYLIST_STARTS", ())
    write_video("a.ts", [PIXELS[:32, :32]] * 3)
    Path(name).write_text(f"{start}http://{host}/a.ts\n#EXT-X-ENDLIST\n")
    with pytest.raises(FfpError, match="playlist" if is_recognised else name):
        next(read_frames(name))
    assert requests == []


def test_a_server_s_playlist_opens_no_local_file(host, write_video, tmp_path):
    video = write_video(tmp_path / "a.ts", [PIXELS[:32, :32]] * 3)
    Path("a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:{video}\n#EXT-X-ENDLIST\n")
    with pytest.raises(FfpError):
        next(read_frames(f"http://{host}/a.m3u8"))


@pytest.mark.parametrize("format", ["mpjpeg", "mpegts"])
def test_a_stream_of_no_stated_length_ends_when_its_server_hangs_up(write_video, format):
    jpeg = PHOTO.read_bytes()
    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
    content = part * 9 if format == "mpjpeg" else write_video(Path("a.ts"), [PIXELS] * 9).read_bytes()

    class Camera(socketserver.StreamRequestHandler):
        def handle(self):
            list(iter(self.rfile.readline, b"\r\n"))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + content)

    with serving(Camera) as host:
        assert len(list(read_frames(f"http://{host}/stream"))) == 9


def test_an_rtsp_camera(run, write_video):
    with av.open(write_video("a.h264", [PIXELS] * 5)) as container:
        frames = [re.split(b"\0?\0\0\1", bytes(packet))[1:] for packet in container.demux() if packet.size]
    description = b"v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"

    class Camera(socketserver.StreamRequestHandler):
        def handle(self):
            method = None
            while method != b"PLAY":
                request = b"".join(iter(self.rfile.readline, b"\r\n"))
                method, number = request.split()[0], re.search(rb"CSeq: (\d+)", request)[1]
                body = description if method == b"DESCRIBE" else b""
                self.wfile.write(
                    b"RTSP/1.0 200 OK\r\nCSeq: %s\r\nSession: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
                    b"Content-Length: %d\r\n\r\n%s" % (number, len(body), body)
                )
            units = [(3600 * time, unit) for time, frame in enumerate(frames) for unit in frame]
            for number, (time, unit) in enumerate(units):
                self.wfile.write(struct.pack(">cBHBBHII", b"$", 0, 12 + len(unit), 0x80, 96, number, time, 1) + unit)

    with serving(Camera) as host:
        status, lines = run("analyze", f"rtsp://{host}/stream")
    assert (status, [line["faces"][0]["emotion"] for line in lines]) == (0, ["happy"] * 5)
