"""Made-up front pages: the same kinds of part, in three designs, with other stories every day."""

import random

from tests.support.exchanges import exchange

_WORDS = """harbour council winter bridge market festival railway teacher museum garden election
hospital river budget storm library farmer airport orchestra tunnel island factory school forest
opens delays rejects praises rebuilds crosses studies closes welcomes doubles finds loses"""
SECTIONS = ("World", "Politics", "Business", "Sport", "Culture", "Science")


def stories(day, topic, count):
    """Addresses and headlines."""
    chance = random.Random(f"{day} {topic}")
    for _ in range(count):
        words = chance.sample(_WORDS.split(), 7)
        section = topic if topic in SECTIONS else chance.choice(SECTIONS)
        yield f"/{section.lower()}/{'-'.join(words[:5])}.html", " ".join(words).capitalize()


def links(site, day, topic, count):
    return [site + path for path, _ in stories(day, topic, count)]


def links_within(tree, nodes):
    return list(dict.fromkeys(leaf.link for leaf in tree.leaves(nodes) if leaf.link))


def _each(markup, items):
    return "".join(markup.format(*item) for item in items)


def _menu(markup):
    return _each(markup, ((f"/{name.lower()}/", name) for name in SECTIONS))


def _small_print(markup):
    names = ("About us", "Contact", "Privacy", "Terms", "Jobs")
    return _each(markup, ((f"/{name.split()[0].lower()}", name) for name in names))


def classic(day, *, most_read=True, head="", extra=""):
    teaser = (
        '<article class=teaser><a href="{0}"><img src="{0}.png" alt=""><h3>{1}</h3></a>'
        "<p>What this means for the town, and what happens next.</p></article>"
    )
    item = '<li><a href="{}">{}</a></li>'
    boxes = [("Most read", "popular"), ("Letters", "letters")][not most_read :]
    return f"""<!doctype html><html lang=en><title>The Courier</title>{head}
    <header><a href=/ class=logo>The Courier</a><nav class=sections><ul>{_menu(item)}</ul></nav></header>
    <main><section class=top-stories>{_each(teaser, stories(day, "top", 5))}</section>
    {"".join(f"<section class=desk><h2>{name}</h2>{_each(teaser, stories(day, name, 3))}</section>" for name in SECTIONS[1:5])}
    </main><aside>
    <div class=weather><h2>Weather</h2><p><b>{day + 11}°C</b> Cloudy, wind {day + 3} km/h</p></div>
    {"".join(f"<div class=box><h2>{title}</h2><ol>{_each(item, stories(day, topic, 4))}</ol></div>" for title, topic in boxes)}
    </aside>{extra}<footer><ul>{_small_print(item)}</ul></footer>"""  # noqa: E501


def generated(day, *, most_read=True):
    """As a framework writes it: meaningless class names, and wrappers around everything."""

    def box(name, inner):
        return f'<div class="css-{name}"><div class="css-0 e1x{name}">{inner}</div></div>'

    card = box("9fq2", '<a href="{0}"><img src="{0}.png"></a><h2><a href="{0}">{1}</a></h2>')
    card = box("7hk1", card + "<span>A longer look at the reasons and at the people.</span>")
    line = box("2zz8", '<a href="{}"><span>{}</span></a>')

    def titled(title, inner):
        return box("5tt3", box("8pp4", f"<h2>{title}</h2>") + box("6gg5", inner))

    popular = titled("Most read today", _each(line, stories(day, "popular", 4)))
    desks = [titled(name, _each(card, stories(day, name, 3))) for name in reversed(SECTIONS[1:5])]
    body = box("4aa6", _each(card, stories(day, "top", 5))) + desks[0] + popular * most_read
    return f"""<!doctype html><html lang=en><title>Front page</title><div id=root>
    <div role=banner>{box("1bb7", "<a href=/login>Sign in</a><a href=/subscribe>Subscribe</a>")}
    <div role=navigation>{_menu(line)}</div></div>
    <div role=main>{body}{"".join(desks[1:])}</div>
    <div role=contentinfo>{_small_print(line)}</div></div>"""


def flat(day):
    """Headings and teasers side by side, with no element around a section."""
    story = (
        '<div class=story><h4><a href="{}">{}</a></h4><p>Our reporter has the details.</p></div>'
    )
    desks = (f"<h2>{name}</h2>{_each(story, stories(day, name, 3))}" for name in SECTIONS[1:5])
    return f"""<title>Gazette</title><div id=menu>{_menu('<a href="{}">{}</a> ')}</div>
    <div id=content>{_each(story, stories(day, "top", 5))}{"".join(desks)}</div>
    <div id=footer>{_small_print('<a href="{}">{}</a> ')}</div>"""


ESSAY = "<title>On walking</title><h1>On walking</h1>" + 12 * (
    "<p>A walk needs no reason, and the best ones end somewhere that nobody had planned.</p>"
)


def issue(site, day, design=classic, **options):
    return exchange(f"{site}/", design(day, **options), time=day * 86400)
