"""Points a PDF's links at the archive. A browser's PDF viewer follows them whatever headers say."""

from collections.abc import Iterator
from io import BytesIO
from urllib.parse import quote

from pypdf import PdfReader, PdfWriter
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, PdfObject, TextStringObject

from backtrail.page.urls import resolve

_MOST_OBJECTS = 1_000_000


def with_archived_links(body: bytes, url: str, follow_url: str) -> bytes:
    """The PDF at `url`, with each web link leading to `follow_url` followed by its old address.

    The change is appended, so all that it draws stays as it was.
    """
    try:
        reader = PdfReader(BytesIO(body))
        if not any(_link_actions(reader.root_object)):
            return body
        writer = PdfWriter(reader, incremental=not reader.is_encrypted)
        for action in _link_actions(writer.root_object):
            written = action["/URI"]
            reference = written.decode(errors="replace") if isinstance(written, bytes) else written
            if target := resolve(str(reference), url):
                action[NameObject("/URI")] = TextStringObject(follow_url + quote(target, safe=""))
        changed = BytesIO()
        writer.write(changed)
    except Exception:  # pypdf raises all kinds on damaged files, which a browser may still show
        return body
    return changed.getvalue()


def _link_actions(root: PdfObject) -> Iterator[DictionaryObject]:
    """The URI actions of annotations, bookmarks and anything else."""
    pending: list[PdfObject | None] = [root]
    seen: set[int] = set()
    while pending and len(seen) < _MOST_OBJECTS:
        reference = pending.pop()
        found = None if reference is None else reference.get_object()
        if id(found) in seen or not isinstance(found, ArrayObject | DictionaryObject):
            continue
        seen.add(id(found))
        if isinstance(found, ArrayObject):
            pending += found
            continue
        if found.get("/S") == "/URI" and "/URI" in found:
            yield found
        pending += (value for key, value in found.items() if key not in ("/Contents", "/Resources"))
