"""A whole home in one tar file: records, settings and keys. The rest is derived from those."""

import re
import shutil
import tarfile
import tempfile
from pathlib import Path

from filelock import Timeout

from backtrail.errors import BacktrailError, UsageError
from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.store.archive import Archive
from backtrail.store.atomic import written_atomically
from backtrail.store.database import Database
from backtrail.store.eraser import Eraser
from backtrail.store.home import Home
from backtrail.store.settings import open_settings

_MEMBER = re.compile(r"settings\.sqlite|config\.toml|(keys|warc)/\w[\w.-]*")


class Backups:
    def __init__(self, home: Home, archive: Archive, settings: Database, eraser: Eraser) -> None:
        self._home = home
        self._archive = archive
        self._settings = settings
        self._eraser = eraser

    def write(self, target: Path, on_progress: OnProgress = unwatched) -> None:
        home = self._home.path
        if target.resolve().is_relative_to(home):
            raise UsageError("Keep the backup outside the data folder.")
        if target.exists():
            raise BacktrailError(f"{target} exists already. Choose another name.")
        if not target.parent.is_dir():
            raise BacktrailError(f"There is no folder {target.parent}.")
        with self._eraser.lock, tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            self._eraser.resume()
            settings = Path(scratch, "settings.sqlite")
            self._settings.copy_to(settings)
            # Recording goes on. Files only grow meanwhile, so these lengths end on whole records.
            with self._archive.write_lock:
                files = self._archive.files
                sizes = {name: files.size(name) for name in files.names()}
            # `restore` refuses links and odd names, so none may get in.
            with (
                written_atomically(target) as file,
                tarfile.open(fileobj=file, mode="w", dereference=True) as tar,
            ):
                for path in [home / "config.toml", *sorted(home.glob("keys/*"))]:
                    name = path.relative_to(home).as_posix()
                    if path.is_file() and _MEMBER.fullmatch(name):
                        tar.add(path, name)
                for done, (name, size) in enumerate(sizes.items(), 1):
                    member = tar.gettarinfo(files.folder / name, f"warc/{name}")
                    member.size = size
                    with (files.folder / name).open("rb") as records:
                        tar.addfile(member, records)
                    on_progress(Progress("Copying", done, len(sizes)))
                # Last, so that a backup that was cut short is known by its absence.
                tar.add(settings, settings.name)


def restore(source: Path, home: Home) -> None:
    """Unpack a backup into a home that holds no records. On any fault the home is unchanged."""
    try:
        with home.lock().acquire(blocking=False), tempfile.TemporaryDirectory(dir=home.path) as at:
            if any(home.path.glob("warc/*")):
                raise BacktrailError(
                    f"{home.path} already holds an archive. Restore into another with --home."
                )
            unpacked = Home(Path(at))
            _unpack(source, unpacked)
            for stale in (home.derived, home.path / "keys", home.path / "warc"):
                shutil.rmtree(stale, ignore_errors=True)
            for stale in home.path.glob("settings.sqlite*"):
                stale.unlink()
            for path in sorted(unpacked.path.iterdir()):
                path.replace(home.path / path.name)
    except Timeout:
        raise BacktrailError(f"Backtrail is running for {home.path}. Stop it first.") from None


def _unpack(source: Path, home: Home) -> None:
    refusal = BacktrailError(f"{source} is not a whole Backtrail backup.")
    try:
        with tarfile.open(source) as tar:
            for member in tar:
                content = tar.extractfile(member) if member.isfile() else None
                if content is None or not _MEMBER.fullmatch(member.name):
                    raise refusal
                path = home.path / member.name
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with written_atomically(path) as file:
                    shutil.copyfileobj(content, file)
    except (tarfile.TarError, EOFError):
        raise refusal from None
    if not home.settings.exists():
        raise refusal
    open_settings(home.settings).close()  # refuses a newer format
