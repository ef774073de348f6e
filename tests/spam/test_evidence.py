import itertools
import random

import pytest

from backtrail.page.parse import parse_page
from backtrail.spam.evidence import LINK_FARM, PARKED, STUFFED, evidence_against

PROSE = (
    "<p>The ferry left at dawn, and by noon we could see the island. Nobody on board had been "
    "there before, so the captain told us what he knew of its harbour and its people.</p>"
)
OFFERS = ["cheap viagra", "online casino", "payday loans", "replica watches", "best hotel deals"]
TRAVEL = "cheap flights hotels paris london tickets deals best discount booking"


def evidence(body, title="A page"):
    url = "https://www.old-ferries.example/"
    html = f"<html lang=en><title>{title}</title><body>{body}"
    return evidence_against(url, parse_page(url, "text/html; charset=utf-8", html.encode()))


def links(texts):
    items = (f"<li><a href='https://s{n}.example/'>{text}</a>" for n, text in enumerate(texts))
    return f"<ul>{''.join(items)}</ul>"


@pytest.mark.parametrize(
    "body",
    [
        "<h1>This domain may be for sale!</h1>",
        "<p>old-ferries.example is for sale. Make an offer.</p>",
        "<p>This Web page is parked FREE, courtesy of a registrar.</p>",
        "<p>Diese Domain steht zum Verkauf.</p>",
        "<p>Ce nom de domaine est à vendre.</p>",
    ],
)
def test_parked_domains(body):
    assert evidence(body) == PARKED


def test_a_parking_template_has_only_its_name_and_searches():
    body = "<h2>Related searches</h2>" + links(["Boats", "Holidays"])
    assert evidence(body, title="old-ferries.example") == PARKED
    assert evidence(body, title="Ferries") == ""


def test_stuffed_keywords():
    stuffing = " ".join(random.Random(0).choices(TRAVEL.split(), k=150))
    assert evidence(f"{PROSE}<div>{stuffing}</div>") == STUFFED
    assert evidence(f"<p>{'Buy cheap pills online, best cheap pills. ' * 30}</p>") == STUFFED


def test_link_farms():
    assert evidence(PROSE + links(OFFERS * 10)) == LINK_FARM
    assert evidence(links(map(" ".join, itertools.combinations(TRAVEL.split(), 3)))) == LINK_FARM


@pytest.mark.parametrize(
    "body",
    [
        "",
        "<p>You may meet the words “this domain is for sale”.</p>" + PROSE * 12,
        "<p>This house is for sale.</p>",
        "<p>This domain is for use in examples.</p>",
        PROSE * 5,
        links(f"Casino review: house {n}, slots and poker" for n in range(15)),
        links(f"Ferry number {n} to harbour {n * 7}" for n in range(80)),
        links(f"Ferry timetable winter edition {n % 9}" for n in range(80)),
        links(f"Ferry timetable winter edition 2.{n % 9}" for n in range(80)),
        "<pre>" + "total_price = total_price + item_price(items[0]); " * 40 + "</pre>",
        "<table>" + "<tr><td>Supported<td>Supported<td>Unsupported" * 60 + "</table>",
    ],
    ids=range(11),
)
def test_ordinary_pages(body):
    assert evidence(body) == ""
