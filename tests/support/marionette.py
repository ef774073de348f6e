"""A headless Firefox that reaches only this machine, driven through its own protocol."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

from tests.support.service import eventually, kill_family


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.send("NewSession")

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def goto(self, url):
        self.send("Navigate", url=url)

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(profile):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # the proxy for all but loopback, which refuses it
        preferences = {
            "marionette.port": 0,
            "network.proxy.type": 1,
            **{f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")},
            **{f"network.proxy.{each}_port": closed.getsockname()[1] for each in ("http", "ssl")},
            "network.proxy.allow_bypass": False,
            "network.proxy.failover_direct": False,
            "network.dns.forceResolve": "127.0.0.1",
            "network.trr.mode": 5,
        }
        lines = (f'user_pref("{k}", {json.dumps(v)});\n' for k, v in preferences.items())
        (profile / "user.js").write_text("".join(lines))
        command = ["firefox-esr", "--headless", "--no-remote", "--marionette", "--profile", profile]
        process = subprocess.Popen(command, env=os.environ | {"HOME": str(profile)})
        try:
            file = profile / "MarionetteActivePort"
            port = int(eventually(lambda: file.exists() and file.read_text(), 150))
            connection = socket.create_connection(("127.0.0.1", port), timeout=150)
            with connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            kill_family(process)
