"""What every page shares: the navigation, the recording state, notices and links to the archive."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Annotated, Literal, TypeVar

from fastapi import Depends, Form, Query, Request
from jinja2 import Environment
from markupsafe import Markup
from starlette.responses import HTMLResponse, RedirectResponse

from backtrail.core import Core
from backtrail.errors import BacktrailError, NotArchivedError
from backtrail.ingest.privacy.pause import UNTIL_RESUMED
from backtrail.page.hosts import is_loopback
from backtrail.page.urls import host_of
from backtrail.store.disk import Space
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.ui.feature import Feature, Link
from backtrail.ui.forms import Flash, FormState, Refusal
from backtrail.ui.hiding import hidden_hosts
from backtrail.ui.replay_hosts import can_confine_scripts, passage_fragment, replay_url

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Recording:
    """The recording state that every page shows."""

    state: Literal["recording", "paused", "stopped"]
    is_paused: bool
    until: datetime | None  # the end of a pause that has one
    stopped: str
    space: Space


class PageFrame:
    """A request's context: the services, templates and session. Handlers take `frame: Frame`."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.core: Core = request.app.state.core
        self.templates: Environment = request.app.state.templates
        self._features: Sequence[Feature] = request.app.state.features

    @property
    def navigation(self) -> list[Link]:
        return sorted(link for feature in self._features for link in feature.navigation)

    @property
    def settings(self) -> list[Link]:
        return sorted(link for feature in self._features for link in feature.settings)

    @property
    def session(self) -> str | None:
        """The browser's session. A script that sends the token has none."""
        return self.request.scope.get("session")

    def get(self, kind: type[T]) -> T:
        """A feature's service."""
        return self.core.get(kind)

    def service(self, name: str) -> object:
        """A feature's service by the name of its class, for a template in a slot."""
        return next(each for each in self.core.all(object) if type(each).__name__ == name)

    def slot(self, name: str, **context: object) -> Markup:
        """Render what features add at one place of a page: each one's `slots/<name>.html`."""
        parts = self.request.app.state.slots.get(name, ())
        shown = (self.templates.get_template(part).render(context, frame=self) for part in parts)
        return Markup("".join(shown))

    def render(self, template: str, status: int = 200, /, **context: object) -> HTMLResponse:
        page = self.templates.get_template(template).render(context, frame=self)
        return HTMLResponse(page, self.refusal.status if self.refusal and status == 200 else status)

    def redirect(self, path: str, notice: str = "") -> RedirectResponse:
        """Redirect after a change. The next page shows `notice`, which stays out of the address."""
        if notice:
            self.notify(notice)
        return RedirectResponse(path, 303)

    def notify(self, notice: str) -> None:
        self.flash.notices.append(notice)

    @property
    def flash(self) -> Flash:
        flash: Flash = self.request.app.state.flashes[self.session]
        return flash

    @property
    def came_from(self) -> str:
        """The app's page from which the request was made; empty if that is not known."""
        referrer = self.request.headers.get("referer", "")
        return local_path(referrer.removeprefix(own_origin(self.request)), "")

    @cached_property
    def refusal(self) -> Refusal | None:
        """Why the form that was just sent was refused."""
        if not self.is_navigation or self.request.method != "GET":
            return None
        refusal, self.flash.refusal = self.flash.refusal, None
        return refusal

    def refuse_query(self, error: BacktrailError) -> None:
        """Show `error` on the page about to be rendered, in the form that asked for it by GET."""
        request = self.request
        self.refusal = Refusal(request.url.path, request.query_params, str(error), error.field)

    def form(self, action: str) -> FormState:
        """What was typed into the form that is sent to `action`, and why that was refused."""
        if self.refusal and self.refusal.action == action:
            return FormState(self.refusal.typed, self.refusal)
        return FormState(self.flash.take_draft(action) if self.is_navigation else {})

    @property
    def is_navigation(self) -> bool:
        """Whether the answer is shown as a page, and is not for a script or a picture."""
        return self.request.headers.get("sec-fetch-dest", "document") == "document"

    def take_notices(self) -> list[str]:
        if not self.is_navigation:
            return []
        notices, self.flash.notices = self.flash.notices, []
        return notices

    def is_at(self, link: Link) -> bool:
        path: str = self.request.scope["path"]
        return path == link.path or path.startswith(f"{link.path}/")

    def recording(self) -> Recording:
        until, stopped = self.core.policy.paused_until, self.core.intake.stopped
        return Recording(
            state="stopped" if stopped else "paused" if until else "recording",
            is_paused=until is not None,
            until=None if until == UNTIL_RESUMED else until,
            stopped=stopped,
            space=self.core.disk.space(),
        )

    def visit(self, visit_id: str) -> Visit:
        visit = self.core.archive.catalog.visit(visit_id)
        if visit is None:
            raise NotArchivedError("This visit is not in the archive. It may have been forgotten.")
        return visit

    def is_hidden(self, visit_id: str) -> bool:
        visit = self.core.archive.catalog.visit(visit_id)
        return visit is not None and hidden_hosts(self.core)(host_of(visit.url))

    def copy_of(self, visit_id: str) -> str:
        """The id of the visit to open: this one, or for a line of history the nearest copy."""
        catalog = self.core.archive.catalog
        visit = catalog.visit(visit_id)
        if visit is None or visit.source is not Source.HISTORY:
            return visit_id
        return (catalog.nearest_visit(visit.url, visit.time) or visit).id

    def source_of(self, visit_id: str) -> Source | None:
        visit = self.core.archive.catalog.visit(visit_id)
        return visit.source if visit else None

    @property
    def can_replay(self) -> bool:
        """Whether this browser can reach replay's *.localhost hosts."""
        return is_loopback(host_name(self.request))

    @property
    def can_run_scripts(self) -> bool:
        return self.can_replay and can_confine_scripts(self.request.headers.get("user-agent", ""))

    def archived_url(self, visit_id: str, passage: str = "") -> str:
        """The address of the best view of a visit that this browser can open."""
        if self.can_run_scripts:
            return replay_url(self.core, visit_id, passage)
        return f"/copy/{visit_id}{passage_fragment(passage)}"

    def reader_url(self, visit_id: str, passage: str = "") -> str:
        return f"/read/{visit_id}{passage_fragment(passage)}"

    def thumbnail(self, visit_id: str) -> bytes | None:
        versions = self.core.archive.versions
        version = versions.version_of(visit_id)
        return versions.renditions.thumbnail(version) if version else None


async def _frame(request: Request) -> PageFrame:
    """The dependency behind `Frame`. It is `async` so that it needs no thread of its own."""
    return PageFrame(request)


Frame = Annotated[PageFrame, Depends(_frame)]
FormText = Annotated[str, Form()]
FormFlag = Annotated[bool, Form()]
PageNumber = Annotated[int, Query(ge=1, le=100_000)]


def host_name(request: Request) -> str:
    """The request's host name, without port or brackets."""
    host = request.headers.get("host", "").lower()
    name, _, port = host.rpartition(":")
    name = name if port.isdigit() else host
    return name.strip("[]") if ":" in name else name


def own_origin(request: Request) -> str:
    return f"{request.scope['scheme']}://{request.headers['host']}"


def path_and_query(request: Request) -> str:
    """The request's path and query, exactly as they were sent."""
    path, query = request.scope["raw_path"], request.scope["query_string"]
    return str((path + b"?" + query if query else path).decode("latin-1"))


def local_path(target: str, otherwise: str = "/") -> str:
    """`target` if it is a path on this origin, and so safe to redirect to; else `otherwise`."""
    is_local = target.startswith("/") and target[1:2] not in ("/", "\\") and target.isprintable()
    return target if is_local else otherwise
