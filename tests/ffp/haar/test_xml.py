import pytest

from ffp.errors import FfpError
from ffp.haar.cascade import Rectangle
from ffp.haar.xml import MAX_FILE_BYTES, load_cascade

RECTS = "<rects><_>0 0 8 6 -1.</_><_>0 2 8 2 3.</_></rects><tilted>0</tilted>"
CURRENT = f"""<?xml version="1.0"?><!-- the licence --><opencv_storage><cascade><featureType>HAAR</featureType>
<height>6</height><width>8</width><stages><_><stageThreshold>0.5</stageThreshold><weakClassifiers><_>
<internalNodes>0 -1 0 0.25</internalNodes><leafValues>1. -1.</leafValues></_></weakClassifiers></_></stages>
<features><_>{RECTS}</_></features></cascade></opencv_storage>"""
OLD = f"""<opencv_storage><old><size>8 6</size><stages><_><trees><_><_><feature>{RECTS}</feature>
<threshold>0.25</threshold><left_val>1.</left_val><right_val>-1.</right_val></_></_></trees>
<stage_threshold>0.5</stage_threshold><parent>-1</parent><next>-1</next></_></stages></old></opencv_storage>"""


def load_text(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "my cascade.xml"
    path.write_text(text, encoding=encoding)
    return load_cascade(str(path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [CURRENT, OLD])
def test_both_layouts_give_the_same_integers(tmp_path, text, encoding):
    cascade = load_text(tmp_path, text, encoding)
    (stage,) = cascade.stages
    (stump,) = stage.stumps
    assert cascade.window == (8, 6)
    assert stump.rectangles == (Rectangle(0, 0, 8, 6, -1), Rectangle(0, 2, 8, 2, 3))
    assert stump.threshold == 1 << 14
    assert stage.bias / stump.vote == pytest.approx(-1.5 / 2, abs=1e-3)


def test_reads_the_default_cascade_and_its_licence():
    cascade = load_cascade()
    assert (cascade.window, len(cascade.stages), len(cascade.stumps)) == ((24, 24), 25, 2913)
    assert "Intel License Agreement" in cascade.notice


@pytest.mark.parametrize(("name", "cause"), [("frontalface_alt2", "trees"), ("smile", "tilted"), ("none", "no such")])
def test_refuses_other_kinds(name, cause):
    with pytest.raises(FfpError, match=rf"{name}(\.xml)?: .*{cause}"):
        load_cascade(name)


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("HAAR", "LBP", "LBP features"),
        ("</opencv_storage>", "", "not well-formed"),
        ("stages>", "phases>", "no OpenCV cascade"),
        ("<width>8</width>", "", "<width> is missing"),
        ("<width>8", "<width>", "wrong numbers"),
        ("<width>8", "<width>7", "does not lie in"),
        ("0 -1 0 0.25", "0 -1 -1 0.25", "uses feature -1"),
        ("0.25", "nan", "not a finite"),
        ("0.25", "5", "threshold must lie"),
        (" 3.<", " 2.5<", "whole weights"),
        ("<!-- the licence -->", '<!DOCTYPE a [<!ENTITY b "c">]>', "DOCTYPE"),
        pytest.param("the licence", " " * MAX_FILE_BYTES, "at most 32 MiB", id="huge"),
    ],
)
def test_names_the_file_and_what_is_wrong(tmp_path, before, after, cause):
    with pytest.raises(FfpError, match=f"my cascade.xml: .*{cause}"):
        load_text(tmp_path, CURRENT.replace(before, after))
