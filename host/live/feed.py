"""From frames to reports. Tracking and the outputs take sightings, and need not know where a frame was analysed."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from host.analyzer import Analyzer
from host.live.sources import Shot
from host.live.tracking import Tracker
from host.results import Analysis

_RATE_SECONDS = 2  # over which the frame rate is taken


@dataclass(frozen=True)
class Sighting:
    shot: Shot
    analysis: Analysis


@dataclass(frozen=True)
class Report:
    shot: Shot
    fields: dict[str, Any]  # as `ffp live --json` prints them


def sightings(shots: Iterable[Shot], analyzer: Analyzer, width: int | None = None) -> Iterator[Sighting]:
    for shot in shots:
        shot = shot.reduced(width)
        yield Sighting(shot, analyzer.examine(shot.pixels))


def reports(
    source: str, seen: Iterable[Sighting], tracker: Tracker, clock: Callable[[], float] = time.perf_counter
) -> Iterator[Report]:
    times: deque[float] = deque()
    for count, sighting in enumerate(seen):
        shot, analysis = sighting.shot, sighting.analysis
        times.append(clock())
        while len(times) > 2 and times[-1] - times[0] > _RATE_SECONDS:
            times.popleft()
        span = times[-1] - times[0]
        fields = {
            "source": source,
            "frame": shot.number,
            "seconds": round(shot.seconds, 3),
            "size": [shot.pixels.shape[1], shot.pixels.shape[0]],
            "fps": round((len(times) - 1) / span, 2) if span else None,
            "dropped": shot.number - count,
            "faces": tracker.follow(analysis.faces, shot.seconds),
            "ran_on": analysis.ran_on,
            "cycles": analysis.cycles,
        }
        yield Report(shot, fields)
