import shutil

import pytest

# All that a wheel is built from, and the tests.
TREE = ("ffp", "boards", "hdl", "sim", "host", "training", "tests", "pyproject.toml", "README.md", "LICENSE")


@pytest.fixture(scope="session")
def copy_tree(pytestconfig):
    """Copies the project's source, without its caches, to a new folder."""

    def copy(folder):
        folder.mkdir()
        for name in TREE:
            source = pytestconfig.rootpath / name
            if source.is_dir():
                shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
            else:
                shutil.copy(source, folder)
        return folder.resolve()

    return copy


@pytest.fixture
def echo_board():
    """Makes virtual boards whose two cores are echo cores. With `uart`, the bytes pass through the UART's pins."""
    from ffp.gateware import GatewareSpec
    from hdl.system import System
    from hdl.top import Top
    from sim.board.virtual_board import VirtualBoard
    from sim.testbenches.echo_core import EchoCore

    # A slow clock keeps the UART's bits short: 104 clocks at the starting rate, and 8 at the best, 1,500,000 baud.
    spec = GatewareSpec(clock_mhz=12)

    def make(uart=False, lateness=0):
        def design():
            return (Top if uart else System)(spec, {"first": EchoCore(), "second": EchoCore()})

        return VirtualBoard(spec, design, variant="echo", baud=spec.start_baud if uart else None, lateness=lateness)

    return make
