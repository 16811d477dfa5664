import logging
import re

from training import progress
from training.session import Session, Stage


def test_a_stage_reports_to_a_pipe_in_plain_lines(caplog, capsys, monkeypatch):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    stage = Stage(Session(), "Fitting", 4, None)
    for number, _ in enumerate(stage.steps(dict)):
        stage.status = f"loss {number}"
        assert f"{25 * number}%" in caplog.messages[-1]
    assert re.fullmatch(r"Fitting: 100%, \d\d:\d\d done, 00:00 left, loss 3", caplog.messages[-1])
    assert list(progress.progress_of("ab", "Reading", "letters")) == ["a", "b"]
    assert caplog.messages[-1].startswith("Reading: 100% 2/2")
    assert capsys.readouterr().err == ""


def test_a_short_loop_is_silent_and_a_short_stage_has_two_lines(caplog):
    caplog.set_level(logging.INFO)
    list(progress.progress_of(range(100), "Reading", "images"))
    list(Stage(Session(), "Fitting", 100, None).steps(dict))
    assert [message.partition(",")[0] for message in caplog.messages] == ["Fitting:   0%", "Fitting: 100%"]
