import warnings

import numpy as np
import pytest

from ffp.errors import FfpError
from training import plots
from training.evaluation import Report

matplotlib = pytest.importorskip("matplotlib")


def plot(name, path):
    report = Report(
        classes=("plain", name),
        confusion=np.eye(2, dtype=int),
        calibration_error=0,
        unit_auc={},
        eyes_within_tolerance=None,
    )
    with warnings.catch_warnings(action="error"):
        plots.plot_report(report, path)
    return path.read_text(encoding="utf-8")


def test_a_name_that_no_font_can_draw_is_numbered(tmp_path, caplog):
    assert "class 2" in plot("笑顔\U00016fe4\U0001b170", tmp_path / "plot.svg")
    assert caplog.text.count("No font has") == 1


def test_a_name_is_drawn_in_a_font_that_has_its_letters(tmp_path, monkeypatch, caplog):
    from PIL import ImageFont

    stix = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/STIXGeneral.ttf")
    monkeypatch.setattr(plots, "font_for", lambda text, size: stix)
    assert "STIXGeneral" in plot("の", tmp_path / "plot.svg")
    assert not caplog.text


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_plot_replaces_our_own_and_no_other_figure(tmp_path, suffix):
    ours, theirs = (tmp_path / f"{name}{suffix}" for name in ("ours", "theirs"))
    plots.plot_front([{"accuracy": 1, "cycles": 1, "bytes": 1}], ours)
    plots.require_plotting(ours)
    matplotlib.figure.Figure((1, 1)).savefig(theirs)
    with pytest.raises(FfpError, match="not an earlier plot"):
        plots.require_plotting(theirs)
