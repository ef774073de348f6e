import json

from backtrail.game.clues import Level
from backtrail.game.service import Game
from tests.support.exchanges import page
from tests.support.service import browse, opened, run

SOUGHT = "https://bees.test/"
PASSAGE = "A swarm of bees settles on a branch while its scouts look for a new home nearby."


def test_the_log_is_tallied_and_exported_for_its_owner_alone(home, tmp_path):
    with opened(home) as backtrail:
        browse(backtrail, page(SOUGHT, PASSAGE))
        backtrail.get(Game).guess(backtrail.get(Game).start(Level.PASSAGE, 0), "scouts")
    file = tmp_path / "queries.jsonl"
    said = run(home, "game", "--export", file).out
    assert said == "passage: found 1 in 1 round, 1.0 queries a round\n"
    assert json.loads(file.read_text()) == {"query": "scouts", "url": SOUGHT, "kind": "passage"}
    assert file.stat().st_mode & 0o077 == 0
