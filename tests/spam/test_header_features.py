from hypothesis import given
from hypothesis import strategies as st

from backtrail.spam.header_features import features_of, header_of


def test_a_header_gives_its_server_phrase_tokens_and_ngrams():
    assert features_of("64.225.154.135", [("X-Powered-By", "PHP/4.3 Beta")]) == {
        "@64.225.154.135",
        "@64.225.154.*",
        "x-powered-by:",
        'x-powered-by: "php/4.3 beta"',
        "x-powered-by: php/4",
        "x-powered-by: 3",
        "x-powered-by: beta",
        "x-powered-by: php/4 3",
        "x-powered-by: 3 beta",
        "x-powered-by: php/4 3 beta",
    }


def test_headers_that_depend_on_the_client_or_the_hour_are_left_out():
    assert features_of("", [("Date", "today"), ("Connection", "keep-alive")]) == set()


def test_a_huge_head_gives_few_features():
    value = " ".join(map(str, range(10_000)))
    assert len(features_of("", [(f"x-{n}", value) for n in range(5000)])) < 1500


@given(st.lists(st.tuples(st.sampled_from(["Server", "Via", ":x", "a:b"]), st.text())))
def test_looking_only_at_the_headers_that_features_name_finds_them_all(headers):
    features = features_of("::1", headers)
    assert features_of("::1", headers, set(map(header_of, features))) == features
