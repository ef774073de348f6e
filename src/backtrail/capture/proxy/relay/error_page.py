"""The pages that a browser gets when the proxy cannot, or will not, fetch what it asked for."""

from html import escape

_BAD_CERTIFICATE = (
    "This site's certificate cannot be trusted",
    "Someone may be posing as the site, or it is set up wrongly, so your request was not sent. "
    "If it uses a private authority that you trust, start Backtrail with "
    "<code>--upstream-ca FILE</code>. If you skip the site in Backtrail's rules, your browser "
    "checks the certificate itself.",
)
_UNREACHABLE = (
    "This site cannot be reached",
    "Check the address and your connection, then reload. If the site works only without "
    "Backtrail, skip it in Backtrail's rules.",
)
_BAD_REQUEST = ("This request cannot be understood", "Backtrail could not pass it on.")

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<style>
body {{ font: 1rem/1.5 system-ui; max-width: 36rem; margin: 15vh auto; padding: 1rem }}
p {{ overflow-wrap: anywhere }}
button {{ font: inherit; padding: 0.4rem 1rem; cursor: pointer }}
</style>
<h1>{title}</h1>
{content}
"""
_FAILURE = """<p>{advice}</p>
<p><small>Backtrail's proxy reports: {detail}</small></p>"""
_BLOCKED = """<p><strong>{host}</strong> was not loaded, because {reason}.</p>
<form method="post"><button>Not spam: open it</button></form>
<p><small>Backtrail will learn from that, and let this site through from now on.</small></p>"""


def error_page(status_code: int, message: str) -> bytes:
    if message.startswith("Certificate verify failed"):
        title, advice = _BAD_CERTIFICATE
    else:
        title, advice = _UNREACHABLE if status_code >= 500 else _BAD_REQUEST
    content = _FAILURE.format(advice=advice, detail=escape(message[:500]))
    return _PAGE.format(title=title, content=content).encode(errors="replace")


def blocked_page(host: str, reason: str) -> bytes:
    content = _BLOCKED.format(host=escape(host), reason=escape(reason))
    return _PAGE.format(title="Blocked as spam", content=content).encode(errors="replace")
