"""Downloads of one page, and of all stars."""

import io
import tempfile
import zipfile
from functools import partial
from typing import IO, Literal
from urllib.parse import quote

from fastapi import APIRouter, Response
from starlette.background import BackgroundTask
from starlette.responses import StreamingResponse

from backtrail.errors import DamageError, NotArchivedError
from backtrail.export.markdown_files import file_name
from backtrail.export.service import Exporter
from backtrail.replay.confinement import INERT
from backtrail.store.exchange import Source
from backtrail.store.selection import Selection
from backtrail.ui.frame import Frame

router = APIRouter()


@router.get("/export/stars.zip")
def stars(frame: Frame) -> Response:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as folder:
        for page in frame.get(Exporter).starred_pages():
            name = file_name(page.visit, page.title, "md")
            folder.writestr(f"Stars/{name}", page.text.encode(errors="replace"))
    return _download(file, "Stars.zip")


@router.get("/export/{visit_id}")
def page(
    frame: Frame, visit_id: str, format: Literal["html", "md", "wacz"], personal: bool = False
) -> Response:
    visit, exporter = frame.visit(visit_id), frame.get(Exporter)
    if visit.source is Source.HISTORY:
        raise NotArchivedError("This visit is only in your history, with no archived copy.")
    title = frame.core.archive.versions.title_of(visit.id)
    name = file_name(visit, title, format)
    if format == "wacz":
        file = tempfile.TemporaryFile(dir=frame.core.home.path)  # noqa: SIM115
        report = exporter.write_archive(Selection(visits=(visit.id,)), file, name, personal)
        if report.damaged:  # a download has no way to say that it is incomplete
            file.close()
            raise DamageError(f"{report.damaged[0]} `backtrail export` writes the rest.")
        return _download(file, name)
    text = exporter.html(visit) if format == "html" else exporter.markdown(visit, personal).text
    return _download(io.BytesIO(text.encode(errors="replace")), name)


def _download(file: IO[bytes], name: str) -> Response:
    """A response that sends a file as an attachment, and then closes it."""
    file.seek(0)
    headers = INERT | {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    }
    pieces = iter(partial(file.read, 2**20), b"")
    return StreamingResponse(
        pieces, 200, headers, "application/octet-stream", BackgroundTask(file.close)
    )
