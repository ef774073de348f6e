"""A whole home in one tar file: records, settings and keys. The rest is derived from those."""

import io
import os
import re
import shutil
import tarfile
import time
from contextlib import closing, suppress
from pathlib import Path

from backtrail.errors import BacktrailError, DamageError, NewerFormatError, UsageError
from backtrail.progress import OnProgress, Progress
from backtrail.store import encrypted_backup
from backtrail.store.archive import Archive
from backtrail.store.atomic import draft_of, write_atomically, written_atomically, written_unnamed
from backtrail.store.encryption import check_passphrase
from backtrail.store.eraser import Eraser
from backtrail.store.home import Home
from backtrail.store.key import checked_key
from backtrail.store.settings import Settings, last_good_of, open_settings

FORMAT = 2  # in the first member. A backup without that has format 1.

_FORMAT_MEMBER = "format"
_MEMBER = re.compile(r"settings\.sqlite|config\.toml|(keys|warc|damaged)/\w[\w.-]*")
# Whoever has the authority's key can pose as any site to a browser that trusts it.
_PEM_BLOCK = re.compile(rb"-----BEGIN [A-Z ]*(PRIVATE KEY|CERTIFICATE)-----")
_IN_PROGRESS = "backing-up"  # names the target, while it is being written
_UNPACKED = "restoring"


def back_up(
    archive: Archive,
    settings: Settings,
    eraser: Eraser,
    target: Path,
    on_progress: OnProgress,
    passphrase: str | None,
) -> None:
    """Write the home to a new file, encrypted if there is a passphrase. Recording may go on."""
    home = Home(archive.folder)
    if passphrase is not None:
        check_passphrase(passphrase)
    if target.resolve().is_relative_to(home.path):
        raise UsageError("Keep the backup outside the data folder.")
    if os.path.lexists(target):
        raise BacktrailError(f"{target} exists already. Choose another name.")
    if not target.parent.is_dir():
        raise BacktrailError(f"There is no folder {target.parent}.")
    with eraser.lock:
        eraser.resume()
        checked_key(home, settings)
        settings.keep_copy()
        write_atomically(home.path / _IN_PROGRESS, os.fsencode(target.resolve()))
        try:
            with (
                written_unnamed(target) as file,
                encrypted_backup.writing(file, passphrase) as plain,
                # `restore` refuses links and odd names, so none may get in.
                tarfile.open(fileobj=plain, mode="w|", dereference=True) as tar,
            ):
                _pack(tar, archive, on_progress)
                # Last, so that a backup that was cut short is known by its absence.
                _add(tar, "settings.sqlite", settings.last_good.read_bytes())
        finally:
            remove_leftovers(home)


def remove_leftovers(home: Home) -> None:
    """Delete what a backup or restore that was killed has left."""
    shutil.rmtree(home.path / _UNPACKED, ignore_errors=True)
    with suppress(OSError):
        note = home.path / _IN_PROGRESS
        draft_of(Path(os.fsdecode(note.read_bytes()))).unlink(missing_ok=True)
        note.unlink()


def restore(source: Path, home: Home, passphrase: str | None = None) -> None:
    """Unpack a backup into a home that holds no records. On any fault the home is unchanged."""
    with home.held():
        if any(home.path.glob("warc/*")):
            raise BacktrailError(
                f"{home.path} already holds an archive. Restore into another with --home."
            )
        remove_leftovers(home)
        unpacked = Home(home.path / _UNPACKED)
        try:
            _unpack(source, unpacked, passphrase)
            for stale in (home.derived, home.path / "warc"):
                shutil.rmtree(stale, ignore_errors=True)
            for stale in [*home.path.glob("settings.sqlite*"), last_good_of(home.settings)]:
                stale.unlink(missing_ok=True)
            # File by file, so that an authority which browsers already trust stays.
            for path in sorted(filter(Path.is_file, unpacked.path.rglob("*"))):
                target = home.path / path.relative_to(unpacked.path)
                target.parent.mkdir(mode=0o700, exist_ok=True)
                path.replace(target)
        finally:
            remove_leftovers(home)


def _pack(tar: tarfile.TarFile, archive: Archive, on_progress: OnProgress) -> None:
    home, files = archive.folder, archive.files
    # Recording goes on. Files only grow meanwhile, so these lengths end on whole records.
    with archive.write_lock:
        sizes = {name: files.size(name) for name in files.names()}
    _add(tar, _FORMAT_MEMBER, b"%d\n" % FORMAT)
    for path in sorted([home / "config.toml", *home.glob("keys/*"), *home.glob("damaged/*")]):
        name = path.relative_to(home).as_posix()
        if not (path.is_file() and _MEMBER.fullmatch(name)):
            continue
        if not (name.startswith("keys/") and _PEM_BLOCK.search(path.read_bytes())):
            tar.add(path, name)
    for done, (name, size) in enumerate(sizes.items(), 1):
        member = tar.gettarinfo(files.folder / name, f"warc/{name}")
        member.size = size
        with (files.folder / name).open("rb") as records:
            tar.addfile(member, records)
        on_progress(Progress("Copying", done, len(sizes)))


def _add(tar: tarfile.TarFile, name: str, data: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = len(data), 0o600, int(time.time())
    tar.addfile(member, io.BytesIO(data))


def _unpack(source: Path, home: Home, passphrase: str | None) -> None:
    refusal = BacktrailError(f"{source} is not a whole Backtrail backup.")
    home.path.mkdir(mode=0o700)
    try:
        with (
            source.open("rb") as stored,
            encrypted_backup.reading(stored, passphrase) as plain,
            tarfile.open(fileobj=plain, mode="r|*") as tar,
        ):
            for member in tar:
                content = tar.extractfile(member) if member.isfile() else None
                if content and member.name == _FORMAT_MEMBER:
                    if (found := int(content.read(20))) > FORMAT:
                        raise NewerFormatError.of(source, found)
                    continue
                if content is None or not _MEMBER.fullmatch(member.name):
                    raise refusal
                path = home.path / member.name
                path.parent.mkdir(mode=0o700, exist_ok=True)
                with written_atomically(path) as file:
                    shutil.copyfileobj(content, file)
    except (tarfile.TarError, EOFError, ValueError, DamageError):
        raise refusal from None
    if not home.settings.exists():
        raise refusal
    try:
        with closing(open_settings(home.settings)) as settings:  # refuses a newer format
            settings.verify()
    except DamageError:
        raise BacktrailError(
            f"The settings in {source} are damaged. Its records can still be had: unpack it with "
            "`tar`, and `backtrail import` the files in warc/."
        ) from None
