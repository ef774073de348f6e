"""Replay's own templates, style sheets and scripts."""

import json
from functools import cache
from importlib.resources import files

from jinja2 import PackageLoader
from starlette.responses import HTMLResponse

from backtrail.replay.confinement import SCRIPT_FREE
from backtrail.ui.templating import templates

_TEMPLATES = templates.overlay(loader=PackageLoader("backtrail.replay"))
# The body of one function, `install(settings)`, in this order.
# A worker has no DOM, so it runs only the first group.
_EVERYWHERE = ("addresses.js", "clock.js", "requests.js", "workers.js")
_PASSAGES = ("passage.js", "highlights.js")
_IN_DOCUMENTS = (
    "elements.js",
    "window.js",
    "navigation.js",
    "routing.js",
    *_PASSAGES,
    "progress.js",
)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values, styles=styles)


def notice(
    heading: str, status: int = 404, *, live_url: str = "", back_url: str = "", app_url: str = ""
) -> HTMLResponse:
    """A page that says why there is nothing to show. `app_url` is for one on a replay host."""
    page = render(
        "notice.html", heading=heading, live_url=live_url, back_url=back_url, app_url=app_url
    )
    return HTMLResponse(page, status, SCRIPT_FREE)


def styles(name: str) -> str:
    """One page's style sheet, after the colours and rules that they all share."""
    paths = (
        "capture/extension/webextension/palette/palette.css",
        "replay/static/theme.css",
        f"replay/static/{name}",
    )
    return "".join(map(source, paths))


@cache
def source(path: str) -> str:
    return files("backtrail").joinpath(path).read_text(encoding="utf-8")


def injected_script(settings: dict[str, object]) -> str:
    """The script that runs first in every replayed page and worker."""
    body = f"{_joined(_EVERYWHERE)}if (!globalThis.document) return;\n{_joined(_IN_DOCUMENTS)}"
    return f'(function install(settings) {{\n"use strict";\n{body}}})({json.dumps(settings)});\n'


def passages_module() -> str:
    """A JavaScript module that shows passages and highlights in a script-free frame."""
    names = "const { document, CSS, CSSStyleSheet, Highlight, Range } = window;"
    body = f"{names}\n{_joined(_PASSAGES)}return {{ showPassage, showHighlights, tellSelection }};"
    return f"export function passagesIn(window, tellViewer) {{\n{body}\n}}\n"


def _joined(parts: tuple[str, ...]) -> str:
    return "".join(source(f"replay/injected/{part}") for part in parts)
