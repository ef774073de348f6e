"""The six classifiers. Each learns from a table and returns plain data."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.naive_bayes import BernoulliNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from backtrail.spam.feature_table import Floats, Table
from backtrail.spam.models import Linear, Radial, Scorer, Tree

_CENTRES_PER_CLASS = 8
_MAX_DEPTH = 40


def hyperpipes(table: Table) -> Linear:
    """Each class has the range of values that it showed of each feature, and a sample belongs
    to the class whose ranges it leaves least often. On yes-or-no features that is linear."""
    weights, bias = np.zeros(len(table.features)), 0.0
    for rows, sign in ((table.matrix[~table.labels], 1), (table.matrix[table.labels], -1)):
        counts = rows.getnnz(axis=0)
        never, always = counts == 0, counts == rows.shape[0]
        weights += sign * (never.astype(float) - always)
        bias += sign * always.sum()
    return _linear(table, weights, bias)


def svm(table: Table) -> Linear:
    fitted = _fit(LinearSVC(C=0.3, class_weight="balanced", random_state=0), table)
    return _linear(table, fitted.coef_[0], fitted.intercept_[0])


def logistic_regression(table: Table) -> Linear:
    fitted = _fit(_logistic(), table)
    return _linear(table, fitted.coef_[0], fitted.intercept_[0])


def naive_bayes(table: Table) -> Linear:
    fitted = _fit(BernoulliNB(alpha=0.1), table)
    present = fitted.feature_log_prob_
    absent = np.log1p(-np.exp(present))
    weights, bias = present - absent, fitted.class_log_prior_ + absent.sum(axis=1)
    return _linear(table, weights[1] - weights[0], bias[1] - bias[0])


def decision_tree(table: Table) -> Tree:
    """Train a decision tree that splits by information gain, as C4.5 does."""
    learner = DecisionTreeClassifier(
        criterion="entropy", max_depth=_MAX_DEPTH, min_samples_leaf=2, random_state=0
    )
    tree = _fit(learner, table).tree_
    # Laplace's correction, so that a large pure leaf is surer than a small one.
    legitimate, spam = tree.value[:, 0].T * tree.weighted_n_node_samples + 1
    return Tree(
        tests=[table.features[column] if column >= 0 else "" for column in tree.feature],
        if_absent=tree.children_left.tolist(),
        if_present=tree.children_right.tolist(),
        scores=np.log(spam / legitimate).tolist(),
    )


def rbf_network(table: Table) -> Radial:
    """Train logistic regression on the nearness to centres that k-means finds in each class."""
    classes = table.rows(table.labels), table.rows(~table.labels)
    centres = np.vstack([_centres(rows) for rows in classes])
    distances = euclidean_distances(table.matrix, centres, squared=True)
    width = float(distances.mean()) or 1.0
    output = _fit(_logistic(strength=100), table, np.exp(-distances / width))
    return Radial(
        norms=(centres**2).sum(axis=1).tolist(),
        steps=dict(zip(table.features, (1 - 2 * centres.T).tolist(), strict=True)),
        width=width,
        weights=output.coef_[0].tolist(),
        bias=float(output.intercept_[0]),
    )


# Of two that do equally well, the earlier is preferred.
CLASSIFIERS: dict[str, Callable[[Table], Scorer]] = {
    "Logistic regression": logistic_regression,
    "SVM": svm,
    "HyperPipes": hyperpipes,
    "Decision tree": decision_tree,
    "Naive Bayes": naive_bayes,
    "RBF network": rbf_network,
}


def _logistic(strength: float = 10) -> Any:
    return LogisticRegression(
        C=strength, class_weight="balanced", solver="liblinear", random_state=0
    )


def _centres(table: Table) -> Any:
    count = min(_CENTRES_PER_CLASS, len(table.labels))
    return _fit(KMeans(count, n_init=1, max_iter=20, random_state=0), table).cluster_centers_


def _fit(learner: Any, table: Table, inputs: Floats | None = None) -> Any:
    inputs = table.matrix if inputs is None else inputs
    # Identical heads are common, and how good the result is gets measured anyway.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return learner.fit(inputs, table.labels, sample_weight=table.weights())


def _linear(table: Table, weights: Floats, bias: float) -> Linear:
    pairs = zip(table.features, weights.tolist(), strict=True)
    return Linear({feature: weight for feature, weight in pairs if weight}, float(bias))
