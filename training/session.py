"""What the stages of a training run share: the seed, the workers, the time limit and the checkpoint."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import safetensors.numpy

from ffp.errors import FfpError
from ffp.outputs import Kind, write_result
from training.progress import share_bar
from training.workers import Workers

CHECKPOINT_VERSION = 1
CHECKPOINT_SECONDS = 10.0

Arrays = dict[str, np.ndarray]


def _is_checkpoint(path: Path) -> bool:
    with safetensors.safe_open(path, "numpy") as file:
        return "stages" in json.loads(file.get_tensor("description").tobytes())


CHECKPOINT_KIND = Kind("a checkpoint", _is_checkpoint)


def fingerprint(*parts: np.ndarray | bytes | str) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.encode() if isinstance(part, str) else part if isinstance(part, bytes) else part.tobytes())
    return digest.hexdigest()


class Checkpoint:
    """The state of every stage so far, in one safetensors file. `run` identifies the data and the seed."""

    def __init__(self, path: Path | None = None, run: str = "") -> None:
        self.path, self.run = path, run
        self.stages: dict[str, dict] = {}
        self.arrays: Arrays = {}
        if path and path.exists():
            self._load(path)
        self._awaits_first_stage = bool(self.stages)

    def _load(self, path: Path) -> None:
        try:
            self.arrays = safetensors.numpy.load(path.read_bytes())
            checksum = self.arrays.pop("sha256").tobytes().decode()
            intact = checksum == self._checksum()
            description = json.loads(self.arrays["description"].tobytes())
            version, run, self.stages = description["version"], description["run"], description["stages"]
        except (safetensors.SafetensorError, KeyError, ValueError, TypeError):
            intact = False
        if not intact:
            raise FfpError(f"{path}: the checkpoint is damaged; delete it to start again")
        if version != CHECKPOINT_VERSION:
            raise FfpError(f"{path}: another release wrote this checkpoint; delete it to start again")
        if run != self.run:
            raise self.mismatch("data, network or seed")

    def _checksum(self) -> str:
        return fingerprint(*(part for item in sorted(self.arrays.items()) for part in item))

    def mismatch(self, what: str) -> FfpError:
        return FfpError(f"{self.path}: this checkpoint has other {what}; repeat its command, or delete it")

    def state_of(self, stage: str, settings: object, time_limit: float | None) -> dict:
        """Where a stage had got to, if it is the same one. Under another limit a finished stage would open again."""
        fresh = {"settings": repr(settings), "time_limit": time_limit, "step": 0, "seconds": 0.0}
        state = fresh | self.stages.get(stage, {})
        if state["settings"] != fresh["settings"] or (self._awaits_first_stage and stage not in self.stages):
            raise self.mismatch("settings")
        if state["time_limit"] != time_limit:
            raise self.mismatch("settings of --minutes")
        self._awaits_first_stage = False
        return state

    def save(self, stage: str, description: dict, arrays: Arrays) -> None:
        if self.path is None:
            return
        self.stages[stage] = description
        self.arrays |= {f"{stage}/{name}": np.array(array, order="C") for name, array in arrays.items()}
        text = json.dumps({"version": CHECKPOINT_VERSION, "run": self.run, "stages": self.stages})
        self.arrays["description"] = np.frombuffer(text.encode(), np.uint8)
        checksum = np.frombuffer(self._checksum().encode(), np.uint8)
        write_result(self.path, CHECKPOINT_KIND, safetensors.numpy.save({**self.arrays, "sha256": checksum}))

    def arrays_of(self, stage: str) -> Arrays:
        prefix = f"{stage}/"
        return {name.removeprefix(prefix): array for name, array in self.arrays.items() if name.startswith(prefix)}


@dataclass(frozen=True, kw_only=True)
class Session:
    seed: int = 0
    workers: Workers = field(default_factory=Workers)
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    seconds: float | None = None  # the time limit of a stage that is started from this session
    histories: dict[str, Callable[[], dict]] = field(default_factory=dict)  # of the genetic stages' fitness, by name

    def rng(self, purpose: str, step: int = 0) -> np.random.Generator:
        """Randomness that depends on nothing before it, so that a resumed run draws what an unbroken one does."""
        return np.random.default_rng([self.seed, step, *purpose.encode()])

    def with_share_of_time(self, share: float) -> "Session":
        return replace(self, seconds=self.seconds and self.seconds * share)


class Stage:
    """A loop that shows its progress, keeps to a time limit and can be resumed. Names are unique in a session."""

    def __init__(self, session: Session, name: str, steps: int, settings: object) -> None:
        self.session, self.name, self.total = session, name, steps
        self.state = session.checkpoint.state_of(name, settings, session.seconds)
        self.saved = session.checkpoint.arrays_of(name)  # empty unless the stage is resumed
        self.status = ""  # shown beside the bar

    def _progress(self, step: int, seconds: float) -> float:
        by_time = seconds / self.session.seconds if self.session.seconds and step else 0.0
        return min(max(step / self.total, by_time), 1.0)

    def steps(self, snapshot: Callable[[], Arrays]) -> Iterator[tuple[np.random.Generator, float]]:
        """Each step's randomness, and the share of the stage that is done, by steps or by time if that is more."""
        step, seconds = self.state["step"], self.state["seconds"]
        progress = self._progress(step, seconds)
        last_save = last_step = time.monotonic()
        with share_bar(self.name, progress) as bar:
            while progress < 1:
                yield self.session.rng(self.name, step), progress
                now = time.monotonic()
                step, seconds, last_step = step + 1, seconds + now - last_step, now
                progress = self._progress(step, seconds)
                bar.set_postfix_str(self.status, refresh=False)
                bar.update(progress - bar.n)
                if progress == 1 or now - last_save > CHECKPOINT_SECONDS:
                    last_save = now
                    self.session.checkpoint.save(self.name, self.state | {"step": step, "seconds": seconds}, snapshot())
