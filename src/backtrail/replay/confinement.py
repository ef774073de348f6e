"""The headers that keep an archived page inside its visit, and everyone else outside."""

from starlette.datastructures import Headers

from backtrail.ui.replay_hosts import VisitHosts

SANDBOX = "allow-scripts allow-same-origin allow-forms"
# Without scripts, the frame's origin only lets ours reach into it, to show a passage.
COPY_SANDBOX = "allow-same-origin allow-top-navigation-by-user-activation"

PRIVATE = {
    "Cache-Control": "no-store",  # nothing may outlive a forgotten visit
    "Referrer-Policy": "same-origin",
    "X-DNS-Prefetch-Control": "off",
}
# For our own pages that have no script, such as notices.
SCRIPT_FREE = PRIVATE | {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# For recorded bytes on the app's origin. Even an SVG could otherwise run scripts as the app.
INERT = PRIVATE | {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
COPY_HEADERS = SCRIPT_FREE | {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
}


def framed_headers(policy: str) -> dict[str, str]:
    """Headers for the script-free copy's content, which only the app's pages may frame."""
    return PRIVATE | {
        "Content-Security-Policy": f"{policy}; frame-ancestors 'self'",
        "X-Content-Type-Options": "nosniff",
        "X-Frame-Options": "SAMEORIGIN",
    }


def content_headers(hosts: VisitHosts, *, sandboxed: bool = True) -> dict[str, str]:
    """Headers for replayed content, which may reach only its own visit's hosts."""
    policy = (
        f"default-src {hosts.wildcard} data: blob: 'unsafe-inline' 'unsafe-eval'; "
        f"form-action {hosts.wildcard}; frame-ancestors {hosts.viewer} {hosts.wildcard}"
    )
    return PRIVATE | {
        "Content-Security-Policy": policy + (f"; sandbox {SANDBOX}" if sandboxed else ""),
        # This also covers what a CSP does not: WebRTC, preconnects and name look-ups.
        "Connection-Allowlist": f'("{hosts.wildcard}"); redirects=allow; webrtc=block',
        "Cross-Origin-Resource-Policy": "same-site",
    }


def reader_headers(nonce: str) -> dict[str, str]:
    """Headers for the reader view, in which only our own script runs.

    Even one that got past the sanitiser would lack the nonce.
    """
    policy = SCRIPT_FREE["Content-Security-Policy"]
    allowed = f"; script-src 'nonce-{nonce}'; connect-src 'self'"
    return SCRIPT_FREE | {"Content-Security-Policy": policy + allowed}


def viewer_headers(hosts: VisitHosts) -> dict[str, str]:
    return PRIVATE | {
        # `frame-src` also decides where the page may take its own frame.
        "Content-Security-Policy": (
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
            f"connect-src 'self'; frame-src {hosts.wildcard}; base-uri 'none'; form-action 'none'; "
            "frame-ancestors 'none'"
        ),
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Origin-Agent-Cluster": "?1",  # a page that hangs does not take the banner with it
        "X-Content-Type-Options": "nosniff",
    }


def may_ask_viewer(request: Headers) -> bool:
    """Whether a request may reach a viewer's host.

    Anything may link to a viewer; only the viewer may load from its host.
    """
    is_own = request.get("sec-fetch-site", "none") in ("none", "same-origin")
    return is_own or request.get("sec-fetch-dest") == "document"


def may_post(method: str, request: Headers) -> bool:
    """Whether a request is a POST by the viewer's own script.

    Only that may star, or ask about visits. The replayed page is another origin.
    """
    return method == "POST" and request.get("sec-fetch-site") == "same-origin"


def may_ask_content(request: Headers) -> bool:
    """Whether a request may reach a visit's content hosts, which are all one site.

    A service worker would outlive the visit, so none loads.
    """
    return request.get("sec-fetch-site") != "cross-site" and "service-worker" not in request


def may_leave_visit(request: Headers) -> bool:
    """Whether a request may be redirected to another visit, and so learn its label.

    It must open a whole tab, which only the user can do from within the site.
    """
    is_own = request.get("sec-fetch-site") in ("none", "same-origin", "same-site")
    return is_own and request.get("sec-fetch-dest") == "document"
