"""The interest profile: the keywords of followed links summed over time, and phrases for them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from heapq import nlargest
from itertools import groupby
from statistics import geometric_mean

from backtrail.store.database import Database, Row
from backtrail.store.sql import IN_LIST, SECOND, from_micros, listed
from backtrail.trails.method.phrases import Phrase
from backtrail.trails.method.terms import Rarity
from backtrail.ui.hiding import IsHidden

_HALF_LIFE = timedelta(days=30).total_seconds() * SECOND
_RECENT_STEPS = 300
_CANDIDATES = 400  # whose rarity is looked up

_ROWS = f"""SELECT {{columns}}, time FROM followed JOIN {{table}} USING (visit)
            WHERE visit {IN_LIST} AND weight > 0 ORDER BY time DESC, visit"""
_STEPS = "SELECT visit, time, host, source_host FROM followed ORDER BY time DESC LIMIT ?"


@dataclass(frozen=True, slots=True)
class Topics:
    """What a set of steps is about, as weighted terms and as phrases."""

    terms: dict[str, float]  # for comparing texts with
    phrases: list[Phrase]  # for people to read; strongest first


def latest_steps(database: Database, is_hidden: IsHidden) -> tuple[str, ...]:
    return tuple(row["visit"] for row in _steps(database, is_hidden, _RECENT_STEPS))


def steps_by_month(database: Database, is_hidden: IsHidden) -> Iterator[tuple[str, list[str]]]:
    """The visit ids of the steps in each local month, newest first."""
    steps = _steps(database, is_hidden, limit=-1)
    for month, rows in groupby(steps, lambda row: f"{from_micros(row['time']).astimezone():%Y-%m}"):
        yield month, [row["visit"] for row in rows]


def topics_of(database: Database, steps: Sequence[str], rarity: Rarity, *, fade: bool) -> Topics:
    """Sum the steps' keywords and phrases. With `fade`, older steps count less.

    Age counts from the latest step, so a holiday does not empty the profile.
    """
    sql = _ROWS.format(columns="term, weight", table="keywords")
    rows = database.rows(sql, [listed(steps)])
    sums: defaultdict[str, float] = defaultdict(float)
    for term, weight, time in rows:
        sums[term] += weight * 0.5 ** (fade * (rows[0]["time"] - time) / _HALF_LIFE)
    terms = nlargest(_CANDIDATES, sorted(sums), sums.__getitem__)
    rarities = dict(zip(terms, rarity(terms), strict=True))
    # Rarity counts for little here, because a topic is common in the pages of whoever pursues it.
    strengths = {term: sums[term] * math.sqrt(1 + rarities[term]) for term in terms}
    sql = _ROWS.format(columns="terms, text, weight", table="phrases")
    phrases: dict[str, Phrase] = {}
    for key, text, weight, _ in database.rows(sql, [listed(steps)]):
        known = [strengths[term] for term in key.split() if term in strengths]
        if 2 * len(known) > len(key.split()):
            score = weight * geometric_mean(known) * math.sqrt(len(text.split()))
            if key not in phrases or score > phrases[key].weight:
                phrases[key] = Phrase(key, text, score)
    return Topics(
        {term: sums[term] * rarities[term] ** 2 for term in terms},
        sorted(phrases.values(), key=lambda phrase: -phrase.weight),
    )


def distinct(phrases: Iterable[Phrase]) -> Iterator[Phrase]:
    """The phrases, without those that only repeat the words of stronger ones."""
    said: set[str] = set()
    for phrase in phrases:
        if phrase.text not in said and not said.issuperset(terms := phrase.terms.split()):
            said.update(terms, [phrase.text])
            yield phrase


def words_for(database: Database, is_wanted: Callable[[str], bool]) -> list[str]:
    """A readable word for each wanted term among the steps' keywords."""
    terms = filter(is_wanted, database.column("SELECT DISTINCT term FROM keywords"))
    sql = "SELECT min(word) FROM keywords WHERE term = ?"
    return [database.value(sql, [term]) for term in terms]


def _steps(database: Database, is_hidden: IsHidden, limit: int) -> list[Row]:
    rows = database.rows(_STEPS, [limit])
    return [row for row in rows if not (is_hidden(row["host"]) or is_hidden(row["source_host"]))]
