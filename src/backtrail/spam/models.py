"""Trained classifiers as plain data, applied without any library. A score above 0 means spam."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property

from backtrail.errors import NewerFormatError
from backtrail.spam.header_features import features_of, header_of

_VERSION = 1


@dataclass(frozen=True)
class Linear:
    weights: dict[str, float]
    bias: float

    def vocabulary(self) -> Iterable[str]:
        return self.weights

    def score(self, features: set[str]) -> float:
        # Summed exactly, so that a set's order cannot tip a score over the threshold.
        present = self.weights.keys() & features
        return self.bias + math.fsum(map(self.weights.__getitem__, present))


@dataclass(frozen=True)
class Tree:
    """A decision tree, with an entry in each list per node.

    The root is first; a leaf has no test.
    """

    tests: list[str]
    if_absent: list[int]
    if_present: list[int]
    scores: list[float]

    def vocabulary(self) -> Iterable[str]:
        return filter(None, self.tests)

    def score(self, features: set[str]) -> float:
        node = 0
        while test := self.tests[node]:
            node = (self.if_present if test in features else self.if_absent)[node]
        return self.scores[node]


@dataclass(frozen=True)
class Radial:
    """An RBF network: a weighted sum of Gaussians around some centres."""

    norms: list[float]  # the squared distance to each centre of a head with no features
    steps: dict[str, list[float]]  # and what each feature adds to those
    width: float
    weights: list[float]
    bias: float

    def vocabulary(self) -> Iterable[str]:
        return self.steps

    def score(self, features: set[str]) -> float:
        steps = map(self.steps.__getitem__, sorted(self.steps.keys() & features))
        distances = map(sum, zip(self.norms, *steps, strict=True))
        return self.bias + sum(
            weight * math.exp(-distance / self.width)
            for weight, distance in zip(self.weights, distances, strict=True)
        )


Scorer = Linear | Tree | Radial
_SCORERS = {kind.__name__: kind for kind in (Linear, Tree, Radial)}


@dataclass(frozen=True, slots=True)
class ModelStats:
    """What a model learnt from, and how it did on sites that it did not learn from."""

    classifier: str
    spam_hosts: int
    legitimate_hosts: int
    own_sites: int  # the user's own legitimate sites
    caught: float  # the share of spam above the threshold, in cross-validation
    tested: int = 0  # own sites that were held out; none until there are enough
    mistaken: int = 0  # those of them above the threshold
    bound: float = 1.0  # on the share of false positives, at 95% confidence
    blocks: bool = False


@dataclass(frozen=True)
class Model:
    """A trained classifier, with the score above which it suspects a response."""

    scorer: Scorer
    threshold: float
    standing: ModelStats

    def suspects(self, ip: str, headers: Iterable[tuple[str, str]]) -> bool:
        return self.scorer.score(features_of(ip, headers, self._headers)) > self.threshold

    def to_json(self) -> str:
        return json.dumps({"version": _VERSION, "kind": type(self.scorer).__name__, **asdict(self)})

    @classmethod
    def from_json(cls, text: str) -> "Model":
        plain = json.loads(text)
        if (version := plain.get("version", 1)) > _VERSION:  # release 0.1.0 wrote none
            raise NewerFormatError.of("The spam model", version)
        scorer = _SCORERS[plain["kind"]](**plain["scorer"])
        return cls(scorer, plain["threshold"], ModelStats(**plain["standing"]))

    @cached_property
    def _headers(self) -> frozenset[str]:
        return frozenset(map(header_of, self.scorer.vocabulary()))
