"""Bringing in histories, bookmarks, archives and lists of addresses."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, File, Form, Response, UploadFile

from backtrail.capture.fetcher.addresses import MAX_LIST_BYTES, read_addresses
from backtrail.capture.fetcher.interface import FetchReport, by_reason
from backtrail.capture.fetcher.service import Fetching
from backtrail.capture.importers.interface import ImportReport
from backtrail.capture.importers.jobs import Jobs
from backtrail.capture.importers.profiles import find_profiles
from backtrail.capture.importers.service import Importer
from backtrail.errors import BacktrailError, UsageError
from backtrail.progress import OnProgress
from backtrail.ui.frame import Frame
from backtrail.ui.uploads import save_upload

MAX_UPLOAD_BYTES = 4 * 2**30

Ticked = Annotated[bool, Form()]

router = APIRouter(prefix="/past")


@router.get("")
def past(frame: Frame) -> Response:
    return _render(frame)


@router.get("/progress")
def progress(frame: Frame) -> Response:
    return frame.render("importers/progress.html", **_state(frame))


@router.post("/browsers")
def import_browsers(
    frame: Frame, history: Annotated[list[str] | None, Form()] = None, fetch: Ticked = False
) -> Response:
    # Only what was offered: a phone that is signed in must not name this machine's other files.
    paths = [each.history for each in find_profiles() if str(each.history) in (history or ())]
    if not paths:
        return _render(frame, "Tick at least one browser.")
    return _import(frame, paths, fetch)


@router.post("/files", max_body_size=MAX_UPLOAD_BYTES)
def import_files(
    frame: Frame, files: Annotated[list[UploadFile] | None, File()] = None, fetch: Ticked = False
) -> Response:
    with ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="backtrail-")))
        paths = [save_upload(upload, folder) for upload in files or () if upload.filename]
        if not paths:
            return _render(frame, "Choose at least one file.")
        return _import(frame, paths, fetch, resources)


@router.post("/addresses", max_body_size=MAX_LIST_BYTES)
def add(frame: Frame, addresses: Annotated[str, Form()] = "", browser: Ticked = False) -> Response:
    fetching, listed = frame.get(Fetching), read_addresses(addresses)

    def work(on_progress: OnProgress) -> tuple[None, FetchReport]:
        return None, fetching.add(
            listed.urls, on_progress, browser=browser, mistyped=listed.mistyped
        )

    try:
        if not listed.urls:
            raise UsageError("There is no web address in what you pasted.")
        frame.get(Jobs).start(work)
    except BacktrailError as error:
        return _render(frame, str(error), addresses)
    return frame.redirect("/past")


@router.post("/fetch")
def fetch_history(frame: Frame, retry: Ticked = False) -> Response:
    fetching = frame.get(Fetching)
    frame.get(Jobs).start(lambda show: (None, fetching.fetch_history(show, retry=retry)))
    return frame.redirect("/past")


@router.post("/stop")
def stop(frame: Frame) -> Response:
    frame.get(Jobs).stop()
    return frame.redirect("/past")


def _import(
    frame: Frame, paths: list[Path], fetch: bool, uploads: ExitStack | None = None
) -> Response:

    def work(on_progress: OnProgress) -> tuple[ImportReport, FetchReport | None]:
        named: set[str] = set()
        report = frame.get(Importer).run(paths, on_progress, named)
        if uploads:  # they go now, and the user knows them by their names alone
            for path in paths:
                path.unlink()
                folder = str(path).removesuffix(path.name)
                report.problems = [line.removeprefix(folder) for line in report.problems]
        return report, frame.get(Fetching).fetch_history(
            on_progress, pages=named
        ) if fetch else None

    frame.get(Jobs).start(work, uploads)
    return frame.redirect("/past")


def _state(frame: Frame) -> dict[str, object]:
    fetching = frame.get(Fetching)
    job = frame.get(Jobs).job
    is_busy = bool(job and job.is_running)
    waiting, resting = (0, 0) if is_busy else fetching.count_without_copy()
    return {
        "job": job,
        "is_busy": is_busy,
        "waiting": waiting,
        "resting": resting,
        "by_reason": by_reason,
    }


def _render(frame: Frame, refusal: str = "", addresses: str = "") -> Response:
    return frame.render(
        "importers/past.html",
        400 if refusal else 200,
        profiles=find_profiles(),
        refusal=refusal,
        addresses=addresses,
        **_state(frame),
    )
