"""The recipes that `--preset` names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ffp.heads import ACTION_UNITS, EYES
from ffp.network import Head, Network
from training import architectures
from training.data.jitter import Jitter
from training.settings import Descent, Evolution, Objective

Method = Literal["both", "gradient", "genetic"]

# Shift and zoom are the scatter of the default Haar cascade's boxes about FER2013's frames.
FACE_JITTER = Jitter(
    shift=0.035,
    zoom=0.07,
    stretch=0.05,
    roll=0.1,
    gamma=0.25,
    side_light=0.3,
    sharpness=(-0.7, 1.3),
    cover=0.15,
    mirror=True,
)
# No mirror: a 2 or an arrow is not its own reflection.
OBJECT_JITTER = Jitter(shift=0.04, zoom=0.07, stretch=0.05, roll=0.1, gamma=0.2, side_light=0.2, sharpness=(-0.7, 0.7))


@dataclass(frozen=True, kw_only=True)
class Preset:
    architecture: Callable[[Sequence[Head]], Network]
    objective: Objective
    seeding: Descent  # from random weights, in real numbers
    rounding: Descent  # after seeding
    tuning: Descent  # in the place of both, from a trained model
    refinement: Evolution  # after gradient descent
    evolution: Evolution  # in its place
    method: Method = "both"
    hold_out: float = 0.2


_DEFAULT = Preset(
    architecture=architectures.default,
    objective=Objective(head_weights={ACTION_UNITS: 0.5, EYES.name: 1.0}, balance=0.3),
    seeding=Descent(epochs=200, min_steps=1000, rate=0.02, decay=0.02, jitter=FACE_JITTER, final_jitter=0.5),
    rounding=Descent(epochs=2, min_steps=50, rate=1e-4, jitter=FACE_JITTER, final_jitter=0.5),
    tuning=Descent(epochs=10, min_steps=300, shards=1, rate=1.5e-3, last_layer_gain=20, jitter=FACE_JITTER),
    refinement=Evolution(generations=200, population=64, parents=16, batch=4096, mutation=(1, 0.5), layers=1),
    evolution=Evolution(generations=1000, population=64, parents=16, batch=256),
    hold_out=0.05,
)

PRESETS = {
    "default": _DEFAULT,
    "tiny": replace(
        _DEFAULT,
        architecture=architectures.tiny,
        objective=Objective(head_weights={ACTION_UNITS: 0.25, EYES.name: 0.5}, balance=0.15),
        seeding=replace(_DEFAULT.seeding, epochs=80, matrix_rate=0.04, final_jitter=0.3),
        rounding=replace(_DEFAULT.rounding, epochs=1, final_jitter=0.3),
        refinement=replace(_DEFAULT.refinement, generations=100),
    ),
    "small": Preset(
        architecture=architectures.small,
        objective=Objective(balance=0.5),
        seeding=Descent(epochs=30, min_steps=1000, shards=1, decay=0.05, jitter=OBJECT_JITTER, final_jitter=0.5),
        rounding=Descent(epochs=1, min_steps=50, shards=1, rate=1e-4, jitter=OBJECT_JITTER, final_jitter=0.5),
        tuning=Descent(epochs=10, min_steps=300, shards=1, rate=1.5e-3, last_layer_gain=20, jitter=OBJECT_JITTER),
        refinement=Evolution(generations=50, population=64, parents=16, mutation=(1, 0.5), layers=1),
        evolution=Evolution(generations=500, population=64, parents=16, batch=256),
    ),
    "pyramid": Preset(
        architecture=architectures.pyramid,
        objective=Objective(),
        seeding=Descent(epochs=30, min_steps=1000),
        rounding=Descent(epochs=2, min_steps=50, rate=1e-3),
        tuning=Descent(epochs=10, min_steps=300, rate=2e-3),
        refinement=Evolution(generations=300, batch=4096, mutation=(1, 0.5)),
        evolution=Evolution(generations=12000, mutation=(5, 0.7), decay=1e-4),
        method="genetic",
        hold_out=0.1,
    ),
}
