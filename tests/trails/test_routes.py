from playwright.sync_api import expect

from backtrail.ingest.privacy.rules import Action
from backtrail.rules.service import Rules
from backtrail.trails.service import Trails
from tests.support.exchanges import page
from tests.support.origin import Origin
from tests.support.service import browse, eventually
from tests.support.trails import ADVERTS, ANCHOR, GAZETTE, MENU, OTHER_TOPIC, TOPIC, paths, words

HOSTILE = "<script>alert(1)</script>"


def texts(document, selector):
    return [" ".join(node.text().split()) for node in document.css(selector)]


def test_clicking_through_a_cluttered_site_with_two_topics(app, chromium, tab):
    backtrail = app.backtrail
    backtrail.get(Rules).add("127.0.0.1", Action.RECORD)
    proxy = {"server": backtrail.server.proxy_url}
    with Origin(GAZETTE, tls=False) as origin, chromium.new_context(proxy=proxy) as context:
        reader = context.new_page()
        reader.goto(origin.url("/"))
        reader.click("#fridge")
        with context.expect_page() as opened:
            reader.click("#grommets", modifiers=["ControlOrMeta"])
        expect(opened.value.get_by_role("heading", name="Choosing grommets")).to_be_visible()
        eventually(
            lambda: any(len(each.entries) == 3 for each in backtrail.get(Trails).find(limit=1))
        )

    (trail,) = backtrail.get(Trails).find(limit=1, with_text=True)
    assert paths(trail) == ["/", "/mounts", "/grommets"]
    need = words(" ".join([trail.need.name, trail.need.text, *trail.need.terms]))
    assert need >= TOPIC
    assert not need & (MENU | ADVERTS | OTHER_TOPIC)

    tab.get_by_role("link", name="Trails").click()
    tab.get_by_role("searchbox").fill("noisy fridges")
    tab.keyboard.press("Enter")
    tab.wait_for_url("**/trails?q=*")
    tab.locator(".path").get_by_role("link", name="Compressor mounts").click()
    expect(tab.locator("#before mark")).to_have_text(ANCHOR)
    expect(tab.locator("#after .stop a").last).to_have_text("Choosing grommets | The Gazette")
    tab.locator("a[href^='/trails/through/']").click()
    expect(tab.locator(".stop")).to_have_count(3)


def test_trails_come_in_pages_and_their_words_stay_text(app):
    escaped = HOSTILE.replace("<", "&lt;")
    for day in range(11):
        site, time = f"https://site{day}.test", -day * 86_400
        *_, last = browse(
            app.backtrail,
            page(f"{site}/", f"<a href=/b>Okapi {escaped}</a>", time=time),
            page(f"{site}/b", "Okapi", title=escaped, time=time + 9, request={"Referer": site}),
        )
    first = app.page("/trails", q="okapi")
    assert len(first.css("article")) == 10
    assert len(app.page(first.css_first("[rel=next]").attributes["href"]).css("article")) == 1
    for document in (first, *(app.page(f"/trails/{k}/{last.id}") for k in ("visit", "through"))):
        assert HOSTILE in texts(document, ".stop a")
        assert not document.css("main script")
    assert texts(app.page("/trails", q=f"{HOSTILE} zzz"), ".empty h2") == [
        "No trail has all these words"
    ]


def test_a_visit_on_no_trail_says_so(app):
    (alone,) = browse(app.backtrail, page("https://alone.test/", "Text", time=-9e6))
    assert "No recorded page led here" in app.page(f"/trails/visit/{alone.id}").text()
    assert app.client.get(f"/trails/through/{alone.id}").status_code == 303
    app.page("/trails/visit/unknown", 404)


def test_interests_can_be_read_pruned_and_turned_off(app):
    browse(
        app.backtrail,
        page("https://a.test/", "<a href=/b>Narwhals</a>", time=3e7),
        page("https://a.test/b", "Narwhals", time=3e7 + 9, request={"Referer": "https://a.test/"}),
    )
    assert "narwhals" in texts(app.page("/interests"), "#months a")
    assert texts(app.page("/interests"), "[action='/interests/turn']") == ["Turn off"]
    pruned = app.submit("/interests/prune", word="narwhal")
    assert "narwhals" not in texts(pruned, "#current a, #months a")
    assert texts(pruned, "#pruned s") == ["narwhals"]
    assert "narwhals" in texts(app.submit("/interests/restore", word="narwhals"), "#months a")
    assert app.submit("/interests/prune", 400, on="/interests", word="?").css("#pruned .refusal")
    for is_on in (False, True):
        app.client.post("/interests/turn", data={"on": is_on})
        assert bool(app.page("/interests").css("#current")) == is_on
