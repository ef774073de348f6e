from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.errors import BacktrailError
from backtrail.spam.blocklists import read_blocklist
from backtrail.spam.gate import MARKED, SUSPECTED, SpamGate
from tests.support.spam import PARKER, gate_against, head


def listing(text):
    return SpamGate(blocklists=(read_blocklist("list.txt", text)[0],))


def refused(gate, *hosts):
    return [host for host in hosts if gate.refusal(f"https://{host}/", "", head({}))]


@pytest.mark.parametrize(
    "text",
    [
        "a.example\nb.example",
        "\ufeffA.Example.\r\n\r\n  b.example\xa0 # two\r\n",
        "# hosts\n127.0.0.1 localhost\n::1 localhost\n0.0.0.0 0.0.0.0\n10.0.0.2\tgood.example\n"
        "0.0.0.0 a.example#ads\n127.0.0.1\tb.example\n#0.0.0.0 good.example",
        "0.0.0.0 a.example b.example",
        "[Adblock Plus 2.0]\n! good.example\n||a.example^\n||b.example^$document,important\n"
        "||good.example^$third-party\n||good.example/ads/\ngood.example##.ad\n"
        "good.example,x.example#@#.ad\ngood.example#?#p\n@@||good.example^",
        "address=/a.example/0.0.0.0\nlocal=/b.example/\nserver=/good.example/10.0.0.1",
        "*.a.example\nhttps://b.example/\nhttps://good.example/someone/malware",
        'My list\n\nReported by;Domain\ngood.example;"a.example"\n;;\ngood.example;b.example',
        'note,host\n"pills, cheap",a.example\n,b.example',
        "note\thost\n\ta.example\ngood.example\tb.example",
        "\t0.0.0.0 a.example\n\t||b.example^\t",
        "- a.example\n2. b.example",
        "a.example, b.example",
        "a.example b.example",
        '"a.example"\r"b.example"',
        "a.example  was parked in 2024\nb.example\tspam",
    ],
)
def test_lists_as_they_are_saved(text):
    gate = listing(text)
    assert len(gate.blocklists[0].listed) == 2
    assert refused(gate, "a.example", "www.b.example", "good.example", "ba.example") == [
        "a.example",
        "www.b.example",
    ]


def test_exceptions_international_names_and_shared_suffixes():
    gate = listing("||a.example^\n@@||ok.a.example^\nbücher.example\ngithub.io")
    hosts = "x.a.example", "x.ok.a.example", "xn--bcher-kva.example", "someone.github.io"
    assert refused(gate, *hosts) == ["x.a.example", "xn--bcher-kva.example"]


def test_lines_that_name_no_host_are_counted_and_a_list_of_none_is_refused():
    assert read_blocklist("l", "a.example\n||b.example/ads\n# note\n1.5")[1] == 2
    with pytest.raises(BacktrailError, match="lists no hosts"):
        read_blocklist("l", "<html><title>404 Not Found</title></html>")


@given(st.text("ab.|^$#@!,;:/*\t\n 0é"))
def test_any_text_is_read_or_refused(text):
    with suppress(BacktrailError):
        assert read_blocklist("l", text)[0].listed


def test_the_nearest_mark_beats_lists_and_the_model():
    marks = {"a.example": True, "ok.a.example": False, "b.example": False}
    gate = replace(listing("b.example"), marks=marks, model=gate_against().model)
    hosts = "www.a.example", "x.ok.a.example", "b.example", "c.example"
    reasons = [gate.refusal(f"http://{host}/", "", head(PARKER)) for host in hosts]
    assert reasons == [MARKED, "", "", SUSPECTED]


def test_a_model_refuses_only_web_pages_and_only_once_proved():
    url, pdf = "http://c.example/", head(PARKER | {"Content-Type": "application/pdf"})
    assert gate_against().refusal(url, "", pdf) == ""
    assert gate_against(blocks=False).refusal(url, "", head(PARKER)) == ""
