"""What the extension, which knows its tabs, and the proxy, which does not, hand to the intake."""

from backtrail.store.exchange import make_id
from tests.support.exchanges import at, exchange, page


class Tab:
    def __init__(self, url, time=0):
        self.url, self.time = url, time
        self.id = make_id(url, time)

    def document(self, text="Some text", **rest):
        return page(self.url, text, time=self.time, visit=self.id, is_visit=True, **rest)

    def load(self, url, body=None, *, after=1, type="image/png", **rest):
        """The body is the address, unless one is given."""
        known = {"visit": self.id, "page_url": self.url}
        return exchange(url, body or url, type=type, time=self.time + after, **known, **rest)

    def use_cached(self, backtrail, *urls, after=1):
        return backtrail.intake.admit_cached(self.id, self.url, urls, at(self.time + after))


def urls_needed_by(backtrail, visit_id):
    archive = backtrail.archive
    return {each.url for each in archive.catalog.captures(archive.uses.needed_by([visit_id]))}
