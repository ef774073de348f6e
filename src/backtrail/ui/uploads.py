"""Uploaded files, put on disk for the readers that take a path."""

import shutil
import tempfile
from pathlib import Path, PureWindowsPath

from fastapi import UploadFile

_MAX_NAME = 60  # characters, which fit 255 bytes


def save_upload(upload: UploadFile, folder: Path) -> Path:
    """Save an upload within `folder`, under its own name, which can tell its format."""
    name = PureWindowsPath(upload.filename or "").name
    name = "".join(each for each in name if each.isprintable() and each not in '<>:"|?*')
    path = Path(tempfile.mkdtemp(dir=folder), name.strip(". ")[-_MAX_NAME:] or "file")
    with path.open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    return path
