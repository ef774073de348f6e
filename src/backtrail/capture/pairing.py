"""The extension as it is handed to a browser: its files, and a token of its own."""

import io
import zipfile
from importlib.resources import files
from pathlib import Path

from backtrail.archive.digests import keyed_digest

EXTENSION_API = "/api/extension/"


def extension_token(token: str) -> str:
    """Opens the addresses under `EXTENSION_API` and nothing else."""
    return keyed_digest(token.encode(), "extension", "")


def extension_folder() -> Path:
    return Path(str(files("backtrail") / "extension"))


def extension_package() -> bytes:
    """A ZIP file with no secret in it, so that it can be sent for signing."""
    folder, package = extension_folder(), io.BytesIO()
    with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as writer:
        for path in sorted(folder.rglob("*.*")):
            writer.write(path, path.relative_to(folder))
    return package.getvalue()
