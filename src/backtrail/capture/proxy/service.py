"""Runs the proxy while the service does, and keeps it told of rules, pauses and forgets."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from backtrail.capture.proxy.process import Proxy
from backtrail.capture.proxy.settings import Blocked, Opened, ProxySettings
from backtrail.core import Activity, Core
from backtrail.ingest.gate import Gatekeeper
from backtrail.store.eraser import Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.exchange import Exchange
from backtrail.store.pages import destination


class ProxyService(Activity, Forgetter):
    name = "proxy"

    def __init__(self, core: Core) -> None:
        self._core = core
        self.proxy: Proxy | None = None  # while it runs
        core.policy.on_change(self._update)

    @contextmanager
    def running(self) -> Iterator[None]:
        core, policy = self._core, self._core.policy
        proxy = Proxy(
            self._settings(), self._record, policy.note_tunnel, self._heed, policy.note_request
        )
        for gatekeeper in core.all(Gatekeeper):
            gatekeeper.follow(proxy.guard)
        self.proxy = proxy
        try:
            self._update()
            proxy.start()
            core.server.proxy_port = proxy.port
            try:
                yield
            finally:
                proxy.stop()
        finally:
            self.proxy = core.server.proxy_port = None

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        self._update()

    def _settings(self) -> ProxySettings:
        core, config = self._core, self._core.config
        return ProxySettings(
            home=core.home.path,
            key=core.archive.key,
            host=config.host,
            port=config.proxy_port,
            app_port=core.server.port,
            token=core.token,
            upstream_ca=Path(config.upstream_ca) if config.upstream_ca else None,
            loopback_only=config.loopback_only,
        )

    def _record(self, exchange: Exchange) -> None:
        if destination(exchange.request_headers) == "document":
            self._core.pipeline.note_page_opened()
        self._core.intake.record(exchange)

    def _heed(self, notice: Blocked | Opened) -> None:
        for gatekeeper in self._core.all(Gatekeeper):
            if isinstance(notice, Opened):
                gatekeeper.allow(notice.url)
            else:
                gatekeeper.log_refusal(notice.head, notice.reason)

    def _update(self) -> None:
        if proxy := self.proxy:
            proxy.update(self._core.policy.rules, self._core.policy.paused_until)
