"""A visit as Markdown that Obsidian reads, and a folder of such files that is kept up to date."""

import codecs
import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import indent
from typing import Annotated

import msgspec

from backtrail.errors import DamageError, NewerFormatError
from backtrail.export.interface import FolderReport
from backtrail.ingest.annotations import Annotation
from backtrail.replay.markdown_text import escaped
from backtrail.store.atomic import write_atomically
from backtrail.store.entries import Visit
from backtrail.ui.times import iso

_MANIFEST, _FORMAT = ".backtrail.json", 1
_UNFIT_FOR_NAMES = re.compile(r"[\x00-\x1f\x7f/\\:*?\"<>|#^\[\]]")
_NAME_BYTES = 120


@dataclass(frozen=True, slots=True)
class MarkdownPage:
    visit: Visit
    title: str
    text: str


def as_markdown_file(
    visit: Visit, title: str, content: str, annotations: Sequence[Annotation]
) -> MarkdownPage:
    """Build a visit's Markdown file: properties, then notes and highlights, then the page."""
    tags = dict.fromkeys(_obsidian_tag(tag) for each in annotations for tag in each.tags)
    properties = [f"title: {_yaml(title)}", f"url: {_yaml(visit.url)}"]
    properties.append(f"visited: {iso(visit.time)}")
    if any(tags):
        properties += ["tags:", *(f"  - {_yaml(tag)}" for tag in tags if tag)]
    parts = ["\n".join(["---", *properties, "---"])]
    if notes := [escaped(each.note) for each in annotations if each.note]:
        parts += ["## Note", *notes]
    if highlights := [highlight for each in annotations for highlight in each.highlights]:
        parts.append("## Highlights")
    for highlight in highlights:
        parts += [indent(escaped(highlight.selector.exact), "> "), escaped(highlight.comment)]
    return MarkdownPage(visit, title, "\n\n".join(filter(None, [*parts, content])) + "\n")


def file_name(visit: Visit, title: str, suffix: str) -> str:
    words = _UNFIT_FOR_NAMES.sub(" ", title or visit.page).split()
    start = " ".join(words).encode(errors="replace")[:_NAME_BYTES].decode(errors="ignore")
    return f"{start.strip('. ')} ({visit.time:%Y-%m-%d} {visit.id[:6]}).{suffix}".lstrip()


def _yaml(text: str) -> str:
    """A JSON string is a YAML string, once YAML's unprintable characters are escaped too."""
    written = json.dumps(text, ensure_ascii=False)
    return re.sub(r"[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda c: f"\\u{ord(c[0]):04x}", written)


def _obsidian_tag(tag: str) -> str:
    """A tag as Obsidian takes it: without spaces or punctuation, and not a number."""
    name = re.sub(r"[\s!-,.:-@\[-^`{-~]+", "-", tag).strip("-")
    return f"_{name}" if name.isdecimal() else name


@dataclass(frozen=True, slots=True)
class _File:
    """A manifest's entry for a written file. Text past `size` was added by the user."""

    name: Annotated[str, msgspec.Meta(pattern=r"\A[^\0/\\]+\.md\Z")]
    size: int
    digest: str


@dataclass(slots=True)
class _Manifest:
    format: int = _FORMAT
    files: dict[str, _File] = field(default_factory=dict)  # by visit


def update_folder(folder: Path, pages: Iterable[MarkdownPage]) -> FolderReport:
    """Write what is new or changed, and remove what is no longer among `pages`.

    What a person added at a file's end is kept. A file that they changed elsewhere is left alone.
    """
    folder.mkdir(mode=0o700, exist_ok=True)
    manifest, report = _read_manifest(folder / _MANIFEST), FolderReport()
    stale = set(manifest.files)
    try:
        for page in pages:
            stale.discard(page.visit.id)
            data = _normalised(page.text.encode(errors="replace"))
            known = manifest.files.get(page.visit.id)
            file = _File(
                known.name if known else file_name(page.visit, page.title, "md"),
                len(data),
                _digest(data),
            )
            path = folder / file.name
            if file == known and path.exists():
                report.unchanged += 1
            elif (added := _appended_text(path, known or file)) is None:
                report.edited.append(path.name)
            else:
                write_atomically(path, data + added)
                manifest.files[page.visit.id] = file
                report.written += 1
        for visit_id in stale:
            path = folder / manifest.files[visit_id].name
            if _appended_text(path, manifest.files[visit_id]) == b"":
                path.unlink(missing_ok=True)
                del manifest.files[visit_id]
                report.removed += 1
            else:
                report.edited.append(path.name)
    finally:
        write_atomically(folder / _MANIFEST, msgspec.json.encode(manifest))
    return report


def _read_manifest(path: Path) -> _Manifest:
    if not path.exists():
        return _Manifest()
    try:
        written = msgspec.json.decode(path.read_bytes(), type=dict)
        if (found := int(written.get("format", _FORMAT))) > _FORMAT:
            raise NewerFormatError.of(path, found)
        return msgspec.convert(written, _Manifest)
    except (msgspec.DecodeError, ValueError, TypeError):
        raise DamageError(f"{path} is damaged. Delete it, and export again.") from None


def _appended_text(path: Path, written: _File) -> bytes | None:
    """What the user appended to a file that we wrote. None if our text was changed."""
    if not path.exists():
        return b""
    data = _normalised(path.read_bytes())
    ours, added = data[: written.size], data[written.size :]
    return (added if added.strip() else b"") if _digest(ours) == written.digest else None


def _normalised(data: bytes) -> bytes:
    """Undo what editors change on saving: the byte-order mark, line ends and the last newline."""
    return b"".join(line + b"\n" for line in data.removeprefix(codecs.BOM_UTF8).splitlines())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
