"""Builds the ASGI app, which sends each request to the web app or to replay by its host."""

import mimetypes
from collections import defaultdict
from importlib import import_module
from importlib.metadata import version

from fastapi import FastAPI
from starlette.datastructures import Headers
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from backtrail.app.features import features
from backtrail.core import Core
from backtrail.ingest.annotations import StarKeeper
from backtrail.replay.access import ReplayAccess
from backtrail.replay.server import ReplayApp
from backtrail.ui.access import Access
from backtrail.ui.failures import add_error_handlers
from backtrail.ui.forms import Flash
from backtrail.ui.replay_hosts import is_replay_host
from backtrail.ui.sign_in.sessions import Sessions
from backtrail.ui.templating import slots_in, templates_with

# A route that takes uploads names its own `max_body_size`.
MAX_BODY_BYTES = 2**20

# Python takes these from the Windows registry, where any installed program may have changed them.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(core: Core) -> ASGIApp:
    pages = Access(_pages(core))
    replay = ReplayApp(
        core.archive,
        core.server,
        ReplayAccess(core.get(Sessions), core.token),
        *core.all(StarKeeper),
    )

    async def by_host(scope: Scope, receive: Receive, send: Send) -> None:
        if is_replay_host(Headers(scope=scope).get("host", "")):
            await replay(scope, receive, send)
        elif scope["type"] == "http":
            await pages(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    return by_host


def _pages(core: Core) -> FastAPI:
    app = FastAPI(
        title="Backtrail",
        version=version("backtrail"),
        max_body_size=MAX_BODY_BYTES,
        # These pages would load scripts from other hosts, and traces would carry queries there.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.core = core
    app.state.features = every = features()
    app.state.templates = templates_with(every)
    app.state.slots = slots_in(app.state.templates)
    app.state.flashes = defaultdict(Flash)  # by session
    add_error_handlers(app)
    for suffix, media_type in _STATIC_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    folders = [(each.package, "static") for each in every if each.has_folder("static")]
    shared = [("backtrail.ui", "static"), ("backtrail.capture.extension", "webextension/palette")]
    app.mount("/static", StaticFiles(packages=[*shared, *folders]))
    # A later feature may narrow an earlier one's addresses, as /web/…id_/ does /web/….
    for feature in reversed(every):
        for name in feature.routes:
            router = import_module(f"{feature.package}.{name}").router
            app.include_router(router, include_in_schema=router.prefix == "/api")
    return app
