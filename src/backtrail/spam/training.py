"""Chooses and trains a model, and finds out whether it may block.

The threshold is an order statistic of the scores of the user's own sites that were held out of
training: the lowest for which the exact binomial (Clopper-Pearson) bound on the share of false
positives is 0.4% or less at 95% confidence. Below 748 such sites no threshold has that.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import betaincinv
from threadpoolctl import threadpool_limits

from backtrail.page.urls import site_of
from backtrail.spam.classifiers import CLASSIFIERS
from backtrail.spam.evaluation import FALSE_POSITIVES, FEATURES, cross_validate, threshold_for
from backtrail.spam.feature_table import Floats, Table
from backtrail.spam.header_features import features_of
from backtrail.spam.models import Model, ModelStats
from backtrail.spam.samples import Sample, has_enough_hosts
from backtrail.store.digests import short_hash

_CONFIDENCE = 0.95
_PAGES_PER_HOST = 10
_MAX_ROWS = 20_000  # of each kind
_LEARNT_FROM = 4  # one own site in so many; the others are held out


def train(samples: Sequence[Sample]) -> Model | None:
    """Train the best classifier, and set its threshold; None with too few samples."""
    own_sites = {site_of(sample.host) for sample in samples if sample.is_own}
    held_out = {site for site in own_sites if short_hash(site) % _LEARNT_FROM}
    if allowed_mistakes(len(held_out)) is None:
        held_out = set()
    # Marked spam on a site that is held out is still spam to learn from.
    known = _subsampled(s for s in samples if s.is_spam or site_of(s.host) not in held_out)
    if not has_enough_hosts(known):
        return None

    table = Table.of(known)
    scores = cross_validate(table)
    thresholds = {name: _flagging_threshold(known, scores[name]) for name in scores}
    name = max(scores, key=lambda name: _recall(table, scores[name], thresholds[name]))
    with threadpool_limits(1):
        scorer = CLASSIFIERS[name](table.best(FEATURES))
    # The final model scores on a scale of its own, and must not flag what it has just been taught.
    taught = np.array(list(map(scorer.score, table.feature_sets())))
    threshold = max(thresholds[name], _flagging_threshold(known, taught))
    spam, legitimate = set(table.hosts[table.labels]), set(table.hosts[~table.labels])
    standing = ModelStats(name, len(spam), len(legitimate), len(own_sites), caught=0)

    if (allowed := allowed_mistakes(len(held_out))) is not None:
        tested = [s for s in samples if s.is_own and site_of(s.host) in held_out]
        worst = _highest_by_site((s, scorer.score(features_of(s.ip, s.headers))) for s in tested)
        threshold = max(0.0, threshold_for(worst, allowed))
        # The bound is that of the rule, which is no less than that of the mistakes it led to.
        standing = replace(
            standing,
            tested=len(worst),
            mistaken=sum(score > threshold for score in worst),
            bound=upper_bound(allowed, len(worst)),
            blocks=True,
        )
    caught = _recall(table, scores[name], threshold)
    return Model(scorer, threshold, replace(standing, caught=caught))


def upper_bound(mistakes: int, trials: int) -> float:
    """The Clopper-Pearson upper bound on the error rate, at 95% confidence."""
    return float(betaincinv(mistakes + 1, trials - mistakes, _CONFIDENCE))


def allowed_mistakes(trials: int) -> int | None:
    """The most mistakes in so many sites that still prove 0.4%; None if the sites are too few."""
    counts = range(int(trials * FALSE_POSITIVES))
    return max((n for n in counts if upper_bound(n, trials) <= FALSE_POSITIVES), default=None)


def _subsampled(samples: Iterable[Sample]) -> list[Sample]:
    """The first samples, up to the limits for each host and for each class."""
    by_host: defaultdict[tuple[bool, str], int] = defaultdict(int)
    kept: dict[bool, list[Sample]] = {True: [], False: []}
    for sample in samples:
        by_host[sample.is_spam, sample.host] += 1
        if by_host[sample.is_spam, sample.host] <= _PAGES_PER_HOST:
            kept[sample.is_spam].append(sample)
    return kept[True][:_MAX_ROWS] + kept[False][:_MAX_ROWS]


def _flagging_threshold(samples: list[Sample], scores: Floats) -> float:
    """The lowest threshold that flags at most 0.4% of legitimate sites, and of the user's own."""
    legitimate = [
        pair for pair in zip(samples, scores.tolist(), strict=True) if not pair[0].is_spam
    ]
    groups = _highest_by_site(legitimate), _highest_by_site(p for p in legitimate if p[0].is_own)
    cuts = [threshold_for(worst, int(len(worst) * FALSE_POSITIVES)) for worst in groups if worst]
    return max(0.0, *cuts)


def _highest_by_site(scored: Iterable[tuple[Sample, float]]) -> list[float]:
    """Each site's highest score. Its hosts share their servers, so they count as one trial."""
    worst: dict[str, float] = {}
    for sample, score in scored:
        site = site_of(sample.host)
        worst[site] = max(score, worst.get(site, score))
    return list(worst.values())


def _recall(table: Table, scores: Floats, threshold: float) -> float:
    """The weighted share of spam that scores above the threshold."""
    spam = table.labels
    return float(np.average(scores[spam] > threshold, weights=table.weights()[spam]))
