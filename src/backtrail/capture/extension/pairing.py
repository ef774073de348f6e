"""The extension's files, as they are handed to a browser."""

import io
import zipfile
from importlib.resources import files
from pathlib import Path


def extension_folder() -> Path:
    return Path(str(files("backtrail.capture.extension") / "webextension"))


def extension_package() -> bytes:
    """A ZIP file with no secret in it, so that it can be sent for signing."""
    folder, package = extension_folder(), io.BytesIO()
    with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as writer:
        for path in sorted(folder.rglob("*.*")):
            writer.write(path, path.relative_to(folder))
    return package.getvalue()
