"""Short ways to make exchanges."""

from datetime import UTC, datetime, timedelta

from backtrail.store.exchange import Event, Exchange, Headers

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def at(seconds):
    return NOON + timedelta(seconds=seconds)


def exchange(url, body=b"", *, time=0, type="text/html", headers=(), request=(), **rest):
    """`time` is in seconds after NOON."""
    content_type = {"Content-Type": type} if type else {}
    return Exchange(
        url=url,
        time=at(time),
        body=body.encode() if isinstance(body, str) else body,
        response_headers=Headers((content_type | dict(headers)).items()),
        request_headers=Headers(dict(request).items()),
        **rest,
    )


def page(url, text, *, title="A page", markup="", **rest):
    html = f"<!doctype html><html lang=en><title>{title}</title><p>{text}</p>{markup}</html>"
    return exchange(url, html, **rest)


def note(url, body, kind, about="", also_about="", *, type="application/json", **rest):
    return exchange(url, body, type=type, event=Event(kind, about, also_about), **rest)


def part(url, body, referrer, *, type="image/png", destination="image", **rest):
    request = {"Referer": referrer, "Sec-Fetch-Dest": destination}
    return exchange(url, body, type=type, request=request, **rest)
