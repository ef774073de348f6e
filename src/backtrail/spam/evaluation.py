"""Cross-validation with each host in one fold, and the paper's two tables."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from backtrail.errors import BacktrailError
from backtrail.spam.classifiers import CLASSIFIERS
from backtrail.spam.feature_table import Floats, Table
from backtrail.store.digests import short_hash

FALSE_POSITIVES = 0.004
FEATURES = 1000
FOLDS = 5


class TooFewHostsError(BacktrailError):
    pass


@dataclass(frozen=True, slots=True)
class Performance:
    """A classifier's results, as fractions: a row of the paper's Table 2."""

    name: str
    tp: float
    fp: float
    f1: float
    accuracy: float
    tp_at_fp_0_4: float


@dataclass(frozen=True, slots=True)
class Trial:
    """The classifiers' results for one number of rows and of features."""

    rows: int
    features: int
    classifiers: list[Performance]


def evaluate(table: Table, features: int = FEATURES) -> list[Performance]:
    scores = cross_validate(table, features)
    return [performance(name, scores[name], table.labels) for name in scores]


def sweep(table: Table, steps: Sequence[int]) -> list[Trial]:
    """Evaluate at every pair of a sample size and a feature count that the table allows."""
    trials = []
    for size in [*(step for step in steps if step < len(table.labels)), len(table.labels)]:
        sample = _subsample(table, size)
        available = len(sample.best(max(steps)).features)
        with suppress(TooFewHostsError):
            for count in sorted({min(step, available) for step in steps}):
                trials.append(Trial(len(sample.labels), count, evaluate(sample, count)))
    return trials


def top_features(table: Table, count: int = 10) -> dict[str, float]:
    """The features with the highest information gain, with that gain: the paper's Table 1."""
    best = table.best(count)
    gains = zip(best.features, best.gains().tolist(), strict=True)
    return {feature: gain for feature, gain in gains if gain > 0}


def cross_validate(table: Table, features: int = FEATURES) -> dict[str, Floats]:
    """Each classifier's score for each sample, trained and selected without the sample's host."""
    folds = folds_of(table)
    scores = {name: np.zeros(len(folds)) for name in CLASSIFIERS}
    with threadpool_limits(1):  # more threads only get in each other's way at this size
        for fold in np.unique(folds):
            known = table.rows(folds != fold).best(features)
            unknown = table.rows(folds == fold).feature_sets()
            for name, learn in CLASSIFIERS.items():
                scores[name][folds == fold] = list(map(learn(known).score, unknown))
    return scores


def folds_of(table: Table) -> NDArray[np.int_]:
    """Each row's fold. A host is in one fold, and each fold has its share of both classes."""
    spam, legitimate = set(table.hosts[table.labels]), set(table.hosts[~table.labels])
    kinds = spam - legitimate, spam & legitimate, legitimate - spam
    if min(len(spam), len(legitimate)) < 2:
        raise TooFewHostsError(
            "Cross-validation needs two hosts of each kind, "
            f"and there are {len(spam)} with spam and {len(legitimate)} without."
        )
    dealt = [host for hosts in kinds for host in sorted(hosts, key=short_hash)]
    fold_of = {host: number % FOLDS for number, host in enumerate(dealt)}
    return np.array([fold_of[host] for host in table.hosts])


def _subsample(table: Table, size: int) -> Table:
    """A random sample of about `size` rows, with both classes in their proportion."""
    shuffled = np.random.default_rng(0).permutation(len(table.labels))
    classes = shuffled[table.labels[shuffled]], shuffled[~table.labels[shuffled]]
    shares = [rows[: round(size * len(rows) / len(shuffled))] for rows in classes]
    return table.rows(np.sort(np.concatenate(shares)))


def performance(name: str, scores: Floats, labels: NDArray[np.bool_]) -> Performance:
    """Compute a classifier's rates from its scores and the true labels."""
    called, legitimate = scores > 0, scores[~labels].tolist()
    strict = threshold_for(legitimate, int(FALSE_POSITIVES * len(legitimate)))
    return Performance(
        name,
        tp=float(called[labels].mean()),
        fp=float(called[~labels].mean()),
        f1=float(2 * called[labels].sum() / (called.sum() + labels.sum())),
        accuracy=float((called == labels).mean()),
        tp_at_fp_0_4=float((scores[labels] > strict).mean()),
    )


def threshold_for(legitimate: Sequence[float], mistakes: int) -> float:
    """The lowest threshold that at most `mistakes` legitimate scores exceed."""
    return sorted(legitimate, reverse=True)[mistakes]
