"""Makes sure of the programs that the tests drive: installs them where it may, else says how."""

import os
import shutil
import subprocess
import sys

from backtrail.replay.chromium import NoChromiumError, find_chromium
from tests.support.peers import pywb_programs, replayweb_scripts


def missing_packages():
    """By their names in Debian."""
    missing = []
    try:
        find_chromium()
    except NoChromiumError:
        missing.append("chromium")
    if not shutil.which("firefox-esr"):  # other releases refuse an unsigned extension
        missing.append("firefox-esr")
    if not shutil.which("age"):
        missing.append("age")
    if sys.platform == "linux" and not shutil.which("Xvfb"):
        missing.append("xvfb")
    return missing


def main():
    pywb_programs()
    replayweb_scripts()
    packages = missing_packages()
    if not packages:
        return
    if not (shutil.which("apt-get") and os.geteuid() == 0):
        names = " ".join(packages)
        sys.exit(f"The tests need {names}. On Debian: sudo apt-get install {names}")
    quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    for arguments in (["update"], ["install", "--yes", "fonts-liberation", *packages]):
        subprocess.run(["apt-get", "-qq", *arguments], check=True, env=quiet)


if __name__ == "__main__":
    main()
