"""The import or fetch that the app has started, one at a time."""

import logging
import re
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, field

from backtrail.capture.fetcher.interface import FetchReport
from backtrail.capture.importers.interface import ImportReport
from backtrail.core import Activity
from backtrail.errors import BacktrailError
from backtrail.progress import Progress
from backtrail.store.eraser import Forgetter, Plan
from backtrail.store.erasure import Erasure

Work = Callable[["Job"], object]  # it fills in the job's reports as it goes

log = logging.getLogger(__name__)


class _StoppedError(Exception):
    pass


@dataclass(slots=True)
class Job:
    progress: Progress
    is_running: bool = True
    is_stopped: bool = False
    imported: ImportReport | None = None
    fetched: FetchReport | None = None
    notes: list[str] = field(default_factory=list)
    error: str = ""
    saw_forget: bool = False

    def advance(self, progress: Progress) -> None:
        self.progress = progress
        if self.is_stopped:
            raise _StoppedError

    def drop_addresses(self) -> None:
        self.notes.clear()
        if self.imported:
            self.imported.notes.clear()
            problems = self.imported.problems
            problems[:] = [re.sub(r"https?://\S+", "a page", line) for line in problems]
        if self.fetched:
            self.fetched = self.fetched.without_addresses()


class Jobs(Activity, Forgetter):
    """Runs one job at a time on a thread, and keeps the latest one's report."""

    name = "import report"

    def __init__(self) -> None:
        self.job: Job | None = None  # the latest
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def start(self, work: Work, resources: ExitStack | None = None) -> None:
        """Start a job. It takes over `resources`, such as uploads, and closes them at its end."""
        with self._lock:
            if self.job and self.job.is_running:
                raise BacktrailError("Something is being brought in already. Wait, or stop it.")
            self.job = Job(Progress("Starting", 0, 0))
            arguments = (self.job, work, resources.pop_all() if resources else ExitStack())
            self._thread = threading.Thread(target=self._run, args=arguments, daemon=True)
            self._thread.start()

    def stop(self) -> None:
        if self.job and self.job.is_running:
            self.job.is_stopped = True

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        """Drop the report, since its addresses may be among the forgotten."""
        with self._lock:
            if self.job and self.job.is_running:
                self.job.saw_forget = True
            else:
                self.job = None

    def running(self) -> AbstractContextManager[object]:
        return closing(self)

    def close(self) -> None:
        self.stop()
        if self._thread:
            self._thread.join()

    def _run(self, job: Job, work: Work, resources: ExitStack) -> None:
        try:
            with resources:
                work(job)
            job.is_stopped = False
        except _StoppedError:
            pass
        except (BacktrailError, OSError) as error:
            job.error = str(error)
        except Exception as error:
            job.error = f"It failed unexpectedly ({type(error).__name__})."
            log.error(job.error)  # without the message, which may quote an address
        finally:
            with self._lock:
                if job.saw_forget:
                    job.drop_addresses()
                job.is_running = False
