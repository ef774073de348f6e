import json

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


C, D = "https://a.example/x", "https://b.example/y"


@pytest.mark.parametrize(
    "text",
    [
        f"Name,Page URL,Visits\nOne,{C},3\nTwo,{D},4",
        f"Meine Links\n\nTitel;Adresse;Besuche\nEins;{C};3\nZwei;{D};4",
        f"名前,場所\n一,{C}\n二,{D}",
        f"One,{C},3\nTwo,{D},4",
        f"{C},3\n{D},4",
        f'title,excerpt,url,cover\nOne,"See\nhttps://c.example/",{C},{C}.jpg\nTwo,,{D},{D}/cover',
        f"Seite,Bild,Herkunft\n{C},{C}.png,c.example\n{D},{D}.png,c.example",
        f'title,url\n"One,{C}\nTwo,{D}',
        f"|Name|Where|\n|-|-|\n|One|{C}|\n|Two|{D}|",
        f"| Name | Where |\n|-|-|\n| One | [x]({C}) |\n| Two | <{D}> |",
        f"[![]({C}.png)]({C})\n<a href='{D}'><img src=\"{D}.png\"></a>",
        f'[One]({C} "Its title")and [Two]({D})!',
        f"详见{C}，以及（{D}）。",
        f"詳しくは{C}をご覧ください。「{D}」も。",
        f"{C}、{D}",
        f"({C})({D})",
        f"자세한 내용은 {C}에서, {D}를",
        f"راجع \u202a{C}\u202c، ثم {D}؟",
        f"देखें {C}। और {D}॥",
        json.dumps([C, D]).replace("/", "\\/"),
    ],
)
def test_an_address_ends_where_a_reader_would_end_it(text):
    listed = read_addresses(text)
    assert (listed.urls, listed.mistyped) == ([C, D], [])


@pytest.mark.parametrize(
    ("text", "path"),
    [
        (r"[y](https://w.example/Pot_\(clay\))", "Pot_(clay)"),
        (r"https://w.example/a\_b", "a_b"),
        ("https://w.example/Annual Report - 2024.pdf", "Annual Report - 2024.pdf"),
        ("See <https://w.example/a b> now", "a b"),
        ("name,where\nOne,https://w.example/a b", "a b"),
        ("https://w.example/a.pdf My copy of b.pdf", "a.pdf"),
        ("https://w.example/wiki/JR東日本、その後", "wiki/JR東日本、その後"),
        ("見て https://w.example/wiki/東京。", "wiki/東京"),
        ("https://w.example/@48.1,11.5,15z", "@48.1,11.5,15z"),
    ],
)
def test_what_belongs_to_an_address(text, path):
    listed = read_addresses(text)
    assert (listed.urls, listed.doubtful) == ([resolve(f"https://w.example/{path}")], [])


def test_words_that_may_be_a_part_of_it_are_noted():
    listed = read_addresses(f"{C} Some title\n{D} - A title")
    assert (listed.urls, listed.doubtful) == ([C, D], [f"{C} Some title"])
