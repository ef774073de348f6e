"""A browser with the extension and no proxy, and a site that only scripts can show."""

from contextlib import contextmanager
from dataclasses import replace

from backtrail.app.serving import serving
from backtrail.capture.extension.package import Pairing, extension_folder, write_unpacked
from backtrail.search.interface import SearchInterface
from tests.support.browsing import launch_options
from tests.support.origin import Reply
from tests.support.service import Service, eventually

ANIMALS = ["aardvark", "bittern", "capybara", "dormouse", "ermine", "fulmar", "gazelle", "hoopoe"]
HEAD = "<!doctype html><html lang=en><meta charset=utf-8><link rel=stylesheet href=/site.css>"
APP = f"""{HEAD}<nav><a href=/app/tides>Tides</a> <a href=/app/winds>Winds</a></nav><main></main>
<script>
const texts = {{
  '/app': 'The harbour office welcomes every ' + 'skipper.',
  '/app/tides': 'Spring tides follow the ' + 'syzygy by two days.',
  '/app/winds': 'The cold northerly is called the ' + 'tramontane here.',
}};
function draw() {{
  document.title = location.pathname;
  document.querySelector('main').innerHTML = `<p>${{texts[location.pathname]}}</p>`;
}}
document.querySelector('nav').onclick = event => {{
  event.preventDefault();
  history.pushState(null, '', event.target.href);
  setTimeout(draw, 700);  // the old route stays on show for a while
}};
draw();
</script>"""
FEED = f"""{HEAD}<title>Feed</title><h1>Snapshots <img src=/dot.svg alt=""></h1><main></main>
<script>
const animals = {ANIMALS}, main = document.querySelector('main');
function add() {{
  const animal = animals.shift();
  if (animal) main.insertAdjacentHTML('beforeend', `<div class=item><h2>News of the ${{animal}}</h2>
    <p>${{`Someone saw one ${{animal}} by the river this morning. `.repeat(6)}}</p></div>`);
}}
add(); add();
onscroll = () => {{
  if (scrollY < 400 || !animals.length) return;
  add();
  main.firstElementChild.remove();
  scrollTo(0, 0);
}};
</script>"""
SITE = {
    "/app": APP,
    "/feed": FEED,
    "/dot.svg": Reply(
        '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>', "image/svg+xml"
    ),
    "/site.css": Reply(
        "h1 { color: rgb(1, 2, 3) } .item { height: 700px; border: 1px solid; margin: 20px }",
        "text/css",
    ),
    # It asks for /lingered once the extension would long have had it.
    "/secret": f"""{HEAD}<title>Secret</title><p id=p></p><script>
        p.textContent = 'The password hint is ' + 'qzxsecret';
        setTimeout(() => fetch('/lingered' + location.search), 2500)</script>""",
    "/plain": lambda request: f"{HEAD}<title>Plain</title><p>Nothing but {request.target}</p>",
}


@contextmanager
def served(backtrail, port=0):
    with serving(backtrail, replace(backtrail.config, port=port, proxy_port=0)):
        yield


@contextmanager
def chromium_with_extension(playwright, profile, folder=None):
    with playwright.chromium.launch_persistent_context(
        profile,
        **launch_options(f"--load-extension={folder or extension_folder()}"),
        ignore_default_args=["--disable-extensions"],
        no_viewport=True,
    ) as context:
        context.set_default_timeout(60_000)
        yield context


def paired_copy(backtrail, folder):
    """The extension as `backtrail extension` writes it."""
    write_unpacked(folder, Pairing.of(backtrail.server.url, backtrail.token))
    return folder


class Extension:
    """Drives a browser that has the extension. `backtrail` is an open home, or a `Service`."""

    def __init__(self, context, backtrail, home):
        self.context, self.backtrail, self.home = context, backtrail, home
        self.worker = self.until(lambda: context.service_workers)[0]

    @property
    def session(self):
        return self.backtrail.client if isinstance(self.backtrail, Service) else self.backtrail

    def until(self, condition):
        """Waits in a way that lets Playwright hear from the browser."""
        return eventually(lambda: self.context.pages[0].wait_for_timeout(50) or condition())

    def open(self, url):
        tab = self.context.new_page()
        tab.goto(url)
        return tab

    def popup(self, tab):
        """The pop-up for `tab`, in a tab of its own."""
        popup = self.context.new_page()
        tab.bring_to_front()
        popup.goto(self.worker.url.replace("background.js", "popup/popup.html"))
        popup.wait_for_selector("body[aria-busy=false]")
        return popup

    def icon(self):
        return self.worker.evaluate(
            """async () => {
                const [tab] = await chrome.tabs.query({active: true, lastFocusedWindow: true});
                return chrome.action.getTitle({tabId: tab.id});
            }"""
        )

    def open_privately(self, url):
        self.worker.evaluate("url => chrome.windows.create({url, incognito: true})", url)

    def search(self, query):
        return self.session.get(SearchInterface).search(query)["results"]

    def visits(self, url):
        return self.backtrail.archive.catalog.visits_of(url)

    def events(self, url, kind):
        archive = self.backtrail.archive
        events = (each for v in self.visits(url) for each in archive.catalog.events(v.id, kind))
        return [archive.read(each.id) for each in events]

    def seen(self, url, text=""):
        """The latest visit's rendition, once it is the extension's and has this text."""

        def rendition():
            visits = self.visits(url)
            found = visits and self.backtrail.archive.versions.rendition_of(visits[-1].id)
            is_there = found and found.kind == "seen"
            return is_there and any(text in block.text for block in found.blocks) and found

        return self.until(rendition)
