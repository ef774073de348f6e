"""Checks that the pinned versions install without a compiler wherever Backtrail is meant to run."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
)
PURE_PYTHON = "pyperclip"  # the version that mitmproxy 11 needs has no wheel, but no C either


def fault(system):
    python, platform = system
    # uv cannot evaluate the marker that spares macOS 13 the model's runtime on Python 3.14.
    macos = "14.0" if (python, platform) == ("3.14", "aarch64-apple-darwin") else "13.0"
    command = [
        *(Path(sys.executable).with_name("uv"), "pip", "compile", "pyproject.toml", "--quiet"),
        *("--extra=meaning", "--extra=mcp", "--extra=opensearch", "--constraint=constraints.txt"),
        *("--only-binary=:all:", f"--no-binary={PURE_PYTHON}"),
        *(f"--python-version={python}", f"--python-platform={platform}"),
    ]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    return f"Python {python} on {platform}:\n{done.stderr}" if done.returncode else ""


if __name__ == "__main__":
    with ThreadPoolExecutor(4) as pool:
        faults = list(filter(None, pool.map(fault, product(PYTHONS, PLATFORMS))))
    print("\n".join(faults) or f"The pins resolve for {len(PYTHONS) * len(PLATFORMS)} systems.")
    sys.exit(bool(faults))
