"""The listed sites, each played by a stand-in on loopback under its name plus `.localhost`."""

import ssl
from dataclasses import replace

import httpx
import pytest

from backtrail.capture.proxy.authority import Authority
from backtrail.ingest.privacy import stored_rules
from backtrail.ingest.privacy.defaults import DEFAULT_RULES
from backtrail.ingest.privacy.rules import Action
from tests.support.exchanges import page
from tests.support.extension import served
from tests.support.origin import Origin, origin_ca, write_origin_ca
from tests.support.service import eventually, found_urls, make_home, opened, traces

LISTED = [rule for rule in DEFAULT_RULES if rule.pattern.names_site]


def stand_in(rule):
    return replace(rule, pattern=replace(rule.pattern, host=f"{rule.pattern.host}.localhost"))


def test_nothing_of_a_listed_site_reaches_the_disk_through_the_proxy(tmp_path, monkeypatch):
    patterns = [stand_in(rule).pattern for rule in LISTED]
    monkeypatch.setattr(stored_rules, "DEFAULT_RULES", list(map(stand_in, LISTED)))
    pages = {f"{each.path}/a": "<p>The private marmalade." for each in patterns}
    home = make_home(tmp_path / "home", upstream_ca=str(write_origin_ca(tmp_path)))
    names = [each.host for each in patterns]
    with (
        Origin(pages | {"/open": "<p>A public heron."}, names=names) as site,
        opened(home) as backtrail,
        served(backtrail),
    ):
        # A site that is skipped whole is not decrypted, so it shows its own certificate.
        tunnelled = ssl.create_default_context(cadata=origin_ca().cert_pem.bytes().decode())
        decrypted = ssl.create_default_context(cafile=Authority(home.path).certificate_path)
        proxy = backtrail.server.proxy_url
        with (
            httpx.Client(proxy=proxy, verify=tunnelled, timeout=60) as whole,
            httpx.Client(proxy=proxy, verify=decrypted, timeout=60) as in_part,
        ):
            for each in patterns:
                client = in_part if each.path else whole
                assert "marmalade" in client.get(site.url(f"{each.path}/a", each.host)).text
            in_part.get(public := site.url("/open", "facebook.com.localhost"))
        assert eventually(lambda: found_urls(backtrail, "heron")) == [public]
        assert {skip.host for skip in backtrail.policy.skips.recent()} == set(names)
    assert traces(home.path, "marmalade") == []


@pytest.mark.parametrize("is_removed", [False, True])
def test_each_is_skipped_under_its_own_name_until_its_default_is_removed(backtrail, is_removed):
    for rule in LISTED:
        url = f"https://{rule.pattern}/a"
        if is_removed:
            backtrail.policy.remove(str(rule.pattern))
        verdict = backtrail.policy.judge(page(url, "Text"))
        assert (verdict.action is Action.RECORD) == is_removed, url
    assert bool(backtrail.policy.rules.tunnels("mail.google.com", 443)) != is_removed


def test_a_removed_default_lifts_only_its_own_sign_and_only_there(backtrail):
    backtrail.policy.remove("chase.com")
    bank = {"title": "Online Banking", "markup": "<a>Balance</a><a>Transfers</a><a>Log out</a>"}
    urls = ("https://secure.chase.com/a", "https://secure.chase.com/login", "https://b.example/")
    actions = [backtrail.policy.judge(page(url, "", **bank)).action for url in urls]
    assert actions == [Action.RECORD, Action.SKIP, Action.SKIP]
