"""The query language. Any text is a query."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from backtrail.errors import UsageError
from backtrail.page.urls import host_of, page_key, typed_url
from backtrail.page.words import words_of
from backtrail.search.enrichments import folded_label
from backtrail.search.filetypes import named_filetype
from backtrail.ui.times import parse_time

MAX_QUERY_LENGTH = 2000
_LONG_CLAUSE = 3  # characters of a script without spaces, or words joined by hyphens
_QUOTES = '"“”„«»「」'
_CLAUSE = re.compile(
    r"(?P<minus>(?<!\S)[-−](?![-−]))?"
    r"(?:(?P<operator>site|title|after|before): ?|(?P<tight>is|tag|filetype|like):)?"
    rf"(?:[{_QUOTES}](?P<quoted>[^{_QUOTES}]*)[{_QUOTES}]|(?P<bare>[^\s{_QUOTES}]+))",
    re.IGNORECASE,
)
_OPERATOR_ALONE = re.compile(
    r"(?<!\S)-?(site|title|after|before|is|tag|filetype|like):\s*$", re.IGNORECASE
)
_NO_WORD = re.compile(r"^https?://(www\.)?|^[vV](?=\d+\.\d)")


@dataclass(frozen=True, slots=True)
class Phrase:
    """Words in a row that a page must have, or must not."""

    field: Literal["words", "title"]
    words: tuple[str, ...]
    is_quoted: bool
    is_excluded: bool


@dataclass(frozen=True, slots=True)
class Site:
    host: str
    path: str
    is_excluded: bool


@dataclass(slots=True)
class Query:
    loose: list[list[str]] = field(default_factory=list)  # the words of each unquoted clause
    phrases: list[Phrase] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # a visit must have all of these
    excluded_labels: list[str] = field(default_factory=list)
    filetypes: list[str] = field(default_factory=list)  # and one of these
    excluded_filetypes: list[str] = field(default_factory=list)
    like: str = ""  # the id of a visit, to find pages that are like it
    since: list[datetime] = field(default_factory=list)
    until: list[datetime] = field(default_factory=list)
    text: str = ""  # what is sought, as typed but without operators
    is_unfinished: bool = False  # whether its last word may be half typed
    notes: list[str] = field(default_factory=list)

    @property
    def required(self) -> list[Phrase]:
        return [phrase for phrase in self.phrases if not phrase.is_excluded]

    @property
    def unfiltered(self) -> "Query":
        return Query(self.loose, self.required, text=self.text, is_unfinished=self.is_unfinished)

    @property
    def is_semantic(self) -> bool:
        """Whether to search by meaning too. One word is more often a name, or half typed."""
        return len(self.loose) > 1 or sum(map(len, self.loose)) > _LONG_CLAUSE

    @property
    def wanted(self) -> list[Sequence[str]]:
        """The words of each clause that asks for some, quoted or not."""
        return [*self.loose, *(phrase.words for phrase in self.required)]


def parse_query(text: str) -> Query:
    query = Query()
    if len(text) > MAX_QUERY_LENGTH:
        query.notes.append(f"Only the first {MAX_QUERY_LENGTH} characters of a query count.")
    text = text[:MAX_QUERY_LENGTH].encode(errors="replace").decode()
    # Input methods for Chinese and Japanese type full-width quotes, colons and dashes.
    text = re.sub("[\uff01-\uff5e]", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = _OPERATOR_ALONE.sub("", text)
    for clause in _CLAUSE.finditer(text):
        operator = (clause["operator"] or clause["tight"] or "").lower()
        value, is_excluded = clause["bare"] or clause["quoted"], bool(clause["minus"])
        try:
            if operator in ("is", "tag"):
                labels = query.excluded_labels if is_excluded else query.labels
                labels.append(folded_label(f"{operator}:{value}"))
            elif operator == "filetype":
                filetypes = query.excluded_filetypes if is_excluded else query.filetypes
                filetypes.append(named_filetype(value))
            elif operator == "like":
                query.like = value
            elif operator == "site":
                query.sites.append(_site(value, is_excluded))
            elif operator in ("after", "before"):
                _add_time(query, value, is_start=(operator == "after") != is_excluded)
            else:
                _add_words(query, clause, value)
        except UsageError as error:
            query.notes.append(f"{error} Ignored {operator}:.")
    return query


def _add_words(query: Query, clause: re.Match[str], value: str) -> None:
    is_excluded, is_quoted = bool(clause["minus"]), clause["bare"] is None
    if not is_excluded:
        query.text = f"{query.text} {value}".strip()
    if not (words := words_of(_NO_WORD.sub("", value))):
        return
    if clause["operator"] or is_excluded or is_quoted:
        where: Literal["words", "title"] = "title" if clause["operator"] else "words"
        query.phrases.append(Phrase(where, tuple(words), is_quoted, is_excluded))
    else:
        query.loose.append(words)
        query.is_unfinished = clause.end() == len(clause.string) and value[-1].isalnum()


def _add_time(query: Query, value: str, *, is_start: bool) -> None:
    time = parse_time(value)
    if is_start:
        query.since.append(time)
    else:
        query.until.append(time - timedelta(microseconds=time.year > 1))


def _site(value: str, is_excluded: bool) -> Site:
    url = typed_url(value.lstrip("*.").rstrip(","))
    return Site(host_of(url), page_key(url).partition("/")[2].rstrip("/"), is_excluded)
