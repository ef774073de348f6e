import json
import pickle

import pytest

from backtrail.ingest.privacy.defaults import DEFAULT_RULES
from backtrail.ingest.privacy.patterns import Pattern
from backtrail.ingest.privacy.rules import Action, Rule, RuleSet
from tests.support.exchanges import exchange


def rules(*lines):
    parts = (line.split(" ", 1) for line in lines)
    return RuleSet([*DEFAULT_RULES, *(Rule(Pattern.parse(p), Action(a)) for a, p in parts)])


def action(rule_set, url, media_type="text/html"):
    rule = rule_set.deciding(url, media_type)
    return rule.action if rule else "record"


def test_the_specific_beats_the_general_in_any_order():
    lines = ["skip a.com", "record docs.a.com", "keep docs.a.com/old", "skip docs.a.com image/*"]
    for rule_set in (rules(*lines), rules(*reversed(lines))):
        assert action(rule_set, "https://www.a.com/") == "skip"
        assert action(rule_set, "https://docs.a.com/") == "record"
        assert action(rule_set, "https://docs.a.com/old/1") == "keep"
        assert action(rule_set, "https://docs.a.com/i", "image/png") == "skip"


def test_a_rule_that_names_the_site_lifts_a_default():
    assert action(rules("record paypal.com/blog"), "https://www.paypal.com/blog/1") == "record"
    assert action(rules("record paypal.com/blog"), "https://www.paypal.com/") == "skip"


def test_a_general_rule_does_not_start_recording_the_bank():
    rule_set = rules("keep application/pdf", "record *.com", "record audio/*")
    assert action(rule_set, "https://chase.com/statement", "application/pdf") == "skip"
    assert rule_set.tunnels("chase.com", 443) == "banking or payment"
    assert action(rule_set, "https://a.org/paper", "application/pdf") == "keep"
    assert action(rule_set, "https://a.org/talk", "audio/mpeg") == "record"


def test_only_chosen_sites():
    rule_set = rules("skip *", "record a.com")
    assert rule_set.tunnels("b.com", 443) == "your rule"
    assert rule_set.tunnels("www.a.com", 443) is None


@pytest.mark.parametrize(
    ("lines", "host", "port", "is_tunnelled"),
    [
        (["skip a.com"], "www.a.com", 443, True),
        (["skip [::1]"], "::1", 443, True),
        (["skip a.com/private"], "a.com", 443, False),
        (["skip a.com image/*"], "a.com", 443, False),
        (["skip a.com", "record a.com/blog"], "a.com", 443, False),
        (["skip a.com", "record docs.a.com"], "a.com", 443, True),
        (["skip a.com:8443"], "a.com", 8443, True),
        (["skip a.com:8443"], "a.com", 443, False),
        ([], "onlinebanking.smalltown.example", 443, True),
        (["record smalltown.example"], "onlinebanking.smalltown.example", 443, False),
        ([], "mail.lists.example", 443, False),
    ],
)
def test_only_a_wholly_skipped_host_is_tunnelled(lines, host, port, is_tunnelled):
    assert bool(rules(*lines).tunnels(host, port)) == is_tunnelled


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("https://banking.kleinstadt.de/", "banking or payment"),
        ("https://secure.firstvalleybank.com/", "banking or payment"),
        ("https://www.firstvalley.bank/", "banking or payment"),
        ("https://shop.example/en/checkout/payment", "banking or payment"),
        ("https://webmail.uni.edu/", "webmail or messenger"),
        ("https://mail.firm.co.uk/?_task=mail", "webmail or messenger"),
        ("https://mychart.clinic.org/", "health portal"),
        ("https://vaultwarden.lan/", "password manager"),
        ("http://10.0.0.1/cgi-bin/luci/admin", "router"),
        ("https://forum.example/users/sign_in?next=/", "sign-in page"),
        ("https://id.example/realms/x/protocol/openid-connect/auth?a=1", "sign-in page"),
    ],
)
def test_signs_in_an_address(url, reason):
    assert rules().deciding(url).reason == reason


@pytest.mark.parametrize(
    "url",
    [
        "https://www.worldbank.org/",
        "https://www.banking.senate.gov/",
        "https://www.auth.gr/",
        "https://news.example/banking/rates-rise",
        "https://en.wikipedia.org/wiki/Login",
        "https://docs.example/guides/login",
        "https://github.com/actions/checkout",
        "https://github.com/roundcube/roundcubemail",
        "https://mail.python.org/pipermail/python-dev/",
        "https://a.example/search?q=/login",
        "http://localhost:8000/",
        "http://127.0.0.1/",
        "http://192.168.1.20/wiki",
        "http://intranet/",
    ],
)
def test_ordinary_addresses_meet_no_default(url):
    assert rules().deciding(url, "text/html") is None


def test_media_and_background_traffic_are_known_by_their_heads():
    def skips(type, site, destination):
        fetch = {"Sec-Fetch-Site": site, "Sec-Fetch-Mode": "no-cors", "Sec-Fetch-Dest": destination}
        rule = rules().deciding_on(exchange("https://a.example/x", type=type, request=fetch))
        return rule is not None and rule.action is Action.SKIP

    assert skips("application/vnd.apple.mpegURL", "same-origin", "empty")
    assert skips("application/octet-stream", "same-origin", "video")
    assert skips("application/json", "none", "empty")
    assert not skips("application/json", "same-origin", "empty")


def test_rules_travel_to_other_processes_and_as_json():
    rule_set = pickle.loads(pickle.dumps(rules("keep a.com:81/b")))
    first, *_, last = json.loads(json.dumps(rule_set.as_data()))
    assert (first["host"], first["port"], first["path"]) == ("a.com", 81, "/b")
    assert (last["pattern"], last["action"]) == ("sign:background", "skip")
