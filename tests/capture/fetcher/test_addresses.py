import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.capture.fetcher.addresses import read_addresses
from backtrail.page.urls import resolve

A, B = "https://a.example/x?q=1,2&r=3", "https://b.example/wiki/Otter_(animal)"


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n\r\n  {B}\xa0\r\n{A}\r\n",
        f"{A}\r{B}\r",
        f"# reading\n{A}  # good\n# https://c.example/\n{B}",
        f"- {A}\n2. <{B}>",
        f"* [One]({A})\n* [{B}]({B})",
        f"{A}, {B}",
        f"{A};{B};",
        f"['{A}', \"{B}\"]",
        f"\u201c{A}\u201d\n\u2018{B}\u2019",
        f"See {A}. Also (this: {B}).",
        f"{A} | One\n{B} | Two",
        f"One\t{A}\nTwo\t{B}",
        f'title,URL,added\nOne,"{A}",1\n"Two, too",{B},2',
        f"url;title\n{A};One\n{B};Two",
        f"{A.removeprefix('https://')}\n- {B.removeprefix('https://')}",
        f'<a href="{A.replace("&", "&amp;")}">One</a>\n<a href="{B}">{B}</a>',
    ],
)
def test_a_list_as_people_write_it(text):
    listed = read_addresses(text)
    assert (listed.urls, listed.mistyped, listed.other_lines) == ([A, B], [], 0)


def test_a_full_stop_may_be_the_addresses_own():
    assert read_addresses("- https://a.example/Apple_Inc.").urls == ["https://a.example/Apple_Inc."]


def test_other_lines_are_told_from_mistakes():
    listed = read_addresses(f"My links\n---\n{A}\nhtps://c.example\nftp://d.example/")
    assert (listed.urls, listed.other_lines) == ([A], 1)
    assert listed.mistyped == ["htps://c.example", "ftp://d.example/"]


@given(st.lists(st.sampled_from(["http://", "a.b", "url", *"()[],;.'\"\n\t /#%"]) | st.text()))
def test_whatever_comes_out_is_an_address(pieces):
    assert all(resolve(url) == url for url in read_addresses("".join(pieces)).urls)
