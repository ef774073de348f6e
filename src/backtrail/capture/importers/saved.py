"""Single documents: a page saved by a browser, with its folder of resources, or a PDF."""

import hashlib
import mimetypes
import re
from collections.abc import Iterable
from datetime import datetime
from html import unescape
from itertools import islice
from pathlib import PurePosixPath
from unicodedata import normalize
from urllib.parse import quote, unquote

from backtrail.capture.importers.dates import parse_time
from backtrail.capture.importers.files import NOT_A_FILE, File, Folder
from backtrail.capture.importers.items import Items
from backtrail.errors import BacktrailError
from backtrail.page.text import decode_text
from backtrail.page.urls import resolve
from backtrail.store.exchange import Exchange, Headers, Source
from backtrail.store.problem import Problem

MADE_UP_ORIGIN = "https://saved.invalid"

# What browsers append to a page's name for the folder beside it, by their language.
_FOLDER_SUFFIX = (
    r"[_.-](?:files|Dateien|fichiers|archivos|file|arquivos|ficheiros|bestanden|pliki|filer"
    r"|soubory|tiedostot|elemei|dosyalar)"
)
_RESOURCE_FOLDER = re.compile(f".+{_FOLDER_SUFFIX}")
HTML_START = re.compile(
    r"(\s|<\?xml[^>]*>|<!--.*?-->)*+<(!doctype\s+html|html|head|body|meta|title)\b",
    re.IGNORECASE | re.DOTALL,
)

_SAVED_FROM = re.compile(
    r"<!--\s*(?:saved from url=\(\d+\)|Page saved with SingleFile\s+url:\s*)(\S+?)(?:\s|-->)"
)
_SAVED_DATE = re.compile(r"Page saved with SingleFile\s+url:\s*\S++\s+saved date:\s*([^\r\n(]+)")
_COMMENT_LENGTH = 8192
_CANONICAL = re.compile(r"""<link\s[^<>]*\brel=["']?canonical\b[^<>]*>""", re.IGNORECASE)
_HREF = re.compile(r"""\bhref=["']?([^"'\s>]+)""", re.IGNORECASE)
_DESTINATIONS = {"text/html": "iframe", "text/css": "style", "text/javascript": "script"}
_TYPES = mimetypes.MimeTypes().types_map[True] | {  # Python's own table, alike on every machine
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".webp": "image/webp",
}


def read_saved(file: File, body: bytes, media_type: str) -> Items:
    html = decode_text(body, media_type) if media_type == "text/html" else ""
    url = _original_address(html) or made_up_address(file.name, body)
    date = _SAVED_DATE.search(html, 0, _COMMENT_LENGTH)
    time = (date and parse_time(date[1])) or file.modified
    yield saved_exchange(url, time, media_type, body)
    for name, folder in _resource_folders(file, html):
        parts = ((f"{name}/{path}", part) for path, part in folder.all_files())
        yield from read_resources(parts, url, time)


def read_resources(parts: Iterable[tuple[str, File]], page: str, time: datetime) -> Items:
    """Read a saved page's files, each at the address where the page will ask for it."""
    for path, part in parts:
        if part.is_link:  # it could lead anywhere on this disk
            yield from part.skip(NOT_A_FILE)
            continue
        try:
            content = part.take()
        except BacktrailError as error:
            yield Problem(part.folder.label, str(error))
            continue
        address = resolve(_reference(path), page) or page
        yield saved_exchange(address, time, _type_of(part.name, content), content, page)


def _resource_folders(page: File, html: str) -> list[tuple[str, Folder]]:
    """The folders beside a saved page that it takes its resources from, with their names."""
    mentions = islice(re.finditer(f"{_FOLDER_SUFFIX}(?=/)", html), 500)
    texts = {unquote(unescape(html[max(m.start() - 2000, 0) : m.end()])) for m in mentions}
    return [
        (name, folder)
        for name, folder in (page.folder.listing.folders.items() if texts else ())
        if _RESOURCE_FOLDER.fullmatch(name)
        and any(text.endswith(_spellings(name)) for text in texts)
    ]


def _reference(path: str) -> str:
    """A file's path as a relative URL.

    It is escaped no more than a browser would, since an escaped `&` or `,` is another address.
    """
    name = normalize("NFC", path)
    return "./" + quote(name, safe="/!$&'()*+,;=:@", errors="replace")


def _spellings(name: str) -> tuple[str, str]:
    """A name as it is and in NFC, since copying from a Mac decomposes its accents."""
    return name, normalize("NFC", name)


def saved_exchange(
    url: str, time: datetime, content_type: str, body: bytes, page: str = ""
) -> Exchange:
    """A document or, given its `page`, a resource, with the request a browser would have sent."""
    request = [("Sec-Fetch-Dest", "document")]
    if page:
        other = "image" if content_type.startswith("image/") else "empty"
        destination = _DESTINATIONS.get(content_type.partition(";")[0], other)
        request = [("Sec-Fetch-Dest", destination), ("Referer", page.partition("#")[0])]
    return Exchange(
        url=url,
        time=time,
        response_headers=Headers([("Content-Type", content_type)]),
        body=body,
        request_headers=Headers(request),
        source=Source.IMPORTED,
    )


def made_up_address(name: str, content: bytes) -> str:
    """An address for a file that names no origin. It stays the same wherever the file is."""
    digest = hashlib.sha256(content).hexdigest()[:12]
    return f"{MADE_UP_ORIGIN}/{digest}/{quote(name, safe='', errors='replace')}"


def _original_address(html: str) -> str | None:
    if (comment := _SAVED_FROM.search(html, 0, _COMMENT_LENGTH)) and (url := resolve(comment[1])):
        return url
    link = _CANONICAL.search(html)
    href = link and _HREF.search(link[0])
    return resolve(unescape(href[1])) if href else None


def _type_of(name: str, content: bytes) -> str:
    # Chromium saves app.js as app.js.download, and a stylesheet such as /css?family=… as css.
    for suffix in reversed(PurePosixPath(name).suffixes):
        if found := _TYPES.get(suffix.lower()):
            return found
    start = content[:1024].decode("latin-1")
    if HTML_START.match(start):
        return "text/html"
    is_css = re.match(r"\s*(/\*|@[a-z]|[\w.#:*][^{}()=\0]*\{)", start)
    return "text/css" if is_css else "application/octet-stream"
