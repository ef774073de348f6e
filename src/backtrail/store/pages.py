"""Which exchanges are pages that someone looked at, and not parts of one."""

from backtrail.store.entries import Capture
from backtrail.store.exchange import Headers

HTML_TYPES = ("text/html", "application/xhtml+xml")
PDF_TYPE = "application/pdf"
_TEXT_TYPES = ("text/plain", "text/markdown")


def destination(request: Headers) -> str:
    """What the request was for, as in Sec-Fetch-Dest, which plain HTTP and crawlers omit."""
    if declared := request.get("sec-fetch-dest"):
        return declared
    if request.get("x-requested-with").lower() == "xmlhttprequest":
        return "empty"
    accept, agent = request.get("accept"), request.get("user-agent")
    is_browser = agent.startswith("Mozilla/") and "compatible;" not in agent
    if is_browser and accept and "text/html" not in accept:
        for kind, sign in (("style", "text/css"), ("image", "image/")):
            if accept.startswith(sign):
                return kind
        if request.get("referer") or request.get("origin"):
            return "empty"
    return ""


def is_page(capture: Capture) -> bool:
    if capture.status not in (200, 203) or capture.method not in ("GET", "POST"):
        return False
    # A PDF is read just as well in a frame or in a viewer that fetches it.
    if capture.media_type == PDF_TYPE:
        return not capture.truncated
    if capture.media_type not in (*HTML_TYPES, *_TEXT_TYPES):
        return False
    if capture.destination:
        return capture.destination == "document"
    return capture.method == "GET" and not capture.url.endswith(("/robots.txt", "/favicon.ico"))
