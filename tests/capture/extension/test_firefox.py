"""The same package in Debian's Firefox, installed so that it survives a restart."""

import json
import os
import subprocess
import zipfile

from backtrail.capture.extension.package import extension_package
from backtrail.ui.tokens import extension_token
from tests.support.extension import SITE, served
from tests.support.origin import Origin
from tests.support.service import eventually, found_urls, kill_family


def preferences(proxy_port):
    """All but loopback goes to Backtrail's proxy, which in tests refuses other machines."""
    return {
        "xpinstall.signatures.required": False,
        "extensions.autoDisableScopes": 0,
        "network.proxy.type": 1,
        **{f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")},
        **{f"network.proxy.{scheme}_port": proxy_port for scheme in ("http", "ssl")},
        "network.proxy.allow_bypass": False,
        "network.proxy.failover_direct": False,
        "network.dns.forceResolve": "127.0.0.1",
        "network.trr.mode": 5,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "browser.aboutwelcome.enabled": False,
        "browser.preonboarding.enabled": False,
        "datareporting.policy.dataSubmissionEnabled": False,
    }


def test_a_page_that_scripts_drew_is_recorded(backtrail, tmp_path):
    profile = tmp_path / "profile"
    package = profile / "extensions" / "extension@backtrail.xpi"
    package.parent.mkdir(parents=True)
    package.write_bytes(extension_package())
    with served(backtrail), Origin(SITE, tls=False) as site:
        pairing = {"app": backtrail.server.url, "token": extension_token(backtrail.token)}
        with zipfile.ZipFile(package, "a") as files:
            files.writestr("settings.json", json.dumps({"pairing": pairing}))
        settings = preferences(backtrail.server.proxy_port).items()
        (profile / "user.js").write_text(
            "".join(f'user_pref("{name}", {json.dumps(value)});\n' for name, value in settings)
        )
        firefox = subprocess.Popen(
            ["firefox-esr", "--headless", "--no-remote", "--profile", profile, site.url("/feed")],
            env=os.environ | {"HOME": str(tmp_path)},
        )
        try:
            assert eventually(lambda: found_urls(backtrail, "bittern"), 150) == [site.url("/feed")]
            (visit,) = backtrail.archive.catalog.visits_of(site.url("/feed"))
            eventually(lambda: backtrail.archive.catalog.events(visit.id, "screenshot"))
        finally:
            kill_family(firefox)
    assert b"rgb(1, 2, 3)" in backtrail.archive.read(visit.id).body
    assert backtrail.archive.catalog.events(visit.id, "layout")
