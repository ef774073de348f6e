"""Retrains the spam model in the background when its marks, files or pages have changed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.events import read_head
from backtrail.ingest.pipeline import Stage
from backtrail.ingest.worker import Worker
from backtrail.page.urls import host_of
from backtrail.spam.gate import SpamGate
from backtrail.spam.inspection import InspectionStage
from backtrail.spam.models import Model
from backtrail.spam.samples import Sample, has_enough_hosts
from backtrail.spam.store import SpamStore
from backtrail.store.archive import Archive
from backtrail.store.exchange import Source
from backtrail.store.home import Home
from backtrail.store.sql import from_micros, to_micros

# A model that knows few of the user's sites flags too much, so at first it is retrained sooner.
_MIN_NEW_VISITS = 10
_MAX_NEW_VISITS = 200
_MAX_HEADS = 20_000
_HEADS_A_HOST = 3


class LabelledCapture(NamedTuple):
    capture_id: str
    is_spam: bool
    is_own: bool


class TrainingStage(Stage):
    name = "spam model"
    activity = "Learning"
    purpose = "Training the spam model"
    niceness = 10
    time_limit = 1800.0

    def __init__(
        self, core: Core, store: SpamStore, lock: threading.RLock, on_model: Callable[[], object]
    ) -> None:
        self._core = core
        self._store = store
        self._lock = lock
        self._on_model = on_model
        self._revision = 0

    def pending(self) -> int:
        return int(self._store.is_stale)

    def mark_stale(self) -> None:
        with self._lock:
            self._revision += 1
            self._store.mark_model_stale()
        self._core.pipeline.wake()

    def retrain_if_due(self, gate: SpamGate) -> None:
        """Mark the model stale once enough new sites have been browsed."""
        if (trained := self._store.trained) and not self._store.is_stale:
            count = self._core.archive.visit_lists.count_browsed(from_micros(trained))
            known = gate.model.standing.own_sites if gate.model else _MAX_NEW_VISITS
            if count >= min(max(known, _MIN_NEW_VISITS), _MAX_NEW_VISITS):
                self.mark_stale()

    def step(self, worker: Worker) -> bool:
        with self._lock:
            if not self._store.is_stale:
                return False
            revision, began = self._revision, to_micros(datetime.now(UTC))
        gate = self._store.gate()
        listed = [_relabelled(sample, gate) for sample in self._store.samples()]
        heads = list(self._heads(gate, {sample.host for sample in listed if sample.is_spam}))
        model = None
        if any(sample.is_spam for sample in listed) or any(head.is_spam for head in heads):
            # Spam is scarce, so it is never what is left out.
            heads.sort(key=lambda head: not head.is_spam)
            model = worker.call_with_retry(_train, self._core.home, heads[:_MAX_HEADS], listed)
        with self._lock:
            if revision == self._revision:  # or it may quote what has since been forgotten
                self._store.put_model(model, began)
                self._on_model()
        return True

    def _heads(self, gate: SpamGate, listed_as_spam: set[str]) -> Iterator[LabelledCapture]:
        """The archived responses to train on, with their labels.

        A site that the model flagged still counts as legitimate, or it would grade itself.
        """
        for blocked in self._store.blocks():
            if label := gate.label(blocked.host):
                yield LabelledCapture(blocked.capture_id, label.is_spam, is_own=not label.is_spam)
        visits = self._core.archive.visit_lists.latest_of_each_host(_HEADS_A_HOST)
        suspect = self._core.get(InspectionStage).with_evidence([visit.id for visit in visits])
        for visit in visits:
            if label := gate.label(host := host_of(visit.url)):
                yield LabelledCapture(visit.id, label.is_spam, is_own=not label.is_spam)
            # Imported heads may be old or made up, and what was fetched nobody has looked at.
            elif (
                visit.source is Source.BROWSED
                and visit.id not in suspect
                and host not in listed_as_spam
            ):
                yield LabelledCapture(visit.id, is_spam=False, is_own=True)


def _relabelled(sample: Sample, gate: SpamGate) -> Sample:
    marked = gate.mark_on(sample.host)
    return sample if marked is None else replace(sample, is_spam=gate.marks[marked])


def _train(home: Home, heads: list[LabelledCapture], listed: list[Sample]) -> Model | None:
    archived = []
    with closing(Archive(home.path, home.key)) as archive:
        for capture_id, is_spam, is_own in heads:
            with suppress(BacktrailError):  # forgotten meanwhile, or damaged
                if head := read_head(archive, capture_id):
                    archived.append(Sample.of(head, is_spam, is_own=is_own))
    samples = archived + listed
    if not has_enough_hosts(samples):
        return None
    from backtrail.spam.training import train  # scikit-learn takes a second to import

    return train(samples)
