"""What the spam gate has flagged and blocked, and the ways to teach it."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, File, Form, Response, UploadFile

from backtrail.capture.extension.messages import Page
from backtrail.errors import BacktrailError, NotArchivedError, UsageError
from backtrail.spam.interface import describe
from backtrail.spam.samples import MAX_FILE_BYTES
from backtrail.spam.service import Spam
from backtrail.ui.amounts import counted
from backtrail.ui.frame import Frame
from backtrail.ui.uploads import save_upload

Field = Annotated[str, Form()]

router = APIRouter()


@router.get("/spam")
def spam(frame: Frame) -> Response:
    return _render(frame)


@router.post("/spam/mark")
def mark(
    frame: Frame,
    visit: Annotated[list[str] | None, Form()] = None,
    url: Field = "",
    spam: Annotated[bool, Form()] = True,
) -> Response:
    """Any page can post `visit` here, as often as it likes."""
    urls = [each.url for each in frame.core.archive.catalog.visits(visit or ())]
    if visit and not urls:
        raise NotArchivedError("This visit is not in the archive. It may have been forgotten.")
    if not (urls or url.strip()):
        return _render(frame, "Choose a page, or type a site.")
    try:
        names = frame.get(Spam).mark_all(urls or [url], spam)
    except UsageError as error:
        return _render(frame, str(error), url)
    which = ", ".join(names) if len(names) <= 3 else counted(len(names), "site")
    effect = "spam. Its pages are" if len(names) == 1 else "spam. Their pages are"
    told = f"{effect} blocked and ranked down" if spam else "not spam"
    return frame.redirect("/spam", f"Marked {which} as {told}.")


@router.post("/spam/unmark")
def unmark(frame: Frame, url: Field) -> Response:
    return frame.redirect("/spam", f"Removed the mark on {frame.get(Spam).unmark(url)}.")


@router.post("/spam/files", max_body_size=MAX_FILE_BYTES)
def add_file(
    frame: Frame,
    file: Annotated[UploadFile | None, File()] = None,
    kind: Annotated[Literal["blocklist", "labelled", "spam", "legitimate"], Form()] = "blocklist",
) -> Response:
    if not (file and file.filename):
        return _render(frame, "Choose a file.")
    with tempfile.TemporaryDirectory(prefix="backtrail-") as folder:
        path = save_upload(file, Path(folder))
        try:
            return frame.redirect("/spam", _learn_from(frame, path, kind))
        except BacktrailError as error:
            return _render(frame, str(error).replace(str(path), path.name))


@router.post("/spam/remove")
def remove_file(frame: Frame, name: Field) -> Response:
    frame.get(Spam).remove(name)
    return frame.redirect("/spam", f"Removed {name}.")


@router.post("/api/extension/spam")
def mark_from_extension(frame: Frame, page: Page) -> None:
    frame.get(Spam).mark(page.url, is_spam=True)


def _learn_from(frame: Frame, path: Path, kind: str) -> str:
    if kind == "blocklist":
        hosts, passed_over = frame.get(Spam).add_blocklist(path)
        rest = f" Passed over {counted(passed_over, 'line')} naming no whole host."
        return f"Blocking {counted(hosts, 'host')}.{rest if passed_over else ''}"
    rows = frame.get(Spam).add_samples(path, None if kind == "labelled" else kind == "spam")
    return f"Learning from {counted(rows, 'row')}."


def _render(frame: Frame, refusal: str = "", url: str = "") -> Response:
    overview = frame.get(Spam).overview()
    return frame.render(
        "spam/spam.html",
        400 if refusal else 200,
        overview=overview,
        standing=describe(overview.standing),
        refusal=refusal,
        url=url,
    )
