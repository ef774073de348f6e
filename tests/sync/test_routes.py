from contextlib import closing

from playwright.sync_api import expect

from backtrail.forget.service import Forgetting
from backtrail.store.selection import Selection
from backtrail.sync.entries import Kind
from backtrail.sync.service import Sync
from tests.support.exchanges import page
from tests.support.service import browse
from tests.support.syncing import PASSPHRASE, Computer


def test_joining_seeing_a_device_and_leaving_in_the_app(app, tab, tmp_path, quick_passphrases):
    target, forgetting = tmp_path / "target", app.backtrail.get(Forgetting)
    browse(app.backtrail, page("https://shop.test/", "A present."))
    forgetting.forget(forgetting.preview(Selection(site="shop.test")).token)
    tab.goto(f"{app.url}/sync")
    tab.get_by_label("keep their copies of the 1 visit").check()
    tab.get_by_label("Folder").fill(str(target))
    tab.get_by_label("Passphrase", exact=True).fill(PASSPHRASE)
    tab.get_by_role("button", name="Join").click()
    expect(tab.get_by_role("alert")).to_contain_text("type the same passphrase twice")
    expect(tab.get_by_label("Folder")).to_have_value(str(target))
    expect(tab.get_by_label("keep their copies")).to_be_checked()
    assert PASSPHRASE not in tab.content()
    tab.get_by_label("Passphrase", exact=True).fill(PASSPHRASE)
    tab.get_by_label("The same again").fill(PASSPHRASE)
    tab.get_by_role("button", name="Join").click()
    expect(tab.locator("main")).to_contain_text("No new records")
    assert app.backtrail.get(Sync).entries.ids(Kind.NOTICE) == []

    with closing(Computer(tmp_path / "<b>laptop", target)) as laptop:
        laptop.browse("https://garden.test/compost", "Compost")
        laptop.join()
    tab.get_by_role("button", name="Sync now").click()
    expect(tab.locator("#state")).to_contain_text("<b>laptop")
    assert app.backtrail.archive.catalog.count_visits() == 1

    tab.locator("summary", has_text="Stop syncing").click()
    tab.get_by_role("button", name="Stop syncing").click()
    expect(tab.get_by_role("status")).to_contain_text("no longer syncs")
