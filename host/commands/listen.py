"""`ffp listen`."""

from collections.abc import Sequence
from typing import Any

from ffp.errors import FfpError
from host.commands.reports import Report
from host.extras import require_extra


def run(recordings: Sequence[str], json: bool = False, **options: Any) -> int:
    require_extra("speech")
    from host.speech.audio import find_recordings
    from host.speech.listener import Listener

    report = Report(json)
    with Listener(**options) as listener:
        for source in find_recordings(recordings):
            if source.error:
                report.failure(source.name, source.error)
                continue
            try:
                heard = listener.listen(source.name)
            except FfpError as error:
                report.failure(source.name, error)
                continue
            emotion = heard["emotion"]
            report.result(source.name, f"{emotion}  {heard['scores'][emotion]:.2f}" if emotion else "no voice", **heard)
    return report.status
