"""Parses a cascade file's XML in bounded time and memory, whatever the file holds."""

import codecs
import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ffp.errors import FfpError

MAX_FILE_BYTES = 32 << 20
MAX_ELEMENTS = 1 << 20  # the old layout takes 12 of them for a stump
MAX_TAGS = 1 << 12
MAX_ATTRIBUTES = 1 << 16
MAX_DEPTH = 32
MAX_TEXT = 1 << 16

_COMMENT = re.compile(rb"<!--(.*?)(?:-->|\Z)", re.DOTALL)


class _Reader:
    def __init__(self) -> None:
        self.builder = TreeBuilder()
        self.tags: set[str] = set()
        self.opened = self.depth = 0

    def _require_room(self) -> None:
        if self.opened > MAX_ELEMENTS:
            raise FfpError(f"a cascade file may hold at most {MAX_ELEMENTS:,} elements")
        if len(self.tags) > MAX_TAGS:
            raise FfpError(f"a cascade file may hold at most {MAX_TAGS:,} kinds of element")
        if self.depth > MAX_DEPTH:
            raise FfpError(f"a cascade file's elements may be at most {MAX_DEPTH} deep")

    def start(self, tag: str, _: dict[str, str]) -> None:
        self.opened += 1
        self.depth += 1
        self.tags.add(tag)
        self._require_room()
        self.builder.start(tag, {})

    def end(self, tag: str) -> None:
        self.depth -= 1
        if len(self.builder.end(tag).text or "") > MAX_TEXT:
            raise FfpError(f"an element may hold at most {MAX_TEXT:,} characters")

    def doctype(self, *_: object) -> None:
        raise FfpError("it has a DOCTYPE, whose entities could expand without limit")


def _split_off_comments(content: bytes) -> tuple[bytes, str]:
    """The markup, and the text of the comments above the cascade's element, where the licence is.

    OpenCV lets a comment hold anything, and published files have rows of dashes and Latin-1 names, which XML forbids.
    """
    if content.count(b"<!--") > MAX_ELEMENTS:
        raise FfpError(f"a cascade file may hold at most {MAX_ELEMENTS:,} comments")
    first, *rest = _COMMENT.split(content)
    markup, notices, opened = [first], [], 0
    for comment, after in zip(rest[::2], rest[1::2], strict=True):
        opened += markup[-1].count(b"<") - markup[-1].count(b"<?")
        if comment and opened < 2:
            notices.append(comment.replace(b"\r\n", b"\n").strip(b"\n"))
        markup.append(b"\n" * comment.count(b"\n") + after)  # an error still names the file's own line
    return b"".join(markup).lstrip(), b"\n".join(notices).decode(errors="backslashreplace")


def parse_elements(content: bytes) -> tuple[Element, str]:
    """The root element and the licence notice."""
    if len(content) > MAX_FILE_BYTES:
        raise FfpError(f"a cascade file may hold at most {MAX_FILE_BYTES >> 20} MiB")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", errors="replace").encode()
    markup, notice = _split_off_comments(content.removeprefix(codecs.BOM_UTF8))
    if markup.count(b"=") > MAX_ATTRIBUTES:  # expat gathers all of a tag's attributes before it reports the tag
        raise FfpError(f"it is no cascade file: it has more than {MAX_ATTRIBUTES:,} attributes or other '=' signs")
    # ElementTree's own parser reads on after a handler has refused the file; this one stops.
    reader, parser = _Reader(), expat.ParserCreate("utf-8")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.StartDoctypeDeclHandler = reader.doctype
    parser.CharacterDataHandler = reader.builder.data
    try:
        parser.Parse(markup, True)
    except expat.ExpatError as error:
        raise FfpError(f"it is not well-formed XML ({error!s:.100})") from None
    return reader.builder.close(), notice
