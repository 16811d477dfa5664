"""Fit the histogram, Bayes and Gaussian skin models to labelled colours, and write their lookup tables."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ffp.arguments import ArgumentParser
from ffp.errors import FfpError
from ffp.outputs import json_kind, require_output_file, write_result
from ffp.skin.models import FITTED_VERSION, Rule, SkinModel
from training.cli import exit_status

TABLES_KIND = json_kind("a file of skin tables", "version", "tables")
SHADES = (0.35, 0.5, 0.7, 1.0)  # the UCI set has almost no skin of a lightness under 0.3, so each colour is also dimmed
KEPT_SKIN = 0.99  # of the examples, by the two models that see only skin
CHROMA_BINS, RGB_BINS = 64, 32
BLUR = 1.0  # bins; so few distinct colours leave a raw histogram full of holes
UNSEEN = 0.5  # the share of what is not skin that is taken to be spread evenly over all colours
SKIN_PRIOR = 0.2  # about the UCI set's own
_ROUNDING_VARIANCE = 1e-6  # of a normalised colour; it keeps the covariance invertible


def read_colours(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The RGB of skin and of all else, from rows of blue, green, red and a label that is 1 for skin."""
    try:
        rows = np.loadtxt(path, dtype=np.int64, encoding="utf-8-sig", ndmin=2)
    except ValueError as error:
        raise FfpError(f"{path}: expected rows of four whole numbers ({error})") from None
    if rows.shape[1] != 4 or rows[:, :3].min() < 0 or rows[:, :3].max() > 255:
        raise FfpError(f"{path}: expected rows of blue, green and red from 0 to 255, and a label")
    rgb, is_skin = rows[:, 2::-1], rows[:, 3] == 1
    if is_skin.all() or not is_skin.any():
        raise FfpError(f"{path}: it needs both skin (label 1) and other colours")
    return rgb[is_skin], rgb[~is_skin]


def fit_histogram(skin: np.ndarray) -> Rule:
    """How often skin has each normalised red and green."""

    def bins(rgb: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple((_chroma(rgb).T * CHROMA_BINS).astype(int))

    density = _density(bins(skin), CHROMA_BINS)
    return _keeping_most(skin, lambda rgb: density[bins(rgb)])


def fit_bayes(skin: np.ndarray, other: np.ndarray) -> Rule:
    """Whether skin is the likelier source of each colour."""

    def bins(rgb: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(rgb.T.astype(int) * RGB_BINS // 256)

    given_other = (1 - UNSEEN) * _density(bins(other), RGB_BINS) + UNSEEN / RGB_BINS**3
    likelier = SKIN_PRIOR * _density(bins(skin), RGB_BINS) > (1 - SKIN_PRIOR) * given_other
    return lambda rgb: likelier[bins(rgb)]


def fit_gaussian(skin: np.ndarray) -> Rule:
    """One normal distribution of normalised red and green."""
    mean = _chroma(skin).mean(axis=0)
    precision = np.linalg.inv(np.cov(_chroma(skin).T, bias=True) + _ROUNDING_VARIANCE * np.eye(2))

    def closeness(rgb: np.ndarray) -> np.ndarray:
        offsets = _chroma(rgb) - mean
        return -(offsets @ precision * offsets).sum(axis=1)

    return _keeping_most(skin, closeness)


def _chroma(rgb: np.ndarray) -> np.ndarray:
    """Red and green as shares of the sum, from 0 to just under 1."""
    return rgb[:, :2] / (rgb.sum(axis=1, keepdims=True, dtype=int) + 1)


def _density(bins: tuple[np.ndarray, ...], count: int) -> np.ndarray:
    density = np.zeros((count,) * len(bins))
    np.add.at(density, bins, 1)
    blur = np.exp(-((np.subtract.outer(range(count), range(count)) / BLUR) ** 2) / 2)
    for _ in bins:
        density = np.tensordot(density, blur, axes=(0, 0))
    return density / density.sum()


def _keeping_most(skin: np.ndarray, score: Callable[[np.ndarray], np.ndarray]) -> Rule:
    threshold = np.quantile(score(skin), 1 - KEPT_SKIN)
    return lambda rgb: score(rgb) >= threshold


def fit_rules(skin: np.ndarray, other: np.ndarray) -> dict[str, Rule]:
    skin, other = (np.concatenate([np.rint(rgb * shade).astype(np.uint8) for shade in SHADES]) for rgb in (skin, other))
    return {"histogram": fit_histogram(skin), "bayes": fit_bayes(skin, other), "gaussian": fit_gaussian(skin)}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(prog="python -m training.skin", description=__doc__)
    parser.add_argument("colours", type=Path, metavar="FILE", help="UCI's Skin_NonSkin.txt, or a file like it")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="shipped as ffp/skin/fitted.txt")
    return exit_status(_fit, parser.parse_args(arguments))


def _fit(options: argparse.Namespace) -> None:
    require_output_file(options.out, TABLES_KIND)
    rules = fit_rules(*read_colours(options.colours))
    tables = {name: SkinModel.compile(rule).table.hex() for name, rule in rules.items()}
    write_result(options.out, TABLES_KIND, json.dumps({"version": FITTED_VERSION, "tables": tables}, indent=1) + "\n")


if __name__ == "__main__":
    sys.exit(main())
