"""`Camera` and `ffp live --camera` on the virtual board, against the model."""

import itertools
import json
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from ffp.camera import halve
from ffp.errors import FfpError
from ffp.model_file import CLASSIFIER, Model, load_model, save_model
from ffp.progress import current_wait
from ffp.wire import Operation, Request
from host import Analyzer, Camera
from host.camera.rounds import FrameNumbers
from host.cli import main
from host.commands import live
from host.images import to_grey
from sim.board.cables import Cable, NoisyCable, SlowAdapter
from sim.chips.camera import HREF
from sim.testbenches.network_cases import RandomNetwork

SAME = ("box", "emotion", "scores", "action_units")


def stored(picture):
    return halve(cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb)[..., 0])


def essentials(faces):
    return [{name: face[name] for name in SAME} for face in faces]


class Film:
    """Shows the portrait in another place in each frame, and knows what the model finds in each."""

    def __init__(self, virtual, portrait):
        self.pictures = [np.roll(portrait, (2 * (at % 3), 2 * (at // 3)), axis=(0, 1)) for at in (0, *range(2, 7))]
        self.pictures.insert(4, np.zeros_like(portrait))
        self.found = [essentials(Analyzer(detector="haar").analyze(stored(picture))) for picture in self.pictures]
        assert [len(faces) for faces in self.found] == [1, 1, 1, 1, 0, 1, 1]
        virtual.camera.scene = itertools.cycle(self.pictures)

    def check(self, sightings):
        """The numbers must tell which picture each was, whatever was dropped between them."""
        first = self.found.index(essentials(sightings[0].faces)) - sightings[0].number
        shown = {each.number: (first + each.number) % len(self.found) for each in sightings}
        assert [essentials(each.faces) for each in sightings] == [self.found[shown[each.number]] for each in sightings]
        assert list(shown) == sorted(each.number for each in sightings)
        return shown


def first(count, sightings):
    return list(itertools.islice(sightings, count))


def test_faces_equal_the_model_s_and_a_picture_crosses_only_on_request(virtual, portrait, plug, monkeypatch):
    film, reads, encode = Film(virtual, portrait), [], Request.encode
    plug(virtual)
    with Camera("PORT", detector="haar", fov=30) as camera:
        stream = iter(camera)
        seen = first(1, stream)
        monkeypatch.setattr(Request, "encode", lambda *call: reads.append(call[0].operation) or encode(*call))
        seen += first(3, stream)
        assert Operation.READ not in reads and not any(each.preview or each.pixels for each in seen)
        assert virtual.leds & {"face", "error"} == {"face"}

        virtual.wait(1_000_000)  # a host that falls behind
        camera.request_preview()
        seen += first(8, stream)
        shown = film.check(seen)
        assert seen[-1].number > len(seen) + 5
        (preview,) = [each.preview for each in seen if each.preview]
        np.testing.assert_array_equal(preview.pixels, stored(film.pictures[shown[preview.number]]))
        assert essentials(preview.faces) == film.found[shown[preview.number]]

        face = next(face for each in seen for face in each.faces)
        x, y, width, height = face.box
        assert all(x < eye[0] < x + width and y < eye[1] < y + height / 2 for eye in face.eyes) and face.distance_cm
        assert seen[0].analysis.ran_on == {"detect": "PORT", "classify": "PORT"}


@pytest.mark.slow
def test_each_step_of_the_start_is_named_and_counted_and_so_is_a_picture(virtual, plug, monkeypatch):
    waits, read = {}, virtual.read

    def watched_read(timeout):
        if wait := current_wait():
            waits.setdefault(wait.purpose, set()).add(wait.share)
        return read(timeout)

    monkeypatch.setattr(virtual, "read", watched_read)
    plug(virtual)
    with Camera("PORT") as camera:
        camera.request_preview()
        fetched = [each.fetched for each in itertools.takewhile(lambda each: not each.preview, camera)]
    assert [purpose.partition("step ")[2][:6] for purpose in waits] == [f"{step} of 5" for step in range(1, 6)]
    assert all(len(shares - {None}) >= 2 for shares in list(waits.values())[1:])
    assert fetched in ([0], [0, 0])  # a virtual board sends it all at once


def test_the_neural_detector_is_the_default_and_equals_the_model_in_every_slot(virtual, portrait, plug):
    pictures = [portrait, np.zeros_like(portrait), portrait[:, ::-1].copy()]
    found = [Analyzer().analyze(stored(picture)) for picture in pictures]
    assert found[0] and found[0][0].confidence
    virtual.camera.scene = itertools.cycle(pictures)
    plug(virtual)
    with Camera("PORT") as camera:
        camera.request_preview()
        seen = first(6, camera)
    expected = [essentials(faces) for faces in found]
    shifts = [[expected[(shift + each.number) % len(pictures)] for each in seen] for shift in range(len(pictures))]
    assert [essentials(each.faces) for each in seen] in shifts


@pytest.mark.parametrize("turn", [{"mirror": True, "flip": True}, {"rotate": 180}], ids=["mirror and flip", "rotate"])
def test_mirror_flip_and_exposure(virtual, portrait, plug, turn):
    plug(virtual)
    with Camera("PORT", detector="haar", exposure=5, **turn) as camera:
        camera.request_preview()
        pixels = next(each.preview.pixels for each in camera if each.preview)
        assert "face" not in virtual.leds
    assert np.abs(pixels - stored(portrait)[::-1, ::-1] / 2).max() < 2.5


@pytest.mark.parametrize("frames", [12, pytest.param(400, marks=pytest.mark.slow)])
def test_a_noisy_link_drops_frames_and_gives_no_wrong_one(virtual, portrait, plug, frames):
    film, cable = Film(virtual, portrait), NoisyCable(virtual, rate=0)
    plug(cable)
    with Camera("PORT", detector="haar") as camera:
        stream = iter(camera)
        seen, cable.rate = first(1, stream), 1 / 1200
        for sighting in itertools.islice(stream, frames):
            camera.request_preview()
            seen.append(sighting)
        shown = film.check(seen)
        for preview in filter(None, (each.preview for each in seen)):
            np.testing.assert_array_equal(preview.pixels, stored(film.pictures[shown[preview.number]]))
        assert camera.link.faults >= frames / 10


@pytest.mark.slow
def test_it_goes_on_after_the_board_or_the_camera_is_reset_with_no_wrong_frame(virtual, portrait, plug):
    plug(virtual)
    with Camera("PORT") as camera:
        stream = iter(camera)
        seen = first(1, stream)
        for reset in (virtual.reset, virtual.camera.bus.reset):
            reset()
            seen += first(4, stream)
    assert [essentials(each.faces) for each in seen] == [essentials(Analyzer().analyze(stored(portrait)))] * 9
    assert all(before.number < after.number for before, after in itertools.pairwise(seen))


@pytest.mark.slow
def test_numbers_follow_the_time_over_a_power_cut(power_up, plug):
    plug(cable := Cable(power_up()))
    with Camera("PORT") as camera:
        start, (*_, before) = time.monotonic(), first(5, camera)
        cable.inner = power_up()
        time.sleep(0.1)
        (after,) = first(1, camera)
    assert 0.1 <= after.seconds - before.seconds <= time.monotonic() - start


@pytest.mark.slow
def test_a_crowd_and_a_slow_consumer_lose_whole_frames_only(virtual, portrait, plug):
    film, options = Film(virtual, portrait), {"min_neighbors": 0, "scale_factor": 1.03}
    film.found = [
        essentials(Analyzer(detector="haar", **options).analyze(stored(picture))) for picture in film.pictures
    ]
    assert max(map(len, film.found)) >= 30
    seen = []
    plug(SlowAdapter(virtual, 0.001, host_clock=lambda: 0.007 * len(seen)))
    with Camera("PORT", **options) as camera:
        for sighting in itertools.islice(camera, 6):
            seen.append(sighting)
            camera.request_preview()
        shown, previews = film.check(seen), [each.preview for each in seen if each.preview]
        assert previews and not camera.link.faults
        for preview in previews:
            np.testing.assert_array_equal(preview.pixels, stored(film.pictures[shown[preview.number]]))


@pytest.mark.slow
def test_a_wire_that_comes_loose_is_named(virtual, plug):
    plug(virtual)
    with Camera("PORT") as camera:
        stream, sound = iter(camera), virtual.camera.next_frame
        next(stream)
        virtual.camera.next_frame = lambda: sound() & ~np.uint16(HREF)
        with pytest.raises(FfpError, match="no lines: check HREF"):
            first(10, stream)
        assert "error" in virtual.leds


def test_the_next_program_finds_the_capture_stopped(virtual, portrait, plug):
    plug(virtual)
    next(iter(Camera("PORT")))  # and is killed
    grey = to_grey(portrait)[:, ::-1].copy()
    with Analyzer("PORT", detector="haar") as analyzer:
        assert analyzer.examine(grey).ran_on["detect"] == "PORT"
        frame = analyzer.prepare(grey)
        faces = analyzer.examine(frame).faces
        virtual.wait(400_000)
        assert analyzer.examine(frame).faces == faces == Analyzer(detector="haar").analyze(grey) != []


def test_live_prints_the_simulated_camera_s_faces(board_file, portrait, tmp_path, capsys, monkeypatch):
    Image.fromarray(portrait).save(scene := tmp_path / "scene.png")
    reports = live.reports
    monkeypatch.setattr(live, "reports", lambda *arguments: itertools.islice(reports(*arguments), 3))
    assert main(["live", str(scene), "--camera", "--device", "sim", "--board", board_file, "--json"]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    (expected,) = Analyzer().analyze(stored(portrait))
    assert [(face["id"], face["box"]) for line in lines for face in line["faces"]] == [(1, expected.box)] * 3
    assert [line["frame"] - line["dropped"] for line in lines] == [0, 1, 2]
    assert (lines[0]["source"], lines[0]["size"]) == ("camera", [48, 40])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--camera", "serial port or sim"),
        ("--mirror", "needs --camera"),
        ("--camera --device sim --rotate 90", "only by --rotate 180"),
        ("--camera --device PORT clip.mp4", "only a simulated camera"),
        ("--camera --device sim absent.jpg", "absent.jpg"),
        ("--camera --device sim --board icebreaker", "takes no camera"),
        ("--camera --device sim --exposure 40", "from 0.1 to 33 ms"),
        ("--camera --device sim --exposure nan", "from 0.1 to 33 ms"),
        ("--camera --device sim --pipeline paper", "stay on the board"),
        ("--camera --device sim --gallery people", "--gallery needs each frame's pixels"),
        ("--camera --device sim --width 100", "no --width"),
    ],
)
def test_a_wrong_call(options, message, capsys):
    assert main(["live", *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_what_the_board_cannot_run_is_refused(virtual, plug, tmp_path):
    network = load_model("default").classifier
    wide = (
        RandomNetwork(1, (48, 48, 1), network.preprocessing)
        .weighted(16, (1, 1))
        .weighted(1, (1, 1))
        .weighted(7)
        .network()
    )
    save_model(Model({CLASSIFIER: replace(wide, heads=network.heads[:1])}), model := tmp_path / "large.ffp")
    plug(virtual)
    for options, message in (
        ({"detector": "haar", "min_size": 100}, "lower --min-size"),
        ({"model": model}, "stay on the board"),
    ):
        with pytest.raises(FfpError, match=message):
            next(iter(Camera("PORT", **options)))


def test_a_range_is_refused_with_a_model_that_places_no_eyes(tmp_path):
    network = load_model("default").classifier
    blind = replace(network, heads=(*network.heads[:2], replace(network.heads[2], name="other")))
    save_model(Model({CLASSIFIER: blind}), model := tmp_path / "blind.ffp")
    with pytest.raises(FfpError, match="--range needs a model with an eyes head"):
        Camera("PORT", detector="haar", model=model, fov=60, range=(40, 80))


def test_a_board_with_no_camera_core_or_no_camera(echo_board, virtual, plug):
    virtual.camera = None
    for board, message in ((echo_board(), "build it with --camera"), (virtual, "no camera answers")):
        plug(board)
        with pytest.raises(FfpError, match=message):
            next(iter(Camera("PORT")))


def test_numbers_go_on_when_the_board_s_count_wraps_or_starts_again():
    numbers = FrameNumbers(clock=iter([0, 5, 5, 7, 9]).__next__)
    assert [numbers.of(counted) for counted in (2**24 - 3, 2**24 - 1, 2)] == [0, 2, 5]
    numbers.forget_board()
    assert [numbers.of(counted) for counted in (0, 1)] == [65, 66]
