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
# A worker has no DOM, so it gets only the first group.
_EVERYWHERE = ("addresses.js", "clock.js", "requests.js")
_IN_DOCUMENTS = ("elements.js", "window.js", "navigation.js", "passage.js")


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values, static=static)


@cache
def static(name: str) -> str:
    return files("backtrail.replay").joinpath("static", name).read_text(encoding="utf-8")


def injected_script(settings: dict[str, object], *, in_worker: bool) -> str:
    parts = _EVERYWHERE if in_worker else _EVERYWHERE + _IN_DOCUMENTS
    body = "".join(map(static, parts))
    return f'(function install(settings) {{\n"use strict";\n{body}}})({json.dumps(settings)});\n'
