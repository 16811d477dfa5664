"""A line for each input, for the commands whose answer is one emotion a file."""

import json
from typing import Any

from ffp.console import printable
from host.output.text import JsonLines, tell


class Printer:
    def __init__(self, as_json: bool) -> None:
        self.as_json, self.status = as_json, 0

    def result(self, source: str, summary: str, **fields: Any) -> None:
        print(
            json.dumps({"source": source, **fields}) if self.as_json else printable(f"{source}  {summary}"), flush=True
        )

    def failure(self, source: str, error: object) -> None:
        self.status = 1
        if self.as_json:
            JsonLines().failure(source, str(error))
        else:
            tell(error)
