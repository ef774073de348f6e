"""Samples as a matrix, and the choice of its columns by information gain."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer

from backtrail.spam.header_features import features_of
from backtrail.spam.samples import Sample

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Table:
    """Samples as a matrix, with a row for each sample and a column for each feature."""

    matrix: Any  # sparse, with a 1 where a sample has a feature
    features: NDArray[np.object_]
    hosts: NDArray[np.object_]
    labels: NDArray[np.bool_]

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Table":
        # scikit-learn needs a column even if there are no headers, so the first is a blank one.
        vectoriser = CountVectorizer(
            analyzer=lambda sample: ["", *features_of(sample.ip, sample.headers)], dtype=np.float64
        )
        matrix = vectoriser.fit_transform(samples).sorted_indices()
        matrix.data[matrix.indices == 0] = 0
        matrix.eliminate_zeros()
        return cls(
            matrix,
            vectoriser.get_feature_names_out(),
            np.array([sample.host for sample in samples], dtype=object),
            np.array([sample.is_spam for sample in samples]),
        )

    def rows(self, chosen: NDArray[Any]) -> "Table":
        return Table(self.matrix[chosen], self.features, self.hosts[chosen], self.labels[chosen])

    def feature_sets(self) -> list[set[str]]:
        rows = np.split(self.matrix.indices, self.matrix.indptr[1:-1])
        return [set(self.features[row]) for row in rows]

    def weights(self) -> Floats:
        """Each row's weight. A host's pages are much alike, so a hundred count as ten."""
        pages = Counter(self.hosts)
        return np.array([pages[host] ** -0.5 for host in self.hosts])

    def gains(self) -> Floats:
        """Each feature's information gain about the label, in bits."""
        weights = self.weights()
        by_class = np.stack([weights * self.labels, weights * ~self.labels]) / weights.sum()
        classes = by_class.sum(axis=1, keepdims=True)
        present = by_class @ self.matrix
        gains = np.zeros(len(self.features))
        for joint in (present, classes - present):
            expected = joint.sum(axis=0) * classes
            ratio = np.divide(joint, expected, out=np.ones_like(joint), where=joint > 1e-12)
            gains += (joint * np.log2(ratio)).sum(axis=0)
        return gains.round(12)

    def best(self, count: int) -> "Table":
        """The table with only the `count` columns of highest gain, best first.

        A column that no row has is never chosen.
        """
        ranked = np.argsort(-self.gains(), kind="stable")
        chosen = ranked[self.matrix.getnnz(axis=0)[ranked] > 0][:count].tolist() or [0]
        return Table(self.matrix[:, chosen], self.features[chosen], self.hosts, self.labels)
