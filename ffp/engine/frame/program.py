"""A proposer compiled for one size of frame: what to load, what to ask for, and how to read its maps."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ffp.engine import timing
from ffp.engine.formats import Source
from ffp.engine.frame.steps import Step
from ffp.engine.loadable import Loadable
from ffp.engine.stream import RingLevel, Stream
from ffp.frame_store import CELL_WORDS
from ffp.layers import Shape

_RESULT_BYTES = 1  # any byte, to tell a finished job from one that the watchdog ended


@dataclass(frozen=True, kw_only=True, eq=False)
class FrameProgram(Loadable):
    steps: tuple[Step, ...]
    stream: Stream
    map_shapes: tuple[Shape, ...]
    segment_words: int  # the most SDRAM words that the activations between its segments take at once

    def __post_init__(self) -> None:
        self.require_fit(self.cycles)

    @cached_property
    def image(self) -> bytes:
        return self.stream.image(self.address)

    def job(self, slot: int) -> bytes:
        """The job that stores the maps of the frame in `slot`, from `frame_store.MAPS_OFFSET` of that slot."""
        return self.job_without_crop(slot, _RESULT_BYTES)

    @property
    def _cells(self) -> list[int]:
        return [rows * columns for rows, columns, _ in self.map_shapes]

    @property
    def map_words(self) -> int:
        return sum(self._cells) * CELL_WORDS

    def maps(self, content: bytes) -> list[np.ndarray]:
        """Those `map_words` words, as `Proposer.run` gives them."""
        cells = np.frombuffer(content, np.int8).astype(np.int16).reshape(-1, 2 * CELL_WORDS)
        parts = np.split(cells, np.cumsum(self._cells)[:-1])
        return [part[:, : shape[2]].reshape(shape) for part, shape in zip(parts, self.map_shapes, strict=True)]

    def profile(self) -> dict[str, int]:
        """The cycles of each layer, and of the work between them. They are exact, but for the time `waiting`."""
        cycles, ring = Counter[str](), RingLevel(self.sizes, self.scratch)
        for step in self.steps:
            own = step.instruction.cycles(self.sizes, self.scratch)
            if step.loads and step.loads[0].source is Source.NEW_MAPS:
                ring.empty()
            cycles[step.instruction.name] += own
            cycles["waiting"] += ring.wait(step.instruction, own, pieces=1 + max(len(step.loads), 1))
        return {**cycles, "result": timing.result(_RESULT_BYTES, self.scratch)}

    @property
    def cycles(self) -> int:
        return sum(self.profile().values())
