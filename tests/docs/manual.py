"""The manual's pages, read as Markdown. docs/contributing.md describes the marks on their code blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

RUNNABLE = ("sh", "python")
SHOWN_ONLY = ("text", "json", "csv", "toml", "verilog", "cpp")
_MARK = re.compile(r"quick|slow|skip: \S.*")
_COMMAND = re.compile(r"(ffp|python|pip|make|pytest) ")


class MarkError(Exception):
    pass


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    content: str
    steps: tuple[tuple[str, str], ...] = ()  # a mark, and a command or a whole program
    saved_as: str = ""

    def marked(self, *marks):
        return [step for mark, step in self.steps if mark in marks]


def _block(place, info, content):
    language, _, marks = info.strip().partition(" ")
    if language not in RUNNABLE + SHOWN_ONLY:
        raise MarkError(f"{place}: a block's language must be one of {', '.join(RUNNABLE + SHOWN_ONLY)}")
    if marks.startswith("save: "):
        return Block(place, language, content, saved_as=marks.removeprefix("save: "))
    if language in SHOWN_ONLY:
        if marks or _COMMAND.match(content):
            raise MarkError(f"{place}: a {language} block holds no commands, and takes only `save: FILE`")
        return Block(place, language, content)
    lines = content.replace("\\\n", " ").splitlines()
    steps = [line for line in lines if line.strip() and not line.startswith("#")] if language == "sh" else [content]
    marks = [mark.strip() for mark in marks.split("|")]
    if not all(map(_MARK.fullmatch, marks)) or len(marks) not in (1, len(steps)):
        raise MarkError(f"{place}: give `quick`, `slow` or `skip: REASON`, once or for each command with | between")
    return Block(place, language, content, tuple(zip(marks * len(steps), steps, strict=False)))


class Page:
    def __init__(self, path):
        self.path = path
        self.tokens = MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8"))
        self._spans = [span for token in self.tokens for span in token.children or ()]

    def blocks(self):
        code = (token for token in self.tokens if token.type in ("fence", "code_block"))
        return [_block(f"{self.path.name}:{token.map[0] + 1}", token.info, token.content) for token in code]

    def inline_code(self):
        return [span.content for span in self._spans if span.type == "code_inline"]

    def links(self):
        return [
            span.attrs.get("href") or span.attrs["src"] for span in self._spans if span.type in ("link_open", "image")
        ]

    def anchors(self):
        """As GitHub makes them from the headings."""
        slugs, anchors = [], set()
        for opening, heading in zip(self.tokens, self.tokens[1:], strict=False):
            if opening.type == "heading_open":
                words = "".join(span.content for span in heading.children)
                slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
                anchors.add(f"{slug}-{slugs.count(slug)}" if slug in slugs else slug)
                slugs.append(slug)
        return anchors
