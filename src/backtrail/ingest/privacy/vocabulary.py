"""The words that identify private applications, in the main languages.

All are regular expressions over lower-case text.
"""

import re
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick


class Vocabulary(NamedTuple):
    name: re.Pattern[str]  # what such an application calls itself in its title
    common_name: re.Pattern[str]  # those of the names that ordinary pages bear too
    owner: re.Pattern[str]  # a weaker hint, in the title or host, at who runs the site
    labels: tuple[
        re.Pattern[str], ...
    ]  # its menus and headings: one pattern for each, in all languages
    shows_prose: bool = False  # whether its screens can be mostly text to read
    is_local: bool = False  # whether it is a device on the user's own network

    def count_labels(self, text: str) -> int:
        return sum(bool(label.search(text)) for label in self.labels)


def _vocabulary(
    name: str,
    owner: str,
    *labels: str,
    common_name: str = "(?!)",
    shows_prose: bool = False,
    is_local: bool = False,
) -> Vocabulary:
    heading = r"(?:\S+ ){{0,3}}(?:{})(?: \(\d+\)| \d+| log ?in| sign[ -]in)?"
    return Vocabulary(
        re.compile(heading.format(f"{name}|{common_name}")),
        re.compile(heading.format(common_name)),
        re.compile(owner),
        tuple(re.compile(rf"(?<![a-z])(?:{label})(?![a-z])") for label in labels),
        shows_prose,
        is_local,
    )


VOCABULARIES = {
    "banking": _vocabulary(
        r"(online|internet|net|home|digital|mobile|e)[ -]?banking|account summary"
        r"|kontostand|finanz(status|übersicht)|banque en ligne|mes comptes"
        r"|banca (en línea|online|digital)|internetbankieren|bankowość internetowa"
        r"|интернет-банк|网上银行|インターネットバンキング",
        r"bank|banco|banque|banca|sparkasse|credit ?union|building ?society|банк|银行|銀行",
        r"balance|kontostand|saldo|solde|остаток|баланс|余额|残高",
        r"(account|routing) (number|no)|sort code|iban|kontonummer|numéro de compte"
        r"|número d[ea] (cuenta|conta)|rekeningnummer|numer rachunku|номер сч[её]та|账号|口座番号",
        r"[*•x]{3,} ?\d{4}|ending in \d{4}|[a-z]{2}\d\d( \d{4}){3}",  # an account's own number
        r"transactions|umsätze|opérations|movimientos|movimenti|transações|transacties"
        r"|transakcje|операции|交易明细|入出金",
        r"transfers?|überweisung(en)?|virements?|transfer[eê]ncias?|bonific[oi]|overboeken"
        r"|przelewy?|переводы?|转账|振込",
        r"statements?|kontoausz[uü]ge?|relevés?|extractos?|estratto conto|extrato|afschriften"
        r"|wyciągi|выписк[аи]",
        r"checking|savings|current account|girokonto|tagesgeld|compte courant|livret"
        r"|(cuenta|conta|conto) corr(i?ente)|(betaal|spaar)rekening|普通預金",
        r"pay bills|bill pay|payees?|standing orders?|direct debits?|dauerauftr[aä]ge?"
        r"|lastschrift(en)?|prélèvements?|bénéficiaires?|domiciliaciones",
        common_name=r"accounts? overview|kontoübersicht",
    ),
    "mail": _vocabulary(
        r"web-?mail|outlook web app",
        r"(?<![a-z])mail|mail(?![a-z])|\w@\w",
        r"inbox|posteingang|boîte de réception|bandeja de entrada|posta in arrivo|postvak in"
        r"|caixa de entrada|odebrane|входящие|收件箱|受信トレイ",
        r"drafts|entwürfe|brouillons|borradores|bozze|rascunhos|concepten|robocze|черновики"
        r"|草稿箱|下書き",
        r"sent|gesendete?|envoyés|enviad[oa]s|inviat[ai]|verzonden|wysłane|отправленные|已发送"
        r"|送信済み",
        r"trash|junk|spam|deleted items|papierkorb|corbeille|papelera|cestino|lixeira|prullenbak"
        r"|kosz|корзина|已删除|ゴミ箱",
        r"compose|reply all|verfassen|allen antworten|répondre à tous|redactar|scrivi|escrever"
        r"|opstellen|написать|写信",
        common_name=r"(?<!\S )(inbox|posteingang|boîte de réception|postvak in"
        r"|bandeja de entrada|posta in arrivo|caixa de entrada|входящие|收件箱|受信トレイ)",
        shows_prose=True,
    ),
    "health": _vocabulary(
        r"patient(en|ën)?[ -]?porta+l|mychart|my (health|medical) records?|patientenakte"
        r"|(espace|portail) patient|portal d(el|o) paciente|fascicolo sanitario|患者ポータル",
        r"health|clinic|klinik|hospital|patient|medical|santé|salud|saúde",
        r"(test|lab) results?|(labor)?befunde?|laborwerte|résultats d.analyses?|referti|uitslagen"
        r"|resultados de (laboratorio|exames|pruebas)|результаты анализов|检查结果|検査結果",
        r"medications|prescriptions|refills?|medikation(splan)?|rezepte|ordonnances|medicamentos"
        r"|medicatie|ricette|处方|処方",
        r"appointments?|termine|rendez-vous|citas|appuntamenti|consultas|afspraken|预约",
        r"allergies|immuni[sz]ations|diagnos[ie]s|allergien|diagnosen|impfungen|alergias",
        r"(medical|health) records?|care team|visit summary|patient id|mrn|patientenakte"
        r"|dossier médical|histori(a|al) clínic[ao]|prontuário|病历",
    ),
    "passwords": _vocabulary(
        r"web vault|(my|password) vault|passwort-?tresor",
        r"vault",
        r"master[ -]?passwor[dt]|mot de passe (maître|principal)|contraseña maestra|мастер-пароль",
        r"(my|unlock|lock) vault|tresor|coffre",
        r"secure notes?|sichere notiz(en)?|notes? sécurisées?|notas? seguras?",
        r"copy password|password generator|passwort kopieren",
    ),
    "router": _vocabulary(
        r"router (admin\w*|status)",
        r"router|routeur|modem|роутер",
        r"ssid|wpa[23]?(-psk)?|pre-shared key|wlan-netzwerkschlüssel",
        r"dhcp",
        r"wan|pppoe",
        r"port forwarding|portfreigaben|redirection de ports|upnp|dmz|端口转发",
        r"firmware|固件",
        common_name=r"(wireless|wi-?fi|wlan|broadband|dsl) (\w+ )?(router|gateway)|fritz!box( \w+)?"
        r"|router (setup|settings|configuration|log ?in)|routeros|openwrt|pfsense|路由器",
        is_local=True,
    ),
}

SHOP = re.compile(
    r"(?<![a-z])(?:cart|basket|warenkorb|panier|carrito|carrello|winkelwagen|in stock|sort by)"
    r"(?![a-z])|[$€£] ?\d|\d ?[€£]"
)
SIGN_IN = re.compile(
    r"(?:(?:please|secure|user|member|customer|account|admin|bitte) )?"
    r"(?:(?:log|sign)[ -]?[io]n|anmeld(?:en|ung)|einloggen|connexion|se connecter|identifiez-vous"
    r"|inici(?:ar?|o de) sesión|acceder|accedi|entrar|iniciar sessão|inloggen|aanmelden|logga in"
    r"|zaloguj(?: się)?|logowanie|giriş yap|вход|войти|登录|登入|ログイン|로그인|تسجيل الدخول"
    r"|(?:reset|forgot|change)(?: your)? password|two-(?:factor|step) \w+)"
    r"(?: (?:to|with|or|bei|à|en|a|в)(?: \S+){1,4}| page| required)?[.!?]?"
)
SIGN_OUT = re.compile(
    r"(?:log|sign)[ -]?(?:out|off)|abmelden|ausloggen|(?:se )?déconne(?:xion|cter)|cerrar sesión"
    r"|salir|esci|sair|uitloggen|afmelden|logga ut|wyloguj(?: się)?|выйти|выход|退出(?:登录)?"
    r"|ログアウト|로그아웃"
)
# Plain fragments of the above and of their links, which can be sought in a large page at once.
SIGN_OUT_TRACES = tuple(
    trace.encode()
    for trace in (
        *("logout", "log out", "logoff", "log off", "signout", "sign out", "sign-out", "sign off"),
        *("abmelden", "loggen", "connexion", "connecter", "cerrar sesi", ">salir", ">esci"),
        *(">sair", "wyloguj", "ыйти", "ыход", "退出", "ログアウト", "로그아웃"),
    )
)
_TRACES = BytesAhoCorasick(SIGN_OUT_TRACES)
_SIGN_OUT_CONTROL = re.compile(
    rf">\s*(?:{SIGN_OUT.pattern})\s*<|(?:href|action)=[^\s>]*(?:log|sign)[-_]?out"
)


def may_sign_out(html: bytes) -> bool:
    return bool(_TRACES.find_matches_as_indexes(html.lower()))


def offers_sign_out(html: bytes) -> bool:
    """Whether a page has a link or button to sign out, as far as can be told without parsing."""
    traces = _TRACES.find_matches_as_indexes(html.lower())[:50]
    around = (html[max(start - 100, 0) : end + 100] for _, start, end in traces)
    return any(_SIGN_OUT_CONTROL.search(each.decode(errors="replace").lower()) for each in around)


# Field names in an application's JSON, without punctuation.
DATA_FIELDS = {
    "banking": re.compile(
        rb"(iban|accountnumber|routingnumber|sortcode)|((?:available|current|booked)?balance)"
    ),
    "health": re.compile(
        rb"(patientid|mrn|medicalrecordnumber)|(labresults|testresults|medications|diagnos[ie]s)"
    ),
}
