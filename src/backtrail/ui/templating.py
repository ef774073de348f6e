"""The templates, and the filters with which they write times, sizes and addresses."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from typing import Protocol
from urllib.parse import unquote

from jinja2 import ChoiceLoader, Environment, PackageLoader, PrefixLoader, StrictUndefined
from markupsafe import Markup, escape

from backtrail.page.hosts import bracketed
from backtrail.page.urls import resolve
from backtrail.store.digests import short_hash
from backtrail.ui.amounts import counted, format_size
from backtrail.ui.feature import Feature
from backtrail.ui.times import iso

_LONGEST_ADDRESS = 300


def day(time: datetime) -> str:
    """`Today`, `Yesterday`, `Tomorrow` or `3 Mar 2026`, in local time."""
    local = time.astimezone()
    days_ago = (datetime.now().astimezone().date() - local.date()).days
    named = {0: "Today", 1: "Yesterday", -1: "Tomorrow"}
    return named.get(days_ago) or f"{local.day} {local:%b %Y}"


def clock(time: datetime) -> str:
    return f"{time.astimezone():%H:%M}"


def month(name: str) -> str:
    """`Mar 2026` for `2026-03`."""
    return f"{date.fromisoformat(f'{name}-01'):%b %Y}"


def address(url: str) -> str:
    """Shorten and decode an address for display.

    Its host stays in ASCII, so that it cannot pass for another.
    """
    host, slash, path = url.removeprefix("https://").removeprefix("http://").partition("/")
    path = path[:_LONGEST_ADDRESS]
    readable = unquote(path)
    if not readable.isprintable() or "\ufffd" in readable:
        readable = path
    return f"{host}{slash}{readable}" if path else host


class _Marked(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def highlights(self) -> Sequence[tuple[int, int]]: ...


def highlighted(snippet: _Marked) -> Markup:
    parts, done = [], 0
    for start, end in snippet.highlights:
        start = max(start, done)
        parts.append(
            Markup("{}<mark>{}</mark>").format(snippet.text[done:start], snippet.text[start:end])
        )
        done = max(start, end)
    return Markup().join([*parts, escape(snippet.text[done:])])


templates = Environment(
    loader=PackageLoader("backtrail.ui"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {
    "address": address,
    "bracketed": bracketed,
    "clock": clock,
    "counted": counted,
    "day": day,
    "fingerprint": short_hash,
    "highlighted": highlighted,
    "iso": iso,
    "month": month,
    "number": "{:,}".format,
    "size": format_size,
    "web_url": resolve,  # None for what must not become a link, such as javascript:
}


def templates_with(features: Sequence[Feature]) -> Environment:
    """The shared templates, and each feature's under its name."""
    own = {
        each.name: PackageLoader(each.package) for each in features if each.has_folder("templates")
    }
    return templates.overlay(
        loader=ChoiceLoader([PackageLoader("backtrail.ui"), PrefixLoader(own)])
    )


def slots_in(environment: Environment) -> dict[str, list[str]]:
    """The templates that fill each slot."""
    slots = defaultdict(list)
    for name in environment.list_templates():
        if slot := name.partition("/slots/")[2].removesuffix(".html"):
            slots[slot].append(name)
    return dict(slots)
