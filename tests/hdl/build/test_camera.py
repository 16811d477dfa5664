"""A build's camera: its pins and their constraints."""

import json
import re
from dataclasses import replace

import pytest

from boards import load_board
from ffp.errors import FfpError
from hdl.build.cli import main
from hdl.build.intel.quartus import QuartusFlow
from hdl.design import design_for


def test_the_quartus_project_places_and_times_every_camera_pin(tmp_path):
    sizes = {"scratch": {"banks": 2, "rows": 4096}, "network": {"lanes": 4}}
    board = replace(load_board("de0nano"), cores=("haar", "network"), sizes=sizes).with_camera()
    files = QuartusFlow(design_for(board).top(), board, tmp_path, 1).project()
    ports = re.findall(r'-to "(camera_\w+)\S* PIN_', files["top.qsf"])
    assert len(ports) == 14
    names = set(ports)
    assert set(re.findall(r"camera_\w+", files["top.sdc"])) == names | {"camera_inputs"}
    directions = {
        name: way for way, name in re.findall(r"(input|output|inout) \d+ +\\camera_(\w+)", files["top.il"])[:7]
    }
    assert [directions[name] for name in ("xclk", "sioc", "siod", "pclk")] == ["output", "output", "inout", "input"]


def test_a_board_that_cannot_have_one(capsys):
    assert main(["--board", "icebreaker", "--camera"]) == 2
    assert "icebreaker takes no camera" in capsys.readouterr().err
    for change, message in (({"clock_mhz": 40}, "at least 48 MHz"), ({"cores": ("skin", "camera")}, "and a detector")):
        with pytest.raises(FfpError, match=message):
            design_for(replace(load_board("de0nano").with_camera(), **change))


@pytest.mark.slow
def test_the_de0nano_still_fits(tmp_path):
    assert main(["--board", "de0nano", "--camera", "--estimate", "--out", str(tmp_path)]) == 0
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["fits"], report["camera"], len(report["cores"])) == (True, True, 4)
