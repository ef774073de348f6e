"""Runs the stages of background work, each in its own worker processes, words first."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection

from backtrail.errors import BacktrailError
from backtrail.ingest.debounce import Debouncer
from backtrail.ingest.worker import Worker
from backtrail.progress import OnProgress, Progress
from backtrail.store.exchange import Source

_BUSY_AFTER_SECONDS = 3  # longer than the work for one page takes
_IDLE_SECONDS = 15
_RETRY_SECONDS = 5
_IDLE_AFTER_SECONDS, _LONGEST_DEFERRAL_SECONDS = 20, 3600
_BACKLOG_PER_LANE = 16
_POLL_SECONDS, _POLL_SECONDS_A_TASK = 0.2, 1e-5  # counting a long queue takes a while
_GATHER_SECONDS, _LONGEST_GATHER_SECONDS = 0.02, 0.8

log = logging.getLogger(__name__)


class Stage(ABC):
    name: str
    activity: str  # for a progress bar
    purpose: str  # for the status
    follows: Collection[Source] = ()  # visits from these are queued for it once their words are in
    adds_words = False  # whether a search by words is incomplete without it
    waits_for_idle = False  # whether it is so heavy that it must not run while someone browses
    is_remote = False  # whether it needs other machines, which may be down
    longest_retry = 3600.0
    lanes = 1
    niceness = 19
    time_limit = 120.0

    @abstractmethod
    def pending(self) -> int: ...

    @abstractmethod
    def step(self, worker: Worker) -> bool:
        """Do a little of the work. False if there was none to take."""

    def drop(self, visit_ids: Collection[str]) -> None:  # noqa: B027
        """Drop what was derived from visits that have left the catalog."""

    def clear(self) -> None:  # noqa: B027
        """Drop all that was derived, for a rebuild that then queues every visit."""


class Pipeline:
    """Runs stages in threads. The others wait while the first that was added has work."""

    def __init__(self) -> None:
        self.stages: dict[str, Stage] = {}
        self.troubles: dict[str, str] = {}
        # Work waits while a page loads, but not for a stream that never pauses.
        self.browsing = Debouncer(quiet=0.15, max_wait=0.8)
        # Heavy work waits for longer, but not for good behind a page that reloads itself.
        self._opening = Debouncer(quiet=_IDLE_AFTER_SECONDS, max_wait=_LONGEST_DEFERRAL_SECONDS)
        self._working_since: dict[tuple[str, int], float] = {}  # by stage and lane
        self._draining: Counter[str] = Counter()
        self._lanes: list[tuple[threading.Thread, Worker]] = []
        self._started: set[str] = set()
        self._changed = threading.Condition()
        self._generation = 0
        self._retry = threading.Condition()
        self._stopping = False

    @property
    def is_started(self) -> bool:
        return bool(self._started)

    @property
    def is_busy(self) -> bool:
        """Whether a stage is working through a backlog, or giving way to browsing in one."""
        limit = time.monotonic() - _BUSY_AFTER_SECONDS
        return any(since < limit for since in self._working_since.copy().values())

    @property
    def _first(self) -> Stage:
        return next(iter(self.stages.values()))

    def add(self, stage: Stage) -> None:
        self.stages[stage.name] = stage

    def start(self, *names: str) -> None:
        """Keep these stages, or all, working from now on."""
        with self._changed:
            for name in (set(names) or self.stages.keys()) - self._started:
                self._started.add(name)
                stage = self.stages[name]
                for number in range(stage.lanes):
                    worker = Worker(stage.niceness, stage.time_limit)
                    thread = threading.Thread(
                        target=self._run, args=(stage, number, worker), name=name, daemon=True
                    )
                    self._lanes.append((thread, worker))
                    thread.start()

    def workers_of(self, name: str) -> list[Worker]:
        """A started stage's workers. Other work may take turns with the stage in them."""
        return [worker for thread, worker in self._lanes if thread.name == name]

    def wake(self) -> None:
        with self._changed:
            self._generation += 1
            self._changed.notify_all()

    def note_page_opened(self) -> None:
        """Note that someone is browsing, which an open page's later requests do not show."""
        self.browsing.note(is_long=self.is_busy)
        self._opening.note()

    def drain(self, name: str, on_progress: OnProgress) -> None:
        """Return once a stage has nothing left to do, or raise what keeps it from working."""
        with self._changed:
            self._draining[name] += 1
        try:
            self._drain(name, on_progress)
        finally:
            with self._changed:
                self._draining[name] -= 1

    def _drain(self, name: str, on_progress: OnProgress) -> None:
        stage, total = self.stages[name], 0
        with self._retry:
            self.troubles.pop(name, None)
            self._retry.notify_all()
        while left := stage.pending():
            if trouble := self.troubles.get(name) or self.troubles.get(self._first.name):
                raise BacktrailError(trouble)
            if not total:
                self.start(self._first.name, name)
                self.wake()
            total = max(total, left)
            on_progress(Progress(stage.activity, total - left, total))
            with self._changed:
                self._changed.wait(_POLL_SECONDS + left * _POLL_SECONDS_A_TASK)
        if total:
            on_progress(Progress(stage.activity, total, total))

    def settle(self, on_progress: OnProgress, *, strict: bool = True) -> None:
        """Return once everything is searchable by words or, if not `strict`, awaits a cluster."""
        for stage in sorted(self.stages.values(), key=lambda stage: stage.is_remote):
            try:
                if stage.adds_words:
                    self.drain(stage.name, on_progress)
            except BacktrailError:
                if strict or not stage.is_remote:
                    raise

    def stop(self) -> None:
        with self._retry:
            self._stopping = True
            self._retry.notify_all()
        self.wake()
        for _, worker in self._lanes:
            worker.close()
        for thread, _ in self._lanes:
            thread.join()

    def _run(self, stage: Stage, lane: int, worker: Worker) -> None:
        failures, key = 0, (stage.name, lane)
        while not self._stopping:
            self.browsing.wait()
            if stage.waits_for_idle and self._defer(stage):
                continue
            seen = self._generation
            try:
                is_busy = self._is_wanted(stage, lane) and self._step(stage, worker)
            except Exception as error:
                failures += 1
                self._working_since.pop(key, None)
                self._back_off(stage, worker, error, failures)
                continue
            failures = 0
            if is_busy:
                self.troubles.pop(stage.name, None)
                self._working_since.setdefault(key, time.monotonic())
            elif self._working_since.pop(key, None) is not None:
                self.wake()
            elif not self._wait(seen, _IDLE_SECONDS if worker.is_running else None):
                worker.stop()

    def _defer(self, stage: Stage) -> bool:
        """Wait a while if someone is browsing, unless a command is waiting for this stage."""
        with self._changed:
            left = 0 if self._draining[stage.name] or self._stopping else self._opening.left
            if left:
                self._changed.wait(left)
        return bool(left)

    def _is_wanted(self, stage: Stage, lane: int) -> bool:
        is_working = (stage.name, lane) in self._working_since
        return lane == 0 or is_working or stage.pending() > lane * _BACKLOG_PER_LANE

    def _step(self, stage: Stage, worker: Worker) -> bool:
        return (stage is self._first or not self._first.pending()) and stage.step(worker)

    def _wait(self, seen: int, timeout: float | None) -> bool:
        with self._changed:
            is_woken = self._changed.wait_for(
                lambda: self._generation != seen or self._stopping, timeout
            )
        # While more keeps coming, let it gather: a commit costs about as much for one as for many.
        limit = time.monotonic() + _LONGEST_GATHER_SECONDS
        while seen != (seen := self._generation) and time.monotonic() < limit:
            time.sleep(_GATHER_SECONDS)
        return is_woken

    def _back_off(self, stage: Stage, worker: Worker, error: Exception, failures: int) -> None:
        worker.stop()
        with self._retry:
            if self._stopping:
                return
            if not isinstance(error, BacktrailError | OSError):
                log.error("The %s stage failed", stage.name, exc_info=error)
            self.troubles[stage.name] = str(error) or type(error).__name__
            self._retry.wait(min(_RETRY_SECONDS * 2 ** (failures - 1), stage.longest_retry))
