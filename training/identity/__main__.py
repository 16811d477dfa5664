"""`python -m training.identity`: make the shipped identity network again."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ffp.arguments import ArgumentParser
from ffp.model_file import Model, encode_model, load_model
from ffp.outputs import Kind, require_output_file, write_result
from host.extras import require_extra
from host.identity.gallery import IDENTITY
from training.cli import exit_status


def _is_identity_model(path: Path) -> bool:
    """A gallery holds the same network, but has its people in its notes."""
    model = load_model(path)
    return IDENTITY in model.networks and not model.notes


_KIND = Kind("an identity model", _is_identity_model)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(prog="python -m training.identity", description="Fit the identity network.")
    add = parser.add_argument
    add("--data", type=Path, required=True, action="append", metavar="DIR|ZIP", help="COCO faces with eyes; repeatable")
    add("--out", type=Path, required=True, metavar="FILE", help="the model file to write")
    return exit_status(_fit, parser.parse_args(arguments))


def _fit(options: argparse.Namespace) -> None:
    require_output_file(options.out, _KIND)
    require_extra("identity")
    from training.detector.coco import read_coco
    from training.identity.crowd import crowd_portraits
    from training.identity.fit import fit_network

    rng = np.random.default_rng(0)
    crowd = crowd_portraits((photo for path in options.data for photo in read_coco(path)), rng)
    write_result(options.out, _KIND, encode_model(Model({IDENTITY: fit_network(crowd, rng)}, {})))
    print(f"Wrote {options.out}, from {len(crowd):,} portraits")


if __name__ == "__main__":
    sys.exit(main())
