"""Replay's own templates, style sheets and scripts."""

import json
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("backtrail.replay"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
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
    body = f"{_joined(_EVERYWHERE)}if (!globalThis.document) return;\n{_joined(_IN_DOCUMENTS)}"
    return f'(function install(settings) {{\n"use strict";\n{body}}})({json.dumps(settings)});\n'


def passages_module() -> str:
    """What shows passages and highlights in a replay, for a window with no script of its own."""
    names = "const { document, CSS, CSSStyleSheet, Highlight, Range } = window;"
    body = f"{names}\n{_joined(_PASSAGES)}return {{ showPassage, showHighlights, tellSelection }};"
    return f"export function passagesIn(window, tellViewer) {{\n{body}\n}}\n"


def _joined(parts: tuple[str, ...]) -> str:
    return "".join(source(f"replay/injected/{part}") for part in parts)
