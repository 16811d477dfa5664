"""`ffp live` in a real browser: Chromium from PATH, or the one that FFP_CHROMIUM names."""

import io
import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
import serial
from PIL import Image

from boards import load_board
from ffp.model_file import CLASSES, CLASSIFIER, Model, load_model, save_model
from ffp.progress import waiting
from hdl.design import design_for
from host import Analyzer
from host.cli import main
from host.images import read_image, to_grey
from host.live.feed import reports
from host.live.server import LiveServer
from host.live.tracking import Tracker
from host.results import Face
from host.sample import PHOTO
from host.sighting import Sighting
from sim.board.virtual_board import VirtualBoard

pytestmark = pytest.mark.slow

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
SCREENS = {"desktop": (1280, 720), "phone": (375, 667), "phone on its side": (667, 375)}
MARKUP = "<b>happy</b>"
MARKED_PIXELS = """([left, top, width, height]) => {
    const pen = document.querySelector("canvas").getContext("2d");
    const scale = pen.canvas.width / 320;
    const colour = getComputedStyle(document.querySelector("h2")).color.match(/\\d+/g).join();
    const { data } = pen.getImageData(left * scale, top * scale, width * scale, height * scale);
    let count = 0;
    for (let at = 0; at < data.length; at += 4) count += data.slice(at, at + 3).join() === colour;
    return count;
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    names = (os.environ.get("FFP_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on PATH, or in FFP_CHROMIUM")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_page() as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda note: note.type == "error" and "net::" not in note.text and errors.append(note.text))
        yield page
    assert errors == []


@pytest.fixture
def expect(page):
    from playwright.sync_api import expect

    return lambda selector: expect(page.locator(selector))


@pytest.fixture
def server(page):
    with LiveServer(0) as server:
        page.goto(server.url)
        yield server


@pytest.fixture(scope="module")
def portrait():
    """A photo and its analysis, which has one face."""
    return (pixels := read_image(PHOTO)), Analyzer(fov=60, detector="haar").examine(pixels)


@pytest.fixture
def show(page, server, portrait, expect):
    """Shows the next frame, with a copy of the portrait's face in each box, and waits until the page has it."""
    (photo, analysis), tracker, numbers = portrait, Tracker(), itertools.count()
    page.evaluate("() => { performance.now = () => 0 }")  # so that no frame grows old while a test looks at it

    def show(boxes, size=(640, 480), **changes):
        number, (face,), pixels = next(numbers), analysis.faces, np.full((*size[::-1], 3), 70, np.uint8)
        left, top, side, _ = face.box
        for x, y, width, height in boxes:
            pixels[y : y + height, x : x + width] = cv2.resize(
                photo[top : top + side, left : left + side], (width, height)
            )
        faces = [Face({**face, "box": list(box), "eyes": None, **changes}) for box in boxes]
        sighting = Sighting(number, number / 30, size, replace(analysis, faces=faces), pixels)
        server.show(*reports(f"frame{number}", [sighting], tracker))
        expect("#source").to_contain_text(f"frame{number},")

    return show


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def rectangles(page, selector):
    return page.locator(selector).evaluate_all("(all) => all.map((one) => one.getBoundingClientRect().toJSON())")


def overlap(a, b):
    sides = (("x", "width"), ("y", "height"))
    return all(a[at] + 0.5 < b[at] + b[size] and b[at] + 0.5 < a[at] + a[size] for at, size in sides)


def is_inside(inner, size):
    return all(
        0 <= inner[at] <= limit + 1 - inner[side]
        for at, side, limit in zip("xy", ("width", "height"), size, strict=True)
    )


def grid(columns, rows, side, pitch):
    return [(10 + pitch * column, 30 + pitch * row, side, side) for row in range(rows) for column in range(columns)]


@pytest.fixture
def live(clip, tmp_path):
    network = load_model("default").classifier
    heads = tuple(
        replace(head, labels=tuple(MARKUP if label == "happy" else label for label in head.labels))
        if head.name == CLASSES
        else head
        for head in network.heads
    )
    save_model(Model({CLASSIFIER: replace(network, heads=heads)}), model := tmp_path / "model.ffp")
    command = [sys.executable, "-m", "host", "live", clip, "--port", "0", "--fov", "60", "--model", str(model)]
    command += ["--detector", "haar"]  # the tests know where its box lies
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.kill()


def test_the_page_of_a_running_a_suspended_and_a_killed_command(page, expect, live, tmp_path):
    url = re.search(r"http://\S+", live.stdout.readline())[0]
    page.goto(url)

    expect("article h2").to_have_text(f"#1 {MARKUP}")
    expect(".label").to_have_text(f"#1 {MARKUP}")
    expect("article .distance").to_have_text(re.compile(r"\d+ cm"))
    expect("#rate").to_have_text(re.compile(r"\d\.\d frames/s"))
    bars = page.evaluate("[...document.querySelectorAll('article progress')].map((bar) => bar.value)")
    assert (len(bars), sum(bars)) == (len(load_model("default").class_names), pytest.approx(1))
    assert page.locator("b").count() == 0

    # Wherever the face has slid to: the box's lower edge, the eyes, and nothing below.
    assert page.evaluate(MARKED_PIXELS, [155, 125, 30, 35]) > 100
    assert page.evaluate(MARKED_PIXELS, [153, 80, 42, 20]) > 20
    assert page.evaluate(MARKED_PIXELS, [0, 180, 320, 60]) == 0
    before = page.evaluate("document.querySelector('canvas').toDataURL()")
    assert any(page.evaluate("document.querySelector('canvas').toDataURL()") != before for _ in range(200))

    # The server's other name is another origin.
    other = url.replace("127.0.0.1", "localhost") + "frame"
    with page.context.browser.new_page() as second:
        second.goto(url + "page.css")
        with second.expect_response(other) as refusal:
            second.evaluate("(address) => { location = address }", other)
        assert refusal.value.status == 403

    live.send_signal(signal.SIGSTOP)
    expect("#status").to_contain_text("does not answer")
    expect("#age").to_have_text(re.compile(r"The picture is ([3-9]|\d\d+) s old"))
    expect("#rate").not_to_contain_text(re.compile(r"\d frames/s"))
    page.screenshot(path=tmp_path / "suspended.png")
    live.send_signal(signal.SIGCONT)
    expect("#notice").to_be_hidden()

    live.kill()
    expect("#status").to_contain_text("has stopped")


def test_a_restarted_command_says_what_its_start_is_waiting_for(page, expect, port, portrait, monkeypatch, tmp_path):
    pixels, analysis = portrait
    with LiveServer(port) as first:
        first.show(*reports("first", [Sighting(0, 0, (320, 240), analysis, pixels)], Tracker()))
        page.goto(first.url)
        expect("article").to_have_count(1)
        expect("#status").to_have_text("Waiting for the next frame")
        expect("#age").to_contain_text("s old")
    expect("#status").to_contain_text("has stopped")

    seen = threading.Event()

    def slow_start(analyzer, **options):
        with waiting("Compiling", total=4) as wait:
            wait.done = 3
            seen.wait(300)
        start(analyzer, **options)

    start = Analyzer.__init__
    monkeypatch.setattr(Analyzer, "__init__", slow_start)
    with ThreadPoolExecutor() as pool:
        command = pool.submit(main, ["live", str(tmp_path / "absent.mp4"), "--port", str(port)])
        try:
            expect("#status").to_contain_text("Compiling (75%")
            expect("#progress").to_have_js_property("value", 0.75)
            expect("article").to_have_count(0)
            page.screenshot(path=tmp_path / "starting.png")
        finally:
            seen.set()
        expect("#status").to_contain_text("absent.mp4: No such file")
        assert command.result() == 1


def is_served(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def unplug_while_watched(page, expect, port, arguments, unplug):
    """Gives what the page then says, which it must go on saying once the server has gone."""
    with ThreadPoolExecutor() as pool:
        command = pool.submit(main, ["live", *arguments, "--port", str(port)])
        try:
            while not (command.done() or is_served(port)):
                time.sleep(0.05)
            page.goto(f"http://127.0.0.1:{port}/")
            expect("article h2").to_have_text("#1 happy")
        finally:
            unplug()
        expect("#status").to_contain_text("has stopped")
        assert command.result() == 1
    with page.expect_event("requestfailed"):
        expect("#age").to_contain_text("s old")
    expect("body").to_have_class(re.compile("stale"))
    return page.locator("#status").text_content()


def test_unplugging_the_webcam(page, expect, port, monkeypatch, capsys, tmp_path):
    unplugged, frame = threading.Event(), cv2.imread(str(PHOTO))

    class Capture:
        isOpened = release = lambda _: True

        def read(self):
            return (False, None) if unplugged.wait(0.1) else (True, frame)

    monkeypatch.setattr(cv2, "VideoCapture", lambda _: Capture())
    assert "camera 0 gives no picture" in unplug_while_watched(page, expect, port, [], unplugged.set)
    assert "camera 0 gives no picture" in capsys.readouterr().err
    page.screenshot(path=tmp_path / "unplugged.png")


def test_unplugging_the_board(page, expect, port, clip, monkeypatch):
    unplugged = threading.Event()
    virtual = VirtualBoard.of(design_for(load_board("icebreaker"), model=load_model("tiny")))

    class Adapter:
        """In pyserial's place. Once unplugged, it fails as pyserial does."""

        baudrate, in_waiting, is_open, close = None, 0, True, lambda _: None

        def open(self):
            if unplugged.is_set():
                raise serial.SerialException("device disconnected")

        def write(self, content):
            self.open()
            virtual.write(content)

        def read(self, count):
            self.open()
            return virtual.read(0) if count else b""

    monkeypatch.setattr(serial, "Serial", lambda *_, **__: Adapter())
    said = unplug_while_watched(page, expect, port, [clip, "--device", "PORT", "--board", "icebreaker"], unplugged.set)
    assert "is the adapter plugged in?" in said


def test_an_empty_bar_looks_empty_and_a_full_one_full_in_every_colour(page, show, portrait):
    page.set_viewport_size({"width": 1280, "height": 2400})
    names = list(portrait[1].faces[0].scores)
    show(grid(6, 4, 60, 100), scores={name: float(name == "happy") for name in names})
    screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB")).astype(int)
    bars = rectangles(page, "article progress")
    colours = [screen[round(bar["y"] + bar["height"] / 2), round(bar["x"] + bar["width"] / 2)] for bar in bars]
    assert [colour.max() > 200 for colour in colours] == [name == "happy" for name in names] * 24
    assert all(colour.max() > 200 or colour.max() < 100 for colour in colours)


@pytest.mark.parametrize("screen", SCREENS)
def test_four_faces_leave_the_picture_in_view_and_a_missed_one_moves_nothing(page, expect, show, screen, tmp_path):
    page.set_viewport_size(dict(zip(("width", "height"), SCREENS[screen], strict=True)))
    boxes = grid(2, 2, 150, 230)
    show(boxes)
    page.screenshot(path=tmp_path / "four.png")
    panels, picture = rectangles(page, "article"), rectangles(page, "#picture canvas")
    assert page.locator(".label").all_text_contents() == [f"#{number} happy" for number in range(1, 5)]
    assert screen != "desktop" or all(is_inside(panel, SCREENS[screen]) for panel in panels)

    show(boxes[1:])
    assert (rectangles(page, "article"), rectangles(page, "#picture canvas")) == (panels, picture)
    expect("article.missed h2").to_have_text("#1 happy")
    show(boxes)
    assert (rectangles(page, "article"), page.locator(".missed").count()) == (panels, 0)

    page.locator("article").last.scroll_into_view_if_needed()
    assert rectangles(page, "#picture canvas") == picture and is_inside(*picture, SCREENS[screen])


def test_a_slow_source_says_its_pace_and_is_not_dimmed(page, expect, server, portrait, tmp_path):
    page.set_viewport_size({"width": 375, "height": 667})
    seen = [Sighting(number, 0, (320, 240), portrait[1], portrait[0]) for number in range(2)]
    *_, second = reports("slow", seen, Tracker(), iter([0, 100]).__next__)
    server.show(second)
    expect("#status").to_have_text("Waiting for the next frame: each takes 100 s")
    expect("#progress").to_be_visible()
    expect("body").not_to_have_class(re.compile("stale"))
    page.screenshot(path=tmp_path / "slow.png")
    assert not overlap(*rectangles(page, "#notice, #picture canvas"))


def test_a_face_that_has_left_loses_its_panel(expect, show):
    show(grid(2, 1, 150, 230))
    for _ in range(32):
        show(grid(1, 1, 150, 230))
    expect("article").to_have_count(1)


@pytest.mark.parametrize("screen", SCREENS)
def test_labels_in_a_crowd_can_be_read_and_hide_no_other(page, show, screen, tmp_path):
    page.set_viewport_size(dict(zip(("width", "height"), SCREENS[screen], strict=True)))
    show(grid(8, 4, 100, 155), size=(1280, 720), identity="Maximiliane Featherstonehaugh")
    page.screenshot(path=tmp_path / "crowd.png")
    labels = rectangles(page, ".label")
    assert [text.split()[0] for text in page.locator(".label").all_text_contents()] == [f"#{n}" for n in range(1, 33)]
    assert not any(overlap(a, b) for a, b in itertools.combinations(labels, 2))
    assert all(is_inside(label, SCREENS[screen]) for label in labels)
    assert page.locator(".label").evaluate_all("(all) => all.every((one) => one.scrollWidth <= one.clientWidth)")
    assert page.locator("aside").evaluate("(aside) => aside.scrollWidth <= aside.clientWidth")
    assert page.locator(".label").first.evaluate("(label) => parseFloat(getComputedStyle(label).fontSize)") >= 12


def test_the_board_s_camera_has_a_picture_only_on_request_and_says_how_far_along_it_is(
    page, expect, server, portrait, tmp_path
):
    wanted, grey, analysis, tracker = threading.Event(), to_grey(portrait[0]), portrait[1], Tracker()
    server.request_preview = wanted.set

    def frame(number, **more):
        server.show(*reports("camera", [Sighting(number, number / 30, (320, 240), analysis, **more)], tracker))

    frame(0)
    expect("article h2").to_have_text("#1 happy")
    assert page.evaluate(MARKED_PIXELS, [140, 135, 30, 15]) > 100
    assert not wanted.is_set() and not page.locator("#preview").is_visible()
    page.get_by_label("Fetch pictures").check()
    expect("#fetch-status").to_contain_text("Waiting for the board")
    while not wanted.is_set():
        page.wait_for_timeout(50)
    frame(1, fetched=0.4)
    expect("#fetch-status").to_have_text("Fetching a picture: 40%")
    expect("#age").to_contain_text(re.compile(r"The last frame is [2-9] s old"))
    frame(2, fetched=1, preview=Sighting(1, 1 / 30, (320, 240), analysis, grey))
    expect("#preview canvas").to_be_visible()
    expect("#preview-age").to_have_text(re.compile(r"Frame 1, which is ([2-9]|\d\d+) s old"))
    expect("#preview .label").to_have_text("happy")
    corner = "(canvas) => canvas.getContext('2d').getImageData(canvas.width / 32, canvas.height / 24, 1, 1).data[0]"
    assert page.locator("#preview canvas").evaluate(corner) == pytest.approx(int(grey[10, 10]), abs=12)
    page.screenshot(path=tmp_path / "camera.png")
