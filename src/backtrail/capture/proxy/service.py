"""Runs the proxy while the service does, and sends it each change of rules or pause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from backtrail.capture.proxy.process import Proxy
from backtrail.capture.proxy.settings import (
    Allowed,
    Arriving,
    Blocked,
    PausedRequest,
    ProxySettings,
    Report,
    Tunnelled,
)
from backtrail.core import Activity, Core
from backtrail.ingest.gate import Gatekeeper
from backtrail.store.eraser import ForgetRequest, Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.exchange import Exchange
from backtrail.store.inference.left_out import forgotten_tabs
from backtrail.store.pages import destination


class ProxyService(Activity, Forgetter):
    name = "proxy"

    def __init__(self, core: Core) -> None:
        self._core = core
        self.proxy: Proxy | None = None  # while it runs
        core.policy.on_change(self._update)

    @contextmanager
    def running(self) -> Iterator[None]:
        proxy = Proxy(self._settings(), self._receive)
        for gatekeeper in self._core.all(Gatekeeper):
            gatekeeper.follow(proxy.set_gate)
        self.proxy = proxy
        try:
            self._update()
            proxy.start()
            self._core.server.proxy_port = proxy.port
            yield
        finally:
            proxy.stop()
            self.proxy = self._core.server.proxy_port = None

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        """Plan to keep forgotten pages out, also after a restart: their tabs may be open."""
        gone = [] if request.is_expiry else erasure.captures
        return Plan(exclusions=forgotten_tabs(self._core.exclusions, self._core.archive, gone))

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        if plan.exclusions:
            self._core.policy.note_forget()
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

    def _receive(self, message: Exchange | Report) -> None:
        core = self._core
        match message:
            case Exchange():
                if destination(message.request_headers) == "document":
                    core.pipeline.note_page_opened()
                core.intake.record(message)
            case Arriving(start):
                core.intake.note_arriving(start)
            case PausedRequest(request):
                core.policy.note_paused(request)
            case Tunnelled(host, reason):
                core.policy.note_tunnel(host, reason)
            case Allowed(url):
                for gatekeeper in core.all(Gatekeeper):
                    gatekeeper.allow(url)
            case Blocked(head, reason):
                for gatekeeper in core.all(Gatekeeper):
                    gatekeeper.log_refusal(head, reason)

    def _update(self) -> None:
        if proxy := self.proxy:
            proxy.update(self._core.policy.rules, self._core.policy.paused_until)
