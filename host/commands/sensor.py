"""`ffp sensor`."""

import json as json_format
from pathlib import Path
from typing import Any

from ffp.console import printable
from ffp.sensor.report import Status
from host.output.screen_file import require_screen_file, save_screen
from host.output.text import tell
from host.sensor.reading import ADVICE, NORMAL, Reading
from host.sensor.sensor import Sensor

_ROW = "{:>6} {:>5} {:>5} {:>6} {:>6}  {:<15} {:>5} {:>10} {:>6} {:>10}"
_HEADINGS = ("frame", "x", "y", "width", "height", "expression", "score", "confidence", "facing", "latency ms")


def run(json: bool = False, screen: Path | None = None, **options: Any) -> int:
    """The status is 1 unless the last reading was a result or said standby."""
    status, headed = Status.OK.word, json
    if screen:
        require_screen_file(screen)
    with Sensor(video=bool(screen), **options) as sensor:
        for reading in sensor:
            if reading["status"] not in (status, Status.OK.word):
                tell(f"{reading['status']}: {ADVICE.get(reading['status'], 'this release does not know that status')}")
            status = reading["status"]
            if json:
                print(json_format.dumps(reading), flush=True)
            elif status == Status.OK.word:
                rows = _rows(reading) if headed else [_ROW.format(*_HEADINGS), *_rows(reading)]
                print("\n".join(map(printable, rows)), flush=True)
                headed = True
        if screen:
            save_screen(screen, sensor.screen())
    return int(status not in NORMAL)


def _rows(reading: Reading) -> list[str]:
    frame, latency = reading["frame"], "-" if reading["latency_ms"] is None else f"{reading['latency_ms']:.1f}"
    rows = [
        (*it["box"], it["emotion"], f"{it['score']:.2f}", f"{it['confidence']:.2f}", "yes" if it["facing"] else "no")
        for it in reading["faces"]
    ]
    return [_ROW.format(frame, *row, latency) for row in rows or [(*"----", "no face", *"---")]]
