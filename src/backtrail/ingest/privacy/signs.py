"""General signs, in an address, of the kinds of site that are skipped by default."""

import re
from dataclasses import dataclass
from functools import lru_cache

from backtrail.ingest.privacy.patterns import Address
from backtrail.page.urls import site_of

_PRIVATE_SUFFIXES = (".localhost", ".local", ".lan", ".internal", ".corp", ".test", ".example")


@dataclass(frozen=True, eq=False)
class Sign:
    """Regular expressions for a kind of private site, which JavaScript reads alike."""

    reason: str
    subdomain: str = ""  # the whole first label, unless that is the site's own name
    host: str = ""  # anywhere in the host
    location: str = ""  # anywhere in the host followed by the path, without its query

    def shows_in_host(self, host: str) -> bool:
        if self.host and re.search(self.host, host):
            return True
        return bool(self.subdomain and re.fullmatch(self.subdomain, host.partition(".")[0])) and (
            host != site_of(host) or host.endswith(_PRIVATE_SUFFIXES)
        )

    @lru_cache(maxsize=1024)  # noqa: B019 - the signs are constants
    def shows_in(self, address: Address) -> bool:
        location = address.host + address.path.partition("?")[0]
        return self.shows_in_host(address.host) or bool(
            self.location and re.search(self.location, location)
        )

    def as_data(self) -> dict[str, str]:
        return {"subdomain": self.subdomain, "host": self.host, "location": self.location}


# Where an application lives: at the root, or below a language or an area such as /account.
# /wiki/Login and /docs/api/checkout are pages about such things.
_ROOT = (
    r"^[^/]*(/[a-z]{2}([-_][a-z]{2})?)?"
    r"(/(accounts?|users?|auth|members?|customer|my|app|portal|secure|admin|cgi-bin|#)){0,2}/"
)
_END = r"(\.(php|aspx?|jsp|do|cgi|action))?/?(;|$)"

SIGNS = {
    "banking": Sign(
        "banking or payment",
        subdomain=r"((online|internet|net|web|home|mobile|e|i)-?)?banking\d*"
        r"|(online|internet|net|nett|web|e|i)-?bank\d*|olb|bancaonline|bankieren|checkout|pay|3ds",
        host=r"\.bank$|^(secure|online|my|mein|meine|mijn|connect|digital)\d*\."
        r"[^.]*(bank|banco|banque|banca|sparkasse|creditunion)",
        location=_ROOT + rf"(checkouts?{_END}|checkouts?/(payment|billing|c|cn)(/|$))",
    ),
    "mail": Sign(
        "webmail or messenger",
        subdomain=r"web-?mail\d*|owa|roundcube|zimbra|webmessenger",
        # Mailing lists keep their public archives on such hosts too.
        location=r"^mail\d*\.[^/]+\.[^/]+/(?!pipermail|archives?|mailman|hyperkitty|lists?/)|"
        + _ROOT
        + r"(webmail/?$|owa/(auth/|service\.svc|$))",
    ),
    "health": Sign(
        "health portal",
        subdomain=r"mychart\w*|patient(en|s)?-?portal|portal-?(del-?)?paciente|mypatient",
        location=_ROOT + r"(mychart[\w-]*/.|patient(en)?-?portal/.)",
    ),
    "passwords": Sign("password manager", subdomain=r"bitwarden|vaultwarden|passbolt|passwords"),
    "router": Sign(
        "router",
        host=r"^(router|modem|openwrt|pfsense|opnsense|livebox)(\.(lan|local|home|home\.arpa))?$",
        location=r"^[^/]*/(cgi-bin/luci|webfig)(/|$)",
    ),
    "sign-in": Sign(
        "sign-in page",
        subdomain=r"log-?in|logon|sign-?in|sso|auth|oauth|idp|adfs|accounts",
        location=_ROOT
        + r"(log[-_]?[io]n|sign[-_]?[io]n|wp-login|sessions?/new|connexion|iniciar-sesion"
        + rf"|(forgot|reset|change)[-_]?password|password[-_/]?reset){_END}"
        + r"|/oauth2?/(v[\d.]+/)?authorize$|/protocol/openid-connect/auth$|/adfs/ls/",
    ),
    "keys": Sign("recovery codes or new keys"),
    "background": Sign("the browser's own traffic"),
}
