"""MHTML: a page and its resources as the parts of one MIME message."""

import email
import hashlib
import re
from dataclasses import replace
from datetime import datetime
from email.errors import CloseBoundaryNotFoundDefect
from email.message import Message
from email.utils import parsedate_to_datetime

from backtrail.capture.importers.files import File
from backtrail.capture.importers.items import Items
from backtrail.capture.importers.messages import checked_time
from backtrail.capture.importers.saved import made_up_address, saved_exchange
from backtrail.page.urls import resolve
from backtrail.store.problem import Problem

# Names for a part that mean nothing outside the file.
_LOCAL_REFERENCE = re.compile(rb"""(?:cid|file):[^\s"'<>)]+""")


def read_mhtml(file: File, data: bytes) -> Items:
    try:
        message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip())
        parts = [part for part in message.walk() if not part.is_multipart()]
    except RecursionError:
        parts = []
    root = next((part for part in parts if part.get_content_type() == "text/html"), None)
    if root is None:
        yield Problem(file.label, "It is a MIME message, but holds no web page.")
        return
    parts.remove(root)
    page = resolve(_location(root)) or made_up_address(file.name, data)
    addresses = [_address(part, number, page) for number, part in enumerate(parts)]
    by_reference = {
        reference.encode(): address.encode()
        for part, address in zip(parts, addresses, strict=True)
        for reference in (_location(part), f"cid:{_header(part, 'Content-ID').strip('<>')}")
    }
    time = _date(message) or file.modified
    exchanges = [saved_exchange(page, time, _content_type(root), _body(root, by_reference))]
    exchanges += [
        saved_exchange(address, time, _content_type(part), _body(part, by_reference), page)
        for part, address in zip(parts, addresses, strict=True)
    ]
    is_cut_off = any(isinstance(found, CloseBoundaryNotFoundDefect) for found in message.defects)
    yield from exchanges[:-1]
    yield replace(exchanges[-1], truncated="unspecified" if is_cut_off else "")
    if is_cut_off:
        yield Problem(file.label, "It is cut off; its last part is incomplete.", len(data))


def _address(part: Message, number: int, page: str) -> str:
    """A part's address. Inline styles and frames have none, and get one beside the page."""
    address = resolve(_location(part), page)
    if address and address != page.partition("#")[0]:
        return address
    digest = hashlib.sha256(f"{number} {page}".encode()).hexdigest()[:12]
    return resolve(f"mhtml-part-{digest}", page) or page


def _body(part: Message, addresses: dict[bytes, bytes]) -> bytes:
    body = part.get_payload(decode=True)
    if not isinstance(body, bytes):
        return b""
    if part.get_content_maintype() != "text":
        return body
    return _LOCAL_REFERENCE.sub(lambda found: addresses.get(found[0], found[0]), body)


def _content_type(part: Message) -> str:
    charset = part.get_content_charset()
    return part.get_content_type() + (f"; charset={charset}" if charset else "")


def _location(part: Message) -> str:
    return _header(part, "Content-Location")


def _header(part: Message, name: str) -> str:
    value = next((str(v) for key, v in part.raw_items() if key.lower() == name.lower()), "")
    text = value.encode(errors="surrogateescape").decode(errors="replace")
    return re.sub(r" *\r?\n\s*", "", text).strip()


def _date(message: Message) -> datetime | None:
    try:
        return checked_time(parsedate_to_datetime(_header(message, "Date")))
    except (ValueError, OverflowError):
        return None
