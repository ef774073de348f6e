import re
from types import SimpleNamespace

import pytest

from backtrail.errors import UsageError
from backtrail.search.service import Searcher
from backtrail.trails.interests import Interests, near_ties
from backtrail.trails.service import Trails
from tests.support.exchanges import page
from tests.support.service import browse, found_urls, make_home, opened, run, run_json
from tests.support.trails import noted

CAR, CAT, BEST = (f"https://{name}.test/" for name in ("car", "cat", "best"))
DAY = 86_400


def trail(site, words, time):
    return [
        page(f"{site}/", f"<a href=/read>{words}</a>", title="List", time=time),
        page(f"{site}/read", words, title=words, time=time + 9, request={"Referer": f"{site}/"}),
    ]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with opened(make_home(tmp_path_factory.mktemp("home"))) as backtrail:
        browse(
            backtrail,
            *trail("https://old.test", "sourdough starters", -75 * DAY),
            *trail("https://new.test", "rainforest predators", 9 * DAY),
            page(CAT, "The jaguar prowls rainforest rivers", time=20 * DAY),
            page(CAR, "The jaguar needs engine repairs", time=20 * DAY + 1),
            page(BEST, "Jaguar, jaguar", title="Jaguar", time=19 * DAY),
        )
        yield backtrail


def listed(interests):
    return {interest.word for interest in interests}


def test_the_profile_fades_and_is_kept_by_month(shared):
    profile = shared.get(Interests).profile()
    assert profile.current[0].word == "rainforest predators"
    assert [(month, listed(found)) for month, found in profile.months] == [
        ("2026-03", {"rainforest predators"}),
        ("2025-12", {"sourdough starters"}),
    ]


def test_it_breaks_a_tie_unless_pruned_or_off_and_never_beats_a_better_match(shared):
    interests = shared.get(Interests)
    assert found_urls(shared, "jaguar") == [BEST, CAT, CAR]

    interests.prune("Rainforests")
    profile = interests.profile()
    assert profile.pruned == ("rainforest",)
    assert listed(profile.current) | listed(profile.months[0][1]) == {"sourdough starters"}
    assert found_urls(shared, "jaguar") == [BEST, CAR, CAT]
    interests.restore("rainforest")

    interests.turn(False)
    assert not interests.profile().current
    assert found_urls(shared, "jaguar") == [BEST, CAR, CAT]
    interests.turn(True)
    assert found_urls(shared, "jaguar") == [BEST, CAT, CAR]


def test_reading_time_that_is_noted_late_changes_the_profile(backtrail):
    *_, last = browse(
        backtrail, *trail("https://a.test", "sourdough", 0), *trail("https://b.test", "okapi", 60)
    )
    assert backtrail.get(Interests).profile().current[0].word == "okapi"
    browse(backtrail, noted("reading", last, seconds=1))
    backtrail.archive.tasks.add("trails", [last.id])
    backtrail.get(Searcher).settle()
    assert backtrail.get(Interests).profile().current[0].word == "sourdough"


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        ("Heat pumps https://de.test/wiki/W%C3%A4rmepumpe", "heat pumps"),
        ("de.test/wiki/W%C3%A4rmepumpe_%28Heizung%29 heat pumps", "heat pumps"),
        ("Caf%C3%A9%20menu", "café menu"),
        ("K%E4se rye bread", "rye bread"),
        ("Node.js/Deno runtimes", "node.js/deno runtimes"),
    ],
)
def test_addresses_and_percent_encoding_stay_out(backtrail, words, phrase):
    browse(backtrail, *trail("https://a.test", words, 0))
    assert listed(backtrail.get(Interests).profile().current) == {phrase}
    assert set(backtrail.get(Trails).find()[0].need.terms) == set(re.findall(r"\w+", phrase))


def test_near_ties_do_not_chain_past_a_better_match():
    runs = near_ties([SimpleNamespace(score=score) for score in (100, 98, 96, 80, 0, 0)])
    assert [[each.score for each in run] for run in runs] == [[100, 98], [96], [80], [0], [0]]


def test_a_list_of_recent_pages_keeps_its_order(shared):
    assert found_urls(shared, "")[:2] == [CAR, CAT]


def test_pruning_needs_a_word(shared):
    with pytest.raises(UsageError):
        shared.get(Interests).prune(" ? ")


def test_the_commands(home):
    with opened(home) as backtrail:
        browse(backtrail, *trail("https://a.test", "sourdough starters", 9 * DAY))
        browse(backtrail, *trail("https://b.test", "sourdough", 10 * DAY))
    assert run(home, "trails", "starter").out.startswith("sourdough starters\n")
    current = [{"word": "sourdough", "weight": 1}]
    assert run_json(home, "interests", "--prune", "starter") == {
        "on": True,
        "current": current,
        "months": {"2026-03": current},
        "pruned": ["starters"],
    }
    assert "is off" in run(home, "interests", "--off").out
