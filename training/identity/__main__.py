"""`python -m training.identity`: make the shipped identity model again."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ffp.arguments import ArgumentParser
from ffp.model_file import Model, encode_model, load_model
from ffp.outputs import Kind, require_output_file, write_result
from host.extras import require_extra
from host.identity.gallery import IDENTITY
from training.cli import exit_status
from training.data.sources import data_names


def _is_identity_model(path: Path) -> bool:
    """A gallery holds the same networks, but has its people in its notes."""
    model = load_model(path)
    return IDENTITY in model.networks and "gallery_version" not in model.notes


_KIND = Kind("an identity model", _is_identity_model)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(prog="python -m training.identity", description="Train the identity networks.")
    add = parser.add_argument
    add("--data", type=Path, required=True, action="append", metavar="DIR|ZIP", help="COCO faces with eyes; repeatable")
    add("--out", type=Path, required=True, metavar="FILE", help="the model file to write")
    return exit_status(_fit, parser.parse_args(arguments))


def _fit(options: argparse.Namespace) -> None:
    require_output_file(options.out, _KIND)
    require_extra("identity")
    from training.detector.coco import read_coco
    from training.pipeline import require_pytorch
    from training.session import Session

    photos = [photo for path in options.data for photo in read_coco(path)]
    require_pytorch()
    from training.identity.fit import fit_networks

    session = Session()
    notes = {"data": data_names(*options.data), "photos": len(photos), "seed": session.seed}
    write_result(options.out, _KIND, encode_model(Model(fit_networks(photos, session), notes)))
    print(f"Wrote {options.out}, from {len(photos):,} photos")


if __name__ == "__main__":
    sys.exit(main())
