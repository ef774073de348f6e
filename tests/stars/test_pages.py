"""Starring, highlighting and quoting in a browser."""

import zipfile

import pytest
from playwright.sync_api import expect

from backtrail.ingest.annotations import Annotation, Highlight
from backtrail.page.quotes import TextQuote
from backtrail.stars.service import Stars
from tests.support.exchanges import page
from tests.support.service import browse

FILLER = "<p>Nothing much is said in this paragraph, which only takes up room.</p>" * 60
FIRST = "The kettle sings when the water is close to the boil, and then falls silent."
SECOND = "Copper spreads the heat evenly over the whole base of the pan."
THIRD = "A whistle was added in the last century, for cooks who had left the room."
SELECT = """(root, [text, nth]) => {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), found = [];
  for (let next; (next = walker.nextNode()); ) if (next.data.includes(text)) found.push(next);
  const node = found[nth], start = node.data.indexOf(text);
  getSelection().setBaseAndExtent(node, start, node, start + text.length);
}"""
PAINTED = "name => [...(CSS.highlights.get(name) ?? [])].map(String).join('')"


def story(app, name, *paragraphs, time=0):
    markup = FILLER + "".join(f"<p>{each}</p>" for each in paragraphs) + FILLER
    url = f"https://{name}.test/kettles"
    (visit,) = browse(
        app.backtrail, page(url, "On kettles.", title="Kettles", markup=markup, time=time)
    )
    return visit


def replayed(tab):
    expect(tab.frame_locator("iframe").get_by_text("On kettles.")).to_be_attached()
    return tab.frames[1]


def expect_painted(frame, name, text):
    frame.wait_for_function(f"([name, text]) => ({PAINTED})(name) === text", arg=[name, text])


def test_a_result_is_starred_tagged_found_and_unstarred(app, tab):
    visit = story(app, "result", FIRST)
    tab.goto(f"{app.url}/?q=site:result.test")
    tab.get_by_role("button", name="Star", exact=True).click()
    tab.get_by_role("link", name="Starred").click()
    tab.get_by_label("Tags").fill("Tea things, <b>")
    tab.get_by_label("Note").fill("For grandmother")
    app.backtrail.get(Stars).star(visit.url, None, Annotation(note="Written elsewhere"))
    tab.get_by_role("button", name="Save", exact=True).click()
    expect(tab.get_by_label("Note")).to_have_value("Written elsewhere\n\nFor grandmother")
    with tab.expect_download() as download:
        tab.get_by_text("Save as").click()
        tab.get_by_role("link", name="One HTML file").click()
    assert FIRST in download.value.path().read_text()

    tab.get_by_role("link", name="Stars").click()
    tab.get_by_role("navigation", name="Tags").get_by_text("<b>").click()
    expect(tab.locator(".starred > li")).to_contain_text(["For grandmother"])
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Save all as Markdown").click()
    with zipfile.ZipFile(download.value.path()) as folder:
        assert any(b"For grandmother" in folder.read(name) for name in folder.namelist())

    tab.get_by_role("link", name="Edit").click()
    tab.get_by_text("Remove the star…").click()
    tab.get_by_role("button", name="Remove the star").click()
    expect(tab.get_by_role("status")).to_contain_text("Removed")
    assert app.backtrail.get(Stars).stars(visit.url) == []


def test_a_highlight_in_the_replay_shows_again_and_its_quotation_leads_back(app, tab):
    visit = story(app, "replay", f"By day. {SECOND}", f"At night. {SECOND}", f"{FIRST} {THIRD}")
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.goto(f"{app.url}/web/2026/{visit.url}")
    replayed(tab).locator("body").evaluate(SELECT, ["spreads the heat", 1])
    tab.get_by_role("button", name="Highlight").click()
    expect_painted(replayed(tab), "backtrail-highlight", "spreads the heat")
    expect(tab.get_by_role("link", name="Starred")).to_be_visible()
    tab.reload()
    expect_painted(replayed(tab), "backtrail-highlight", "spreads the heat")
    paragraph = "[...CSS.highlights.get('backtrail-highlight')][0].startContainer.data"
    assert replayed(tab).evaluate(paragraph).startswith("At night.")

    replayed(tab).locator("body").evaluate(SELECT, [FIRST[4:], 0])
    tab.get_by_role("button", name="Copy quotation").click()
    expect(tab.locator("#quoting")).to_contain_text("Copied")
    quoted, source, link = tab.evaluate("navigator.clipboard.readText()").split("\n")
    assert quoted == f"“{FIRST[4:]}”"
    assert source.startswith(f"Kettles, {visit.url}, seen ") and source.endswith(" March 2026")
    link = link.removeprefix("Archived: ")
    assert link.startswith(f"{app.url}/web/20260301120000/{visit.url}#:~:text=kettle%20sings")
    tab.goto("about:blank")
    tab.goto(link)
    tab.wait_for_url("**/#passage=*")
    expect_painted(replayed(tab), "backtrail-passage", FIRST[4:])
    expect(replayed(tab).get_by_text(FIRST)).to_be_in_viewport()


def test_highlights_carry_to_a_later_version_and_say_what_became_of_them(app, tab):
    first = story(app, "reader", FIRST, SECOND, THIRD)
    tab.goto(f"{app.url}/read/{first.id}")
    tab.locator("article").evaluate(SELECT, [FIRST, 0])
    tab.get_by_role("button", name="Highlight").click()
    expect(tab.locator("mark")).to_have_text([FIRST])
    highlights = tuple(Highlight(TextQuote(each), "private remark") for each in (SECOND, THIRD))
    app.backtrail.get(Stars).star(
        first.url, None, Annotation(note="private", highlights=highlights)
    )

    edited = SECOND.replace("Copper", "Silver").replace("whole", "entire")
    later = story(app, "reader", FIRST.replace("close", "<b>close</b>"), edited, time=9000)
    tab.goto(f"{app.url}/read/{later.id}")
    assert "".join(tab.locator("mark").all_text_contents()) == FIRST + edited
    tab.get_by_role("link", name="Full page").click()
    expect_painted(replayed(tab), "backtrail-highlight", FIRST + edited)
    assert "private" not in tab.content()
    tab.get_by_role("link", name="Highlights: 1 changed, 1 gone").click()
    expect(tab.locator(".highlight .notice")).to_contain_text([edited, "has gone"])
    gone = tab.locator(".highlight").last
    gone.get_by_text("Edit").click()
    gone.get_by_role("button", name="Remove highlight…").click()
    gone.get_by_role("alertdialog").get_by_role("button", name="Remove highlight").click()
    expect(tab.locator(".highlight")).to_have_count(2)


@pytest.mark.parametrize("site", ["cross-site", "same-site"])
def test_only_the_viewer_itself_may_star(app, site):
    visit = story(app, site, FIRST)
    viewer = app.client.get(f"/web/2026/{visit.url}").headers["location"]
    headers = {"Host": viewer.split("/")[2], "Sec-Fetch-Dest": "document"}
    for sender, stars in ((site, 0), ("same-origin", 1)):
        app.client.post(
            "/star", json={"action": "star"}, headers=headers | {"Sec-Fetch-Site": sender}
        )
        assert len(app.backtrail.get(Stars).stars(visit.url)) == stars


def test_rare_tags_are_folded_away_unless_chosen(app, tab):
    for name, numbers in (("sparse", range(15, 27)), ("tagged", range(30))):
        tags = tuple(f"topic {number}" for number in numbers)
        app.backtrail.get(Stars).star(story(app, name, FIRST).url, None, Annotation(tags))
    tab.goto(f"{app.url}/stars")
    filters = tab.get_by_role("navigation", name="Tags")
    rare = filters.get_by_role("link", name="topic 9 1")
    expect(filters.get_by_role("link", name="topic 20 2")).to_be_visible()
    expect(rare).to_be_hidden()
    filters.locator("summary").click()
    rare.click()
    expect(rare).to_have_attribute("aria-current", "true")
    expect(rare).to_be_visible()
