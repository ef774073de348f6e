"""Homes that sync, a carrier that moves their files unreliably, and an S3 server on loopback."""

import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import httpx

from backtrail.forget.service import Forgetting
from backtrail.ingest.annotations import Annotation
from backtrail.ingest.replica import Replica
from backtrail.page.urls import root_of
from backtrail.replay.library import Library
from backtrail.stars.service import Stars
from backtrail.store import encryption
from backtrail.store.selection import Selection
from backtrail.sync import membership
from backtrail.sync.interface import BucketAccess
from backtrail.sync.service import Sync
from backtrail.sync.targets import open_target
from tests.support.exchanges import page, part
from tests.support.service import eventually, make_home, opened

PASSPHRASE = "correct horse battery"
STYLE = "p { color: teal }" * 100
_seconds = count(0, 300)


class Computer:
    """A home that is open in this process."""

    def __init__(self, folder, target, access=None):
        self.home, self.target, self.access = (
            make_home(folder),
            str(target),
            access or BucketAccess(),
        )
        self._stack = ExitStack()
        self.restart()

    def restart(self):
        self.close()
        self.core = self._stack.enter_context(opened(self.home))
        self.service = self.core.get(Sync)

    def close(self):
        self._stack.close()

    def join(self, passphrase=PASSPHRASE, **options):
        self.service.join(self.target, self.access, passphrase, self.home.path.name, **options)
        return self.sync()

    def sync(self, **options):
        return self.service.sync(**options)

    def browse(self, url, text, referrer=None, time=None):
        """A page with a picture of its own, and its site's style sheet."""
        time = next(_seconds) if time is None else time
        markup = f'<link rel=stylesheet href="/site.css"><img src="{url}.png">'
        request = {"Sec-Fetch-Dest": "document"} | ({"Referer": referrer} if referrer else {})
        sheet = root_of(url) + "site.css"
        visit, *_ = (
            self.core.intake.admit(each).capture
            for each in [
                page(url, text, markup=markup, time=time, request=request),
                part(sheet, STYLE, url, type="text/css", destination="style", time=time + 1),
                part(f"{url}.png", f"A picture of {text}", url, time=time + 1),
            ]
        )
        return visit and self.core.archive.catalog.visit(visit.id)

    def forget(self, **selectors):
        forgetting = self.core.get(Forgetting)
        preview = forgetting.preview(Selection(**selectors))
        forgetting.forget(preview.token)
        return preview

    def star(self, url, **annotation):
        self.core.get(Stars).annotate(
            self.core.archive.catalog.nearest_visit(url), Annotation(**annotation)
        )

    def urls(self):
        return sorted(visit.url for visit in self.core.archive.catalog.all_visits())

    def authored(self):
        return {each.name: each.items() for each in self.core.all(Replica)}

    def assert_whole(self, url, text):
        body = self.core.get(Library).body
        assert text.encode() in body(url)[0]
        assert body(f"{url}.png")[0] == f"A picture of {text}".encode()
        assert body(root_of(url) + "site.css")[0] == STYLE.encode()

    @property
    def files(self):
        """The target, as this device sees it."""
        return open_target(self.target, self.access, loopback_only=True)

    def decrypted(self, folder):
        """Writes all that the key opens into a folder."""
        keys, target = membership.load(self.core.settings).keys, self.files
        folder.mkdir(exist_ok=True)
        for old in folder.iterdir():
            old.unlink()
        for name in target.files():
            if "/" in name:
                (folder / name.replace("/", "-")).write_bytes(
                    encryption.decrypt(target.read(name), keys)
                )
        return folder


def settle(*computers):
    """Enough rounds for news, and the news that it causes, to reach everyone."""
    rounds = [each.sync() for _ in range(3) for each in computers]
    assert [each.problems for each in rounds[-len(computers) :]] == [[]] * len(computers)


class Carrier:
    """Like Syncthing on a bad day: changes reach the other folders late, in part and twice."""

    def __init__(self, folders, chance):
        self._folders, self._chance = folders, chance
        self._seen = {folder: {} for folder in folders}
        self._queue = []

    def deliver(self, share=1.0):
        for folder in self._folders:
            now, before = _contents(folder), self._seen[folder]
            changes = [
                (n, now.get(n)) for n in sorted({*now, *before}) if now.get(n) != before.get(n)
            ]
            self._queue += [
                (other, *each) for each in changes for other in self._folders if other != folder
            ]
        self._chance.shuffle(self._queue)
        queue, self._queue = self._queue, []
        for folder, name, data in queue:
            path, luck = folder / name, self._chance.random()
            path.parent.mkdir(parents=True, exist_ok=True)
            if luck < share:
                path.unlink(missing_ok=True) if data is None else path.write_bytes(data)
            elif data and not path.exists() and self._chance.random() < 0.3:
                path.write_bytes(data[: len(data) // 2])
            if luck >= share or (share < 1 and self._chance.random() < 0.1):
                self._queue.append((folder, name, data))
        self._seen = {folder: _contents(folder) for folder in self._folders}


def _contents(folder):
    paths = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@contextmanager
def s3_server():
    """moto's server, with the bucket `archive`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    endpoint = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]

    def has_bucket():
        with suppress(httpx.TransportError):
            return httpx.put(f"{endpoint}/archive", timeout=60).is_success

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(has_bucket, 120)
            yield BucketAccess("testing", "testing", region="us-east-1", endpoint=endpoint)
        finally:
            server.kill()
