"""A query's filters, as conditions for the back end."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from backtrail.page.words import has_unspaced, term_of
from backtrail.search.conditions import Between, Condition, Has, HasPhrase, all_of, any_of
from backtrail.search.keys import has_key, is_on
from backtrail.search.query import Phrase, Query
from backtrail.store.sql import EARLIEST, LATEST, to_micros


@dataclass(frozen=True, slots=True)
class VisitFilter:
    """The filters on single visits. Times are in microseconds, both ends included."""

    since: int
    until: int
    labels: frozenset[str]
    excluded_labels: frozenset[str]

    @classmethod
    def of(cls, query: Query, since: datetime | None = None, until: datetime | None = None) -> Self:
        return cls(
            max((to_micros(time) for time in (*query.since, since) if time), default=EARLIEST),
            min((to_micros(time) for time in (*query.until, until) if time), default=LATEST),
            frozenset(query.labels),
            frozenset(query.excluded_labels),
        )

    @property
    def condition(self) -> Condition:
        required = [has_key("label", [label]) for label in sorted(self.labels)]
        if (self.since, self.until) != (EARLIEST, LATEST):
            required.append(Between("times", self.since, self.until))
        return all_of(*required, excluded=(has_key("label", sorted(self.excluded_labels)),))

    def admits(self, time: int, labels: Collection[str]) -> bool:
        return (
            self.since <= time <= self.until
            and self.labels.issubset(labels)
            and self.excluded_labels.isdisjoint(labels)
        )


def page_condition(query: Query, languages: Collection[str]) -> Condition:
    """The query's filters on a page's address, type and text."""
    required, excluded = [], [has_key("filetype", query.excluded_filetypes)]
    if query.filetypes:
        required.append(has_key("filetype", query.filetypes))
    if sites := [is_on(site) for site in query.sites if not site.is_excluded]:
        required.append(any_of(*sites))
    excluded += [is_on(site) for site in query.sites if site.is_excluded]
    for phrase in dict.fromkeys(query.phrases):
        (excluded if phrase.is_excluded else required).append(_in_any_form(phrase, languages))
    return all_of(*required, excluded=tuple(excluded))


def _in_any_form(phrase: Phrase, languages: Iterable[str]) -> Condition:
    literal = HasPhrase(phrase.field, phrase.words)
    if phrase.is_quoted or len(phrase.words) > 1 or has_unspaced(phrase.words[0]):
        return literal
    terms = tuple(term_of(phrase.words[0], language) for language in languages)
    return any_of(literal, Has("title" if phrase.field == "title" else "terms", terms))
