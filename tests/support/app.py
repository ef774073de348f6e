"""The web app, served in the test's own process."""

from contextlib import contextmanager
from dataclasses import dataclass, replace

import httpx
import pytest
from selectolax.lexbor import LexborHTMLParser

from backtrail.app.serving import serving
from backtrail.core import Core
from tests.support.service import make_home, opened


@dataclass
class App:
    backtrail: Core
    client: httpx.Client  # sends the token, and follows no redirect

    @property
    def url(self):
        return self.backtrail.server.url

    @property
    def link(self):
        return f"{self.url}/?token={self.backtrail.token}"

    def page(self, path, status=200, **parameters):
        """The document at `path`, parsed."""
        return _parsed(self.client.get(path, params=parameters or None), status)

    def submit(self, path, status=200, *, on=None, **fields):
        """The document that sending a form ends at. A refusal leads back to the page it is `on`."""
        headers = {"Referer": self.url + on} if on else {}
        response = self.client.post(path, data=fields, headers=headers, follow_redirects=True)
        return _parsed(response, status)


def open_replay(tab, backtrail, url):
    """Sign a Playwright page in, open a replay link in it, and return the archived page's frame.

    `backtrail` is an open home or a `Service`. The `tab` fixture is signed in already.
    """
    app_url = backtrail.server.url if isinstance(backtrail, Core) else backtrail.url
    tab.goto(f"{app_url}/?token={backtrail.token}")
    tab.goto(url)
    frame = tab.wait_for_selector("iframe").content_frame()
    frame.wait_for_url(lambda address: address.startswith("http"))
    return frame


def replay_headers(backtrail, url):
    """What makes a request to the app's port one for a replay address, with the token."""
    return {"Host": httpx.URL(url).netloc.decode(), "Authorization": f"Bearer {backtrail.token}"}


def _parsed(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"].startswith("text/html")
    return LexborHTMLParser(response.text)


def _is_own_breach(message):
    return "Security Policy" in message and "frame-ancestors" not in message


@contextmanager
def served_app(folder):
    home = make_home(folder)
    config = replace(home.config(), port=0, proxy_port=0)
    with opened(home) as backtrail, serving(backtrail, config):
        headers = {"Authorization": f"Bearer {backtrail.token}"}
        with httpx.Client(base_url=backtrail.server.url, headers=headers, timeout=90) as client:
            yield App(backtrail, client)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """The service on free ports, shared by a module's tests."""
    with served_app(tmp_path_factory.mktemp("home")) as served:
        yield served


@pytest.fixture
def new_app(tmp_path):
    """The same for one test alone, so that it starts empty."""
    with served_app(tmp_path / "home") as served:
        yield served


@pytest.fixture
def tab(chromium, app):
    """A signed-in browser tab. A script's error, or a breach of the policy, fails the test."""
    faults = []
    with chromium.new_context() as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("console", lambda line: _is_own_breach(line.text) and faults.append(line.text))
        tab.goto(app.link)
        yield tab
    assert faults == []
