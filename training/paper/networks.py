"""Trains the three pyramids on their parts, and then the 12-5-7 network on what they answer."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ffp.crop import Preprocessing
from ffp.heads import ACTION_UNITS
from ffp.model_file import CLASSES
from ffp.network import Head, Network
from host.pipelines.paper.parts import EXPRESSION, PARTS, PRESENCE, UNITS, WINDOW, Part
from training.architectures import RECTIFIED, SIGNED, Sketch
from training.dataset import Dataset
from training.genetic.evolution import evolve
from training.genetic.fitness import network_loss
from training.genetic.genome import randomised
from training.genetic.strategies import Breeder, CovarianceAdaptation
from training.gradient.graph import Graph
from training.paper.faces import marked_eyes, matched_eyes, read_part
from training.paper.units import unit_targets
from training.paper.windows import part_windows
from training.session import Checkpoint, Session
from training.settings import Descent, Evolution, Objective

HIDDEN_NEURONS = 5

# The balance bears only on the 12-5-7 network, since the pyramids have no classes.
_OBJECTIVE = Objective(head_weights={ACTION_UNITS: 4.0}, balance=0.35)
_RANGE_EXAMPLES = 1024

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Schedule:
    seeding: Descent | None  # None: the genetic algorithm starts from random weights
    pyramids: Evolution
    expression: Evolution  # of the 12-5-7 network, by CMA-ES

    def with_generations(self, count: int) -> "Schedule":
        pyramids, expression = (replace(stage, generations=count) for stage in (self.pyramids, self.expression))
        return replace(self, pyramids=pyramids, expression=expression)

    def notes(self) -> dict[str, object]:
        """For the model's file."""
        start = "gradient descent" if self.seeding else "random integers, with no gradient at any step"
        generations = {"pyramids": self.pyramids.generations, EXPRESSION: self.expression.generations}
        return {"evolved_from": start, "generations": generations}


SCHEDULES = {
    "both": Schedule(
        seeding=Descent(epochs=7, min_steps=500),
        pyramids=Evolution(generations=200, batch=4096, mutation=(1.5, 0.5)),
        expression=Evolution(generations=200, batch=8192, mutation=(1.5, 1.5)),
    ),
    "genetic": Schedule(
        seeding=None,
        pyramids=Evolution(generations=30_000, batch=2048, mutation=(8, 0.7), decay=5e-5),
        expression=Evolution(generations=1500, batch=8192, mutation=(4, 4)),
    ),
}


def blank_pyramid(part: Part) -> Network:
    """It takes raw windows while it trains, since a part is normalised before the window is cut from it."""
    heads = [
        Head(name=PRESENCE, labels=(part.name,), kind="sigmoid"),
        Head(name=ACTION_UNITS, labels=part.units, kind="sigmoid"),
    ]
    network = Sketch((WINDOW[1], WINDOW[0], 1), None).pyramid_level().pyramid_level().network(heads)
    first, *others = network.weighted_layers
    return replace(network, layers=(replace(first, clamp=RECTIFIED), *others))


def blank_expression(class_names: Sequence[str]) -> Network:
    """The hidden neurons are signed. Evolution tends to silence rectified ones for good, and there are only five."""
    sketch = Sketch((1, 1, len(UNITS)), None).dense(HIDDEN_NEURONS, SIGNED)
    return sketch.network([Head(name=CLASSES, labels=tuple(class_names))])


def train_networks(faces: Dataset, schedule: Schedule, session: Session) -> dict[str, Network]:
    targets, matched = unit_targets(faces), matched_eyes(faces)
    best_known = [mark or match for mark, match in zip(marked_eyes(faces), matched, strict=True)]
    networks, answers = {}, []
    for part in PARTS:
        blank = blank_pyramid(part)
        units = np.stack([targets[unit] for unit in part.units], axis=1)
        windows = part_windows(part, blank.heads, faces.inputs, best_known, units, session.rng(part.name))
        networks[part.name] = replace(
            _train(part.name, blank, windows, schedule, session), preprocessing=Preprocessing()
        )
        answers.append(read_part(networks[part.name], part, faces, matched)[:, 1:])
    blank = blank_expression(faces.class_names)
    answered = replace(faces, inputs=np.hstack(answers), heads=blank.heads, targets=faces.targets_of(CLASSES))
    return networks | {EXPRESSION: _train(EXPRESSION, blank, answered, schedule, session)}


def _train(name: str, blank: Network, examples: Dataset, schedule: Schedule, session: Session) -> Network:
    if schedule.seeding:
        from training.gradient.descent import train_real

        unsaved = replace(session, checkpoint=Checkpoint())  # the four descents have one name, and are quick to repeat
        ranged, reals = train_real(blank, examples, schedule.seeding, _OBJECTIVE, unsaved)
        start = replace(ranged, layers=Graph.chain(ranged.layers).quantised(reals).layers)
    else:
        rng = session.rng(f"initial {name}")
        start = randomised(blank, rng.choice(examples.inputs, _RANGE_EXAMPLES), rng)
    settings, strategy = (
        (schedule.expression, CovarianceAdaptation) if name == EXPRESSION else (schedule.pyramids, Breeder)
    )
    network = evolve(start, examples, settings, _OBJECTIVE, session, f"Evolving the {name} network", strategy)
    before, after = (network_loss(candidate, examples, _OBJECTIVE) for candidate in (start, network))
    log.info("%s: the genetic algorithm took the loss from %.4f to %.4f", name, before, after)
    return network
