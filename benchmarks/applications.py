"""Real web applications, built from npm and PyPI with this manual as their content.

None loads anything from another host. Each builder fills a folder, and names what a reader does:
the path to open, and then the selector of each thing to click.
"""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
from collections.abc import Callable
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from starlette.staticfiles import StaticFiles

from tests.support.origin import Origin
from tests.support.peers import PEERS, npm_package, peer
from tests.support.service import eventually, kill_family

PAGES = ("replay", "storage", "search")
_MANUAL = Path(__file__).parents[1] / "docs"
_HEAD = "<!doctype html><meta charset=utf-8><meta name=viewport content='width=device-width'>"
_PASSWORD = "plum-Orchard-41-tide"
_QUIET = {"NEXT_TELEMETRY_DISABLED": "1", "NO_UPDATE_NOTIFIER": "1"}


@dataclass
class Application:
    build: Callable
    path: str
    clicks: tuple
    command: Callable | None  # gives the arguments that serve it on a port, unless it is static
    sign_in: str  # a script for the page that `path` first leads to
    ready: str  # selects what is there once a loading screen has gone

    @contextmanager
    def running(self, folder):
        """Gives the address to open. The first use builds it."""
        site = folder / self.build.__name__
        if not (done := site.with_suffix(".built")).exists():
            shutil.rmtree(site, ignore_errors=True)
            site.mkdir(parents=True)
            self.build(site)
            done.touch()
        with _served(site, self.command) if self.command else _static(site) as port:
            yield f"http://127.0.0.1:{port}{self.path}"


APPLICATIONS = {}


def application(path, *clicks, command=None, sign_in="", ready="body"):
    def register(build):
        APPLICATIONS[build.__name__] = Application(build, path, clicks, command, sign_in, ready)

    return register


def _links(pattern):
    return [pattern.format(name) for name in PAGES[:2]]


@application("/", *_links(".sidebar a[href='#/{}']"))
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


@application("/", "#operations-default-get_storage .opblock-summary-control")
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


@application("/", ".navigate-right", ".navigate-right")
def reveal(folder):
    shutil.copytree(npm_package("reveal.js", "5.1.0") / "dist", folder / "dist")
    slides = "".join(f"<section><h2>{name}</h2><p>A slide on {name}</section>" for name in PAGES)
    (folder / "index.html").write_text(
        f"{_HEAD}<title>Slides</title><link rel=stylesheet href=dist/reveal.css>"
        "<link rel=stylesheet href=dist/theme/black.css>"
        f"<div class=reveal><div class=slides>{slides}</div></div>"
        "<script src=dist/reveal.js></script><script>Reveal.initialize({history: true})</script>"
    )


@application("/", *_links(".md-nav--primary a[href$='{}/']"))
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


@application("/search.html?q=archive", "ul.search a[href^=replay]")
def sphinx(folder):
    programs = _python_programs()
    source = folder.with_suffix(".source")
    _write_manual(source, "index.md")
    (source / "index.md").write_text("# Manual\n\n```{toctree}\n" + "\n".join(PAGES) + "\n```\n")
    (source / "conf.py").write_text("project = 'Manual'\nextensions = ['myst_parser']\n")
    _run(programs / "sphinx-build", "--silent", source, folder, cwd=source)


@application("/", *_links(".VPSidebar a[href^='/{}']"))
def vitepress(folder):
    tools = _npm_project("vitepress@1.6.3")
    source = tools / "site"
    _write_manual(source, "index.md")
    sidebar = [{"text": name, "link": f"/{name}"} for name in PAGES]
    config = {"ignoreDeadLinks": True, "markdown": {"html": False}}
    config["themeConfig"] = {"sidebar": sidebar}
    (source / ".vitepress").mkdir(exist_ok=True)
    (source / ".vitepress" / "config.mjs").write_text(f"export default {json.dumps(config)}")
    _run(tools / "node_modules/.bin/vitepress", "build", source, "--outDir", folder, cwd=tools)


@application("/", *_links("nav a[href='/{}']"))
def webpack(folder):
    """React Router, with each route's script and style in a chunk of its own."""
    react = ("react@18.3.1", "react-dom@18.3.1", "react-router-dom@6.30.1")
    loaders = ("css-loader@7.1.2", "style-loader@4.0.0")
    project = _npm_project("webpack@5.99.9", "webpack-cli@6.0.1", *react, *loaders)
    files = {
        "webpack.config.js": """module.exports = {
            mode: "production", optimization: {minimize: false},
            output: {chunkFilename: "[contenthash].js"},
            module: {rules: [{test: /css$/, use: ["style-loader", "css-loader"]}]}}""",
        "src/index.js": """import {createElement as h, lazy, Suspense} from "react";
            import {createRoot} from "react-dom/client";
            import {BrowserRouter, Link, Route, Routes} from "react-router-dom";
            const names = NAMES, page = (name) => h(lazy(() => import(`./pages/${name}.js`)));
            createRoot(app).render(h(BrowserRouter, {},
                h("nav", {}, ...names.map((name) => h("p", {}, h(Link, {to: `/${name}`}, name)))),
                h(Suspense, {fallback: "Loading"}, h(Routes, {},
                    h(Route, {path: "/", element: h("h1", {}, "Manual")}),
                    ...names.map((name) => h(Route, {path: name, element: page(name)}))))))""",
        "src/pages/page.css": "article { max-width: 40em; background: #cde; font: 18px serif }",
        folder / "index.html": f"{_HEAD}<div id=app></div><script src=/main.js></script>",
    }
    for name in PAGES:
        files[f"src/pages/{name}.js"] = f"""import {{createElement as h}} from "react";
            import "./page.css"; const texts = {_paragraphs(name)};
            export default () => h("article", {{}}, ...texts.map((text) => h("p", {{}}, text)))"""
    _write(project, files)
    _run("node_modules/.bin/webpack", "--output-path", folder, cwd=project)


def _datasette():
    return peer("datasette", "datasette==0.65.1") / "datasette"


def _django_programs():
    return peer("django", "django==5.2.3", program="django-admin")


@application(
    "/admin/",
    ".model-user th a",
    "#result_list tbody th a",
    command=lambda port: [_django_programs() / "python", "manage.py", "runserver", port],
    sign_in=f"id_username.value = 'ada', id_password.value = '{_PASSWORD}', "
    "id_password.form.requestSubmit()",
)
def django_admin(folder):
    python = _django_programs() / "python"
    _run(python, "-m", "django", "startproject", "manual", ".", cwd=folder)
    _run(python, "manage.py", "migrate", cwd=folder)
    user = f"User.objects.create_superuser('ada', 'ada@example.org', '{_PASSWORD}')"
    _run(python, "manage.py", "shell", "--command", user, cwd=folder)


@application(
    "/",
    "a[href='/manual/paragraphs']",
    ".suggested-facets a",
    command=lambda port: [_datasette(), "--immutable", "manual.db", "--port", port],
)
def datasette(folder):
    rows = [(name, text) for name in PAGES for text in json.loads(_paragraphs(name))]
    with closing(sqlite3.connect(folder / "manual.db")) as database, database:
        database.execute("create table paragraphs (page, text)")
        database.executemany("insert into paragraphs values (?, ?)", rows)


@application("/", *_links(".menu a[href^='/{}']"))
def docusaurus(folder):
    own = (f"@docusaurus/{name}@3.8.1" for name in ("core", "preset-classic"))
    project = _npm_project(*own, "react@18.3.1", "react-dom@18.3.1", "webpack@5.99.9")
    _write_manual(project / "docs", "index.md")
    config = {"title": "Manual", "url": "http://127.0.0.1", "baseUrl": "/", "trailingSlash": True}
    config |= {"onBrokenLinks": "ignore", "onBrokenMarkdownLinks": "ignore"}
    config["markdown"] = {"format": "md"}
    config["presets"] = [["classic", {"docs": {"routeBasePath": "/"}, "blog": False}]]
    _write(project, {"docusaurus.config.js": f"module.exports = {json.dumps(config)}"})
    _run("node_modules/.bin/docusaurus", "build", "--no-minify", "--out-dir", folder, cwd=project)


@application("/", *_links("nav a[href^='/{}']"))
def next_export(folder):
    project = _npm_project("next@15.5.9", "react@19.1.0", "react-dom@19.1.0")
    files = {
        "next.config.js": "module.exports = {output: 'export', trailingSlash: true}",
        "app/site.css": "main { max-width: 40em; background: #edc; font: 18px sans-serif }",
        "app/page.js": "export default () => <h1>Manual</h1>",
        "app/layout.js": """import Link from "next/link"; import "./site.css";
            export default ({children}) => <html><body><nav>{NAMES.map((name) =>
                <p><Link href={`/${name}`}>{name}</Link></p>)}</nav><main>{children}</main>
            </body></html>""",
    }
    for name in PAGES:
        page = f"export default () => {_paragraphs(name)}.map((text) => <p>{{text}}</p>)"
        files[f"app/{name}/page.js"] = page
    _write(project, files)
    _run("node_modules/.bin/next", "build", "--no-lint", cwd=project)
    shutil.copytree(project / "out", folder, dirs_exist_ok=True)


@application("/lab/index.html?path=replay.md", ready=".cm-line")
def jupyterlite(folder):
    programs = peer("jupyter-server", "jupyter-server==2.16.0", "jupyterlite-core==0.6.3")
    source = folder.with_suffix(".source")
    _write_manual(source / "files", "index.md")
    _run(programs / "jupyter-lite", "build", "--output-dir", folder, cwd=source)


@contextmanager
def _static(site):
    files = StaticFiles(directory=site, html=True)

    async def app(scope, receive, send):
        if scope["type"] == "http":
            await files(scope, receive, send)

    with Origin(app, tls=False) as origin:
        yield origin.port


@contextmanager
def _served(site, command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()

    def is_listening():
        with suppress(OSError), socket.create_connection(address):
            return True

    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command(str(address[1])), cwd=site, **silent)
    try:
        eventually(is_listening, 120)
        yield address[1]
    finally:
        kill_family(process)


def _npm_project(*packages):
    project = PEERS / re.sub(r"\W", "-", packages[0].lstrip("@"))
    if not (project / "node_modules" / ".bin").exists():
        project.mkdir(parents=True, exist_ok=True)
        _run("npm", "install", "--prefix", project, "--ignore-scripts", *packages, cwd=project)
    return project


def _write(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text.replace("NAMES", json.dumps(PAGES)))


def _paragraphs(name):
    return json.dumps((_MANUAL / f"{name}.md").read_text().split("\n\n"))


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
    subprocess.run(command, cwd=cwd, env=os.environ | _QUIET, check=True, stdout=subprocess.DEVNULL)
