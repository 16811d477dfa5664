"""`ffp sensor` on the model and in simulation."""

import itertools
import json
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from ffp.detector.file import model_of
from ffp.errors import FfpError
from ffp.model_file import load_model, save_model
from host import Analyzer, Sensor
from host.cli import main
from host.images import read_image, to_grey
from host.sample import PHOTO
from sim.faults.small_sensor import noise_pictures, random_sensor


@pytest.fixture
def run(capsys):
    def run(*arguments):
        assert main(["sensor", "--json", *map(str, arguments)]) == 0
        return list(map(json.loads, capsys.readouterr().out.splitlines()))

    return run


@pytest.fixture
def own_networks(tmp_path):
    sensor = random_sensor(0)
    save_model(sensor.model, tmp_path / "model.ffp")
    save_model(model_of(sensor.detector, {}), tmp_path / "detector.ffp")
    return "--model", tmp_path / "model.ffp", "--detector", tmp_path / "detector.ffp"


@pytest.mark.parametrize("rotate", [0, 90])
def test_the_model_sees_what_analyze_sees_in_a_picture_of_the_frame_s_size(run, tmp_path, rotate):
    upright = np.asarray(Image.fromarray(to_grey(read_image(PHOTO))).resize((320, 240)))
    upright = upright[:, 40:280].repeat([1] * 239 + [81], axis=0) if rotate else upright
    Image.fromarray(np.rot90(upright, rotate // 90)).save(tmp_path / "scene.png")
    [reading] = run(tmp_path / "scene.png", "--rotate", rotate)
    [face], [expected] = reading.pop("faces"), Analyzer().analyze(np.ascontiguousarray(upright))
    assert reading == {"frame": 1, "latency_ms": None, "status": "ok"}
    assert (face["box"], face["emotion"]) == (list(expected.box), expected.emotion)
    assert face["score"] == pytest.approx(expected.top_score, abs=0.011)


def test_a_video_plays_once_at_the_camera_s_rate_or_repeats_for_more_frames(run, write_video, tmp_path):
    photo = read_image(PHOTO)[:240, :320]
    video = write_video(tmp_path / "clip.mp4", [photo, np.zeros_like(photo)], rate=10)
    once = [len(reading["faces"]) for reading in run(video)]
    assert once == [1, 1, 1, 0, 0, 0]
    assert [len(reading["faces"]) for reading in run(video, "--frames", 8)] == [*once, 1, 1]


@pytest.mark.parametrize(("rate", "faces"), [(30, [1, 0, 1, 0]), (1000, [1])])
def test_a_video_at_the_camera_s_rate_plays_frame_for_frame_and_a_brief_one_is_seen(
    run, write_video, tmp_path, rate, faces
):
    photo = read_image(PHOTO)
    video = write_video(tmp_path / "clip.mp4", [photo, np.zeros_like(photo)] * 2, rate=rate)
    assert [len(reading["faces"]) for reading in run(video)] == faces


def test_an_animated_gif_plays(run, tmp_path):
    photo = Image.open(PHOTO)
    photo.save(tmp_path / "wave.gif", save_all=True, append_images=[Image.new("RGB", photo.size)], duration=70)
    assert [len(reading["faces"]) for reading in run(tmp_path / "wave.gif")] == [1, 1, 0, 0]


def test_the_simulation_equals_the_model_frame_for_frame(run, write_video, tmp_path, small_board, own_networks):
    pictures = [np.dstack([grey] * 3) for grey in itertools.islice(noise_pictures(0), 12)]
    video = write_video(tmp_path / "clip.mkv", pictures, "ffv1", rate=30, pixels="bgr0")
    options = video, "--board", small_board, *own_networks, "--rotate", 270, "--mirror"
    modelled = {reading["frame"]: reading["faces"] for reading in run(*options)}
    simulated = run(*options, "--device", "sim")  # its frames are so short that it passes some over
    assert len(set(map(repr, modelled.values()))) > 6 and simulated[0]["frame"] == 1
    assert sum(bool(reading["faces"]) for reading in simulated) > 2
    assert [reading["faces"] for reading in simulated] == [
        modelled[min(it["frame"], len(modelled))] for it in simulated
    ]
    assert all(0 < reading["latency_ms"] < 6 for reading in simulated)


@pytest.mark.slow
def test_the_de0nano_equals_the_model_within_its_time(run):
    [simulated], [modelled] = run("--device", "sim"), run()
    assert simulated["faces"] == modelled["faces"] != []
    assert 0 < simulated["latency_ms"] < 12


@pytest.mark.parametrize("device", ["model", "sim"])
def test_a_board_s_own_sensor_model_is_the_default(monkeypatch, device):
    monkeypatch.setattr("sim.board.sensor_rig.SensorRig", Mock())
    notes = Sensor(device, board="de10-lite").listener.spec.model.notes
    assert notes == load_model("tiny").notes != load_model("default").notes


def test_the_simulated_block_ram_is_shared_out_for_the_chosen_detector(monkeypatch, own_networks):
    monkeypatch.setattr("sim.board.sensor_rig.SensorRig", rig := Mock())
    for settings in ({}, {"detector": own_networks[-1]}):
        Sensor("sim", board="nexys-a7", **settings)
    shipped, own = (call.args[0].spec.store for call in rig.call_args_list)
    assert own.map_words != shipped.map_words


def test_an_exposure_is_refused_since_the_model_would_not_follow_it():
    with pytest.raises(FfpError, match="only for a real sensor"):
        Sensor(exposure=5)


def test_readings_do_not_share_their_lists():
    with Sensor(frames=2) as sensor:
        first, second = sensor
    first["faces"].clear()
    assert second["faces"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.jpg --device sim", "absent.jpg"),
        ("--frames 0", "the number of frames"),
        ("--board icebreaker", "icebreaker takes no camera"),
        ("--detector haar", "no Haar core"),
        ("--model speech", "no network 'classifier'"),
        ("--min-confidence 50", "from 0 to 1"),
        ("photo.jpg --device no-such-port", "only --device sim and model can be shown photo.jpg"),
        ("--device no-such-port --mirror", "cannot set --mirror"),
        ("--device no-such-port --screen screen.png", "--screen needs --device sim or model"),
        ("--screen screen.txt", "ending in .png or .jpg"),
        ("--device no-such-port", "cannot open the serial port no-such-port"),
    ],
)
def test_a_wrong_call_says_why(arguments, message, capsys):
    assert main(["sensor", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_screen_shows_the_last_report_and_replaces_only_a_screen(run, tmp_path, capsys):
    for name in ("screen.png", "screen.png", "screen.jpg", "screen.jpg"):
        [reading] = run("--screen", tmp_path / name, "--board", "ulx3s-25f", "--mirror")
    (left, top, width, height), screen = reading["faces"][0]["box"], read_image(tmp_path / "screen.png")
    assert screen.shape == (480, 640, 3)
    assert (screen[2 * (top + height) - 1, 2 * left : 2 * (left + width)] == (0, 255, 64)).all()

    (photo := tmp_path / "photo.jpg").write_bytes(PHOTO.read_bytes())
    assert main(["sensor", str(photo), "--screen", str(photo)]) == 2
    assert "is not a picture of a monitor" in capsys.readouterr().err
    assert photo.read_bytes() == PHOTO.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--board de0nano", "--board ulx3s-25f --rotate 270"])
def test_the_simulated_pins_show_the_model_s_screen(run, tmp_path, options):
    Image.fromarray(np.rot90(read_image(PHOTO), -("rotate" in options))).save(scene := tmp_path / "scene.png")
    for device in ("model", "sim"):
        assert run(scene, "--device", device, "--screen", tmp_path / f"{device}.png", *options.split())[0]["faces"]
    assert np.array_equal(read_image(tmp_path / "sim.png"), read_image(tmp_path / "model.png"))
