"""Cascades that only the software runs, against OpenCV on the same file."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from ffp.errors import FfpError
from ffp.haar.cascade import GATEWARE, FeatureKind
from ffp.haar.levels import pyramid_levels
from ffp.haar.program import compile_cascade
from ffp.haar.scan import scan
from ffp.haar.sizes import HaarSizes, sizes_for
from ffp.haar.xml import load_cascade
from ffp.scratch import ScratchSizes

WIDTH, HEIGHT = 15, 12
TREES = {1: [(0, -1)], 3: [(1, 2), (0, -1), (-2, -3)]}


def haar_feature(rng, tilted):
    """Two rectangles of one size and opposite weights, anywhere that they fit."""
    width, height = rng.integers(1, 6, 2)
    left, depth = (height, width + height) if tilted else (0, height)
    places = rng.integers([left, 0], [WIDTH - width + 1, HEIGHT - depth + 1], (2, 2))
    parts = "".join(
        f"<_>{x} {y} {width} {height} {weight}.</_>" for (x, y), weight in zip(places, (2, -2), strict=True)
    )
    return f"<rects>{parts}</rects><tilted>{int(tilted)}</tilted>"


def lbp_feature(rng):
    width, height = rng.integers(1, 5, 2)
    return (
        f"<rect>{rng.integers(WIDTH - 3 * width + 1)} {rng.integers(HEIGHT - 3 * height + 1)} {width} {height}</rect>"
    )


def write_cascade(folder, kind, nodes=1):
    """Five random stages of five trees. With `kind` "huge", the last two each have one huge leaf."""
    rng, features, stages = np.random.default_rng(0), [], ""
    for stage in range(5):
        trees = ""
        for tree in range(5):
            words = []
            for children in TREES[nodes]:
                test = rng.integers(-(1 << 31), 1 << 31, 8) if kind == "LBP" else rng.normal(0, 0.02, 1)
                words += [*children, len(features), *test]
                features.append(lbp_feature(rng) if kind == "LBP" else haar_feature(rng, kind == "tilted" and tree > 1))
            leaves = rng.permutation(np.linspace(-1, 1, nodes + 1)) * rng.uniform(0.5, 1)
            leaves[0] = -1e6 if kind == "huge" and tree == 0 and stage > 2 else leaves[0]
            trees += f"<_><internalNodes>{' '.join(map(str, words))}</internalNodes>"
            trees += f"<leafValues>{' '.join(map(str, leaves))}</leafValues></_>"
        stages += f"<_><stageThreshold>-0.2</stageThreshold><weakClassifiers>{trees}</weakClassifiers></_>"
    path = folder / "cascade.xml"
    path.write_text(f"""<?xml version="1.0"?>
<!------ random ------>
<opencv_storage><cascade><stageType>BOOST</stageType><featureType>{"LBP" if kind == "LBP" else "HAAR"}</featureType>
<height>{HEIGHT}</height><width>{WIDTH}</width>
<featureParams><maxCatCount>{256 * (kind == "LBP")}</maxCatCount></featureParams>
<stages>{stages}</stages><features><_>{"</_><_>".join(features)}</_></features></cascade></opencv_storage>""")
    return path


@pytest.mark.parametrize("nodes", TREES)
@pytest.mark.parametrize("kind", ["tilted", "LBP", "huge"])
def test_hits_are_opencvs(tmp_path, kind, nodes):
    path = write_cascade(tmp_path, kind, nodes)
    grey = np.random.default_rng(1).integers(256, size=(441, 200), dtype=np.uint8)  # two tiles
    grey[:40, :60] = 99  # Haar cascades leave flat windows out, and LBP cascades do not
    levels = pyramid_levels(200, 441, (WIDTH, HEIGHT))[:1]
    ours = {(x, y) for _, y, x in scan(grey, load_cascade(path), levels).tolist()}
    boxes = cv2.CascadeClassifier(str(path)).detectMultiScale(grey, 1.2, 0, maxSize=(WIDTH, HEIGHT))
    theirs = {(x, y) for x, y, _, _ in boxes.tolist()}
    assert len(theirs) > 100
    assert len(ours ^ theirs) <= (0 if kind == "LBP" else 0.03 * len(theirs))  # the norm is rounded


@pytest.mark.parametrize(("kind", "cause"), [("tilted", "tilted features"), ("LBP", "LBP features"), ("huge", "range")])
def test_the_gateware_refuses_them_with_the_reason(tmp_path, kind, cause):
    cascade = load_cascade(write_cascade(tmp_path, kind))
    for refusing in (sizes_for, compile_cascade):
        with pytest.raises(FfpError, match=cause):
            refusing(cascade, HaarSizes(), ScratchSizes())


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(Path(cv2.data.haarcascades).glob("*.xml")), ids=lambda path: path.stem)
def test_all_of_opencvs_load_and_the_upright_ones_suit_the_gateware(path):
    cascade = load_cascade(path)
    assert (cascade.precision == GATEWARE) == (cascade.kinds == {FeatureKind.UPRIGHT})
