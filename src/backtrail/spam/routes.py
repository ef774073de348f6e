"""The Spam page, marking sites, and uploading blocklists and training files."""

import tempfile
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, File, Form, Response, UploadFile
from markupsafe import Markup

from backtrail.capture.extension.messages import Page
from backtrail.errors import BacktrailError, NotArchivedError, UsageError, about_field
from backtrail.spam.interface import describe
from backtrail.spam.samples import MAX_FILE_BYTES
from backtrail.spam.service import Spam
from backtrail.ui.amounts import counted
from backtrail.ui.frame import FormFlag, FormText, Frame
from backtrail.ui.uploads import save_upload

router = APIRouter()


@router.get("/spam")
def spam(frame: Frame) -> Response:
    overview = frame.get(Spam).overview()
    return frame.render("spam/spam.html", overview=overview, standing=describe(overview.standing))


@router.post("/spam/mark")
def mark(
    frame: Frame,
    visit: Annotated[list[str] | None, Form()] = None,
    url: FormText = "",
    spam: FormFlag = True,
) -> Response:
    """Mark the sites of `url` or of each `visit`, and lead back to the page that asked."""
    urls = [each.url for each in frame.core.archive.catalog.visits(visit or ())]
    if visit and not urls:
        raise NotArchivedError("This visit is not in the archive. It may have been forgotten.")
    with about_field("url"):
        if not (urls or url.strip()):
            raise UsageError("Choose a page, or type a site.")
        before = frame.get(Spam).mark_all(urls or [url], spam)
    notice = frame.templates.get_template("spam/marked.html").render(before=before, is_spam=spam)
    return frame.redirect(frame.came_from or "/spam", Markup(notice))


@router.post("/spam/undo")
def undo(frame: Frame, marks: FormText) -> Response:
    """Put back earlier marks.

    `marks` is a JSON object of hosts: true for spam, false for not spam, null for no mark.
    """
    try:
        earlier = msgspec.json.decode(marks, type=dict[str, bool | None])
    except msgspec.DecodeError:
        raise UsageError("There is nothing to undo.") from None
    frame.get(Spam).set_marks(earlier)
    return frame.redirect(frame.came_from or "/spam", "Undone.")


@router.post("/spam/unmark")
def unmark(frame: Frame, url: FormText) -> Response:
    return frame.redirect("/spam", f"Removed the mark on {frame.get(Spam).unmark(url)}.")


@router.post("/spam/files", max_body_size=MAX_FILE_BYTES)
def add_file(
    frame: Frame,
    file: Annotated[UploadFile | None, File()] = None,
    kind: Annotated[Literal["blocklist", "labelled", "spam", "legitimate"], Form()] = "blocklist",
) -> Response:
    with about_field("file"), tempfile.TemporaryDirectory(prefix="backtrail-") as folder:
        if not (file and file.filename):
            raise UsageError("Choose a file.")
        path = save_upload(file, Path(folder))
        try:
            return frame.redirect("/spam", _learn_from(frame, path, kind))
        except BacktrailError as error:
            raise UsageError(str(error).replace(str(path), path.name)) from None


@router.post("/spam/remove")
def remove_file(frame: Frame, name: FormText) -> Response:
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
