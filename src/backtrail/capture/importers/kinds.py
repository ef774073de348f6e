"""Tells a file's format from its first bytes."""

import json
import re
from enum import Enum, auto

from backtrail.capture.importers.exports.documents import find_json_tool
from backtrail.capture.importers.exports.markup import find_markup_tool
from backtrail.capture.importers.exports.tables import find_header
from backtrail.capture.importers.saved import HTML_START
from backtrail.store.warc_reader import WARC_START

SNIFFED_BYTES = 2**15

_HAR_START = re.compile(r'\s*\{\s*"log"\s*:\s*\{')
_MHTML_START = re.compile(
    r"\s*(?:[\w-]+:.*\n(?:[ \t].*\n)*+)*?content-type:\s*multipart/related", re.IGNORECASE
)
_SELF_EXTRACTING = re.compile(rb"<html\b[^<>]{0,500}\sdata-sfz\b")  # SingleFile's zip in a page


class Kind(Enum):
    WARC = auto()
    ARC = auto()
    ZIP = auto()
    TAR = auto()
    HAR = auto()
    MHTML = auto()
    WEBARCHIVE = auto()
    HTML = auto()
    PDF = auto()
    SQLITE = auto()
    MOZLZ4 = auto()
    JSON = auto()
    MARKUP = auto()
    TABLE = auto()  # the export of a tool that is known
    OTHER_TABLE = auto()  # with addresses, titles and times
    PASSWORDS = auto()
    ACTIVITY_PAGE = auto()  # Google's My Activity, with its dates in the user's language


_MAGIC = {
    b"filedesc:": Kind.ARC,
    b"PK\3\4": Kind.ZIP,
    b"%PDF-": Kind.PDF,
    b"SQLite format 3\0": Kind.SQLITE,
    b"mozLz40\0": Kind.MOZLZ4,
}


def kind_of(start: bytes, name: str) -> Kind | None:
    """A file's format, from its first bytes.

    The name counts only where those are ambiguous, as in a fragment of HTML.
    """
    name = name.lower()
    if WARC_START.match(start):
        return Kind.WARC
    if start[257:262] == b"ustar":
        return Kind.TAR
    if _SELF_EXTRACTING.search(start) or (start[:4] == b"\x89PNG" and name.endswith(".html")):
        return Kind.ZIP
    for magic, kind in _MAGIC.items():
        if start.startswith(magic):
            return kind
    if start.startswith((b"bplist00", b"<?xml")) and b"WebMainResource" in start:
        return Kind.WEBARCHIVE
    return _kind_of_text(decoded_start(start), name)


def decoded_start(start: bytes) -> str:
    return start.decode(json.detect_encoding(start), errors="replace")


def is_archive_name(name: str) -> bool:
    pattern = r"\.(warc|arc|wacz|har|webarchive)(\.(gz|zst|lz4|open))*$"
    return bool(re.search(pattern, name.lower()))


def _kind_of_text(text: str, name: str) -> Kind | None:
    if _HAR_START.match(text):
        return Kind.HAR
    if _MHTML_START.match(text):
        return Kind.MHTML
    if find_markup_tool(text):
        return Kind.MARKUP
    if HTML_START.match(text) or (name.endswith((".html", ".htm", ".xhtml")) and "<" in text):
        if re.search(r"<title>My Activity( History)?</title>", text):
            return Kind.ACTIVITY_PAGE
        # A server's error page, saved under the name of the archive that was asked for, is no page.
        return None if is_archive_name(name) else Kind.HTML
    if find_json_tool(text):
        return Kind.JSON
    if (header := find_header(text)) is None:
        return None
    if "password" in header.names:  # as in Safari's export, beside its history
        return Kind.PASSWORDS
    return Kind.TABLE if header.known_tool else Kind.OTHER_TABLE if header.tool else None
