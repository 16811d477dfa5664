"""`python -m training.speech`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ffp.arguments import ArgumentParser
from ffp.errors import require_range
from ffp.outputs import model_kind, require_output_file
from host.extras import require_extra
from training.cli import add_class_level_option, exit_status
from training.data.sources import data_names


def main(arguments: Sequence[str] | None = None) -> int:
    parser = ArgumentParser(prog="python -m training.speech", description="Train a model for `ffp listen`.")
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="DIR", help="a folder of recordings for each class, or EmoDB")
    add_class_level_option(add)
    add("--out", type=Path, required=True, metavar="FILE", help="the model file to write")
    add("--seed", type=int, default=0, metavar="N", help="the same seed gives the same model")
    return exit_status(_train, parser.parse_args(arguments))


def _train(options: argparse.Namespace) -> None:
    require_range("the seed", options.seed, 0, 2**63)
    require_output_file(options.out, model_kind("a speech model", "speech"))
    require_extra("speech")
    from training.pipeline import require_pytorch
    from training.session import Session
    from training.speech.corpus import read_corpus
    from training.speech.network import train_speech

    require_pytorch()
    session = Session(seed=options.seed)
    corpus = read_corpus(options.data, session.rng("variation"), options.class_level)
    model = train_speech(corpus, session)
    model.save(options.out, data=data_names(options.data), recordings=len(corpus.names), seed=options.seed)
    print(f"Wrote {options.out}: {', '.join(model.full_band.class_names)}, from {len(corpus.names)} recordings")


if __name__ == "__main__":
    sys.exit(main())
