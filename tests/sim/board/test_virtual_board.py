import math
from dataclasses import replace

import pytest

from ffp.errors import FfpError
from ffp.gateware import GatewareSpec
from hdl.system import System
from sim.board import compiler
from sim.board.harness import Harness
from sim.board.virtual_board import VirtualBoard
from sim.testbenches.echo_core import EchoCore


def test_a_warm_start_does_not_elaborate(echo_board, monkeypatch):
    monkeypatch.setattr(compiler, "_SETTLED_BEFORE", math.inf)
    monkeypatch.setattr(compiler, "_found", {})
    echo_board()
    compiler._found.clear()
    monkeypatch.setattr(compiler, "to_cxx", None)
    assert echo_board().clocks > 0


@pytest.mark.parametrize("emptied", ["*.index", "*.so *.dll", "*"])
def test_an_emptied_cache_file_is_rebuilt(monkeypatch, tmp_path, emptied):
    monkeypatch.setattr(compiler, "_SETTLED_BEFORE", math.inf)
    monkeypatch.setattr(compiler, "_found", {})
    monkeypatch.setattr(compiler.platformdirs, "user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setattr(compiler, "to_cxx", str)
    monkeypatch.setattr(compiler, "_compile", lambda source, _, library: library.write_bytes(source.encode()))
    folder = compiler.compiled_library("any", lambda: "code").parent
    for path in (path for pattern in emptied.split() for path in folder.glob(pattern)):
        path.write_bytes(b"")
    compiler._found.clear()
    assert compiler.compiled_library("any", lambda: "code").read_bytes() == b"code"


def test_a_missing_compiler_is_named_with_its_install_command(monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", "absent-compiler")
    monkeypatch.setattr(compiler.platformdirs, "user_cache_path", lambda *_, **__: tmp_path)
    with pytest.raises(FfpError, match=r"absent-compiler was not found: run `.*install"):
        compiler.compiled_library("any", lambda: Harness(System(GatewareSpec(), {"echo": EchoCore()})))


def test_a_broken_sdram_rule_is_an_error():
    class Hasty(System):
        """Its controller is built for a chip that wakes sooner."""

        def elaborate(self, platform):
            self.spec = replace(self.spec, sdram=replace(self.spec.sdram, t_power_up=100_000))
            return super().elaborate(platform)

    with pytest.raises(FfpError, match="POWER_UP_WAIT"):
        VirtualBoard(GatewareSpec(), lambda: Hasty(GatewareSpec(), {"echo": EchoCore()}), variant="hasty")
