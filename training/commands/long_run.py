"""What the commands that run for long have in common."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ffp.errors import FfpError
from ffp.model_file import CLASSIFIER, Model, encode_model
from ffp.network import Network
from ffp.outputs import Kind, require_output_file
from training.dataset import Dataset
from training.genetic.history import HISTORY_KIND, save_histories
from training.session import CHECKPOINT_KIND, Checkpoint, Session, fingerprint
from training.workers import Cluster, Workers

log = logging.getLogger(__name__)


def checkpoint_beside_result(options: Namespace, kind: Kind) -> Path:
    """For a run that writes one file, `--out`. Fails now, and not after hours, if that could not be written."""
    require_output_file(options.out, kind)
    checkpoint = options.out.with_name(f"{options.out.name}.checkpoint")
    require_fresh_start(checkpoint, options.resume)
    return checkpoint


def require_fresh_start(checkpoint: Path, resume: bool) -> None:
    """Fails if the run's own files would replace others, or cost an earlier run its work."""
    require_output_file(checkpoint, CHECKPOINT_KIND)
    require_output_file(_history_beside(checkpoint), HISTORY_KIND)
    if checkpoint.exists() and not resume:
        raise FfpError(f"{checkpoint} holds an interrupted run: add --resume to go on, or delete it to start again")
    if resume and not checkpoint.exists():
        log.warning("%s does not exist, so the run starts from the beginning", checkpoint)


def _history_beside(checkpoint: Path) -> Path:
    return checkpoint.with_suffix(".history.json")


def identity_of(network: Network, dataset: Dataset) -> tuple[bytes, np.ndarray, np.ndarray]:
    return encode_model(Model({CLASSIFIER: network})), dataset.inputs, dataset.targets


@contextmanager
def open_session(options: Namespace, checkpoint: Path, *identity: np.ndarray | bytes | str) -> Iterator[Session]:
    """A run resumes only with the same `identity`. The checkpoint is deleted once the block has written the result."""
    run = fingerprint(str(options.seed), *identity)
    with Cluster(options.scheduler, options.workers) if options.scheduler else Workers(options.workers) as workers:
        seconds = options.minutes and options.minutes * 60
        session = Session(seed=options.seed, workers=workers, checkpoint=Checkpoint(checkpoint, run), seconds=seconds)
        yield session
    history = _history_beside(checkpoint)
    if session.histories:
        save_histories(session.histories, history)
    elif HISTORY_KIND.may_replace(history):  # it is of the result that has just been replaced
        history.unlink(missing_ok=True)
    checkpoint.unlink(missing_ok=True)
