"""`ffp waveform`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ffp.errors import FfpError
from ffp.outputs import require_output_file
from host.analyzer import Analyzer
from host.images import read_image
from host.inspection import virtual_board
from host.sample import PHOTO
from sim.board.waveform import WAVEFORM_KIND


def run(
    signals: Sequence[str],
    image: str | Path = PHOTO,
    out: Path | None = None,
    cropped: bool = False,
    trigger: str | None = None,
    start: int = 0,
    clocks: int = 1000,
    **options: Any,
) -> int:
    if options["device"] != "sim":
        raise FfpError("only the virtual board has signals to record: --device must be sim")
    if out:
        require_output_file(out, WAVEFORM_KIND)
    pixels = read_image(image)
    with Analyzer(**options) as analyzer:
        board = virtual_board(analyzer)
        if not out:
            print("\n".join(board.signals(*signals)))
            return 0
        with board.record(*signals, trigger=trigger, start=start, clocks=clocks) as recording:
            analyzer.analyze(pixels, cropped=cropped)
    waveform = recording.waveform
    waveform.save(out)
    span = f"{waveform.clocks:,} clocks from clock {waveform.first_clock:,}"
    early = "; the work ended before the rest" if waveform.clocks < clocks else ""
    print(f"Wrote {out}: {len(waveform.traces):,} signals, for {span}{early}")
    return 0
