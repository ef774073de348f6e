"""What thinning saves, on real applications and on other tools' crawls, and what it costs search.

The applications come from npm, and are read in Chromium. Each set gets a home of its own. A page
counts as found if, after a rebuild, it has every word that it had before.
"""

import json
import shutil
from itertools import islice

from starlette.staticfiles import StaticFiles

from backtrail.capture.fetcher.service import Fetching
from backtrail.capture.importers.interface import ImportInterface
from backtrail.forget.thinning import Thinning
from backtrail.page.words import words_of
from backtrail.search.service import Searcher
from backtrail.upkeep.service import Upkeep
from benchmarks.measuring import exchanges, run_on_data, say
from tests.support.origin import Origin
from tests.support.peers import npm_package
from tests.support.service import browse, make_home, opened

CRAWLS = ["example-webarchive", "js-wacz", "node-warc", "pywb", "replayweb.page", "warc2zim"]
PAGES = 100  # of `web`, which has no resources


def applications(folder):
    """The folder of each, and the pages to read."""
    swagger = shutil.copytree(npm_package("swagger-ui-dist", "5.17.14"), folder / "swagger")
    paths = {f"/pets/{name}": {"get": {"summary": f"List the {name}"}} for name in ("cats", "dogs")}
    spec = {"openapi": "3.0.0", "info": {"title": "Pets", "version": "1"}, "paths": paths}
    start = f"SwaggerUIBundle({json.dumps({'spec': spec, 'dom_id': '#swagger-ui'})})"
    (swagger / "swagger-initializer.js").write_text(start)
    yield swagger, ["/index.html"]
    docsify = shutil.copytree(npm_package("docsify", "4.13.1"), folder / "docsify")
    shell = "<link rel=stylesheet href=lib/themes/vue.css><div id=app></div>"
    (docsify / "index.html").write_text(f"{shell}<script src=lib/docsify.min.js></script>")
    yield docsify, ["/index.html"]
    slides = ["/demo.html", "/index.html"]
    yield npm_package("reveal.js", "5.1.0"), slides


def read_applications(backtrail, folder):
    for root, paths in applications(folder):
        with Origin(StaticFiles(directory=root), tls=False) as site:
            backtrail.get(Fetching).add([site.url(path) for path in paths], browser=True)
    backtrail.get(Upkeep).index()


def words_by_visit(backtrail):
    backtrail.get(Searcher).settle()
    archive = backtrail.archive
    read = {v.id: archive.versions.rendition_of(v.id) for v in archive.catalog.all_visits()}
    return {key: set(words_of("\n".join(each.texts))) for key, each in read.items() if each}


def measure_set(name, fill, folder):
    home = make_home(folder / name, layout=name == "applications")
    with opened(home) as backtrail:
        fill(backtrail)
        words, files = words_by_visit(backtrail), backtrail.archive.records.file_sizes
        before = sum(files().values())
        forecast = backtrail.get(Thinning).preview(0)
        saving = backtrail.get(Thinning).thin(0)
        after = sum(files().values())
    shutil.rmtree(home.derived)
    with opened(home) as backtrail:
        kept = words_by_visit(backtrail)
    found = sum(each <= kept.get(key, set()) for key, each in words.items())
    say(
        f"{name}: {saving.visits} visits thinned. WARC files {before:,} to {after:,} bytes "
        f"({after / before:.0%}); their own records {saving.before:,} to {saving.after:,} "
        f"({saving.after / saving.before:.0%}), forecast {forecast.after:,}. "
        f"Found {found} of {len(words)}."
    )


def measure(data, folder):
    def importing(*paths):
        return lambda backtrail: backtrail.get(ImportInterface).import_files(list(paths))

    def first_of(name):
        pages = islice(exchanges(data / f"{name}.warc.gz"), PAGES)
        return lambda backtrail: browse(backtrail, *pages)

    sets = {
        "applications": lambda backtrail: read_applications(backtrail, folder),
        "crawls": importing(*(data / "archives" / name for name in CRAWLS)),
        "layout": importing(data / "layout.warc.gz"),
        "web": first_of("web"),
    }
    for name, fill in sets.items():
        measure_set(name, fill, folder)


if __name__ == "__main__":
    run_on_data(measure, __doc__)
