"""Single documents: a page saved by a browser, with its folder of resources, or a PDF."""

import hashlib
import mimetypes
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from html import unescape
from itertools import islice
from pathlib import Path
from unicodedata import normalize
from urllib.parse import quote, unquote

from backtrail.page.text import decode_text
from backtrail.page.urls import resolve
from backtrail.store.exchange import MAX_BODY_BYTES, Exchange, Headers, Source

MADE_UP_ORIGIN = "https://saved.invalid"

# What browsers append to a page's name for the folder beside it, by their language.
_FOLDER_SUFFIX = (
    r"[_.-](?:files|Dateien|fichiers|archivos|file|arquivos|ficheiros|bestanden|pliki|filer"
    r"|soubory|tiedostot|elemei|dosyalar)"
)
RESOURCE_FOLDER = re.compile(f".+{_FOLDER_SUFFIX}")
HTML_START = re.compile(
    r"(\s|<\?xml[^>]*>|<!--.*?-->)*+<(!doctype\s+html|html|head|body|meta|title)\b",
    re.IGNORECASE | re.DOTALL,
)

_SAVED_FROM = re.compile(
    r"<!--\s*(?:saved from url=\(\d+\)|Page saved with SingleFile\s+url:\s*)(\S+?)(?:\s|-->)"
)
_CANONICAL = re.compile(r"""<link\s[^<>]*\brel=["']?canonical\b[^<>]*>""", re.IGNORECASE)
_HREF = re.compile(r"""\bhref=["']?([^"'\s>]+)""", re.IGNORECASE)
_DESTINATIONS = {"text/html": "iframe", "text/css": "style", "text/javascript": "script"}
_TYPES = mimetypes.MimeTypes().types_map[True] | {  # Python's own table, alike on every machine
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".webp": "image/webp",
}


def read_document(path: Path, body: bytes, media_type: str) -> Iterator[Exchange]:
    time = saved_at(path)
    html = decode_text(body, media_type) if media_type == "text/html" else ""
    url = _original_address(html) or made_up_address(path.name, body)
    yield saved_exchange(url, time, media_type, body)
    for folder in resource_folders(path, html):
        for file in sorted(folder.rglob("*")):
            # A link could lead anywhere on this disk.
            if file.is_file() and file.resolve().is_relative_to(folder.resolve()):
                with file.open("rb") as opened:
                    content = opened.read(MAX_BODY_BYTES + 1)
                address = resolve(_reference(file.relative_to(path.parent)), url) or url
                yield saved_exchange(address, time, _type_of(file, content), content, page=url)


def resource_folders(page: Path, html: str) -> list[Path]:
    """The folders beside a saved page that it takes its resources from."""
    mentions = islice(re.finditer(f"{_FOLDER_SUFFIX}(?=/)", html), 500)
    texts = {unquote(unescape(html[max(m.start() - 2000, 0) : m.end()])) for m in mentions}
    siblings = sorted(page.parent.iterdir()) if texts else []
    folders = (p for p in siblings if RESOURCE_FOLDER.fullmatch(p.name) and not p.is_symlink())
    return [p for p in folders if any(text.endswith(_names_of(p)) for text in texts) and p.is_dir()]


def _reference(relative: Path) -> str:
    """Escaped no more than a browser would, since an escaped `&` or `,` is another address."""
    name = normalize("NFC", relative.as_posix())
    return "./" + quote(name, safe="/!$&'()*+,;=:@", errors="replace")


def _names_of(folder: Path) -> tuple[str, str]:
    """Copying from a Mac decomposes the accents in a name."""
    return folder.name, normalize("NFC", folder.name)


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
    """For a file that does not say where it came from: the same wherever the file is moved."""
    digest = hashlib.sha256(content).hexdigest()[:12]
    return f"{MADE_UP_ORIGIN}/{digest}/{quote(name, safe='', errors='replace')}"


def saved_at(path: Path) -> datetime:
    return datetime.fromtimestamp(int(path.stat().st_mtime), UTC)


def _original_address(html: str) -> str | None:
    if (comment := _SAVED_FROM.search(html, 0, 4096)) and (url := resolve(comment[1])):
        return url
    link = _CANONICAL.search(html)
    href = link and _HREF.search(link[0])
    return resolve(unescape(href[1])) if href else None


def _type_of(file: Path, content: bytes) -> str:
    # Chromium saves app.js as app.js.download, and a stylesheet such as /css?family=… as css.
    for suffix in reversed(file.suffixes):
        if found := _TYPES.get(suffix.lower()):
            return found
    start = content[:1024].decode("latin-1")
    if HTML_START.match(start):
        return "text/html"
    is_css = re.match(r"\s*(/\*|@[a-z]|[\w.#:*][^{}()=\0]*\{)", start)
    return "text/css" if is_css else "application/octet-stream"
