"""Pieces of a Markdown page."""

import re
from collections.abc import Iterable, Sequence


def code(text: str) -> str:
    """A user's text, as a code span that stays inside one cell of a table."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text).replace("|", r"\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in (header, ["---"] * len(header), *rows))


def _cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)
