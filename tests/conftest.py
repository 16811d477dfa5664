import shutil
from fractions import Fraction

import numpy as np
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


@pytest.fixture(scope="session")
def write_video():
    """Writes RGB frames as a camera or an editor would. `times` are in units of one over `rate`."""
    import av

    def write(
        path, frames, codec="libx264", *, rate=25, times=None, pixels="yuv420p", sound=0, prepare=None, **muxer_options
    ):
        with av.open(f"file:{path}", "w", container_options=muxer_options) as container:
            stream = container.add_stream(codec, rate, {"x265-params": "log-level=none"} if codec == "libx265" else {})
            encoder = stream.codec_context
            encoder.height, encoder.width, _ = frames[0].shape
            encoder.pix_fmt = pixels
            if prepare:
                prepare(stream)
            audio = container.add_stream("aac", 8000, layout="mono") if sound else None
            for time, rgb in zip(times or range(len(frames)), frames, strict=True):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
                frame.pts, frame.time_base = time, 1 / Fraction(rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
            if audio:
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), np.float32), "fltp", "mono")
                silence.pts, silence.sample_rate = 0, 8000
                container.mux(audio.encode(silence) + audio.encode())
        return path

    return write
