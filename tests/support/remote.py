"""Real browsers with no driver attached. A small extension of the tests' own works their tabs."""

import base64
import hashlib
import json
import os
import queue
import shutil
import ssl
import subprocess
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from backtrail.capture.extension.package import Family, Pairing, extension_package, write_unpacked
from backtrail.replay.chromium import QUIET_FLAGS, can_sandbox, find_chromium
from tests.support.browsing import LOOPBACK_ONLY
from tests.support.origin import origin_ca
from tests.support.service import eventually, kill_family

KINDS = ("chromium", "chromium-scripts", "firefox")
PATIENCE = 120
REMOTE = """
const actions = {
  open: async (url, active) => (await chrome.tabs.create({url, active})).id,
  tabs: () => chrome.tabs.query({}),
  update: (id, changes) => chrome.tabs.update(id, changes),
  reload: (id) => chrome.tabs.reload(id),
  close: (id) => chrome.tabs.remove(id),
  loaded: async (id, url) => {
    for (let tries = 0; tries < 1000; tries++) {
      const tab = await chrome.tabs.get(id);
      if (tab.url === url && tab.status === "complete") return true;
      await new Promise(resolve => setTimeout(resolve, 15));
    }
  },
  run: async (tabId, code) => (await chrome.scripting.executeScript({
    target: {tabId}, world: "MAIN", injectImmediately: true, args: [code], func: code => eval(code),
  }))[0].result,
};
(async () => {
  for (let answer = null; ; await chrome.runtime.getPlatformInfo()) {
    const reply = await fetch(SERVER, {method: "POST", body: JSON.stringify(answer)});
    const order = await reply.json();
    answer = order && await actions[order[0]](...order[1]).then(value => ({value}), () => ({}));
  }
})();
"""


class Remote(ThreadingHTTPServer):
    """An action that fails, as on a page that is being left, gives None."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.orders, self.answers = queue.Queue(), queue.Queue()
        self.script = REMOTE.replace("SERVER", f'"http://127.0.0.1:{self.server_address[1]}/"')

    def do(self, action, *arguments):
        self.orders.put([action, arguments])
        return self.answers.get(timeout=PATIENCE).get("value")

    def run(self, tab, code):
        return self.do("run", tab, code)

    def open(self, url, *, active=True):
        return self.loaded(self.do("open", url, active), url)

    def go(self, tab, url):
        """As a link on the page would."""
        self.run(tab, f"Object.assign(document.createElement('a'), {{href: {url!r}}}).click()")
        return self.loaded(tab, url)

    def loaded(self, tab, url):
        eventually(lambda: self.do("loaded", tab, url))
        return tab

    def close_tabs(self):
        self.do("close", [tab["id"] for tab in self.do("tabs")[1:]])

    def handle_error(self, *_):
        """The browser is killed in the middle of a request."""


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        if self.path != "/":
            self.send_error(403)
            return
        if (answer := json.loads(self.rfile.read(int(self.headers["content-length"])))) is not None:
            self.server.answers.put(answer)
        try:
            order = self.server.orders.get(timeout=15)
        except queue.Empty:
            order = None
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps(order).encode())


@contextmanager
def remote_browser(kind, folder, service=None, *, https=(), proxy=None, load=()):
    """With the extension if there is a `service`: an open home that is served, or a `Service`.

    `https` are the `(host, port)` of the origins to trust. `proxy` is a `Service` to go through.
    `load` are the folders of more extensions, for Chromium.
    """
    (folder / "profile").mkdir(parents=True)
    app_url = service and (service.server.url if hasattr(service, "server") else service.url)
    pairing = service and Pairing.of(app_url, service.token)
    with Remote() as remote:
        threading.Thread(target=remote.serve_forever, args=(0.05,), daemon=True).start()
        if kind == "firefox":
            command = _firefox(folder, remote, pairing, https)
        else:
            command = _chromium(folder, remote.script, pairing, kind != "chromium", proxy, load)
        with (folder / "browser.log").open("wb") as log:
            env = os.environ | {"HOME": str(folder)}
            remote.process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        try:
            remote.do("tabs")
            yield remote
        finally:
            kill_family(remote.process)
            remote.shutdown()


def _chromium(folder, script, pairing, scripts, proxy, more):
    extensions = [folder / "remote"]
    extensions[0].mkdir()
    (extensions[0] / "remote.js").write_text(script)
    manifest = _manifest(3, {"service_worker": "remote.js"}, host_permissions=["<all_urls>"])
    (extensions[0] / "manifest.json").write_text(manifest)
    if pairing:
        extensions.append(folder / "extension")
        write_unpacked(extensions[1], pairing, scripts=scripts)
    authorities = [origin_ca().cert_pem.bytes().decode()]
    flags = []
    if proxy:
        authorities.append((proxy.home.path / "keys" / "ca.pem").read_text())
        flags = [f"--proxy-server={proxy.proxy}", "--proxy-bypass-list=<-loopback>;127.0.0.1"]
    trusted = [base64.b64encode(ssl.PEM_cert_to_DER_cert(pem)).decode() for pem in authorities]
    (folder / "profile" / "Default").mkdir()
    preferences = json.dumps({"certificates": {"ca_certificates": trusted}})
    (folder / "profile" / "Default" / "Preferences").write_text(preferences)
    return [
        find_chromium(),
        *("--headless", "--disable-popup-blocking", "--enable-logging=stderr", *flags),
        *(*QUIET_FLAGS, LOOPBACK_ONLY, *([] if can_sandbox() else ["--no-sandbox"])),
        f"--user-data-dir={folder / 'profile'}",
        f"--load-extension={','.join(map(str, [*extensions, *more]))}",
        "about:blank",
    ]


def _firefox(folder, remote, pairing, https):
    profile = folder / "profile"
    (profile / "extensions").mkdir()
    with zipfile.ZipFile(profile / "extensions" / "remote@tests.xpi", "w") as files:
        gecko = {"gecko": {"id": "remote@tests"}}
        manifest = _manifest(2, {"scripts": ["remote.js"]}, browser_specific_settings=gecko)
        files.writestr("manifest.json", manifest)
        files.writestr("remote.js", f"const chrome = browser;{remote.script}".join("{}"))
    if pairing:
        package = profile / "extensions" / "extension@backtrail.xpi"
        package.write_bytes(extension_package(Family.FIREFOX))
        with zipfile.ZipFile(package, "a") as files:
            settings = {"pairing": {"app": pairing.app, "token": pairing.token}}
            files.writestr("settings.json", json.dumps(settings))
    (profile / "cert_override.txt").write_text("".join(_override(*each) for each in https))
    sink = {f"network.proxy.{scheme}_port": remote.server_address[1] for scheme in ("http", "ssl")}
    chosen = (_FIREFOX | sink).items()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in chosen)
    (profile / "user.js").write_text("".join(lines))
    program = shutil.which("firefox-esr")
    return [program, "--headless", "--no-remote", "--profile", profile, "about:blank"]


def _manifest(version, background, **rest):
    permissions = ["tabs", "scripting", *(["<all_urls>"] if version == 2 else [])]
    about = {"manifest_version": version, "name": "Remote", "version": "1"}
    return json.dumps(about | {"background": background, "permissions": permissions} | rest)


def _override(host, port):
    """What Firefox notes when its user accepts a certificate."""
    certificate = ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(("127.0.0.1", port)))
    fingerprint = hashlib.sha256(certificate).digest().hex(":").upper()
    return f"{host}:{port}:\tOID.2.16.840.1.101.3.4.2.1\t{fingerprint}\t\n"


# All but loopback goes to the remote's server as to a proxy, and is refused there.
_FIREFOX = {
    "xpinstall.signatures.required": False,
    "extensions.autoDisableScopes": 0,
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.dns.forceResolve": "127.0.0.1",
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "devtools.console.stdout.content": True,
    "dom.disable_open_during_load": False,
}
