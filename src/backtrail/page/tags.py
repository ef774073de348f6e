"""What HTML says about its elements."""


def _named(names: str) -> frozenset[str]:
    return frozenset(names.split())


HEADINGS = _named("h1 h2 h3 h4 h5 h6")
PREFORMATTED = _named("pre xmp listing plaintext textarea")
CELLS = _named("td th caption")
# Parts of running text, as opposed to the containers that arrange a page.
PROSE = HEADINGS | PREFORMATTED | _named("p ul ol dl li dt dd blockquote figure table address")
BLOCK_LEVEL = (
    PROSE
    | CELLS
    | _named(
        "article aside body center details dialog dir div fieldset figcaption footer form header "
        "hgroup hr legend main menu nav optgroup option search section select summary tbody tfoot "
        "thead tr"
    )
)
# Inline, but never in the middle of a word.
WORD_BREAKING = _named(
    "audio button canvas embed iframe img input label math meter object progress q svg text video"
)
# What these hold is code, metadata or a fallback.
UNSHOWN = _named(
    "annotation annotation-xml audio canvas datalist defs desc head iframe metadata noembed "
    "noframes noscript rp script style symbol template title video"
)

# The parser's own categories.
VOID = _named(
    "area base basefont bgsound br col embed frame hr image img input keygen link meta param "
    "source track wbr"
)
RAW_TEXT = _named("iframe noembed noframes script style textarea title xmp")
FORMATTING = _named("a b big code em font i nobr s small strike strong tt u")
TABLE_PARTS = CELLS | _named("colgroup table tbody tfoot thead tr")
SCOPES = CELLS | _named("applet desc foreignobject marquee mi mn mo ms mtext object table template")
FOREIGN = _named("math svg")
