from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.forget.thinning import Thinning
from backtrail.ingest.annotations import Annotation
from backtrail.stars.service import Stars
from tests.support.exchanges import page
from tests.support.service import browse

STORY = "https://river.test/story"


def test_a_star_spares_an_articles_further_parts_from_thinning_and_expiry(backtrail):
    urls = [STORY, f"{STORY}/page/2", f"{STORY}/page/3"]
    parts = [
        page(
            url, f"Part {n}.", markup=f"<a rel=next href={urls[(n + 1) % 3]}>Next</a>", time=n * 60
        )
        for n, url in enumerate(urls)
    ]
    browse(backtrail, *parts, page("https://river.test/other", "Another story.", time=600))
    backtrail.get(Stars).star(STORY, None, Annotation())

    assert backtrail.get(Thinning).preview(1).visits == 1
    backtrail.get(Forgetting).set_expiry(Expiry(days=1))
    backtrail.get(Forgetting).expire()
    assert sorted(visit.url for visit in backtrail.archive.catalog.all_visits()) == urls
