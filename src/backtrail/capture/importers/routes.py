"""Bringing in histories, bookmarks, archives and lists of addresses."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, File, Form, Response, UploadFile

from backtrail.capture.fetcher.addresses import MAX_LIST_BYTES, read_addresses
from backtrail.capture.fetcher.interface import FetchReport, by_reason
from backtrail.capture.fetcher.queue import FetchQueue
from backtrail.capture.fetcher.service import Fetching
from backtrail.capture.importers.dates import parse_time
from backtrail.capture.importers.interface import ImportReport
from backtrail.capture.importers.jobs import Job, Jobs, Work
from backtrail.capture.importers.profiles import find_profiles
from backtrail.capture.importers.run import ImportRun
from backtrail.errors import UsageError
from backtrail.ui.amounts import counted
from backtrail.ui.frame import FormFlag, FormText, Frame
from backtrail.ui.uploads import save_upload

MAX_UPLOAD_BYTES = 4 * 2**30


router = APIRouter(prefix="/past")


@router.get("")
def past(frame: Frame) -> Response:
    return frame.render("importers/past.html", profiles=find_profiles(), **_state(frame))


@router.get("/progress")
def progress(frame: Frame) -> Response:
    return frame.render("importers/progress.html", **_state(frame))


@router.post("/browsers")
def import_browsers(
    frame: Frame, history: Annotated[list[str] | None, Form()] = None, fetch: FormFlag = False
) -> Response:
    # Only what was offered: a phone that is signed in must not name this machine's other files.
    paths = [each.history for each in find_profiles() if str(each.history) in (history or ())]
    if not paths:
        raise UsageError("Tick at least one browser.")
    return _import(frame, paths, fetch)


@router.post("/files", max_body_size=MAX_UPLOAD_BYTES)
def import_files(
    frame: Frame,
    files: Annotated[list[UploadFile] | None, File()] = None,
    modified: Annotated[list[str] | None, Form()] = None,
    fetch: FormFlag = False,
) -> Response:
    with ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="backtrail-")))
        paths = [save_upload(upload, folder) for upload in files or () if upload.filename]
        for path, written in zip(paths, modified or (), strict=False):
            if time := parse_time(written):
                os.utime(path, (time.timestamp(),) * 2)
        if not paths:
            raise UsageError("Choose at least one file.")
        return _import(frame, paths, fetch, resources)


@router.post("/addresses", max_body_size=MAX_LIST_BYTES)
def add(frame: Frame, addresses: FormText = "", browser: FormFlag = False) -> Response:
    fetching, listed = frame.get(Fetching), read_addresses(addresses)

    def work(job: Job) -> None:
        job.fetched = report = FetchReport()
        job.notes += [listed.doubt] if listed.doubtful else []
        queued = fetching.enqueue(listed, report, browser=browser)
        fetching.fetch_queued(job.advance, report, queued)

    if not listed.urls:
        raise UsageError("There is no web address in what you pasted.")
    return _start(frame, work)


@router.post("/queue")
def fetch_queued(frame: Frame) -> Response:
    def work(job: Job) -> None:
        job.fetched = report = FetchReport()
        frame.get(Fetching).fetch_queued(job.advance, report)

    return _start(frame, work)


@router.post("/queue/clear")
def clear_queue(frame: Frame) -> Response:
    frame.get(FetchQueue).clear()
    return frame.redirect("/past")


@router.post("/fetch")
def fetch_history(frame: Frame, retry: FormFlag = False) -> Response:
    def work(job: Job) -> None:
        job.fetched = FetchReport()
        frame.get(Fetching).fetch_history(job.advance, retry=retry, report=job.fetched)

    return _start(frame, work)


@router.post("/stop")
def stop(frame: Frame) -> Response:
    frame.get(Jobs).stop()
    return frame.redirect("/past")


def _import(
    frame: Frame, paths: list[Path], fetch: bool, uploads: ExitStack | None = None
) -> Response:
    fetching = frame.get(Fetching)

    def work(job: Job) -> None:
        run, fetched = ImportRun(frame.core, will_fetch=fetch), FetchReport()
        job.imported = run.report
        try:
            run.import_files(paths, job.advance)
        finally:
            for path in paths if uploads else ():
                _remove_upload(path, run.report)
        queued = []
        for listed in run.lists:
            links = counted(len(listed.addresses.urls), "link")
            job.notes.append(f"{Path(listed.file).name} is a list of {links}.")
            job.notes += [listed.addresses.doubt] if listed.addresses.doubtful else []
            queued += fetching.enqueue(listed.addresses, fetched)
        if len(run.lists) == len(paths):
            job.imported = None
        job.fetched = fetched if fetch or fetched.done else None
        if fetch:
            fetching.fetch_history(job.advance, pages=run.pages, report=fetched)
            fetching.fetch_queued(job.advance, fetched, queued)

    return _start(frame, work, uploads)


def _start(frame: Frame, work: Work, uploads: ExitStack | None = None) -> Response:
    frame.get(Jobs).start(work, uploads)
    return frame.redirect("/past")


def _remove_upload(path: Path, report: ImportReport) -> None:
    """Delete an uploaded file, and take its temporary folder out of the report."""
    path.unlink()
    folder = str(path).removesuffix(path.name)
    for lines in (report.problems, *(each.files for each in report.skipped)):
        lines[:] = [line.removeprefix(folder) for line in lines]


def _state(frame: Frame) -> dict[str, object]:
    fetching = frame.get(Fetching)
    job = frame.get(Jobs).job
    is_busy = bool(job and job.is_running)
    waiting, postponed = (0, 0) if is_busy else fetching.count_without_copy()
    return {
        "job": job,
        "is_busy": is_busy,
        "queued": 0 if is_busy else frame.get(FetchQueue).count(),
        "waiting": waiting,
        "postponed": postponed,
        "by_reason": by_reason,
    }
