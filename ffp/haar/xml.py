"""Reads OpenCV's cascade files, in the current layout and the old one."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import cv2.data

from ffp.errors import FfpError
from ffp.files import read_with
from ffp.haar.cascade import Cascade, FloatStump, Rectangle, quantise_stage

DEFAULT_CASCADE = "frontalface_default"
MAX_FILE_BYTES = 32 << 20

_TREES = "the cascade is made of trees, and only cascades of stumps are supported"
_FloatStage = tuple[list[FloatStump], float]


def load_cascade(name_or_path: str | Path = DEFAULT_CASCADE) -> Cascade:
    """One of OpenCV's own cascades by its name, such as `frontalface_alt`, or a cascade file."""
    bundled = {path.stem.removeprefix("haarcascade_"): path for path in Path(cv2.data.haarcascades).glob("*.xml")}
    path = Path(name_or_path)
    if isinstance(name_or_path, str) and not path.is_file():
        path = bundled.get(name_or_path.removeprefix("haarcascade_").removesuffix(".xml"), path)
    missing = f"no such cascade file (OpenCV's own: {', '.join(sorted(bundled))})"
    return read_with(parse_cascade, path, max_bytes=MAX_FILE_BYTES, missing=missing)


class _Builder(ElementTree.TreeBuilder):
    """Keeps the comments above the first cascade element, where the licence is."""

    def __init__(self) -> None:
        super().__init__()
        self.notices: list[str] = []
        self.opened = 0

    def start(self, tag: str, attrs: dict[str, str]) -> Element:
        self.opened += 1
        return super().start(tag, attrs)

    def comment(self, text: str | None) -> Element:
        if text and self.opened < 2:
            self.notices.append(text.strip("\n"))
        return super().comment(text)

    def doctype(self, *_: str) -> None:
        raise FfpError("it has a DOCTYPE, whose entities could expand without limit")


def parse_cascade(content: bytes) -> Cascade:
    if len(content) > MAX_FILE_BYTES:
        raise FfpError(f"a cascade file may hold at most {MAX_FILE_BYTES >> 20} MiB")
    builder = _Builder()
    try:
        root = ElementTree.fromstring(content, ElementTree.XMLParser(target=builder))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise FfpError(f"it is not well-formed XML ({error})") from None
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
        stages = tuple(quantise_stage(stumps, threshold) for stumps, threshold in float_stages)
    except (ValueError, TypeError, OverflowError) as error:
        raise FfpError(f"an element holds the wrong numbers ({error})") from None
    return Cascade(window=(width, height), stages=stages, notice="\n".join(builder.notices))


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


def _rectangles(feature: Element) -> tuple[Rectangle, ...]:
    if int(feature.findtext("tilted", "0")):
        raise FfpError("the cascade has tilted features, and only upright ones are supported")
    rectangles = []
    for rectangle in _child(feature, "rects"):
        *box, weight = (rectangle.text or "").split()
        if not float(weight).is_integer():
            raise FfpError(f"a rectangle has the weight {weight}, and only whole weights are supported")
        x, y, width, height = map(int, box)
        if float(weight):
            rectangles.append(Rectangle(x, y, width, height, int(float(weight))))
    return tuple(rectangles)


def _stages(cascade: Element) -> Iterator[_FloatStage]:
    kind = " ".join(_words(cascade, "featureType"))
    if kind.upper() != "HAAR":
        raise FfpError(f"the cascade has {kind} features, and only Haar features are supported")
    features = dict(enumerate(map(_rectangles, _child(cascade, "features"))))
    for stage in _child(cascade, "stages"):
        stumps = []
        for weak in _child(stage, "weakClassifiers"):
            nodes = _words(weak, "internalNodes")
            if len(nodes) > 4:
                raise FfpError(_TREES)
            _, _, feature, threshold = nodes
            if int(feature) not in features:
                raise FfpError(f"a stump uses feature {feature}, but there are only {len(features)}")
            left, right = map(float, _words(weak, "leafValues"))
            stumps.append(FloatStump(features[int(feature)], float(threshold), left, right))
        yield stumps, _number(stage, "stageThreshold")


def _old_stages(cascade: Element) -> Iterator[_FloatStage]:
    for stage in _child(cascade, "stages"):
        trees = _child(stage, "trees")
        if any(len(tree) > 1 for tree in trees) or int(stage.findtext("next", "-1")) != -1:
            raise FfpError(_TREES)
        stumps = [
            FloatStump(
                _rectangles(_child(node, "feature")),
                *(_number(node, tag) for tag in ("threshold", "left_val", "right_val")),
            )
            for (node,) in trees
        ]
        yield stumps, _number(stage, "stage_threshold")
