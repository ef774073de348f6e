"""The snapshot script in a real browser, and the blocks that come of it."""

import json

import pytest

from backtrail.capture.extension.package import extension_folder
from backtrail.page.layout import read_layout
from backtrail.page.model import Role
from backtrail.page.parse import parse_page
from backtrail.page.vips import segment_layout

SCRIPT = (extension_folder() / "layout.js").read_text(encoding="utf-8")
IMPORT = "await import(URL.createObjectURL(new Blob([source], {type: 'text/javascript'})))"


@pytest.fixture(scope="module")
def tab(chromium):
    return chromium.new_page(viewport={"width": 1200, "height": 800})


def snapshot(tab, html):
    tab.set_content(f"<!doctype html><body style='margin:0'>{html}")
    call = f"async source => JSON.stringify(await ({IMPORT}).snapshotLayout())"
    return tab.evaluate(call, SCRIPT)


def blocks_of(tab, html, served="", **options):
    parsed = parse_page("https://example.org/", "text/html", served.encode())
    rendition = segment_layout(read_layout(snapshot(tab, html)), parsed, **options)
    assert rendition.kind == "rendered"
    return rendition.blocks


def story(word, style="", length=80):
    return f"<div style='{style}'>{f'{word} ' * length}</div>"


def topics(blocks):
    return [sorted(set(block.text.split())) for block in blocks]


def test_the_same_markup_divides_only_where_it_looks_divided(tab):
    assert topics(blocks_of(tab, story("tide") + story("bird"))) == [["bird", "tide"]]
    apart = story("tide") + story("bird", "margin-top:90px; background:oklch(0.8 0.1 200)")
    assert topics(blocks_of(tab, apart)) == [["tide"], ["bird"]]
    assert topics(blocks_of(tab, apart, permitted=0.5)) == [["bird", "tide"]]


def test_neighbours_on_screen_join_whatever_their_order_in_the_source(tab):
    left, right = "position:absolute; width:400px; height:40px; overflow:hidden;", "left:700px;"
    html = story("tide", left) + story("bird", left + right + "background:tan")
    html += story("wave", left + "top:40px")
    assert topics(blocks_of(tab, html)) == [["tide", "wave"], ["bird"]]


def test_boxes_and_a_side_column(tab):
    html = story("tide", "width:800px", 600) + story("bird", "width:200px; background:tan")
    main, side = blocks_of(tab, f"<div style='display:flex; gap:100px'>{html}</div>")
    assert (main.role, side.role) == (Role.CONTENT, Role.ASIDE)
    assert (main.box.x, side.box.x) == (0, 900)
    assert side.text.startswith("bird")


def test_text_that_is_not_displayed_stays_without_a_box(tab):
    blocks = blocks_of(tab, story("tide") + story("bird", "display:none", 900))
    assert topics(blocks) == [["tide"], ["bird"]]
    assert [block.box is None for block in blocks] == [False, True]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<details><summary>Why?</summary>Tides.</details>", "Why?\nTides."),
        ("<span style='margin-right:9px'>one</span><i>two</i><b>fold</b>", "one twofold"),
        ("<span style='display:block'>one</span>two", "one\ntwo"),
        ("<p><span style='float:left; font-size:3em'>T</span>he tide</p>", "The tide"),
        ("<div style='white-space:pre-wrap'>one\ntwo</div>", "one\ntwo"),
        ("<form><input name=childNodes><input name=getAttribute>Sign up</form>", "Sign up"),
        ("<p id=a></p><script>a.textContent = 'half \\ud83d'</script>", "half \ufffd"),
        (
            "<div id=a>slotted</div><script>a.attachShadow({mode: 'open'}).innerHTML ="
            "'<style>p{}</style><p>shadow <slot>unused</slot></p>'</script>",
            "shadow slotted",
        ),
    ],
)
def test_text(tab, html, text):
    assert [block.text for block in blocks_of(tab, html)] == [text]


def test_served_text_that_a_script_removed_is_kept_once(tab):
    blocks = blocks_of(tab, "<p>Intro and more</p>", served="<p>Intro</p><p>The full story</p>")
    assert [block.text for block in blocks] == ["Intro and more", "The full story"]


def test_link_share(tab):
    assert blocks_of(tab, "<p><a href=/>four</a> <a name=n>five.</a></p>")[0].link_share == 0.4


def test_no_form_values(tab):
    html = "<label>Name <input value=secret></label><textarea>secret</textarea>"
    taken = snapshot(tab, html + "<div contenteditable><p>secret</p></div><output>secret</output>")
    assert "Name" in taken
    assert "secret" not in taken


def test_it_pauses_whenever_its_time_is_up(tab):
    tab.set_content("<p>line</p>" * 100)
    pauses, layout = tab.evaluate(
        f"""async source => {{
            let [pauses, clock] = [0, 0];
            performance.now = () => clock++;
            const layout = await ({IMPORT}).snapshotLayout(async () => pauses++);
            delete performance.now;
            return [pauses, layout];
        }}""",
        SCRIPT,
    )
    assert pauses > 20
    assert len(read_layout(json.dumps(layout)).nodes) == 201
