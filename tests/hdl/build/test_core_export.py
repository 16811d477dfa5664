import csv
import gc
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from ffp.haar.xml import load_cascade
from hdl.build.cli import main
from hdl.build.core_export import CORES
from hdl.standalone import GaborSetup, SkinSetup
from hdl.standalone.folder import read_pictures
from hdl.tools import run_yosys
from host.sample import PHOTO


def export(folder, core, *options):
    assert main(["--core", core, "--out", str(folder), *options]) == 0
    return folder


def run_testbench(folder, module, only="", pictures=()):
    """In a folder where importing this project fails."""
    for package in ("ffp", "hdl", "sim", "amaranth"):
        (folder / f"{package}.py").write_text("raise ImportError")
    env = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    command = [sys.executable, f"test_{module}.py", *map(str, pictures)]
    env |= {"COCOTB_TEST_FILTER": only} if only else {}
    finished = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    return finished.returncode, finished.stdout + finished.stderr


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export(tmp_path_factory.mktemp("export") / "my cores é", "skin", "--frame", "30x25", "--name", "mine")


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "moved here")


def test_the_testbench_passes_in_its_folder(folder):
    status, printed = run_testbench(folder, "ffp_mine")
    assert (status, "all 3 tests passed" in printed) == (0, True), printed


def test_a_wrong_vector_fails_the_testbench(folder):
    path = folder / "ffp_mine_vectors.json"
    vectors = json.loads(path.read_text())
    results = vectors["vectors"][0]["results"]
    results[0] = results[0][:-1] + "f"
    path.write_text(json.dumps(vectors))
    status, printed = run_testbench(folder, "ffp_mine", only="full_rate")
    assert (status, "portrait: the core gave" in printed) == (1, True), printed


def test_a_wrong_rom_fails_the_testbench(folder):
    path = folder / "ffp_mine_table.mem"
    path.write_text(re.sub(r"\w", "0", path.read_text()))
    status, printed = run_testbench(folder, "ffp_mine", only="full_rate")
    assert (status, "portrait: the core gave" in printed) == (1, True), printed


def test_the_testbench_shows_what_the_core_finds_in_a_user_s_picture(folder):
    Image.open(PHOTO).crop((125, 65, 195, 140)).save(folder / "my face.jpg")
    status, printed = run_testbench(folder, "ffp_mine", pictures=["my face.jpg"])
    assert (status, "not compared with the model" in printed) == (0, True), printed
    frame = np.asarray(Image.open(folder / "sim_build/ffp_mine/picture1.png"))
    setup = SkinSetup(frame=(30, 25))
    with (folder / "sim_build/ffp_mine/picture1.csv").open() as file:
        found = [{name: int(row[name]) for name in setup.beat.widths} for row in csv.DictReader(file)]
    found.sort(key=lambda beat: beat["region"])
    assert found == [setup.beat.unpack(beat) for beat in setup.expected(frame)]
    assert any(beat["skin"] for beat in found)

    status, printed = run_testbench(folder, "ffp_mine", pictures=["ffp_mine.md"])
    assert (status, printed.startswith("ffp_mine.md: "), "Traceback" in printed) == (1, True, False)


@pytest.mark.slow
def test_pictures_given_to_the_export_are_compared_with_the_model(tmp_path):
    export(tmp_path, "gabor", "--frame", "12x13", "--pictures", str(PHOTO))
    status, printed = run_testbench(tmp_path, "ffp_gabor", pictures=[PHOTO])
    assert (status, "6 results, equal to the model's" in printed) == (0, True), printed
    setup = GaborSetup(frame=(12, 13))
    ((_, frame),) = read_pictures(setup, [PHOTO])
    rows = np.loadtxt(tmp_path / "sim_build/ffp_gabor/picture1.csv", int, delimiter=",", skiprows=1)[:, 1:]
    assert rows.tolist() == setup.bank.apply(frame).reshape(-1, 4).tolist() and rows.min() < 0

    vectors = json.loads((path := tmp_path / "ffp_gabor_vectors.json").read_text())
    vectors["own_vectors"][0]["results"] = ["0 0 0 0 0 0"]
    path.write_text(json.dumps(vectors))
    status, printed = run_testbench(tmp_path, "ffp_gabor", only="own_pictures")
    assert (status, "astronaut.jpg: the core gave" in printed) == (1, True), printed


def test_every_port_names_its_type_as_vivado_demands_under_default_nettype_none(exported):
    for module in re.sub(r"(?s)  function .*?endfunction", "", (exported / "ffp_mine.v").read_text()).split(
        "endmodule"
    ):
        for port in re.findall(r"(?m)^  (?:input|output) (?!wire |reg )(.*);", module):
            assert f"  wire {port};" in module or re.search(rf"  reg {re.escape(port)}\s*[;=]", module), port


@pytest.mark.parametrize("core", CORES)
def test_every_core_passes_verilator_s_lint(core, tmp_path, lint):
    verilog = export(tmp_path, core) / f"ffp_{core}.v"
    assert lint(verilog) == ""
    assert re.findall(r"lint_off.*", verilog.read_text()) == ["lint_off UNOPTFLAT"]


def test_the_sensor_core_holds_the_model_of_its_board_s_sensor_build(tmp_path):
    export(tmp_path, "sensor", "--board", "de10-lite", "--frame", "32x32")
    assert "| Model | `tiny` |" in (tmp_path / "ffp_sensor.md").read_text()


def test_it_shares_no_name_with_another_core_and_holds_no_path(exported, pytestconfig):
    modules = re.findall(r"^module (\S+?)\(", (exported / "ffp_mine.v").read_text(), re.MULTILINE)
    assert "ffp_mine" in modules
    assert all(re.fullmatch(r"ffp_mine(__\w+)?", name) for name in modules)
    for path in exported.iterdir():
        assert "ffp_mine" in path.name
        assert not any(str(place) in path.read_text() for place in (pytestconfig.rootpath, exported, sys.prefix))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--core gabor --frame 10x64", "the frame's width must be an integer from 11 to 2047, not 10"),
        ("--core skin --frame 2000x2000", "at most 1,048,576 pixels"),
        ("--core haar --min-size 500", "does not fit a frame of 80x60: lower --min-size"),
        ("--core haar --model tiny", "--model does not apply to --core haar"),
        ("--core skin --program", "--program does not apply to --core skin"),
        ("--board de0nano --frame 64x64", "--frame applies only with --core"),
        ("--core haar --board icebreaker", "icebreaker has no haar core"),
        ("--core network --model speech", "speech: the "),
        ("--core sensor --frame 1024x32", "the frame's longer side must be an integer from"),
        ("--core sensor --detector haar", "no Haar core"),
        ("--core gabor --pictures absent.jpg", "absent.jpg: No such file"),
        ("--core gabor --name a;b", "--name takes up to 40 letters"),
    ],
)
def test_a_wrong_call_says_why_and_writes_nothing(arguments, message, tmp_path, capsys):
    assert main([*arguments.split(), "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("arguments", ["--core gabor", "--board icebreaker"])
def test_an_out_under_a_file_is_named(arguments, tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    assert main([*arguments.split(), "--out", str(tmp_path / "notes" / "core")]) == 2
    assert f"{tmp_path / 'notes'} is not a folder" in capsys.readouterr().err
    gc.collect()  # of the unused design, while the command's filter on that warning holds


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        *CORES,
        "network --board icebreaker",
        "network --model tiny --frame 75x91",
        "haar --board ulx3s-25f --cascade frontalface_alt2 --frame 45x37",
        "gabor --frame 71x13",
    ],
)
def test_a_real_export_passes_and_its_page_is_near_the_simulated_time(arguments, tmp_path, lint):
    core, *options = arguments.split()
    status, printed = run_testbench(export(tmp_path, core, *options), f"ffp_{core}")
    assert status == 0, printed
    assert lint(tmp_path / f"ffp_{core}.v") == ""
    page = (tmp_path / f"ffp_{core}.md").read_text()
    assert "finds nothing" not in page
    simulated, estimated = (
        int(re.search(r"([\d,]+) clocks (from last|\(estimated)", text)[1].replace(",", "")) for text in (printed, page)
    )
    if core == "haar":
        assert load_cascade().notice[-500:] in (tmp_path / "ffp_haar_cascade_notice.txt").read_text()
    else:  # the detector's estimate is for photos, and the vectors are mostly plain
        assert estimated == pytest.approx(simulated, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("core", CORES)
def test_synthesis_finds_block_ram_for_every_large_memory(core, tmp_path):
    script = f"read_verilog ffp_{core}.v; synth_ecp5 -top ffp_{core} -run :map_ffram; tee -q -o stat.json stat -json"
    # Yosys builds a ROM of up to 256 words from LUTs by choice.
    checks = "select -assert-none t:$mem_v2 r:WR_PORTS>0 %i r:SIZE>16 %i; select -assert-none t:$mem_v2 r:SIZE>256 %i"
    run_yosys(f"{script}; {checks}", export(tmp_path, core))
    assert json.loads((tmp_path / "stat.json").read_text())["design"]["num_cells_by_type"]["DP16KD"] > 0
