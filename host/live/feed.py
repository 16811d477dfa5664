"""From frames to reports. Tracking and the outputs take sightings, and need not know where a frame was analysed."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from host.analyzer import Analyzer
from host.devices.device import Frame
from host.live.sources import Shot, reduced
from host.live.tracking import Tracker
from host.sighting import Sighting

_RATE_SECONDS = 2  # over which the frame rate is taken


@dataclass(frozen=True)
class Report:
    sighting: Sighting
    fields: dict[str, Any]  # as `ffp live --json` prints them
    remembered: Sequence[int] = ()  # the ids of the faces in view, and of those that may yet come back


def sightings(shots: Iterable[Shot], analyzer: Analyzer, width: int | None = None) -> Iterator[Sighting]:
    for shot in shots:
        pixels = reduced(analyzer.read(shot.pixels), width)
        analysis = analyzer.examine(Frame.of(pixels))
        yield Sighting(shot.number, shot.seconds, (pixels.shape[1], len(pixels)), analysis, pixels)


def reports(
    source: str, seen: Iterable[Sighting], tracker: Tracker, clock: Callable[[], float] = time.perf_counter
) -> Iterator[Report]:
    times: deque[float] = deque()
    for count, sighting in enumerate(seen):
        times.append(clock())
        while len(times) > 2 and times[-1] - times[0] > _RATE_SECONDS:
            times.popleft()
        span = times[-1] - times[0]
        fields = {
            "source": source,
            "frame": sighting.number,
            "seconds": round(sighting.seconds, 3),
            "size": list(sighting.size),
            "fps": round((len(times) - 1) / span, 2) if span else None,
            "dropped": sighting.number - count,
            "faces": tracker.follow(sighting.faces, sighting.seconds),
            **sighting.analysis.runs(),
        }
        yield Report(sighting, fields, tracker.remembered)
