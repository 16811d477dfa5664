"""What can be told of an installation without making one."""

import ast
import re
import shlex
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest

from host import extras

ROOT = Path(__file__).parents[2]
PACKAGES = ("ffp", "boards", "hdl", "sim", "host", "training")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]

POSIX_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}
POSIX_NAMES = re.compile(
    r"os\.(fork|openpty|ttyname|mkfifo|killpg|setsid|getuid|sched_\w+|uname|system|symlink|O_NONBLOCK)"
    r"|signal\.(alarm|setitimer|SIG(ALRM|HUP|KILL|PIPE|QUIT|USR\d))"
)
POSIX_ONLY = {"sim/board/cables.py"}  # its pseudo-terminal serves the tests alone


def files():
    found = (path for package in PACKAGES for path in (ROOT / package).rglob("*") if path.is_file())
    names = (path.relative_to(ROOT) for path in found)
    return {name.as_posix() for name in names if not any(part.startswith((".", "__pycache__")) for part in name.parts)}


@pytest.fixture(scope="module")
def nodes():
    sources = (name for name in sorted(files()) if name.endswith(".py"))
    return [(name, node) for name in sources for node in ast.walk(ast.parse((ROOT / name).read_bytes()))]


def imported(node):
    if isinstance(node, ast.Import):
        return {alias.name.partition(".")[0] for alias in node.names}
    return {node.module.partition(".")[0]} if isinstance(node, ast.ImportFrom) and not node.level else set()


def assumes_posix(node):
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        return bool(POSIX_NAMES.fullmatch(f"{node.value.id}.{node.attr}"))
    if not isinstance(node, ast.Call):
        return bool(imported(node) & POSIX_MODULES)
    name, keywords = getattr(node.func, "attr", getattr(node.func, "id", "")), {word.arg for word in node.keywords}
    text = (name, len(node.args)) in (("read_text", 0), ("write_text", 1)) or (name == "open" and opens_text(node))
    return (
        "shell" in keywords
        or (text and "encoding" not in keywords)
        or ("text" in keywords and "errors" not in keywords)
    )


def opens_text(call):
    built_in = isinstance(call.func, ast.Name)
    if mode := call.args[built_in:][:1]:
        return isinstance(mode[0], ast.Constant) and mode[0].value in ("r", "w", "a", "x")
    return built_in or "path" in ast.unparse(call.func).lower()


def test_the_wheel_holds_every_file_of_the_source_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == files()


def test_every_library_that_the_source_imports_is_declared(nodes):
    def canonical(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    optional = [requirement for group in PROJECT["optional-dependencies"].values() for requirement in group]
    declared = {*map(canonical, PROJECT["dependencies"] + optional), "distributed"}  # which dask[distributed] brings
    modules = {module for _, node in nodes for module in imported(node)} - {*PACKAGES, *sys.stdlib_module_names}
    owners = metadata.packages_distributions()
    assert [module for module in modules if not declared & set(map(canonical, owners.get(module, [module])))] == []


def test_no_code_assumes_posix_or_a_text_encoding(nodes):
    found = [f"{name}:{node.lineno}" for name, node in nodes if name not in POSIX_ONLY and assumes_posix(node)]
    assert found == []


@pytest.mark.parametrize(
    "code",
    ["import fcntl", "os.fork()", "signal.SIGALRM", "p.read_text()", "p.open('w')", "open(p)", "run(c, text=True)"],
)
def test_such_an_assumption_would_be_seen(code):
    assert any(map(assumes_posix, ast.walk(ast.parse(code))))


def test_every_extra_can_be_required():
    assert set(extras._MODULES) == set(PROJECT["optional-dependencies"]) - {"dev"}


def test_a_checkout_that_is_not_installed_is_named_by_its_path(monkeypatch):
    monkeypatch.setattr(metadata, "distributions", lambda name: [])
    words = shlex.split(extras.install_command("speech"), posix=sys.platform != "win32")
    assert [word.strip('"') for word in words] == [sys.executable, "-m", "pip", "install", "-e", f"{ROOT}[speech]"]
