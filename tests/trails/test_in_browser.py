"""Trails as a real browser with only the extension makes them."""

from playwright.sync_api import expect

from backtrail.ingest.privacy.rules import Action
from backtrail.rules.service import Rules
from backtrail.trails.service import Trails
from tests.support.extension import Extension, chromium_with_extension, paired_copy
from tests.support.origin import Origin
from tests.support.trails import RESEARCH, paths

PUMPS, BREAD = "/search?q=heat+pump+noise", "/search?q=rye+bread+recipe"
SITE = RESEARCH | {"/search": lambda request: RESEARCH[request.target]}


def test_a_wrong_turn_back_and_a_second_search(app, tab, playwright, tmp_path):
    backtrail, trails = app.backtrail, app.backtrail.get(Trails)
    backtrail.get(Rules).add("127.0.0.1", Action.RECORD)
    folder = paired_copy(backtrail, tmp_path / "extension")
    with (
        Origin(SITE, tls=False) as origin,
        chromium_with_extension(playwright, tmp_path / "profile", folder) as context,
    ):
        extension = Extension(context, backtrail, backtrail.home)
        extension.until(lambda: backtrail.snapshots.is_in_touch)
        reader = context.new_page()

        def arrive(path, times=1):
            extension.until(lambda: len(extension.events(origin.url(path), "navigation")) >= times)

        def search(words, path):
            reader.fill("[name=q]", words)
            reader.keyboard.press("Enter")
            arrive(path)

        def follow(path):
            reader.click(f"[href='{path}']")
            arrive(path)

        def go_back(steps, path):
            reader.evaluate("steps => void setTimeout(() => history.go(-steps))", steps)
            arrive(path, times=2)

        reader.goto(origin.url("/"))
        arrive("/")
        search("heat pump noise", PUMPS)
        follow("/a")
        follow("/b")
        go_back(1, "/a")
        follow("/c")
        follow("/d")
        go_back(4, "/")
        search("rye bread recipe", BREAD)
        follow("/rye")
        wanted = [[BREAD, "/rye"], ["/", PUMPS, "/a", "/b", "/c", "/d"]]
        extension.until(lambda: list(map(paths, trails.find())) == wanted)

    tab.goto(f"{app.url}/trails")
    expect(tab.locator("article h2")).to_have_text(["rye bread recipe", "heat pump noise"])
    expect(tab.locator(".path .path .stop")).to_contain_text(["Garden fence offers"])
    expect(tab.locator(".path .path .badge")).to_have_text("Dead end")
    tab.get_by_role("link", name="Anti-vibration mounts").click()
    expect(tab.locator("#before .stop > a")).to_contain_text(
        ["Start", "Results", "How loud", "Acoustic", "Anti-vibration"]
    )
    expect(tab.locator("#before .stop")).to_have_count(5)
