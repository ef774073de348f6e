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
# Inline, and as likely inside a word as around one.
IN_WORDS = _named("b big code del em font i ins mark nobr s strike strong sub tt u var wbr")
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
RAW_TEXT = _named("iframe noembed noframes noscript script style textarea title xmp")
FORMATTING = _named("a b big code em font i nobr s small strike strong tt u")
TABLE_PARTS = CELLS | _named("colgroup table tbody tfoot thead tr")
SCOPES = CELLS | _named("applet foreignobject marquee mi mn mo ms mtext object table template")
SPECIAL = (BLOCK_LEVEL - {"legend", "optgroup", "option"}) | SCOPES | {"button"}
FOREIGN = _named("math svg")
LEAVING_FOREIGN = HEADINGS | _named(
    "b big blockquote br center code dd div dl dt em embed hr i img li listing menu meta nobr ol p "
    "pre ruby s small span strike strong sub sup table tt u ul var"
)
