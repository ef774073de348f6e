"""Browsers that reach only this machine, whether Playwright or `backtrail browse` starts them."""

import os
import shlex
from contextlib import contextmanager, suppress

import httpx
import psutil

from backtrail.replay.chromium import QUIET_FLAGS, can_sandbox, find_chromium
from tests.support.origin import write_origin_ca
from tests.support.service import Service, eventually

LOOPBACK_ONLY = (
    "--host-resolver-rules="
    "MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
)


def launch_options(*flags):
    """For Playwright's `launch` and `launch_persistent_context`."""
    return {
        "executable_path": find_chromium(),
        "chromium_sandbox": can_sandbox(),
        "args": [*QUIET_FLAGS, LOOPBACK_ONLY, *flags],
    }


@contextmanager
def browsing(playwright, home, folder, *arguments):
    """A headless `backtrail browse`, and its browser's context, whose first page shows the app."""
    program = folder / "chromium"
    flags = shlex.join([str(find_chromium()), "--headless", *QUIET_FLAGS, LOOPBACK_ONLY])
    program.write_text(f'#!/bin/sh\nexec {flags} --remote-debugging-port=0 "$@"\n')
    program.chmod(0o700)
    env = {
        "BACKTRAIL_CHROMIUM": str(program),
        "DISPLAY": os.environ.get("DISPLAY", ":none"),
        "HOME": str(folder),
        "XDG_DATA_HOME": str(folder),
    }
    arguments = ("--upstream-ca", write_origin_ca(folder), *arguments)
    with Service(home, *arguments, verb="browse", env=env) as service:
        try:
            port_file = eventually(lambda: next(folder.rglob("DevToolsActivePort"), None))
            devtools = f"http://127.0.0.1:{eventually(port_file.read_text).split()[0]}"
            # Playwright hangs if it attaches to a page in the middle of its first navigation.
            eventually(lambda: any(map(_is_app, httpx.get(f"{devtools}/json").json())))
            context = playwright.chromium.connect_over_cdp(devtools).contexts[0]
            context.set_default_timeout(60_000)
            yield service, context
        finally:
            _end_browser(service)


def _is_app(tab):
    return tab["title"].endswith("· Backtrail")


def _end_browser(service):
    """The window outlives the service by design."""
    children = psutil.Process(service.process.pid).children(recursive=True)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            if any("backtrail-browser" in part for part in child.cmdline()):
                child.kill()
