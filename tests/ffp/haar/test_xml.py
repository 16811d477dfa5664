import pytest

from ffp.errors import FfpError
from ffp.haar import elements, xml
from ffp.haar.cascade import Rectangle
from ffp.haar.elements import MAX_ATTRIBUTES, MAX_FILE_BYTES, MAX_TEXT
from ffp.haar.quantise import Node, quantise_stage
from ffp.haar.xml import MAX_TREE_NODES, load_cascade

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


def current_tree(children):
    """A child above zero is a node, and any other is minus the number of a leaf, which is also the leaf's value."""
    nodes = " ".join(f"{left} {right} 0 {number / 100}" for number, (left, right) in enumerate(children))
    leaves = " ".join(str(-number) for number in range(len(children) + 1))
    return CURRENT.replace("0 -1 0 0.25", nodes).replace("1. -1.", leaves)


def old_tree(children):
    def child(side, number):
        tag = f"{side}_node" if number > 0 else f"{side}_val"
        return f"<{tag}>{number}</{tag}>"

    nodes = "".join(
        f"<_><feature>{RECTS}</feature><threshold>{number / 100}</threshold>"
        f"{child('left', left)}{child('right', right)}</_>"
        for number, (left, right) in enumerate(children)
    )
    return f"{OLD[: OLD.index('<trees>')]}<trees><_>{nodes}</_>{OLD[OLD.index('</trees>') :]}"


def chain(nodes):
    return [(-number, number + 1) for number in range(nodes - 1)] + [(1 - nodes, -nodes)]


@pytest.mark.parametrize("layout", [current_tree, old_tree])
def test_reads_trees(tmp_path, layout):
    parts = (Rectangle(0, 0, 8, 6, -1), Rectangle(0, 2, 8, 2, 3))
    tree = Node(parts, 0, Node(parts, 0.02, Node(parts, 0.03, -3, -4), -2), Node(parts, 0.01, 0, -1))
    cascade = load_text(tmp_path, layout([(2, 1), (0, -1), (3, -2), (-3, -4)]))
    assert cascade.stages == (quantise_stage([tree], 0.5),)
    assert len(load_text(tmp_path, layout(chain(MAX_TREE_NODES))).stumps) == MAX_TREE_NODES


@pytest.mark.parametrize("layout", [current_tree, old_tree])
@pytest.mark.parametrize(
    ("children", "cause"),
    [
        ([(0, 1), (1, -1)], "node 1 twice"),
        ([(0, 1), (2, -1), (-2, 1)], "node 1 twice"),
        ([(1, 1), (0, -1)], "node 1 twice"),
        ([(0, 2), (-1, -2)], "node 2, but its last is node 1"),
        ([(0, -1), (-1, -2)], "nothing in a tree leads to its node 1"),
        (chain(MAX_TREE_NODES + 1), "nodes in a tree .* 64"),
    ],
)
def test_refuses_a_wrong_tree(tmp_path, layout, children, cause):
    with pytest.raises(FfpError, match=f"my cascade.xml: .*{cause}"):
        load_text(tmp_path, layout(children))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (current_tree([(0, 1), (-1, -3)]), "leaf 3, but its last is leaf 2"),
        (old_tree(chain(2)).replace("<right_node>1", "<right_node>0"), "node 0 twice"),
        (old_tree(chain(2)).replace("<right_node>1", "<right_node>-1"), "node -1, but"),
    ],
    ids=["leaf", "root", "negative"],
)
def test_refuses_what_only_one_layout_can_say(tmp_path, text, cause):
    with pytest.raises(FfpError, match=cause):
        load_text(tmp_path, text)


@pytest.mark.parametrize(
    ("module", "limit", "value", "cause"),
    [
        (elements, "MAX_ELEMENTS", 9, "9 elements"),
        (elements, "MAX_TAGS", 5, "5 kinds"),
        (xml, "MAX_STUMPS", 3, "stumps"),
    ],
)
def test_stops_at_its_limits(tmp_path, monkeypatch, module, limit, value, cause):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(FfpError, match=f"at most .*{cause}"):
        load_text(tmp_path, current_tree([(1, 2), (0, -1), (-2, -3)]))


def test_reads_the_default_cascade_and_its_licence():
    cascade = load_cascade()
    assert (cascade.window, len(cascade.stages), len(cascade.stumps)) == ((24, 24), 25, 2913)
    assert "Intel License Agreement" in cascade.notice


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(FfpError, match=r"none: no such.*smile"):
        load_cascade("none")


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
def test_a_comment_may_hold_anything_and_stand_anywhere(tmp_path, encoding):
    text = CURRENT.replace(" the licence ", "------ <b> & Jos\u00e9 -- \x1a------")
    text = "<!-- first -->\n" + text.replace("<stages>", "<stages><!-- stage -- 0 -->")
    cascade = load_text(tmp_path, text, encoding)
    assert cascade.stages == load_text(tmp_path, CURRENT).stages
    assert "first" in cascade.notice and "<b> & Jos" in cascade.notice and "stage" not in cascade.notice


def test_an_error_after_a_long_comment_names_the_files_own_line(tmp_path):
    with pytest.raises(FfpError, match="line 12,"):
        load_text(tmp_path, CURRENT.replace("licence", "\n" * 10).replace("</height>", "</h>"))


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("HAAR", "HOG", "HOG features"),
        ("<tilted>0", "<tilted>1", "tilted rectangle 0 . 8 . does not lie in"),
        ("licence -->", "licence", "not well-formed"),
        ("</opencv_storage>", "", "not well-formed"),
        ("stages>", "phases>", "no OpenCV cascade"),
        ("<width>8</width>", "", "<width> is missing"),
        ("<width>8", "<width>", "wrong numbers"),
        ("<width>8", "<width>7", "does not lie in"),
        ("0 -1 0 0.25", "0 -1 -1 0.25", "uses feature -1"),
        ("0 -1 0 0.25", "1 -1 0 0.25", "must be 0 and -1"),
        ("1. -1.", "1.", "leaves do not go with"),
        ("1. -1.", "inf inf", "not a finite"),
        ("<rects>", "<rects>" + "<_>0 0 1 1 1</_>" * 2, "number of rectangles"),
        ("0.25", "nan", "not a finite"),
        ("0.25", "500", "threshold must lie"),
        (" 3.<", " 2.5<", "whole weights"),
        ("<!-- the licence -->", '<!DOCTYPE a [<!ENTITY b "c">]>', "DOCTYPE"),
        pytest.param("the licence", " " * MAX_FILE_BYTES, "at most 32 MiB", id="huge"),
        pytest.param("<stages>", "<a>" * 40, "32 deep", id="deep"),
        pytest.param("<stages>", "<!---->" * elements.MAX_ELEMENTS, "comments", id="comments"),
        pytest.param("<stages>", "<a" + ' b=""' * MAX_ATTRIBUTES, "attributes", id="attributes"),
        pytest.param("0.25", "1 " * MAX_TEXT, "characters", id="long"),
    ],
)
def test_names_the_file_and_what_is_wrong(tmp_path, before, after, cause):
    with pytest.raises(FfpError, match=f"my cascade.xml: .*{cause}"):
        load_text(tmp_path, CURRENT.replace(before, after))
