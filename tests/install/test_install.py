"""The base install in a new environment, used from an empty folder. These need a package index."""

import json
import os
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs
import pytest

ROOT = Path(__file__).parents[2]
PHOTO = ROOT / "host/sample/astronaut.jpg"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only on Linux does XDG_CACHE_HOME move the user's caches"),
]


class User:
    """Has a space and letters beyond ASCII in every path, and starts with empty caches."""

    def __init__(self, folder, **environment):
        home = folder / "Zoë 山田"
        self.venv, self.cache, self.work = home / "venv", home / "cache", home / "work"
        self.work.mkdir(parents=True)
        venv.create(self.venv, with_pip=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "NUMBA"))}
        path = os.pathsep.join([str(self.venv / "bin"), *os.get_exec_path()])
        self.environment = inherited | {"PATH": path, "XDG_CACHE_HOME": str(self.cache), **environment}

    def run(self, command, status=0, **environment):
        finished = subprocess.run(
            command,
            shell=True,
            cwd=self.work,
            env=self.environment | environment,
            capture_output=True,
            encoding="utf-8",
        )
        assert finished.returncode == status, f"{command}\n{finished.stdout[-3000:]}\n{finished.stderr[-3000:]}"
        return finished

    def at_once(self, *commands):
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self.run, commands))

    def install(self, requirement):
        self.run(f"python -m pip install --no-cache-dir --constraint '{ROOT / 'constraints.txt'}' '{requirement}'")
        shutil.copy(PHOTO, self.work / "photo.jpg")
        self.installed = self.environment_files()
        packages = {package["name"] for package in json.loads(self.run("python -m pip list --format json").stdout)}
        assert "ffp-vision" in packages and not packages & {"torch", "scipy", "pytest", "cocotb"}

    def environment_files(self):
        return {(path, path.stat().st_mtime_ns) for path in self.venv.rglob("*") if path.is_file()}

    def check_only_wrote(self, *names):
        assert sorted(path.name for path in self.work.iterdir()) == sorted(["photo.jpg", *names])
        assert self.environment_files() - self.installed == set()


def faces(finished, device):
    result = json.loads(finished.stdout)
    assert result["ran_on"]["classify"] == device
    assert [face["emotion"] for face in result["faces"]] == ["happy"]
    return result["faces"]


def test_from_a_wheel_with_two_runs_at_once_on_cold_caches(wheel, tmp_path):
    user = User(tmp_path)
    user.install(wheel)

    analyze = "ffp analyze photo.jpg --json"
    simulate = f"{analyze} --device sim"
    refusal = user.run(f"{simulate} --board icebreaker", status=2, PATH=str(user.venv / "bin"))
    assert "c++ was not found: run `sudo apt install g++`" in refusal.stderr
    shutil.rmtree(user.cache, ignore_errors=True)

    expected = faces(user.at_once(analyze, analyze)[0], "model")
    assert [faces(run, "sim") for run in user.at_once(simulate, simulate)] == [expected] * 2
    assert faces(user.run(simulate, PATH=str(user.venv / "bin")), "sim") == expected  # with no compiler now
    assert len(list(user.cache.glob("ffp-vision/virtual-boards/*.so"))) == 1

    build = "python -m hdl.build --board icebreaker"
    runs = user.at_once(build, f"{build} --estimate --out other")
    assert sum(run.stderr.count("Preparing yosys") for run in runs) == 1
    assert (user.work / "build/icebreaker/top.bin").stat().st_size > 100_000
    assert (user.work / "other/top.json").read_bytes() == (user.work / "build/icebreaker/top.json").read_bytes()
    user.check_only_wrote("build", "other")

    (user.work / "people/Ann").mkdir(parents=True)
    shutil.copy(PHOTO, user.work / "people/Ann")
    assert "people 1, photos 1" in user.run("ffp enroll people.gallery people").stdout

    refit = "python -m training.identity --data people --out identity.ffp"
    refusal = user.run(refit, status=1)
    user.run(refusal.stderr.partition("needs scipy: ")[2], PATH=os.defpath)  # as if the environment were not active
    assert "no JSON file" in user.run(refit, status=1).stderr


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_from_a_git_url_with_the_line_ends_of_windows(tmp_path):
    """This installs the last commit, not the work tree."""
    warm_tools = os.environ.get("YOWASP_CACHE_DIR", platformdirs.user_cache_dir("YoWASP"))
    crlf = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.autocrlf", "GIT_CONFIG_VALUE_0": "true"}
    user = User(tmp_path, YOWASP_CACHE_DIR=warm_tools, **crlf)
    user.install(f"git+{ROOT.as_uri()}")
    (source,) = user.venv.glob("lib/*/site-packages/ffp/errors.py")
    assert b"\r\n" in source.read_bytes()

    assert "equal the Python model's" in user.run("ffp demo").stdout
    user.run("ffp analyze photo.jpg --pipeline paper")
    user.run("python -m hdl.build --board de0nano")
    assert {"top.v", "top.qsf", "top.sdc"} <= {path.name for path in (user.work / "build/de0nano").iterdir()}
    user.run("python -m hdl.build --core gabor --out build/core")
    assert {".v", ".py", ".md"} <= {path.suffix for path in (user.work / "build/core").iterdir()}
    refusal = user.run("python -m training train --data . --out a.ffp", status=1)
    assert "-m pip install 'ffp-vision[train]'" in refusal.stderr
    user.check_only_wrote("build")
