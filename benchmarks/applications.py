"""Real web applications, built from npm and PyPI with this manual as their content.

None loads anything from another host. Each builder fills a folder, and returns what a reader does:
the path to open, and then the selector of each thing to click.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

from tests.support.peers import PEERS, npm_package, peer

PAGES = ("replay", "storage", "search")
_MANUAL = Path(__file__).parents[1] / "docs"
_HEAD = "<!doctype html><meta charset=utf-8><meta name=viewport content='width=device-width'>"


def docsify(folder):
    package = npm_package("docsify", "4.13.1")
    shutil.copytree(package / "lib", folder / "lib")
    _write_manual(folder, "README.md")
    (folder / "_sidebar.md").write_text(_contents())
    (folder / "index.html").write_text(
        f"{_HEAD}<link rel=stylesheet href=lib/themes/buble.css><div id=app></div>"
        "<script>$docsify = {loadSidebar: true, nativeEmoji: true}</script>"
        "<script src=lib/docsify.min.js></script>"
    )
    theme = folder / "lib" / "themes" / "buble.css"
    theme.write_text(_without_imports(theme.read_text()))
    return "/", *(f".sidebar a[href='#/{name}']" for name in PAGES[:2])


def swagger_ui(folder):
    shutil.copytree(npm_package("swagger-ui-dist", "5.17.14"), folder, dirs_exist_ok=True)
    answers = {"200": {"description": "Whatever was asked for"}}
    paths = {
        f"/{name}": {"get": {"summary": f"Read about {name}", "responses": answers}}
        for name in PAGES
    }
    about = {"openapi": "3.0.0", "info": {"title": "Manual", "version": "1"}, "paths": paths}
    (folder / "openapi.json").write_text(json.dumps(about))
    (folder / "swagger-initializer.js").write_text(
        "onload = () => SwaggerUIBundle({url: 'openapi.json', dom_id: '#swagger-ui', "
        "deepLinking: true, validatorUrl: null})"
    )
    return "/", "text=Read about storage"


def reveal(folder):
    shutil.copytree(npm_package("reveal.js", "5.1.0") / "dist", folder / "dist")
    slides = "".join(f"<section><h2>{name}</h2><p>A slide on {name}</section>" for name in PAGES)
    (folder / "index.html").write_text(
        f"{_HEAD}<title>Slides</title><link rel=stylesheet href=dist/reveal.css>"
        "<link rel=stylesheet href=dist/theme/black.css>"
        f"<div class=reveal><div class=slides>{slides}</div></div>"
        "<script src=dist/reveal.js></script><script>Reveal.initialize({history: true})</script>"
    )
    return "/", ".navigate-right", ".navigate-right"


def mkdocs_material(folder):
    """With instant navigation, behind a Workbox service worker that has every page."""
    programs = _python_programs()
    source = folder.with_suffix(".source")
    _write_manual(source / "docs", "index.md")
    (source / "docs" / "register.js").write_text("navigator.serviceWorker.register('/sw.js')")
    (source / "mkdocs.yml").write_text(
        "site_name: Manual\nextra_javascript: [register.js]\n"
        "theme: {name: material, font: false, features: [navigation.instant]}\n"
    )
    _run(programs / "mkdocs", "build", "--quiet", "--site-dir", folder, cwd=source)
    modules = [f"workbox-{name}" for name in ("core", "routing", "strategies")]
    for name in modules:
        shutil.copy(npm_package(name, "7.3.0") / "build" / f"{name}.prod.js", folder)
    (folder / "sw.js").write_text(
        f"importScripts(...{[f'{name}.prod.js' for name in modules]});"
        "skipWaiting(); workbox.core.clientsClaim();"
        "workbox.routing.setDefaultHandler(new workbox.strategies.CacheFirst())"
    )
    return "/", *(f".md-nav--primary a[href$='{name}/']" for name in PAGES[:2])


def sphinx(folder):
    programs = _python_programs()
    source = folder.with_suffix(".source")
    _write_manual(source, "index.md")
    (source / "index.md").write_text("# Manual\n\n```{toctree}\n" + "\n".join(PAGES) + "\n```\n")
    (source / "conf.py").write_text("project = 'Manual'\nextensions = ['myst_parser']\n")
    _run(programs / "sphinx-build", "--silent", source, folder, cwd=source)
    return "/search.html?q=archive", "ul.search a[href^=replay]"


def vitepress(folder):
    tools = PEERS / "vitepress-1.6.3"
    if not (tools / "node_modules" / ".bin").exists():
        _run("npm", "install", "--prefix", tools, "--ignore-scripts", "vitepress@1.6.3", cwd=PEERS)
    source = tools / "site"
    _write_manual(source, "index.md")
    sidebar = [{"text": name, "link": f"/{name}"} for name in PAGES]
    config = {"ignoreDeadLinks": True, "markdown": {"html": False}}
    config["themeConfig"] = {"sidebar": sidebar}
    (source / ".vitepress").mkdir(exist_ok=True)
    (source / ".vitepress" / "config.mjs").write_text(f"export default {json.dumps(config)}")
    _run(tools / "node_modules/.bin/vitepress", "build", source, "--outDir", folder, cwd=tools)
    return "/", *(f".VPSidebar a[href^='/{name}']" for name in PAGES[:2])


BUILDERS = (docsify, swagger_ui, reveal, mkdocs_material, sphinx, vitepress)


def _python_programs():
    themes = ("mkdocs-material==9.6.14", "sphinx==8.2.3", "myst-parser==4.0.1")
    return peer("mkdocs", "mkdocs==1.6.1", *themes)


def _write_manual(folder, front):
    folder.mkdir(parents=True, exist_ok=True)
    for name in PAGES:
        shutil.copy(_MANUAL / f"{name}.md", folder)
    (folder / front).write_text(f"# Manual\n\nThree pages of it.\n\n{_contents()}")


def _contents():
    return "".join(f"- [{name}]({name}.md)\n" for name in PAGES)


def _without_imports(css):
    return re.sub(r"@import url\([^)]*\);", "", css)


def _run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL)
