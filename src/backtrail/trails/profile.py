"""The interest profile: the keywords of followed links, summed over time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from heapq import nlargest
from itertools import groupby
from typing import TypeVar

from backtrail.store.database import Database, Row
from backtrail.store.sql import SECOND, from_micros
from backtrail.trails.method.need import Keyword
from backtrail.trails.method.terms import Rarity

T = TypeVar("T")

NEAR_TIE = 0.03  # of a score

_HALF_LIFE = timedelta(days=30).total_seconds() * SECOND
_RECENT_STEPS = 300
_CANDIDATES = 400  # whose rarity is looked up
_KEYWORDS = """SELECT term, word, weight, time FROM ({steps}) JOIN keywords USING (visit)
               WHERE weight > 0 ORDER BY time DESC, visit"""


def current_interests(database: Database, rarity: Rarity) -> list[Keyword]:
    """Age counts from the latest step, so that a holiday does not empty the profile."""
    steps = "SELECT visit, time FROM followed ORDER BY time DESC LIMIT ?"
    rows = database.rows(_KEYWORDS.format(steps=steps), [_RECENT_STEPS])
    return _strongest(rows, rarity, lambda time: 0.5 ** ((rows[0]["time"] - time) / _HALF_LIFE))


def monthly_interests(database: Database, rarity: Rarity) -> Iterator[tuple[str, list[Keyword]]]:
    """Local months, newest first."""
    times = database.column("SELECT time FROM followed ORDER BY time DESC")
    steps = "SELECT visit, time FROM followed WHERE time BETWEEN ? AND ?"
    for month, group in groupby(times, lambda time: f"{from_micros(time).astimezone():%Y-%m}"):
        within = list(group)
        rows = database.rows(_KEYWORDS.format(steps=steps), [within[-1], within[0]])
        yield month, _strongest(rows, rarity, lambda _: 1)


def words_for(database: Database, is_wanted: Callable[[str], bool]) -> list[str]:
    """A word for each wanted term that some step is filed under."""
    terms = filter(is_wanted, database.column("SELECT DISTINCT term FROM keywords"))
    sql = "SELECT min(word) FROM keywords WHERE term = ?"
    return [database.value(sql, [term]) for term in terms]


def near_ties(ranked: Sequence[T], score: Callable[[T], float]) -> Iterator[list[T]]:
    """Runs in which nothing scores clearly less than the first."""
    run: list[T] = []
    for item in ranked:
        if run and not (1 - NEAR_TIE) * score(run[0]) < score(item) <= score(run[0]):
            yield run
            run = []
        run.append(item)
    if run:
        yield run


def _strongest(rows: list[Row], rarity: Rarity, fading: Callable[[int], float]) -> list[Keyword]:
    sums: defaultdict[str, float] = defaultdict(float)
    words: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for term, word, weight, time in rows:
        sums[term] += weight * fading(time)
        words[term][word] += 1
    terms = nlargest(_CANDIDATES, sorted(sums), sums.__getitem__)
    keywords = (
        Keyword(term, words[term].most_common(1)[0][0], sums[term] * rare**2)
        for term, rare in zip(terms, rarity(terms), strict=True)
    )
    return sorted(keywords, key=lambda keyword: -keyword.weight)
