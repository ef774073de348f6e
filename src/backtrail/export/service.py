"""Exports pages, selections and stars."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO

from backtrail.core import Core
from backtrail.errors import BacktrailError, DamageError
from backtrail.export.archive_files import archive_file, write_archive, writing
from backtrail.export.interface import ArchiveReport, ExportInterface, FolderReport
from backtrail.export.markdown_files import MarkdownPage, as_markdown_file, update_folder
from backtrail.export.privacy import PrivacyFilter
from backtrail.export.records import Contents
from backtrail.export.request_bodies import recover_request_bodies
from backtrail.ingest.annotations import Annotation, Highlight, Star, StarKeeper
from backtrail.replay.library import Library
from backtrail.replay.single_file import as_single_file
from backtrail.replay.snapshots import visit_of
from backtrail.search.service import Searcher
from backtrail.store.atomic import written_atomically
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.selection import Selection


class Exporter(ExportInterface):
    """Writes exports. A file appears whole or not at all, readable by its owner only."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._archive = core.archive
        self._library = core.get(Library)

    def export(self, selection: Selection, path: Path, personal: bool = False) -> ArchiveReport:
        with archive_file(self._archive, path) as file:
            return self.write_archive(selection, file, path.name, personal)

    def write_archive(
        self, selection: Selection, file: IO[bytes], name: str, personal: bool
    ) -> ArchiveReport:
        return write_archive(self._archive, self._contents(selection, personal), file, name)

    def export_page(
        self, url: str, at: datetime | None, path: Path, personal: bool = False
    ) -> None:
        self._core.get(Searcher).settle()
        visit = self._library.visit(url, at)
        is_markdown = path.suffix.lower() == ".md"
        text = self.markdown(visit, personal).text if is_markdown else self.html(visit)
        with writing(self._archive, path), written_atomically(path) as file:
            file.write(text.encode(errors="replace"))

    def export_stars(self, folder: Path) -> FolderReport:
        self._core.get(Searcher).settle()
        with writing(self._archive, folder):
            return update_folder(folder, self.starred_pages())

    def html(self, visit: Visit) -> str:
        return as_single_file(self._archive, visit, self._library.rendition(visit))

    def markdown(self, visit: Visit, personal: bool) -> MarkdownPage:
        """A visit as Markdown, with the tags and highlights of every star on its page."""
        annotations = [star.annotation for star in reversed(self._stars(visit.url))]
        if not personal:
            annotations = list(map(_without_notes, annotations))
        return self._markdown(visit, self._library.markdown(visit), annotations)

    def starred_pages(self) -> Iterator[MarkdownPage]:
        for star in self._stars():
            absent = Visit(star.visit_id, star.url, star.url, star.visited, Source.HISTORY)
            visit, content = visit_of(self._archive.catalog, star.visit_id) or absent, ""
            if visit.source is not Source.HISTORY:
                with suppress(BacktrailError):  # the note is worth having without its page
                    content = self._library.markdown(visit)
            yield self._markdown(visit, content, [star.annotation])

    def _markdown(self, visit: Visit, content: str, annotations: list[Annotation]) -> MarkdownPage:
        title = self._archive.versions.title_of(visit.id)
        return as_markdown_file(visit, title, content, annotations)

    def _contents(self, selection: Selection, personal: bool) -> Contents:
        searcher = self._core.get(Searcher)
        searcher.settle()  # only a page that has been read has a title, and names what it needs
        chosen = set(searcher.select(selection))
        if not selection.is_everything:
            chosen = self._archive.uses.needed_by(chosen)
        contents = Contents(self._archive.catalog.captures(chosen))
        if not selection.is_everything:
            contents.owners = self._archive.uses.borrowed_by(chosen)
        if personal or selection.is_everything:
            try:
                contents.stars = [star for star in self._stars() if star.visit_id in chosen]
            except DamageError as error:
                contents.damaged.append(f"Left out your stars: {error}")
        else:
            privacy = PrivacyFilter(contents.captures, [selection.url] if selection.url else [])
            contents.captures, contents.cleaned = privacy.captures, privacy.cleaned
        if not contents.captures:
            raise BacktrailError("Nothing in the archive matches, so nothing was written.")
        contents.request_bodies = recover_request_bodies(self._archive, contents.captures)
        return contents

    def _stars(self, url: str | None = None) -> list[Star]:
        return [star for each in self._core.all(StarKeeper) for star in each.stars(url)]


def _without_notes(annotation: Annotation) -> Annotation:
    highlights = tuple(Highlight(each.selector) for each in annotation.highlights)
    return Annotation(annotation.tags, "", highlights)
