import random
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import BernoulliNB

from backtrail.errors import BacktrailError
from backtrail.spam import evaluation
from backtrail.spam.classifiers import CLASSIFIERS, hyperpipes, naive_bayes
from backtrail.spam.feature_table import Table
from backtrail.spam.header_features import features_of
from backtrail.spam.models import Model, ModelStats
from backtrail.spam.samples import Sample
from tests.support.spam import good_samples, head, spam_samples


@pytest.fixture(scope="module")
def noisy():
    """Spam leans to the first letters, and every sample has a host of its own."""
    chance, samples = random.Random(1), []
    for n in range(200):
        letters = chance.choices("abcdef" if n % 2 else "cdefgh", k=3)
        samples.append(Sample(f"h{n}.example", "", head({"X": " ".join(letters)}), bool(n % 2)))
    return Table.of(samples)


def test_training_sees_the_features_that_the_gate_does():
    samples = spam_samples(2) + good_samples(2)
    assert Table.of(samples).feature_sets() == [features_of(s.ip, s.headers) for s in samples]


def test_information_gain_is_mutual_information(noisy):
    best = noisy.best(15)
    expected = [mutual_info_score(best.labels, c) / np.log(2) for c in best.matrix.toarray().T]
    assert best.gains() == pytest.approx(expected)
    assert expected == pytest.approx(sorted(expected, reverse=True))
    assert set(best.features[:4]) == {"x: a", "x: b", "x: g", "x: h"}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_each_classifier_learns_and_survives_as_plain_data(noisy, name):
    model = Model(CLASSIFIERS[name](noisy.best(50)), 0.0, ModelStats(name, 1, 1, 0, 0.0))
    loaded = Model.from_json(model.to_json())
    assert loaded == model
    assert loaded.suspects("", head({"X": "a b a"}))
    assert not loaded.suspects("", head({"X": "g h g"}))


def test_naive_bayes_scores_as_scikit_learn_does(noisy):
    table = noisy.best(50)
    odds = BernoulliNB(alpha=0.1).fit(table.matrix, table.labels).predict_log_proba(table.matrix)
    scores = list(map(naive_bayes(table).score, table.feature_sets()))
    assert scores == pytest.approx(odds[:, 1] - odds[:, 0])


def test_hyperpipes_counts_the_ranges_that_hold_a_sample(noisy):
    table = noisy.best(500)
    rows = table.matrix.toarray()

    def inside(of):
        return ((rows >= of.min(axis=0)) & (rows <= of.max(axis=0))).sum(axis=1)

    expected = inside(rows[table.labels]) - inside(rows[~table.labels])
    assert list(map(hyperpipes(table).score, table.feature_sets())) == expected.tolist()


def test_a_host_is_never_tested_by_a_model_that_saw_it():
    """Here a header names the host, and nothing else tells of the label."""
    samples = [Sample(f"h{n}.example", "", head({"X": f"h{n}"}), n % 2 == 0) for n in range(40)]
    results = evaluation.evaluate(Table.of(samples * 5))
    assert [each.name for each in results] == list(CLASSIFIERS)
    assert all(each.accuracy <= 0.6 and each.tp_at_fp_0_4 <= 0.4 for each in results)


def test_the_measures_of_table_2():
    scores = np.array([9, 5, 3, -1] + [4, 3] + [-2] * 248, dtype=float)
    labels = np.arange(254) < 4
    assert evaluation.performance("x", scores, labels) == evaluation.Performance(
        "x", tp=0.75, fp=2 / 250, f1=6 / 9, accuracy=251 / 254, tp_at_fp_0_4=0.5
    )


def test_the_sweep_stops_at_what_there_is():
    table = Table.of(spam_samples() + good_samples())
    trials = evaluation.sweep(table, [2, 10, 1000])
    present = len(set().union(*table.feature_sets()))
    assert {trial.rows for trial in trials} == {10, 40}
    assert [trial.features for trial in trials if trial.rows == 40] == [2, 10, present]


def test_heads_without_headers_and_too_few_hosts():
    bare = [Sample(f"h{n}.example", "", (), n < 2) for n in range(4)]
    assert {each.tp_at_fp_0_4 for each in evaluation.evaluate(Table.of(bare))} == {0}
    with pytest.raises(BacktrailError, match="1 with spam and 2 without"):
        evaluation.evaluate(Table.of(bare[1:]))


def test_applying_a_model_needs_no_numerical_library():
    code = "import sys, backtrail.spam.gate; sys.exit(bool({'sklearn', 'numpy'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)
