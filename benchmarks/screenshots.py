"""Makes the manual's screenshots, from the made-up sites in screenshot_sites.py.

python -m benchmarks.screenshots [NAME…]
"""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks import screenshot_sites as sites
from tests.support.browsing import launch_options
from tests.support.service import Service, browse, make_home, opened, run

IMAGES = Path(__file__).parent.parent / "docs" / "images"
WIDTH = 1000


def fill(home):
    """Reads the sites, and does to them what the manual describes."""
    with opened(home) as backtrail:
        browse(backtrail, *sites.exchanges())
    note = "Ask the installer about the night mode."
    run(home, "star", sites.NOISE, "--tag", "house", "--note", note, "--quote", sites.HIGHLIGHT)
    run(home, "star", sites.BREAD, "--tag", "baking", "--tag", "weekend")
    run(home, "bookmark", "add", "Headlines", sites.NEWS, "--select", "section.top")
    run(home, "bookmark", "follow", "Headlines", sites.VALLEY)
    run(home, "spam", "mark", sites.DEALS)
    run(home, "index")


def scenes(tab, service):
    """Shows each scene in `tab`, and yields its name and height."""

    def show(path):
        tab.goto(service.url + path)

    def visit(url):
        return service.archive.catalog.nearest_visit(url).id

    show("/?q=neighbours+hear+the+fan+at+night")
    yield "search", 760
    tab.get_by_role("link", name="How loud is a heat pump?").first.click()
    tab.frame_locator("iframe").get_by_text("refrigerator").wait_for()
    yield "replay", 640
    show("/timeline")
    yield "timeline", 640
    show(f"/read/{visit(sites.NOISE)}")
    yield "reader", 640
    show(f"/page/{visit(sites.NEWS)}/changes")
    yield "changes", 560
    show(f"/page/{visit(sites.NOISE)}/blocks")
    yield "blocks", 720
    show(f"/bookmarks/pick/{visit(sites.NEWS)}")
    tab.frame_locator("iframe").get_by_text("Top stories").click()
    tab.get_by_role("button", name="Wider").click()
    yield "picker", 640
    show("/forget")
    tab.get_by_label("A site").fill("kitchen.example")
    tab.get_by_role("button", name="Show what would go").click()
    tab.wait_for_url("**/erase/*")
    yield "forget", 560
    for name, path, height in [
        ("digest", "/bookmarks/digest", 600),
        ("stars", "/stars", 560),
        ("trails", "/trails", 640),
        ("spam", "/spam", 640),
        ("past", "/past", 720),
        ("sync", "/sync", 600),
        ("rules", "/rules", 640),
        ("setup", "/setup", 640),
    ]:
        show(path)
        yield name, height


def main(names):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        home = make_home(Path(folder) / "home", layout=True)
        fill(home)
        with Service(home) as service, playwright.chromium.launch(**launch_options()) as browser:
            tab = browser.new_page(viewport={"width": WIDTH, "height": 640})
            tab.goto(service.link)
            tab.get_by_role("searchbox").wait_for()
            for name, height in scenes(tab, service):
                if name in names or not names:
                    tab.set_viewport_size({"width": WIDTH, "height": height})
                    tab.wait_for_timeout(500)  # for pictures, and the scroll to a passage
                    picture = Image.open(io.BytesIO(tab.screenshot()))
                    picture.save(IMAGES / f"{name}.webp", quality=75, method=6)


if __name__ == "__main__":
    main(sys.argv[1:])
