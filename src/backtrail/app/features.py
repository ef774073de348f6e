"""The list of features, each after those whose services it uses, and opening a home with them."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from typer import Typer

from backtrail.errors import BacktrailError
from backtrail.store.home import Home
from backtrail.ui.feature import Feature

if TYPE_CHECKING:
    from backtrail.core import Core

PACKAGES = (
    "ui.sign_in",
    "replay",
    "search",
    "visits",
    "forget",
    "rules",
    "capture.proxy",
    "capture.extension",
    "capture.setup",
    "capture.fetcher",
    "capture.importers",
    "export",
    "timeline",
    "trails",
    "bookmarks",
    "stars",
    "spam",
    "game",
    "sync",  # after every feature whose data it carries
    "upkeep",
)

log = logging.getLogger(__name__)


def features() -> list[Feature]:
    packages = (f"backtrail.{name}" for name in PACKAGES)
    return [replace(import_module(f"{each}.feature").FEATURE, package=each) for each in packages]


def feature_commands() -> Iterator[Typer]:
    """Yield each feature's commands, importing them lazily and without its services."""
    modules = (f"backtrail.{name}.commands" for name in PACKAGES)
    return (import_module(module).commands for module in modules if find_spec(module))


def open_home(home: Home, *, is_service: bool = False) -> "Core":
    """Open a home with the services of all features. The caller holds its lock, and closes it."""
    from backtrail.core import Core  # a command that meets a running service has no need of it

    schemas = [schema for feature in features() for schema in feature.schemas]
    core = Core(home, schemas, is_service=is_service)
    try:
        for feature in features():
            for make in feature.services:
                core.add(make(core))
    except BaseException:
        core.close()
        raise
    try:
        if core.archive.cataloguer.waiting:
            core.eraser.erase_recent()
        else:
            core.eraser.resume()
    except (BacktrailError, OSError) as error:
        if home.journal.exists():
            log.warning("An interrupted forget could not be finished yet. %s", error)
        else:
            log.warning("The archive could not be checked for records to erase. %s", error)
    return core
