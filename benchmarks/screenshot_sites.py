"""Two weeks of reading on made-up sites, for the manual's screenshots."""

import random
from dataclasses import replace
from datetime import datetime, timedelta

from backtrail.page.urls import host_of, root_of
from tests.support.exchanges import exchange, part

# Each site's name, colour and typeface.
SITES = {
    "warmhouse.example": ("The Warm House", "#b4441f", "Georgia, 'Liberation Serif', serif"),
    "forum.example": ("Owners' Forum", "#2456a6", "Arial, 'Liberation Sans', sans-serif"),
    "kitchen.example": ("Slow Kitchen", "#8a6a12", "Georgia, 'Liberation Serif', serif"),
    "walks.example": ("Coast Walks", "#17705c", "Arial, 'Liberation Sans', sans-serif"),
    "news.example": ("The Harbour Post", "#22303c", "Georgia, 'Liberation Serif', serif"),
    "valley.example": ("Valley Courier", "#7a2a5c", "Arial, 'Liberation Sans', sans-serif"),
    "deals.example": ("Best Deals", "#d01870", "Arial, 'Liberation Sans', sans-serif"),
}
GUIDE = "https://warmhouse.example/heat-pumps"
NOISE = "https://warmhouse.example/heat-pumps/noise"
THREAD = "https://forum.example/t/humming-at-night"
FEET = "https://warmhouse.example/heat-pumps/mounting"
BREAD = "https://kitchen.example/sourdough"
STARTER = "https://kitchen.example/starter"
WALK = "https://walks.example/lighthouse"
TIDES = "https://walks.example/tides"
DEALS = "https://deals.example/quiet-heat-pump"
NEWS, VALLEY = "https://news.example/", "https://valley.example/"
HIGHLIGHT = "A low hum carries further than the rush of the fan."

ARTICLES = {
    GUIDE: (
        "A heat pump for an old house",
        "An old house can be heated well with a heat pump, if its radiators are large enough. "
        "Try a cold week with the boiler turned down to 50 degrees, and see which rooms stay warm.",
        f"Before you choose a place for the outdoor unit, read <a href={NOISE}>how loud a heat "
        "pump really is</a>. A yard with walls on three sides can double the noise.",
    ),
    NOISE: (
        "How loud is a heat pump?",
        "From three metres away, a modern outdoor unit is about as loud as a refrigerator. "
        "At night its fan slows down, and most neighbours no longer hear it. The worst moment is "
        "the defrost cycle, on damp days just above freezing.",
        f"{HIGHLIGHT} Several owners describe "
        f"<a href={THREAD}>a humming noise in the bedroom</a>, which came through the wall.",
    ),
    THREAD: (
        "Heat pump humming at night",
        "Our heat pump hangs on brackets under the bedroom window. Outside you can hardly hear "
        "it, but in bed there is a low noise all night, like a lorry waiting in the street.",
        "We had the same noise. It stopped when the unit went on the ground, on "
        f"<a href={FEET}>rubber feet and flexible hoses</a>. It took one afternoon.",
    ),
    FEET: (
        "Mounting a heat pump quietly",
        "Stand the unit on a slab that does not touch the house. Rubber feet stop the "
        "compressor's vibration, and flexible hoses keep its noise out of the pipes.",
        "Leave half a metre behind it and two metres in front, and let the fan face the garden.",
    ),
    BREAD: (
        "Sourdough for people with jobs",
        "Mix the dough after supper, fold it twice, and leave it in the fridge until the next "
        "evening. The cold does the kneading for you.",
        f"If the loaf comes out flat, look at <a href={STARTER}>feeding a sourdough starter</a>.",
    ),
    STARTER: (
        "Keeping a starter alive",
        "A sourdough starter needs equal weights of rye flour and water once a week. It is ready "
        "when it has doubled, and smells of apples.",
        "A grey liquid on top only means that it is hungry. Pour that off and feed it twice.",
    ),
    WALK: (
        "To the lighthouse and back",
        "Eleven kilometres of cliff path lead from the harbour to the lighthouse. Seals lie on "
        "the rocks below the second stile for most of the year.",
        f"You can return along the beach, but <a href={TIDES}>check the tide</a> first.",
    ),
    TIDES: (
        "Reading a tide table",
        "The beach is open for two hours on either side of low water. Spring tides come two days "
        "after the full moon, and leave the most sand.",
        "An onshore wind can bring the tide in half an hour early.",
    ),
    DEALS: ("Quiet heat pump, cheap, buy now", "The best quiet heat pump deals, with no noise."),
}
HEADLINES = {
    NEWS: [
        "Night ferry returns after three winters",
        "Council votes to keep the market hall open",
        "Divers find the bell of a lost schooner",
        "School orchard gives its first hundred kilos",
        "Swing bridge to close for repairs in spring",
        "Lifeboat crew welcomes six new volunteers",
    ],
    VALLEY: [
        "Old railway line becomes a cycle path",
        "Beavers are back on the upper river",
        "Library lends out tools as well as books",
        "Mill wheel turns again after forty years",
    ],
}
# Days ago, the hour, and the pages. Each was reached from the one before.
READING = [
    (12, 20, [GUIDE]),
    (9, 11, [WALK, TIDES]),
    (5, 19, [BREAD, STARTER]),
    (2, 8, [NEWS]),
    (2, 12, [DEALS]),
    (1, 7, [NEWS]),
    (1, 8, [VALLEY]),
    (1, 19, [GUIDE, NOISE, THREAD, FEET]),
]
_STYLE = """body {{ margin: 0; font: 20px/1.55 {font}; color: #222; background: #fffdf9 }}
header {{ padding: 18px 8%; background: {colour}; color: white; font-size: 26px }}
nav {{ float: right; font-size: 17px; line-height: 40px }}
nav a {{ color: white; margin-left: 24px; text-decoration: none }}
main, footer {{ max-width: 760px; margin: 24px auto; padding: 0 20px }}
h1 {{ margin: 0 0 16px; font-size: 42px; line-height: 1.2 }}
img {{ width: 100%; border-radius: 6px }} a {{ color: {colour} }} footer {{ color: #666 }}
li {{ margin: 8px 0; font-size: 24px }}"""


def exchanges():
    """All of `READING`, as a browser would have loaded it."""
    midnight = datetime.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
    for days, hour, urls in READING:
        for step, url in enumerate(urls):
            time = midnight + timedelta(days=-days, hours=hour, minutes=12 + 4 * step)
            request = {"Sec-Fetch-Dest": "document"} | ({"Referer": urls[step - 1]} if step else {})
            yield replace(exchange(url, html_of(url, days), request=request), time=time)
            for address, (body, kind, destination) in files_of(url).items():
                loaded = part(address, body, url, type=kind, destination=destination)
                yield replace(loaded, time=time + timedelta(seconds=1))


def html_of(url, days_ago=0):
    name = SITES[host_of(url)][0]
    if url in HEADLINES:
        title, lines = name, HEADLINES[url][2 * (days_ago > 1) :][:4]
        links = (f"<li><a href=/story/{'-'.join(h.lower().split())}>{h}</a>" for h in lines)
        content = f"<section class=top><h2>Top stories</h2><ul>{''.join(links)}</ul></section>"
        content += f"<img src={_picture_url(url)} alt=''><h2>Weather</h2><p>Bright and cold."
    else:
        title, *paragraphs = ARTICLES[url]
        content = f"<h1>{title}</h1><img src={_picture_url(url)} alt=''>"
        content += "".join(f"<p>{each}</p>" for each in paragraphs)
    return f"""<!doctype html><html lang=en><meta charset=utf-8><title>{title}</title>
        <meta name=viewport content="width=device-width"><link rel=stylesheet href=/site.css>
        <header><b>{name}</b><nav><a href=/>Home</a><a href=/about>About</a></nav></header>
        <main>{content}</main><footer>A made-up site.</footer>"""


def files_of(url):
    """The body, type and destination of each file that a page loads."""
    _, colour, font = SITES[host_of(url)]
    return {
        f"{root_of(url)}site.css": (_STYLE.format(colour=colour, font=font), "text/css", "style"),
        _picture_url(url): (_hills(colour, random.Random(url)), "image/svg+xml", "image"),
    }


def _picture_url(url):
    return f"{root_of(url)}pictures/{url.rpartition('/')[2] or 'front'}.svg"


def _hills(colour, chance):
    shapes = f"<circle cx='{chance.randrange(80, 680)}' cy='56' r='30' fill='#f6c453'/>"
    for top in (70, 110, 150):
        left, one, two, right = (top + chance.randrange(-45, 45) for _ in range(4))
        shapes += f"<path d='M0 {left} C250 {one - 50} 500 {two + 50} 760 {right} V200 H0Z' "
        shapes += f"fill='{colour}' opacity='.35'/>"
    return (
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 760 200' width='760' height='200'>"
        f"<rect width='760' height='200' fill='#e4eef4'/>{shapes}</svg>"
    )
