import shutil
import sqlite3
from contextlib import closing

import pytest

from backtrail.store.home import Home
from tests.support.exchanges import page, part
from tests.support.service import browse, make_home, opened

SECRET = "https://secret.test/diagnosis"
KEPT = "https://kept.test/recipe"
LAST = "https://last.test/poem"


@pytest.fixture(scope="session")
def _filled(tmp_path_factory):
    home = make_home(tmp_path_factory.mktemp("filled"))
    with opened(home) as backtrail:
        browse(
            backtrail,
            page(SECRET, "zebrafish results", markup="<img src=/scan.png>"),
            part("https://secret.test/scan.png", "pixels", SECRET, time=1),
            page(KEPT, "marmalade recipe", time=20, request={"Referer": SECRET}),
            page(LAST, "nightingale poem", time=400),
        )
    return home


@pytest.fixture
def filled(_filled, tmp_path):
    """A closed home with three pages in one WARC file. The second was reached from the first."""
    return Home.at(shutil.copytree(_filled.path, tmp_path / "home"))


def in_catalog(home, sql, *parameters):
    with closing(sqlite3.connect(home.derived / "catalog.sqlite", isolation_level=None)) as catalog:
        return catalog.execute(sql, parameters).fetchall()


def flip(path, offset):
    with path.open("r+b") as file:
        file.seek(offset, 0 if offset >= 0 else 2)
        byte = file.read(1)
        file.seek(-1, 1)
        file.write(bytes([byte[0] ^ 4]))


def damage_record(home, url, at=150):
    ((name, offset),) = in_catalog(home, "SELECT file, offset FROM captures WHERE url = ?", url)
    flip(home.path / "warc" / name, offset + at)
