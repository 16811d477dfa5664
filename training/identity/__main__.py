"""`python -m training.identity`: measure the crowd again."""

import argparse
import sys
from pathlib import Path

from ffp.arguments import ArgumentParser
from ffp.model_file import load_model
from ffp.outputs import require_output_file
from host.extras import require_extra
from training.cli import exit_status
from training.data.sources import Source


def main() -> int:
    parser = ArgumentParser(prog="python -m training.identity", description="Measure how faces vary.")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="FER2013, or folders of cropped faces")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the statistics to write")
    return exit_status(_measure, parser.parse_args())


def _measure(options: argparse.Namespace) -> None:
    require_extra("identity")
    from training.identity.crowd import CROWD_KIND, Crowd

    require_output_file(options.out, CROWD_KIND)
    Crowd.fit(Source(options.data, unlabelled=True).training(load_model("default").classifier).inputs).save(options.out)


if __name__ == "__main__":
    sys.exit(main())
