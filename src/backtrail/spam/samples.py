"""Labelled response heads, and the files that they come in."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from backtrail.capture.importers.kinds import SNIFFED_BYTES, is_archive_name, kind_of
from backtrail.capture.importers.reading import read_exchanges
from backtrail.errors import BacktrailError, LimitError, UsageError
from backtrail.ingest.redaction import redact
from backtrail.page.urls import host_of
from backtrail.store.exchange import Exchange, Headers
from backtrail.store.pages import HTML_TYPES, destination

MAX_FILE_BYTES = 128 * 2**20

_MIN_HOSTS = 3
_LABELS = dict.fromkeys(("true", "1", "1.0", "yes", "spam"), True) | dict.fromkeys(
    ("false", "0", "0.0", "no", "ham", "legitimate"), False
)
_FORM = 'A line is like {"host": "a.example", "headers": {"Server": "nginx"}, "spam": true}.'


@dataclass(frozen=True, slots=True)
class Sample:
    """A response's head, labelled as spam or not."""

    host: str
    ip: str
    headers: Headers
    is_spam: bool
    is_own: bool = False  # the user browsed it or vouched for it

    @classmethod
    def of(cls, head: Exchange, is_spam: bool, *, is_own: bool = False) -> "Sample":
        """A sample from a response's head, redacted as the archive's are.

        Otherwise a model would take any cookie for a sign of spam.
        """
        headers = redact(replace(head, body=b"")).response_headers
        return cls(host_of(head.url), head.ip, headers, is_spam, is_own)


def has_enough_hosts(samples: Sequence[Sample]) -> bool:
    """Whether there are enough hosts of both kinds to learn anything from."""
    kinds = ({s.host for s in samples if s.is_spam is kind} for kind in (True, False))
    return min(map(len, kinds)) >= _MIN_HOSTS


def read_samples(path: Path, is_spam: bool | None = None) -> list[Sample]:
    """Read samples from lines of JSON, or from an archive, whose pages all get `is_spam`."""
    with path.open("rb") as file:
        is_archive = is_archive_name(path.name) or kind_of(file.read(SNIFFED_BYTES), path.name)
    if is_archive and is_spam is None:
        raise UsageError(
            f"{path.name} has no labels. `spam train` takes it with --spam or --legitimate."
        )
    samples = list(_archived(path, bool(is_spam)) if is_archive else _listed(path, is_spam))
    if not samples:
        raise BacktrailError(f"{path.name} holds no pages to learn from.")
    return samples


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise LimitError(f"{path.name} is larger than {MAX_FILE_BYTES // 2**20} MiB.")
    return data.decode(json.detect_encoding(data), errors="replace")


def _archived(path: Path, is_spam: bool) -> Iterator[Sample]:
    for item in read_exchanges(path, key=b""):
        if not isinstance(item, Exchange):
            raise BacktrailError(str(item))
        is_page = item.status == 200 and item.media_type in HTML_TYPES and not item.event
        if is_page and destination(item.request_headers) in ("", "document"):
            yield Sample.of(item, is_spam)


def _listed(path: Path, is_spam: bool | None) -> Iterator[Sample]:
    text = read_text(path)
    decoder, position = json.JSONDecoder(), 0
    # Row by row and not line by line, so that an array or indented rows are read as well.
    while position < len(text):
        if text[position] in " \t\r\n,[]\x1a\ufeff":
            position += 1
            continue
        try:
            row, end = decoder.raw_decode(text, position)
            yield _sample(row, is_spam)
        except (ValueError, RecursionError) as error:
            line = len(text[: position + 1].splitlines())
            cause = str(error) if type(error) is ValueError else "it is not JSON"
            raise BacktrailError(f"{path.name}, line {line}: {cause}. {_FORM}") from None
        position = end


def _sample(row: Any, is_spam: bool | None) -> Sample:
    if not isinstance(row, dict):
        raise ValueError("it is not a JSON object")
    row = {key.strip().lower(): value for key, value in row.items()}
    host = row["host"].strip() if isinstance(row.get("host"), str) else ""
    url = host if "://" in host else f"http://{host}/"
    if not host_of(url):
        raise ValueError('"host" is missing or no host name')
    label = _LABELS.get(str(row["spam"]).strip().lower()) if "spam" in row else is_spam
    if label is None:
        raise ValueError('"spam" is neither true nor false')
    if is_spam not in (None, label):
        raise ValueError("its label is not the one given for the whole file")
    headers, ip = Headers(_fields(row.get("headers"))), str(row.get("ip") or "").strip()
    return Sample.of(Exchange(url, datetime.now(UTC), 200, headers, ip=_as_sent(ip)), label)


def _fields(headers: Any) -> Iterator[tuple[str, str]]:
    pairs = list(map(list, headers.items())) if isinstance(headers, dict) else headers
    if not isinstance(pairs, list) or any(not isinstance(p, list) or len(p) != 2 for p in pairs):
        raise ValueError('"headers" is missing or not names with values')
    for name, values in pairs:
        for value in values if isinstance(values, list) else [values]:
            if value is not None:
                yield _as_sent(name).strip(), _as_sent(value)


def _as_sent(value: object) -> str:
    return str(value).encode(errors="replace").decode("latin-1")
