"""What Chromium really says about the page behind each request is enough to skip it."""

from urllib.parse import urlsplit

import pytest

from backtrail.ingest.privacy import schema as rules_schema
from backtrail.ingest.privacy.policy import Policy
from backtrail.ingest.privacy.rules import Action
from backtrail.store.settings import open_settings
from tests.support.origin import Origin, Reply
from tests.support.proxying import Rig

PIXEL = Reply(b"<svg xmlns='http://www.w3.org/2000/svg'/>", "image/svg+xml")


@pytest.mark.parametrize("referrers", ["strict-origin-when-cross-origin", "origin", "no-referrer"])
def test_only_the_followed_link_is_stored(tmp_path, chromium, referrers):
    others = {
        "/style.css": Reply(b"body { background: url(/from-style.svg) }", "text/css"),
        "/frame": "<img src=/from-frame.svg>",
        "/story": "<title>Story</title><link rel=icon href=data:,><img src=/story.svg>",
    }
    images = dict.fromkeys(
        ["/third.svg", "/from-style.svg", "/from-frame.svg", "/story.svg"], PIXEL
    )
    own = {"/own.svg": PIXEL}
    with Origin(others | images) as other, Rig(tmp_path) as rig:
        own["/in"] = f"""<title>Sign in</title><meta name=referrer content={referrers}>
            <link rel=icon href=data:,><link rel=stylesheet href={other.url("/style.css")}>
            <input type=password><img src=/own.svg><img src={other.url("/third.svg")}>
            <iframe src={other.url("/frame")}></iframe><a href={other.url("/story")}>Story</a>"""
        with Origin(own) as private:
            proxy = {"server": f"http://127.0.0.1:{rig.proxy.port}", "bypass": "<-loopback>"}
            context = chromium.new_context(proxy=proxy, ignore_https_errors=True)
            tab = context.new_page()
            tab.goto(private.url("/in"))
            for path in ("/third.svg", "/from-style.svg", "/from-frame.svg"):
                rig.recorded(other.url(path))
            tab.click("a")
            rig.recorded(other.url("/story.svg"))
            context.close()

    settings = open_settings(tmp_path / "settings.sqlite", [rules_schema.SCHEMA])
    policy = Policy(settings)
    verdicts = [(policy.judge(exchange), exchange) for exchange in rig.exchanges]
    settings.close()
    stored = [v.cleaned(exchange) for v, exchange in verdicts if v.action is not Action.SKIP]
    assert [urlsplit(exchange.url).path for exchange in stored] == ["/story", "/story.svg"]
    assert stored[0].request_headers.get("referer") == ""
