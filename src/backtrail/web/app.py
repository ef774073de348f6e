"""The web app, and beside it on the same port the hosts that replay visits."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from backtrail.replay.hosts import is_replay_host
from backtrail.replay.server import create_replay_app
from backtrail.service.backtrail import Backtrail
from backtrail.web import api, conventions
from backtrail.web.access import Access
from backtrail.web.failures import explain_failures
from backtrail.web.pages import (
    archived,
    bookmarks,
    companion,
    forget,
    game,
    history,
    interests,
    past,
    recording,
    rules,
    search,
    setup,
    spam,
    storage,
    timeline,
    trails,
)

# A route that takes uploads names its own `max_body_size`.
MAX_BODY_BYTES = 2**20

_PAGES = (
    conventions,
    search,
    archived,
    history,
    recording,
    timeline,
    trails,
    bookmarks,
    setup,
    companion,
    past,
    rules,
    spam,
    storage,
    forget,
    interests,
    game,
)


def create_app(backtrail: Backtrail) -> ASGIApp:
    pages = Access(_pages(backtrail), backtrail.presence, backtrail.token)
    replay = create_replay_app(backtrail.archive, backtrail.presence.url)

    async def by_host(scope: Scope, receive: Receive, send: Send) -> None:
        if is_replay_host(Headers(scope=scope).get("host", "")):
            await replay(scope, receive, send)
        elif scope["type"] == "http":
            await pages(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    return by_host


def _pages(backtrail: Backtrail) -> FastAPI:
    app = FastAPI(
        title="Backtrail",
        version=version("backtrail"),
        max_body_size=MAX_BODY_BYTES,
        # These pages would load scripts from other hosts, and traces would carry queries there.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.backtrail = backtrail
    app.state.notices = []
    explain_failures(app)
    folders = ("web/static", "extension/palette")
    app.mount("/static", StaticFiles(packages=[("backtrail", folder) for folder in folders]))
    app.include_router(api.router)
    for page in _PAGES:
        app.include_router(page.router, include_in_schema=False)
    return app
