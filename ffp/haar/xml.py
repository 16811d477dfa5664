"""Reads OpenCV's cascade files, in the current layout and the old one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import cv2.data

from ffp.errors import FfpError, require_range
from ffp.files import read_with
from ffp.haar.cascade import LBP_CODES, MAX_RECTANGLES, MAX_STUMPS, Cascade, FeatureKind, Rectangle
from ffp.haar.elements import MAX_FILE_BYTES, parse_elements
from ffp.haar.quantise import FloatStage, Node, precision_for, quantise_stage, stump_count

DEFAULT_CASCADE = "frontalface_default"
MAX_TREE_NODES = 64

_TOO_MANY = f"a cascade may have at most {MAX_STUMPS:,} stumps, counting those that its trees become"


class _Feature(NamedTuple):
    rectangles: tuple[Rectangle, ...]
    kind: FeatureKind


class _ListedNode(NamedTuple):
    """A child is a leaf's value or, if it is an int, the number of another node in the tree's list."""

    feature: _Feature
    children: list[int | float]
    threshold: float = 0
    codes: int = 0


def _bundled() -> dict[str, Path]:
    return {path.stem.removeprefix("haarcascade_"): path for path in Path(cv2.data.haarcascades).glob("*.xml")}


def cascade_path(name_or_path: str | Path) -> Path:
    path = Path(name_or_path)
    if isinstance(name_or_path, str) and not path.is_file():
        return _bundled().get(name_or_path.removeprefix("haarcascade_").removesuffix(".xml"), path)
    return path


def load_cascade(name_or_path: str | Path = DEFAULT_CASCADE) -> Cascade:
    """One of OpenCV's own cascades by its name, such as `frontalface_alt`, or a cascade file."""
    missing = f"no such cascade file (OpenCV's own: {', '.join(sorted(_bundled()))})"
    return read_with(parse_cascade, cascade_path(name_or_path), max_bytes=MAX_FILE_BYTES, missing=missing)


def parse_cascade(content: bytes) -> Cascade:
    root, notice = parse_elements(content)
    cascade = root.find("*[stages]")
    if cascade is None:
        raise FfpError("it holds no OpenCV cascade")
    try:
        if cascade.find("size") is not None:
            width, height = map(int, _words(cascade, "size"))
            float_stages = _old_stages(cascade)
        else:
            width, height = (int(_number(cascade, side)) for side in ("width", "height"))
            float_stages = _stages(cascade)
        listed = list(_within_limits(float_stages))
        precision = precision_for(listed)
        stages = tuple(quantise_stage(trees, threshold, precision) for trees, threshold in listed)
    except (ValueError, TypeError, OverflowError) as error:
        raise FfpError(f"an element holds the wrong numbers ({error!s:.100})") from None
    return Cascade(window=(width, height), stages=stages, notice=notice, precision=precision)


def _within_limits(float_stages: Iterator[FloatStage]) -> Iterator[FloatStage]:
    stumps = 0
    for trees, threshold in float_stages:
        require_range("the number of trees in a stage", len(trees), 1, MAX_STUMPS)
        stumps += sum(map(stump_count, trees))
        if stumps > MAX_STUMPS:
            raise FfpError(_TOO_MANY)
        yield trees, threshold


def _child(parent: Element, tag: str) -> Element:
    child = parent.find(tag)
    if child is None:
        raise FfpError(f"<{tag}> is missing")
    return child


def _words(parent: Element, tag: str) -> list[str]:
    return (_child(parent, tag).text or "").split()


def _number(parent: Element, tag: str) -> float:
    (word,) = _words(parent, tag)
    return float(word)


def _lbp_feature(feature: Element) -> _Feature:
    x, y, width, height = map(int, _words(feature, "rect"))
    return _Feature((Rectangle(x, y, width, height, 1),), FeatureKind.LBP)


def _haar_feature(feature: Element) -> _Feature:
    rectangles = []
    for rectangle in _child(feature, "rects"):
        *box, weight = (rectangle.text or "").split()
        if not float(weight).is_integer():
            raise FfpError(f"a rectangle has the weight {weight}, and only whole weights are supported")
        x, y, width, height = map(int, box)
        if float(weight):
            rectangles.append(Rectangle(x, y, width, height, int(float(weight))))
            require_range("the number of rectangles in a feature", len(rectangles), 1, MAX_RECTANGLES)
    return _Feature(
        tuple(rectangles), FeatureKind.TILTED if int(feature.findtext("tilted", "0")) else FeatureKind.UPRIGHT
    )


def _tree(nodes: Sequence[_ListedNode]) -> Node:
    require_range("the number of nodes in a tree", len(nodes), 1, MAX_TREE_NODES)
    unreached = dict(enumerate(nodes))

    def linked(number: int) -> Node:
        if not 0 <= number < len(nodes):
            raise FfpError(f"a tree leads to node {number}, but its last is node {len(nodes) - 1}")
        if number not in unreached:
            raise FfpError(f"a tree leads to node {number} twice, so it has a cycle or a shared branch")
        feature, children, threshold, codes = unreached.pop(number)
        left, right = (linked(child) if isinstance(child, int) else child for child in children)
        return Node(feature.rectangles, threshold, left, right, feature.kind, codes)

    root = linked(0)
    if unreached:
        raise FfpError(f"nothing in a tree leads to its node {min(unreached)}")
    return root


def _stages(cascade: Element) -> Iterator[FloatStage]:
    kind = " ".join(_words(cascade, "featureType"))
    if kind.upper() not in ("HAAR", "LBP"):
        raise FfpError(f"the cascade has {kind:.20} features, and only Haar and LBP features are supported")
    is_lbp = kind.upper() == "LBP"
    features = list(map(_lbp_feature if is_lbp else _haar_feature, _child(cascade, "features")))
    nodes = 0
    for stage in _child(cascade, "stages"):
        trees = []
        for weak in _child(stage, "weakClassifiers"):
            listed = list(_listed_nodes(weak, features, is_lbp))
            trees.append(_tree(listed))
            if (nodes := nodes + len(listed)) > MAX_STUMPS:
                raise FfpError(_TOO_MANY)
        yield trees, _number(stage, "stageThreshold")


def _listed_nodes(weak: Element, features: Sequence[_Feature], is_lbp: bool) -> Iterator[_ListedNode]:
    """Each node is two children, a feature's number, and then a threshold or a set of LBP codes in 32-bit words.

    A child above zero is a node, and any other is minus the number of a leaf.
    """
    node_words = 3 + (LBP_CODES // 32 if is_lbp else 1)
    words, leaves = _words(weak, "internalNodes"), list(map(float, _words(weak, "leafValues")))
    if len(words) != node_words * (len(leaves) - 1):
        raise FfpError(f"a tree's {len(leaves)} leaves do not go with the {len(words)} numbers of its nodes")
    for start in range(0, len(words), node_words):
        *children, feature = map(int, words[start : start + 3])
        if not 0 <= feature < len(features):
            raise FfpError(f"a node uses feature {feature}, but there are only {len(features)}")
        if -min(children) >= len(leaves):
            raise FfpError(f"a tree leads to leaf {-min(children)}, but its last is leaf {len(leaves) - 1}")
        if len(leaves) == 2 and children != [0, -1]:  # OpenCV heeds a stump's children only beside larger trees
            raise FfpError(f"a stump's children must be 0 and -1, not {children[0]} and {children[1]}")
        node = _ListedNode(features[feature], [child if child > 0 else leaves[-child] for child in children])
        test = words[start + 3 : start + node_words]
        if is_lbp:
            yield node._replace(codes=sum(int(word) % (1 << 32) << 32 * place for place, word in enumerate(test)))
        else:
            yield node._replace(threshold=float(test[0]))


def _old_stages(cascade: Element) -> Iterator[FloatStage]:
    """This layout lets stages branch, but OpenCV 4 runs them all in the file's order, and so do we."""
    for stage in _child(cascade, "stages"):
        trees = [_tree(list(map(_old_node, tree))) for tree in _child(stage, "trees")]
        yield trees, _number(stage, "stage_threshold")


def _old_node(node: Element) -> _ListedNode:
    children = [
        _number(node, f"{side}_val") if (number := node.findtext(f"{side}_node")) is None else int(number)
        for side in ("left", "right")
    ]
    return _ListedNode(_haar_feature(_child(node, "feature")), children, _number(node, "threshold"))
