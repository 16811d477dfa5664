from pathlib import Path

import pytest

from boards import load_board
from ffp.sensor.image import flash_image
from ffp.sensor.spec import SensorSpec
from hdl.build import cli
from hdl.design import design_for


def test_new_weights_and_settings_reach_the_flash_with_no_synthesis(tmp_path, monkeypatch):
    written = []

    class Loader:
        def __init__(self, *_, **__):
            pass

        def write_image(self, path):
            written.append(Path(path).read_bytes())

    monkeypatch.setattr(cli, "Loader", Loader)
    monkeypatch.delattr(cli, "build")
    options = "--model tiny --rotate 270 --mirror --min-confidence 0.8 --exposure 5"
    assert cli.main([*f"--board ulx3s-25f --sensor --flash-image {options} --out".split(), str(tmp_path)]) == 0
    chosen = SensorSpec.chosen("tiny", min_confidence=0.8, mirror=True, rotate=270, exposure=5)
    assert written == [flash_image(chosen, design_for(load_board("ulx3s-25f").with_sensor()).spec)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--mirror", "--mirror applies only with --sensor"),
        ("--sensor --i2c-address 0xc4", "from 0x08 to 0x77, with no read bit, not 0xc4"),
        ("--sensor --exposure 50", "the exposure must be from 0.1 to 33 ms"),
        ("--sensor --detector haar", "no Haar core"),
        ("--sensor --model eyes", "no network 'classifier'"),
    ],
)
def test_a_wrong_option_is_named_before_anything_is_written(options, message, tmp_path, capsys):
    assert cli.main(["--board", "ulx3s-25f", *options.split(), "--out", str(tmp_path / "out")]) == cli.WRONG_CALL
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()
