"""The cost of importing `web`, beside trafilatura: python -m benchmarks.importing DATA"""

import argparse
import pickle
import subprocess
import tempfile
from pathlib import Path

from backtrail.store.bodies import decoded_body
from benchmarks.measuring import cost_of, exchanges, other_import, say, size_of
from tests.support.peers import peer
from tests.support.service import command, make_home

# Only the extraction counts: neither the start, nor reading the pages.
EXTRACTING = """
import pickle, sys, time, trafilatura
pages = pickle.load(sys.stdin.buffer)
start = time.process_time()
for page in pages:
    trafilatura.extract(page, fast=True)
print(trafilatura.__version__, time.process_time() - start)
"""


def measure(path, home, beside):
    pages = [decoded_body(exchange) for exchange in exchanges(path)]
    ours = cost_of(command(home, "import", path))
    say(
        f"Backtrail: {ours.cpu / len(pages) * 1000:.1f} ms of CPU a page, {ours.seconds:.1f} s in "
        f"all on {ours.cpu / ours.seconds:.2f} cores, {ours.megabytes:.0f} MB at most"
    )
    say(
        f"Outside the workers, the busiest thread does {ours.serial / ours.cpu:.1%} of it, "
        f"and all threads together {ours.own / ours.cpu:.1%}"
    )
    warcs, derived = size_of(home.path / "warc"), size_of(home.derived)
    index = size_of(home.derived / "search")
    say(f"WARC {warcs:.1f} MB, derived {derived:.1f} MB ({derived / warcs:.3f}), index {index:.0f}")

    python = peer("trafilatura", "lxml_html_clean") / "python"
    answer = subprocess.check_output([python, "-c", EXTRACTING], input=pickle.dumps(pages))
    version, cpu = answer.decode().split()
    say(f"trafilatura {version}: {float(cpu) / len(pages) * 1000:.1f} ms of CPU a page")
    say(f"Backtrail takes {ours.cpu / float(cpu):.2f} of that")
    if beside:
        say(f"{beside} takes {other_import(beside, path).cpu / float(cpu):.2f} of that")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--homes", type=Path, help="keep the archive here, for `searching`")
    parser.add_argument("--beside", type=Path, help="the `src` folder of another release")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = make_home((options.homes or Path(folder)) / "web")
        measure(options.data / "web.warc.gz", home, options.beside)


if __name__ == "__main__":
    main()
