import time

import pytest

from ffp import progress
from ffp.progress import current_wait, waiting


def test_a_short_wait_is_silent_and_the_innermost_is_current(capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 600)
    with pytest.raises(KeyError), waiting("Starting") as outer:
        with waiting("Sending") as inner:
            assert current_wait() is inner
        assert current_wait() is outer
        raise KeyError
    assert (current_wait(), capsys.readouterr().err) == (None, "")


def test_a_pipe_hears_of_each_long_step_and_how_far_along_it_is(capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.001)
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0.001)

    def hears(text):
        return any(time.sleep(0.01) or text in capsys.readouterr().err for _ in range(3000))

    with waiting("Starting"):
        assert hears("Starting (")
        with waiting("Sending", total=8) as wait:
            wait.done = 6
            assert hears("Sending (75%, ")
