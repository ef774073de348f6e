"""Archived markup made safe to show on the app's own origin."""

import re
from urllib.parse import quote

import nh3
from markupsafe import Markup

from backtrail.page.urls import resolve

_ID_PREFIX = "archived-"
_TAGS = (nh3.ALLOWED_TAGS - {"area", "center", "map"}) | {
    *("address", "main", "section", "tfoot"),
    *("math", "mfrac", "mi", "mn", "mo", "mover", "mroot", "mrow", "msqrt", "msub", "msubsup"),
    *("msup", "mtable", "mtd", "mtext", "mtr", "munder", "munderover", "semantics"),
}
_DROPPED_WITH_CONTENT = {
    *("annotation", "audio", "button", "canvas", "iframe", "noembed", "noframes", "script"),
    *("select", "style", "svg", "template", "textarea", "title", "video"),
}
_TAG_OR_FORMULA = re.compile(r"<math\b.*?(?:</math>|\Z)|(</?)([a-z]++)(?=[ >])", re.DOTALL)
_ATTRIBUTES = {
    "*": {"dir", "id", "lang", "title"},
    "a": {"href"},
    "details": {"open"},
    "img": {"alt", "height", "src", "width"},
    "li": {"value"},
    "math": {"display"},
    "ol": {"reversed", "start", "type"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan", "scope"},
}


def sanitise(html: str, base_url: str, visit_id: str) -> Markup:
    """Strip markup to structure and text, with pictures and links through the reader's routes."""

    def rerouted(tag: str, name: str, value: str) -> str | None:
        if name not in ("href", "src"):
            return value
        if name == "href" and value.startswith("#") and not value.startswith(("#/", "#!")):
            return f"#{_ID_PREFIX}{value[1:]}"
        if name == "src" and value.startswith("data:image/"):
            return value
        url = resolve(value, base_url)
        route = "link" if tag == "a" else "image"
        return url and f"/read/{visit_id}/{route}?url={quote(url, safe='')}"

    cleaned = nh3.clean(
        _TAG_OR_FORMULA.sub(_as_custom_if_unknown, html),
        tags=_TAGS,
        clean_content_tags=_DROPPED_WITH_CONTENT,
        attributes=_ATTRIBUTES,
        attribute_filter=rerouted,
        set_tag_attribute_values={"img": {"loading": "lazy"}},
        allowed_classes={"img": {"large"}, "div": {"caption"}, "p": {"caption"}},
        url_schemes={"data", "http", "https"},
        id_prefix=_ID_PREFIX,
        link_rel=None,
    )
    return Markup(cleaned)


def anchor(fragment: str) -> str:
    """The fragment that leads to one of a sanitised page's original anchors."""
    return f"#{_ID_PREFIX}{fragment}" if fragment else ""


def _as_custom_if_unknown(tag: re.Match[str]) -> str:
    """Prefix an unknown tag with `x-`, so that its text survives.

    The sanitiser drops an element with its text if it has a name from SVG or MathML, as `<list>`
    has.
    """
    is_known = tag[2] is None or tag[2] in _TAGS or tag[2] in _DROPPED_WITH_CONTENT
    return tag[0] if is_known else f"{tag[1]}x-{tag[2]}"
