"""How much room is left, and what takes it up."""

import os
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from backtrail.page.urls import site_of

# Recording stops a little early, because forgetting needs room to rewrite a file.
_RESERVE_BYTES, _RESERVE_SHARE = 256 * 2**20, 0.05
_WARNING_BYTES, _WARNING_SHARE = 3 * 2**30, 0.2

if TYPE_CHECKING:
    from backtrail.store.archive import Archive


@dataclass(frozen=True, slots=True)
class Space:
    free: int
    level: Literal["ample", "low", "full"]


@dataclass(frozen=True, slots=True)
class SiteUsage:
    site: str
    size: int
    visits: int


class Disk:
    def __init__(self, archive: "Archive") -> None:
        self._archive = archive

    def space(self) -> Space:
        total, _, free = shutil.disk_usage(self._archive.folder)
        if free < min(_RESERVE_BYTES, total * _RESERVE_SHARE):
            return Space(free, "full")
        return Space(free, "low" if free < min(_WARNING_BYTES, total * _WARNING_SHARE) else "ample")

    def used(self) -> int:
        """The size of the whole data folder."""
        total = 0
        # Files and folders of the index come and go meanwhile, which `rglob` would not survive.
        for folder, _, names in os.walk(self._archive.folder):
            for name in names:
                with suppress(FileNotFoundError):
                    total += Path(folder, name).stat().st_size
        return total

    def by_site(self) -> list[SiteUsage]:
        """The bytes stored and the number of visits for each site, largest first."""
        sizes: Counter[str] = Counter()
        visits: Counter[str] = Counter()
        for host, size, count in self._archive.catalog.use_by_host():
            sizes[site_of(host)] += size
            visits[site_of(host)] += count
        return [SiteUsage(site, size, visits[site]) for site, size in sizes.most_common()]
