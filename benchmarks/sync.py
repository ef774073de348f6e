"""Sync's cost: joining beside importing the same WARC files, the target's size, and an idle round.

python -m benchmarks.sync WARC...
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from tests.support.service import Service, make_home, run


def timed(home, *arguments):
    started = time.perf_counter()
    run(home, *arguments)
    return time.perf_counter() - started


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main(files):
    os.environ["BACKTRAIL_PASSPHRASE"] = "a benchmark's passphrase"
    with tempfile.TemporaryDirectory() as scratch:
        first, joiner, importer = (make_home(Path(scratch, name)) for name in "abc")
        target = Path(scratch, "target")
        run(first, "import", *files)
        print(f"First upload    {timed(first, 'sync', 'join', target):8.2f} s")
        print(f"Target / WARCs  {size(target) / size(first.path / 'warc'):8.3f}")
        print(f"Import          {timed(importer, 'import', first.path / 'warc'):8.2f} s")
        print(f"Join            {timed(joiner, 'sync', 'join', target):8.2f} s")
        run(joiner, "index")
        with Service(joiner):
            idle = sorted(timed(joiner, "sync", "now") for _ in range(5))[2]
        print(f"Nothing new     {idle:8.2f} s, the whole command beside the running service")


if __name__ == "__main__":
    main(sys.argv[1:])
