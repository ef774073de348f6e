import json

import pytest
from typer.testing import CliRunner

from backtrail.app.main import app
from backtrail.errors import UsageError
from tests.support.newspapers import classic, flat, generated, issue, links
from tests.support.service import run, run_json, write_warc

COURIER, GAZETTE = "https://courier.example", "https://gazette.test"


def test_a_bookmark_is_added_at_a_time_and_outlasts_a_rebuild(home, tmp_path):
    issues = issue(COURIER, 0), issue(COURIER, 5, generated), issue(GAZETTE, 1, flat)
    run(home, "import", write_warc(tmp_path / "news.warc.gz", *issues))
    run(home, "bookmark", "add", "read", COURIER, "--select", "aside ol", "--at", "2026-03-01")
    run(home, "index", "--rebuild")

    answer = run_json(home, "bookmark", "get", "read", "courier.example")
    assert (answer["found"], answer["visited"]) == (True, "2026-03-06T12:00:00Z")
    assert answer["links"][:4] == links(COURIER, 5, "popular", 4)
    absent = run_json(home, "bookmark", "get", "read", GAZETTE)
    assert [absent[key] for key in ("found", "text", "html", "links")] == [False, "", "", []]
    assert "no bookmark called" in run(home, "bookmark", "get", "other", GAZETTE, status=1).err


def test_the_other_commands(home, tmp_path):
    def bookmark(*arguments):
        arguments = ["--home", home.path, "bookmark", *arguments]
        result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    issues = issue(COURIER, 0, classic), issue(GAZETTE, 1, flat)
    run(home, "import", write_warc(tmp_path / "news.warc.gz", *issues))
    assert "5 links" in bookmark("add", "top", COURIER, "--select", ".top-stories")
    assert "Found 5 links" in bookmark("follow", "top", "gazette.test")
    bookmark("rename", "top", "Top stories")
    assert "every 90 minutes" in bookmark("schedule", "top stories", "1.5h")
    entries = bookmark("digest", "--json")["entries"]
    assert [entry["links"] for entry in entries] == [
        links(COURIER, 0, "top", 5),
        links(GAZETTE, 1, "top", 5),
    ]
    assert links(GAZETTE, 1, "top", 1)[0] in bookmark("digest", "Top stories")

    with pytest.raises(UsageError, match="either"):
        bookmark("correct", "Top stories", GAZETTE)
    bookmark("correct", "Top stories", GAZETTE, "--absent")
    assert bookmark("get", "Top stories", GAZETTE) == "Not found.\n"
    (listed,) = bookmark("list", "--json")["bookmarks"]
    assert [each["is_mistake"] for each in listed["examples"]] == [False, True]
    assert bookmark("feed", "Top stories") == f"{listed['feed']}\n"
    assert listed["feed"] not in bookmark("feed", "Top stories", "--renew")
    bookmark("delete", "Top stories", "--example", listed["examples"][1]["id"])
    bookmark("unfollow", "Top stories", COURIER)

    bookmark("export", tmp_path / "bookmarks.json")
    bookmark("delete", "Top stories")
    assert bookmark("list") == "There are no bookmarks yet.\n"
    bookmark("import", tmp_path / "bookmarks.json")
    assert f"follows  {GAZETTE}/\n  example" in bookmark("list")
    assert bookmark("get", "Top stories", GAZETTE, "--json")["links"] == links(GAZETTE, 1, "top", 5)
