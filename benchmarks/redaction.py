"""How many secrets of real applications reach the disk, and what redaction does to ordinary pages.

    python -m benchmarks.redaction DATA

Django (with its admin, allauth, REST framework and OAuth toolkit), Flask-WTF, Jupyter Server and
Datasette run on loopback, and a script uses them. A secret counts if some response's body has it.
The baseline is what release 0.1.0 did: the same rules, and only its tokens of small JSON answers.
"""

import base64
import hashlib
import hmac
import re
import socket
import statistics
import subprocess
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
from selectolax.lexbor import LexborHTMLParser

from backtrail.ingest.privacy.signs import SIGNS
from backtrail.ingest.redaction import redact
from backtrail.ingest.secrets.token_responses import without_tokens
from backtrail.page.text import decode_text
from backtrail.store.bodies import decoded_body
from backtrail.store.exchange import Exchange, Headers
from benchmarks.measuring import exchanges, run_on_data, say
from benchmarks.redaction_site import PASSWORD
from tests.support.peers import peer
from tests.support.service import browse, eventually, kill_family, make_home, opened, traces

PACKAGES = (
    *("djangorestframework", "django", "django-allauth[mfa]", "django-oauth-toolkit"),
    *("flask-wtf", "jupyter-server", "datasette-auth-passwords"),
)
SITE = Path(__file__).with_name("redaction_site.py")


class Visitor:
    """Keeps every exchange, and the secrets that it meets, by their kind."""

    def __init__(self, url):
        self.exchanges, self.secrets = [], {PASSWORD: "typed password"}
        headers = {"Accept": "text/html, */*;q=0.8", "Sec-Fetch-Dest": "document"}
        hooks = {"response": [self._keep]}
        self.client = httpx.Client(
            base_url=url, headers=headers, event_hooks=hooks, follow_redirects=True, timeout=90
        )

    def get(self, path):
        return self._read(self.client.get(path))

    def submit(self, path, **fields):
        form = self.get(path)
        hidden = {
            each.attributes["name"]: each.attributes.get("value") or ""
            for each in form.css("input[type=hidden][name]")
        }
        return self._read(self.client.post(path, data=hidden | fields))

    def note(self, kind, *values):
        self.secrets |= dict.fromkeys(values, kind)

    def _read(self, response):
        page = LexborHTMLParser(response.text)
        fields = page.css("input[name*=csrf], input[name=_xsrf]")
        self.note("CSRF token", *(each.attributes["value"] for each in fields))
        self.note("CSRF token", *re.findall(r'"csrfToken": "(\w+)"', response.text))
        return page

    def _keep(self, response):
        request = response.request
        for name, value in response.cookies.items():
            if len(value) > 15 and "messages" not in name:
                self.secrets.setdefault(value.strip('"'), "cookie")
        self.exchanges.append(
            Exchange(
                str(request.url),
                datetime.now(UTC),
                response.status_code,
                Headers(response.headers.multi_items()).without("content-encoding"),
                response.read(),
                method=request.method,
                request_headers=Headers(request.headers.multi_items()),
                request_start=request.read(),
            )
        )


def use_django(visitor, folder):
    visitor.submit("/accounts/password/reset/", email="ada@example.org")
    link = re.search(r"/accounts/\S+", next((folder / "mail").iterdir()).read_text())[0]
    visitor.note("reset link", link.split("/")[-2])
    visitor.get(link)
    issued = visitor.client.post("/api/token/", data={"username": "ada", "password": PASSWORD})
    visitor.note("API key", issued.json()["token"])
    visitor.submit("/accounts/login/", login="ada", password=PASSWORD)
    visitor.submit("/accounts/password/change/", oldpassword=PASSWORD, password1="a", password2="b")
    for path in ("", "auth/user/1/change/", "auth/group/add/", "authtoken/tokenproxy/"):
        visitor.get(f"/admin/{path}")
    for path in ("/api/", "/broken/", "/accounts/email/", "/admin/authtoken/tokenproxy/1/change/"):
        visitor.get(path)
    visitor.submit("/accounts/email/", action_add="", email="not an address")

    client_secret = visitor.get("/o/applications/register/").css_first("[name=client_secret]")
    visitor.note("API key", secret := client_secret.attributes["value"])
    kinds = {"client_type": "confidential", "authorization_grant_type": "client-credentials"}
    visitor.submit(
        "/o/applications/register/", name="A", client_id="a", client_secret=secret, **kinds
    )
    grant = {"grant_type": "client_credentials"}
    token = visitor.client.post("/o/token/", data=grant, auth=("a", secret)).json()["access_token"]
    visitor.note("API key", token)
    for path in ("application/1/change/", "accesstoken/", "accesstoken/1/change/"):
        visitor.get(f"/admin/oauth2_provider/{path}")

    activation = "/accounts/2fa/totp/activate/"
    visitor.submit("/accounts/reauthenticate/", password=PASSWORD)
    page = visitor.get(activation)
    visitor.note("2FA seed", seed := page.css_first("#authenticator_secret").attributes["value"])
    csrf = page.css_first("[name=csrfmiddlewaretoken]").attributes["value"]
    done = visitor.client.post(activation, data={"csrfmiddlewaretoken": csrf, "code": _code(seed)})
    codes = LexborHTMLParser(done.text).css_first("textarea").text().split()
    visitor.note("recovery code", *codes)
    visitor.get("/accounts/2fa/recovery-codes/download/")


def use_flask(visitor, _):
    visitor.submit("/settings", server="mail.example.org", smtp_password=PASSWORD)


def use_jupyter(visitor, _):
    visitor.note("API key", PASSWORD)
    visitor.get("/login")
    for path in (f"/?token={PASSWORD}", "/api/me", "/api/contents", "/missing", "/logout"):
        visitor.get(path)


def use_datasette(visitor, _):
    visitor.submit("/-/password-tool", password=PASSWORD)
    for path in ("/", "/-/messages", "/-/allow-debug", "/-/settings", "/-/login"):
        visitor.get(path)


def _code(seed):
    """RFC 6238."""
    mac = hmac.digest(base64.b32decode(seed), int(time.time() // 30).to_bytes(8), hashlib.sha1)
    return f"{(int.from_bytes(mac[mac[-1] & 15 :][:4]) & 0x7FFFFFFF) % 10**6:06}"


@contextmanager
def running(arguments, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [str(each).format(port=port) for each in arguments]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=folder, **quiet)

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        eventually(is_listening, 200)
        yield f"http://127.0.0.1:{port}"
    finally:
        kill_family(process)


def measure_applications(folder):
    programs = peer("datasette", *PACKAGES)
    jupyter = ("--port={port}", "--allow-root", f"--IdentityProvider.token={PASSWORD}")
    applications = {
        use_django: (programs / "python", SITE, "django", "{port}", folder),
        use_flask: (programs / "python", SITE, "flask", "{port}", folder),
        use_jupyter: (programs / "jupyter-server", "--ip=127.0.0.1", *jupyter),
        use_datasette: (programs / "datasette", "--memory", "--port", "{port}"),
    }
    for use, arguments in applications.items():
        with running(arguments, folder) as url:
            use(visitor := Visitor(url), folder)
        name = use.__name__.removeprefix("use_")
        report(name, visitor, make_home(folder / name))


def report(name, visitor, home):
    with opened(home) as backtrail:
        reasons = [backtrail.intake.admit(each).dropped for each in visitor.exchanges]
        browse(backtrail)
    before = [
        without_tokens(each) or each.body
        for each, reason in zip(visitor.exchanges, reasons, strict=True)
        if reason in ("", SIGNS["keys"].reason)
    ]
    sent = [s for s in visitor.secrets if any(s.encode() in e.body for e in visitor.exchanges)]
    kept_before = sum(any(secret.encode() in body for body in before) for secret in sent)
    kept = [visitor.secrets[secret] for secret in sent if traces(home.path, secret)]
    say(
        f"{name}: {len(sent)} secrets in {len(reasons)} responses, {sum(map(bool, reasons))} of "
        f"them skipped. On disk: {len(kept)} {kept}; baseline {kept_before}"
    )


def shown_text(exchange):
    page = LexborHTMLParser(
        decode_text(decoded_body(exchange), exchange.response_headers.get("content-type"))
    )
    page.strip_tags(["script", "style"])
    return page.text()


def measure_pages(data, name):
    seconds, changed, reworded, unstable = [], 0, [], 0
    for page in exchanges(data / f"{name}.warc.gz"):
        page = page.with_head(id="0" * 32, body_digest=page.body_digest)  # the intake takes both
        start = time.process_time()
        cleaned = redact(page)
        seconds.append(time.process_time() - start)
        if cleaned.body != page.body:
            changed += 1
            reworded += [page.url] * (shown_text(cleaned) != shown_text(page))
            unstable += redact(cleaned) != cleaned
    say(
        f"{name}: {changed} of {len(seconds)} bodies changed, {len(reworded)} in their text "
        f"{reworded}, {unstable} again by a second pass. CPU a page: "
        f"median {statistics.median(seconds) * 1e3:.2f} ms, "
        f"mean {statistics.mean(seconds) * 1e3:.2f} ms"
    )


def measure_growth():
    """The CPU time for a body four times as large, of the patterns that cost the most."""
    units = ("token", '"api_key":"', "<input name=csrf ", "?key=", "/login/", "eyJ", "4" * 20 + " ")
    units += ("<script>", '{"accessToken":"s3cr3tXk9Qv27LmPz8Rw"},', '<a title="', "<!--secret='")
    units += ("<input name='token' x=\"",)
    for unit in units:
        times = []
        for size in (2**17, 2**19):
            body = unit.encode() * (size // len(unit)) + b'<a data-api-key="s3cr3tXk9Qv27LmPz8Rw">'
            headers = Headers([("Content-Type", "text/html")])
            start = time.process_time()
            redact(Exchange("https://a.test/", datetime.now(UTC), 200, headers, b"<p>" + body))
            times.append(time.process_time() - start)
        say(f"{unit!r}: {times[1] / times[0]:.1f} times, {times[1] * 2:.2f} s a MiB")


def measure(data, folder):
    measure_applications(folder)
    for name in ("web", "news"):
        measure_pages(data, name)
    measure_growth()


if __name__ == "__main__":
    run_on_data(measure, __doc__)
