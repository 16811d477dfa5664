"""A whole training run of the detector: the proposer, then a check for it."""

from dataclasses import dataclass, replace

from ffp.detector import Detector
from training.detector.checking import seeded_check, tuned_check
from training.detector.proposing import seeded_proposer, tuned_proposer
from training.detector.scenes import Scenes
from training.session import Session
from training.settings import Descent


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The stages of one network. Scenes never repeat, so a stage is counted in steps and not in epochs."""

    seeding: Descent  # from random weights, in real numbers
    rounding: Descent  # after seeding
    tuning: Descent  # in the place of both, from a trained detector
    share_of_time: float

    def scaled(self, length: float, batch: int) -> "Plan":
        stages = {name: getattr(self, name).scaled(length, batch) for name in ("seeding", "rounding", "tuning")}
        return replace(self, **stages)


def _steps(count: int, **settings: float) -> Descent:
    return Descent(epochs=0, min_steps=count, **settings)  # type: ignore[arg-type]


PROPOSER = Plan(
    seeding=_steps(90_000, rate=0.008, matrix_rate=0.015, decay=0.02),
    rounding=_steps(1500, rate=5e-5),
    tuning=_steps(3000, rate=3e-4),
    share_of_time=0.7,
)
CHECK = Plan(
    seeding=_steps(45_000, rate=0.008, matrix_rate=0.015, decay=0.02),
    rounding=_steps(1500, rate=5e-5),
    tuning=_steps(3000, rate=3e-4),
    share_of_time=0.3,
)
_ROUNDING_SHARE = 0.05  # of a network's time


def train_detector(
    start: Detector, trained: bool, scenes: Scenes, length: float, batch: int, session: Session
) -> Detector:
    """`start` is blank or, if `trained`, is to be fine-tuned. `length` and `batch` scale every stage."""

    def share(plan: Plan, part: float) -> Session:
        return session.with_share_of_time(plan.share_of_time * part)

    last_share = 1 if trained else _ROUNDING_SHARE
    plan, proposer = PROPOSER.scaled(length, batch), start.proposer
    if not trained:
        proposer = seeded_proposer(proposer, scenes, plan.seeding, share(plan, 1 - _ROUNDING_SHARE))
    proposer = tuned_proposer(proposer, scenes, plan.tuning if trained else plan.rounding, share(plan, last_share))

    plan, detector = CHECK.scaled(length, batch), replace(start, proposer=proposer)
    if not trained:
        detector = replace(
            detector, check=seeded_check(detector, scenes, plan.seeding, share(plan, 1 - _ROUNDING_SHARE))
        )
    check = tuned_check(detector, scenes, plan.tuning if trained else plan.rounding, share(plan, last_share))
    return replace(detector, check=check)
