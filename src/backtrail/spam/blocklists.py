"""Lists of spam hosts: hosts files, plain lists, tables, and adblock and dnsmasq rules."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from backtrail.errors import BacktrailError
from backtrail.page.urls import host_of
from backtrail.store.digests import short_hash

_NAME = r"((?:[\w-]{1,63}+\.){1,20}[\w-]{1,63}+)\.?"
_PLAIN = re.compile(rf"(?:https?://|\*?\.)?{_NAME}(?::\d+)?/?", re.IGNORECASE)
# A rule for a path, or only for scripts or third parties, does not say that the site is spam.
_ADBLOCK = re.compile(rf"(@@)?\|\|{_NAME}(?:\^\|?|/)?(?:\$(?:(?:all|doc|document|important),?)+)?")
_DNSMASQ = re.compile(rf"(?:address|local|server)=/{_NAME}/(?:0\.0\.0\.0|127\.0\.0\.1|::)?")
_ASCII_NAME = re.compile(r"[a-z0-9_.-]+\.[a-z][a-z0-9-]+")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|!).*|^; .*|(?<![#@?$%])#(?![@?$%]*#).*")
_INVISIBLE = re.compile("[\ufeff\u200b\u2060\x1a]")
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+")
_COLUMN = re.compile(r"(?:domain|host|site|website|url)[ _]?(?:name)?s?", re.IGNORECASE)
_BETWEEN_CELLS = re.compile(r"[,;\t]|(?<=\w) (?: ++(?![,;])|[-–(])")
_QUOTED = re.compile(r'"[^"]*"')
_ADDRESS = re.compile(r"\d+(?:\.\d+){3}|[\da-f]*:[\da-f:]*")
_QUOTES = " \xa0\"'\u2018\u2019\u201c\u201d"
_NOWHERE = frozenset({"0", "0.0.0.0", "127.0.0.1", "::", "::1", "::0"})
_OWN_NAMES = frozenset({"localhost.localdomain", "0.0.0.0", "127.0.0.1"})


@dataclass(frozen=True, slots=True)
class Blocklist:
    """A named list of spam hosts. They are sorted hashes, so a million take 8 MB in the proxy."""

    name: str
    listed: "array[int]"
    excepted: "array[int]"

    def verdict_on(self, host: str) -> bool | None:
        """Whether the list calls exactly this host spam; None if it does not name it."""
        key = short_hash(host)
        return False if _holds(self.excepted, key) else _holds(self.listed, key) or None


def read_blocklist(name: str, text: str) -> tuple[Blocklist, int]:
    """Parse a blocklist. Also returns how many of its lines name no whole host."""
    listed: set[str] = set()
    excepted: set[str] = set()
    passed_over = 0
    for is_exception, hosts in _entries(text):
        (excepted if is_exception else listed).update(hosts)
        passed_over += not hosts
    if not listed - excepted:
        raise BacktrailError(
            f"{name} lists no hosts. "
            "A line is like `spam.example`, `0.0.0.0 spam.example` or `||spam.example^`."
        )
    return Blocklist(name, _hashed(listed - excepted), _hashed(excepted)), passed_over


def _entries(text: str) -> Iterator[tuple[bool, list[str]]]:
    """For each line with content: whether it is an exception, and the hosts that it names."""
    column, has_begun = None, False
    for raw in _INVISIBLE.sub("", text).splitlines():
        line = _COMMENT.sub("", raw).strip(" \xa0")
        if not line.strip(",;\t") or line.startswith("["):
            continue
        if rule := _ADBLOCK.fullmatch(line.strip()):
            hosts = _hosts([rule[2]])
        elif "#" in line or "$" in line:  # hides part of a page, or has options
            hosts = []
        else:
            cells = _cells(line)
            if not has_begun and (headings := list(filter(_COLUMN.fullmatch, cells))):
                column = cells.index(headings[0])
                continue
            hosts = _hosts(_names(line, cells if column is None else cells[column : column + 1]))
        has_begun = has_begun or bool(hosts)
        yield bool(rule and rule[1]), hosts


def _cells(line: str) -> list[str]:
    """Split a line into cells. Only a cell of one word matters, so quoted separators can go."""
    line = _QUOTED.sub(lambda quoted: re.sub(r"[,;\s]+", " ", quoted[0]), line)
    return [cell.strip(_QUOTES) for cell in _BETWEEN_CELLS.split(line)]


def _names(line: str, cells: list[str]) -> list[str]:
    first, *others = [word.strip(_QUOTES) for word in re.split(r"[\s,;]+", line.strip())]
    if first in _NOWHERE:
        cells = others
    elif _ADDRESS.fullmatch(first) and others:
        return []  # a hosts file's entry for a real machine
    elif rule := _DNSMASQ.fullmatch(line):
        return [rule[1]]
    elif len(cells) == 1 and all(map(_PLAIN.fullmatch, cells[0].split())):
        cells = cells[0].split()
    return [found[1] for cell in cells if (found := _PLAIN.fullmatch(_BULLET.sub("", cell)))]


def _hosts(names: list[str]) -> list[str]:
    lowered = map(str.lower, names)
    hosts = (name if _ASCII_NAME.fullmatch(name) else _in_ascii(name) for name in lowered)
    return [host for host in hosts if host and host not in _OWN_NAMES]


def _in_ascii(name: str) -> str:
    host = host_of(f"http://{name}/")
    is_number = host.replace(".", "").isdigit()
    return "" if is_number and host != name else host  # a browser takes "1.2" for an address


def _hashed(hosts: Iterable[str]) -> "array[int]":
    return array("q", sorted(map(short_hash, hosts)))


def _holds(hashes: "array[int]", key: int) -> bool:
    position = bisect_left(hashes, key)
    return position < len(hashes) and hashes[position] == key
