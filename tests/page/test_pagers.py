import pytest

from backtrail.page.parse import parse_page

SITE = "https://example.org"


def next_of(path, html):
    return parse_page(SITE + path, "text/html; charset=utf-8", html.encode()).next_url


@pytest.mark.parametrize(
    ("path", "target", "html"),
    [
        ("/story", "/story?page=2", "<link rel=next href='{}'>"),
        ("/story/", "/story/2/", "<a href='{}'>Next</a>"),
        ("/story/2/", "/story/3/", "<a href=/story/>Previous</a><a href='{}'>Next page</a>"),
        ("/story.html", "/story_2.html", "<a href='{}'>下一页</a>"),
        ("/story_2.html", "/story_3.html", "<a href='{}'>下一页</a>"),
        ("/text", "/text/seite-2", "<a href='{}'>Nächste Seite</a>"),
        ("/f?t=7&start=15", "/f?t=7&start=30", "<a href='{}'>Далее</a>"),
        ("/list/page/2", "/list/page/3", "<a href='{}'>›</a><a href=/list/page/9>»</a>"),
        ("/list", "/list?page=2", "<a href='{}'><img src=a.png alt=Suivant></a>"),
        ("/a?page=2", "/a?page=3", "<a href='?page=1'>1</a> <b>2</b> <a href='{}'>3</a>"),
        ("/a-x", "/b-71", "<b>1</b> <a href='{0}'>2</a> <a href='{0}'>次へ</a>"),
        ("/feed", "/feed?after=t3", "<a href='{}'>next ›</a>"),
    ],
)
def test_next_page(path, target, html):
    assert next_of(path, html.format(target)) == SITE + target


@pytest.mark.parametrize(
    ("path", "html"),
    [
        ("/2026/01/tides", "<link rel=next href=/2026/02/birds><a href=/2026/02/birds>Next</a>"),
        ("/guide/chapter-1.html", "<a rel=next href=chapter-2.html>Next</a>"),
        ("/guide/chapter-2.html", "<a rel=next href=chapter-3.html>Next page</a>"),
        ("/guide/install", "<a href=/guide/step-2>Next page</a>"),
        ("/shoe-p12", "<a rel=next href=/boot-p13>Next</a>"),
        ("/item?id=1", "<a href='?id=2'>Next</a>"),
        ("/comic/12/", "<a rel=next href=/comic/13/>Next</a>"),
        ("/?p=12", "<a rel=next href='/?p=13'>Next</a>"),
        ("/toy-story", "<a rel=next href=/toy-story-2>Next post</a>"),
        ("/toy-story", "<a rel=next href=/toy-story-2>Toy Story 2</a>"),
        ("/list?page=3", "<a href='?page=2'>Previous</a> <a href='?page=2'>2</a> <b>3</b>"),
        ("/list", "<a href='https://other.example/list?page=2'>Next</a>"),
        ("/story", "<a href='/story/comment-page-2'>Next</a>"),
        ("/news", "<td>1</td> <a href=/2026/01/02/>2</a>"),
        ("/forum", "<a href='/topic?page=1'>1</a> <a href='/topic?page=2'>2</a>"),
        ("/topic?t=1", "<a href='/topic?t=5&page=2'>2</a>"),
    ],
)
def test_no_next_page(path, html):
    assert next_of(path, html) is None
