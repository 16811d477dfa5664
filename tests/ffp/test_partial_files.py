import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from ffp.files import creating, replacing, write_atomically

WRITER = """
import pathlib, sys, time
from ffp.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    print(flush=True)
    time.sleep(600)
"""


@contextmanager
def stalled_writer(path):
    with subprocess.Popen([sys.executable, "-c", WRITER, path], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            yield child
        finally:
            child.kill()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="Windows ends a process without a signal")
def test_sigterm_leaves_nothing_and_still_ends_the_process(tmp_path):
    with stalled_writer(tmp_path / "a.txt") as child:
        child.terminate()
        assert child.wait() == -signal.SIGTERM
    assert names(tmp_path) == []


@pytest.mark.parametrize("writing", [replacing, creating])
def test_the_next_write_removes_what_a_killed_writer_left(tmp_path, writing):
    with stalled_writer(tmp_path / "a.txt"):
        write_atomically(tmp_path / "b.txt", "b")
        assert [path.read_text() for path in tmp_path.glob(".*.partial")] == ["half"]  # its writer still lives
    for name in (".0123456789abcdef.partial", ".mine.partial"):  # the first release kept no lock beside its files
        (tmp_path / name).write_text("half")
    with writing(tmp_path / "c.txt") as partial:
        partial.write_text("c")
    assert names(tmp_path) == [".mine.partial", "b.txt", "c.txt"]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
