"""A cluttered site with two topics, and short ways to walk it."""

import json
import re
from dataclasses import replace

from tests.support.exchanges import exchange, note

ANCHOR = "the cheap fix for a noisy fridge"
TOPIC = {"fridge", "compressor", "rubber", "grommets"}
MENU = {"horoscopes", "crosswords", "obituaries", "copyright", "gazette"}
ADVERTS = {"casino", "jackpot", "mortgage"}
OTHER_TOPIC = {"tomatoes", "tomato", "seedlings", "compost", "greenhouse", "blight"}

_FRAME = """<!doctype html><html lang=en><title>{title} | The Gazette</title>
<header><h1>The Gazette</h1><nav><ul><li><a href=/>Front</a><li><a href=/stars>Horoscopes</a>
<li><a href=/puzzles>Crosswords</a><li><a href=/notices>Obituaries</a></ul></nav></header>
<div class=advert><p>Win a fridge! Casino jackpot tonight, cheap mortgage tomorrow.</div>
<main>{content}</main><footer><p>Copyright The Gazette. Fridge magnets on sale.</footer>"""
_GARDEN = """<section><h2>Tomatoes from seed</h2>
<p>A cheap way to raise tomatoes is to sow seedlings in compost under greenhouse glass, says
<a href=/tomatoes>our guide</a>.<p>Tomato blight spreads when greenhouse air is damp.</section>"""
_FRONT = f"""<section><h2>Kitchen repairs</h2>
<p>Kept awake by humming? Try <a id=fridge href=/mounts>{ANCHOR}</a> before you call anyone.
<p>A noisy fridge often has a loose compressor, and the fix for a noisy fridge is cheap.
</section>"""
_MOUNTS = """<article><h2>Compressor mounts</h2>
<p>The compressor sits on rubber mounts, which harden with age and pass on every vibration.
<p>Replace the compressor mounts with <a id=grommets href=/grommets>soft rubber grommets</a>.
</article>"""
_GROMMETS = """<article><h2>Choosing grommets</h2>
<p>Soft rubber grommets damp a compressor best. Measure the bolt before buying grommets.
</article>"""

GAZETTE = {
    path: _FRAME.format(title=title, content=content)
    for path, title, content in [
        ("/", "Home and garden", _FRONT + _GARDEN),
        ("/mounts", "Compressor mounts", _MOUNTS + _GARDEN),
        ("/grommets", "Choosing grommets", _GROMMETS),
        ("/tomatoes", "Growing tomatoes", _GARDEN),
    ]
}


def walk(site, *paths, start=0, pace=40):
    """Each page of the Gazette, reached from the one before."""
    return [
        exchange(
            site + path,
            GAZETTE[path],
            time=start + number * pace,
            request={"Referer": site + paths[number - 1]} if number else {},
        )
        for number, path in enumerate(paths)
    ]


def noted(kind, capture, also_about="", **body):
    made = note(capture.url, json.dumps(body), kind, capture.id, also_about)
    return replace(made, time=capture.time)


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def paths(trail):
    return ["/" + entry.visit.url.split("/", 3)[3] for entry in trail.entries]


def _article(title, *paragraphs):
    text = "".join(f"<p>{each}" for each in paragraphs)
    return f"<!doctype html><html lang=en><title>{title}</title><main><h1>{title}</h1>{text}</main>"


# A search, four pages on its topic of which "/b" is a wrong turn, and a search for something else.
RESEARCH = {
    "/": _article("Start", "<form action=/search><input name=q></form>"),
    "/search?q=heat+pump+noise": _article(
        "Results", "<a href=/a>How loud is a heat pump?</a> What each owner must know about noise."
    ),
    "/a": _article(
        "How loud is a heat pump?",
        "Each heat pump must keep to a noise limit. The outdoor unit hums when the fan runs.",
        "Some hide the outdoor unit: see <a href=/b>these garden fence offers</a>.",
        "You must see how <a href=/c>an acoustic enclosure</a> quietens each heat pump.",
    ),
    "/b": _article(
        "Garden fence offers",
        "Larch trellis and willow hurdles, with free delivery on each garden fence.",
        "Garden fence offers end soon. Larch trellis is half price.",
    ),
    "/c": _article(
        "Acoustic enclosures for heat pumps",
        "An acoustic enclosure cuts the noise of a heat pump. Each must let air through.",
        "See also <a href=/d>anti-vibration mounts</a>, which each outdoor unit must have.",
    ),
    "/d": _article(
        "Anti-vibration mounts",
        "Anti-vibration mounts keep heat pump noise out of the wall. See that each is level.",
    ),
    "/search?q=rye+bread+recipe": _article("Results", "<a href=/rye>Dark rye bread</a>"),
    "/rye": _article("Dark rye bread", "Rye bread needs a sour starter and a long rest."),
}
