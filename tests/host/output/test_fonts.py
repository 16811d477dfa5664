from pathlib import Path

import matplotlib
import numpy as np
import pytest

from ffp.errors import FfpError
from host import Analyzer
from host.output import fonts
from host.output.drawing import draw_faces
from host.results import Face

FOLDER = Path(matplotlib.get_data_path(), "fonts", "ttf")


@pytest.fixture(autouse=True)
def with_the_default_font_installed(monkeypatch):
    monkeypatch.delenv("FFP_FONT", raising=False)
    monkeypatch.setattr(fonts, "DEFAULT_FONT", str(FOLDER / "DejaVuSans.ttf"))


def drawn(identity, emotion, font=None):
    face = Face(Face.of([20, 40, 100, 100], {emotion: 1.0}), identity=identity)
    return np.asarray(draw_faces(np.zeros((200, 300), np.uint8), [face], font))


@pytest.mark.parametrize(("one", "other"), [("да", "ад"), ("χα", "αχ"), ("אב", "בא")])
def test_names_and_classes_in_other_scripts_are_told_apart(one, other):
    assert not np.array_equal(drawn(one, "a"), drawn(other, "a"))
    assert not np.array_equal(drawn("a", one), drawn("a", other))


def test_a_name_is_drawn_alike_however_a_file_system_spells_its_accents():
    assert np.array_equal(drawn("\u0439", "a"), drawn("\u0438\u0306", "a"))


def test_letters_that_the_font_lacks_are_reported():
    with pytest.warns(UserWarning, match="lacks letters of 'の': name another with --font"):
        drawn("の", "a")


@pytest.mark.filterwarnings("error")
def test_a_chosen_font_draws_them(monkeypatch):
    stix = str(FOLDER / "STIXGeneral.ttf")
    chosen = drawn("の", "a", stix)
    monkeypatch.setenv("FFP_FONT", stix)
    assert np.array_equal(drawn("の", "a"), chosen)


def test_a_font_that_cannot_be_read_is_refused_at_once():
    with pytest.raises(FfpError, match=r"gone\.ttf: no such font"):
        Analyzer(font="gone.ttf")
