from backtrail.spam.service import Spam
from tests.support.exchanges import page, part
from tests.support.service import browse, traces


def test_a_site_with_only_a_spam_mark_is_previewed_and_forgotten(app):
    app.backtrail.get(Spam).mark("zebrafinch.example", is_spam=True)
    preview = app.submit("/forget", site="zebrafinch.example")
    assert "Your spam mark on zebrafinch.example goes too." in preview.text()
    app.submit("/erase", preview=preview.css_first("input[name=preview]").attributes["value"])
    assert traces(app.backtrail.home.path, "zebrafinch") == []


def test_the_preview_says_what_kept_pages_need(app):
    site, picture = "https://site.test/", "https://cdn.test/a.png"
    browse(app.backtrail, page(site, "Text", markup=f"<img src={picture}>"))
    browse(app.backtrail, part(picture, "picture", site, time=1))
    answer = app.submit("/forget", site="cdn.test").text()
    assert ("pages that you keep need it" in answer, "Erase for good" in answer) == (True, False)
    browse(app.backtrail, part("https://cdn.test/b.png", "other", site, time=2))
    answer = app.submit("/forget", site="cdn.test").text()
    assert ("pages that you keep need it" in answer, "Erase for good" in answer) == (True, True)
