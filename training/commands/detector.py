"""`python -m training detector`."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import cv2
import numpy as np

from ffp.detector.file import DETECTOR_KIND, detector_notes, load_detector, model_of
from ffp.model_file import encode_model, save_model
from training.budget import Budget
from training.commands.long_run import checkpoint_beside_result, open_session
from training.data.sources import data_names
from training.data.split import near_copies
from training.detector.architecture import blank_detector
from training.detector.coco import read_coco
from training.detector.judging import calibrated
from training.detector.photos import Photo
from training.detector.scenes import Scenes
from training.pipeline import require_pytorch
from training.session import Session

_THUMBNAIL = (32, 32)
_TUNING_TIME = 0.1  # for the thresholds, as a share of the time that the networks get

log = logging.getLogger(__name__)


def run(options: Namespace) -> None:
    require_pytorch()
    checkpoint = checkpoint_beside_result(options, DETECTOR_KIND)
    start = load_detector(options.init) if options.init else blank_detector()
    origin = options.init and {"model": Path(options.init).name, "notes": detector_notes(options.init)}
    budget = Budget.of_board(options.board) if options.board else None
    if budget:
        log.info("About %d cycles for a camera's frame, and %d for each check", *budget.detector_cycles(start))

    photos = []
    for source, path in enumerate(options.data):
        photos += (read := read_coco(path, options.category, source))
        log.info("%s: %d photos, %d boxes", path, len(read), _boxes(read))
    training, held_out = _split(photos, options.hold_out, Session(seed=options.seed).rng("hold-out"))
    log.info("%d photos to train on, %d held out", len(training), len(held_out))
    scenes = Scenes(training)
    start = replace(start, finds_eyes=scenes.have_eyes)

    from training.detector.schedule import train_detector  # needs PyTorch

    identity = (
        str(options.init and encode_model(model_of(start, {}))),
        *(part for p in training for part in (p.grey, repr(p.marks))),
    )
    with open_session(options, checkpoint, *identity) as session:
        detector = train_detector(start, bool(options.init), scenes, options.length, options.batch, session)
        detector, summary, tuning = calibrated(detector, held_out or training, session.with_share_of_time(_TUNING_TIME))
        notes = {
            "data": data_names(*options.data),
            "photos": len(training),
            "boxes": _boxes(training),
            **{name: getattr(options, name) for name in ("seed", "length", "batch", "minutes")},
            **({"fine_tuned_from": origin} if origin else {}),
            "held_out" if held_out else "on_training_photos": summary,
            "tuning": tuning,
        }
        log.info("%s: %s", "Held out" if held_out else "On the training photos, as none is held out", summary)
        save_model(model_of(detector, notes), options.out)
    print(f"Wrote {options.out}")


def _boxes(photos: Sequence[Photo]) -> int:
    return sum(not mark.doubtful for photo in photos for mark in photo.marks)


def _split(photos: Sequence[Photo], share: float, rng: np.random.Generator) -> tuple[list[Photo], list[Photo]]:
    """A photo with a near copy among the training photos would flatter the score, so it is not held out."""
    held = rng.permutation(len(photos)) < int(share * len(photos))
    thumbnails = np.array([cv2.resize(photo.grey, _THUMBNAIL, interpolation=cv2.INTER_AREA) for photo in photos])
    held[held] = near_copies(thumbnails[held], thumbnails[~held]) < 0
    return list(compress(photos, ~held)), list(compress(photos, held))
