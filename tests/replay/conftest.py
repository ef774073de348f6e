import itertools
import socket
import threading
from urllib.parse import urlencode

import httpx
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.responses import RedirectResponse
from starlette.routing import Route

from backtrail.ingest.address import ServerAddress
from backtrail.ingest.redaction import redact
from backtrail.replay.access import TICKET_PATH, ReplayAccess, ticket
from backtrail.replay.reader import Reader
from backtrail.replay.server import ReplayApp
from backtrail.store.archive import Archive
from backtrail.store.settings import open_settings
from backtrail.ui.replay_hosts import VisitHosts, is_replay_host, viewer_url, visit_label
from backtrail.ui.sign_in.schema import SCHEMA
from backtrail.ui.sign_in.sessions import Sessions


class Stage:
    """An archive, with its replay and its reader view served on one loopback port.

    Every browser counts as signed in to it; test_access.py has the real app.
    """

    def __init__(self, folder):
        self.archive = Archive(folder, b"k", writable=True)
        listening = socket.create_server(("127.0.0.1", 0))
        self.port = listening.getsockname()[1]
        self.app_url = f"http://127.0.0.1:{self.port}"
        self._settings = open_settings(folder / "settings.sqlite", [SCHEMA])
        self._sessions = Sessions(self._settings, "token")
        self._session = self._sessions.start()
        access = ReplayAccess(self._sessions, "token")
        self._replay = ReplayApp(self.archive, ServerAddress(self.port), access)
        self._reader = _reader_app(Reader(self.archive), self._enter)
        config = uvicorn.Config(self._route, log_config=None, lifespan="off", interface="asgi3")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listening],), daemon=True)
        self._thread.start()
        self.client = httpx.Client(base_url=self.app_url, trust_env=False, timeout=60)

    def record(self, *exchanges):
        """Stores them all, and returns the visit that the first one is."""
        first, *_ = [self.archive.add(redact(each)) for each in exchanges]
        return self.archive.catalog.visit(first.id)

    def viewer(self, visit, passage=""):
        return viewer_url(self.archive.key, visit.id, self.port, passage=passage)

    def hosts(self, visit):
        grant = self._sessions.credential(self._session, f"frame {visit.id}")
        return VisitHosts(visit_label(self.archive.key, visit.id), self.port, grant=grant)

    def send(self, url, method="GET", content=None, **headers):
        """A request to a replay host, which only browsers can resolve."""
        _, _, host, target = url.split("/", 3)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers |= {"host": host, "authorization": "Bearer token"}
        return self.client.request(method, f"/{target}", content=content, headers=headers)

    def ask(self, visit, url, destination="empty", **rest):
        """A request as the replayed page would make it."""
        address = self.hosts(visit).replay_url(url)
        return self.send(address, sec_fetch_dest=destination, sec_fetch_site="same-site", **rest)

    def close(self):
        self.client.close()
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()
        self.archive.close()
        self._settings.close()

    def _enter(self, visit_id, next):
        query = urlencode({"ticket": ticket(self._sessions, self._session, visit_id), "next": next})
        viewer = viewer_url(self.archive.key, visit_id, self.port).rstrip("/")
        return RedirectResponse(f"{viewer}{TICKET_PATH}?{query}", 303)

    async def _route(self, scope, receive, send):
        is_replay = is_replay_host(dict(scope["headers"])[b"host"].decode("latin-1"))
        await (self._replay if is_replay else self._reader)(scope, receive, send)


def _reader_app(reader, enter):
    def route(path, answer):
        return Route(
            path, lambda request: answer(request.path_params["id"], **request.query_params)
        )

    return Starlette(
        routes=[
            route("/replay/{id}", enter),
            route("/read/{id}", reader.page),
            route("/read/{id}/image", reader.image),
            route("/read/{id}/link", reader.link),
        ]
    )


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    stage = Stage(tmp_path_factory.mktemp("stage"))
    yield stage
    stage.close()


_SITE_NUMBERS = itertools.count()


@pytest.fixture
def new_site():
    """An origin that no other test has used, since a module's tests share their stage."""
    return f"https://site{next(_SITE_NUMBERS)}.test"


@pytest.fixture
def new_tab(chromium):
    context = chromium.new_context(timezone_id="Asia/Tokyo", locale="en-GB")
    yield context.new_page()
    context.close()


@pytest.fixture
def show(stage, new_tab):
    """Opens a visit's viewer, and returns the frame that holds the archived page."""

    def show(visit, passage=""):
        new_tab.goto(stage.viewer(visit, passage))
        frame = new_tab.wait_for_selector("iframe").content_frame()
        frame.wait_for_url(lambda url: url.startswith("http"))
        return frame

    return show
