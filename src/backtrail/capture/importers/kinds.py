"""Tells a file's format from its first bytes."""

import json
import re
from enum import Enum, auto

from backtrail.capture.importers.bookmarks import BOOKMARKS_START, pocket_header
from backtrail.capture.importers.saved import HTML_START
from backtrail.store.warc_reader import WARC_START

SNIFFED_BYTES = 8192

_HAR_START = re.compile(r'\s*\{\s*"log"\s*:\s*\{')
_MHTML_START = re.compile(
    r"\s*(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?content-type:\s*multipart/related", re.IGNORECASE
)


class Kind(Enum):
    WARC = auto()
    ARC = auto()
    ZIP = auto()
    HAR = auto()
    MHTML = auto()
    HTML = auto()
    PDF = auto()
    SQLITE = auto()
    BOOKMARKS = auto()
    POCKET = auto()


_MAGIC = {
    b"filedesc:": Kind.ARC,
    b"PK\3\4": Kind.ZIP,
    b"%PDF-": Kind.PDF,
    b"SQLite format 3\0": Kind.SQLITE,
}
_OPENINGS = {_HAR_START: Kind.HAR, _MHTML_START: Kind.MHTML, BOOKMARKS_START: Kind.BOOKMARKS}


def kind_of(start: bytes, name: str) -> Kind | None:
    """Only HTML without its usual opening must also be named as such."""
    if WARC_START.match(start):
        return Kind.WARC
    for magic, kind in _MAGIC.items():
        if start.startswith(magic):
            return kind
    text = start.decode(json.detect_encoding(start), errors="replace")
    for pattern, kind in _OPENINGS.items():
        if pattern.match(text):
            return kind
    name = name.lower()
    if HTML_START.match(text) or (name.endswith((".html", ".htm", ".xhtml")) and "<" in text):
        # A server's error page, saved under the name of the archive that was asked for, is no page.
        return None if is_archive_name(name) else Kind.HTML
    return Kind.POCKET if pocket_header(text) else None


def is_archive_name(name: str) -> bool:
    return bool(re.search(r"\.(warc|arc|wacz|har)(\.(gz|zst|lz4|open))*$", name.lower()))
