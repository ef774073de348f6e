import gzip

import pytest

from backtrail.ingest.privacy.content_signs import find_content_sign
from tests.support.exchanges import exchange

URL = "https://www.northgate.example/home"
BOX = "<form><label>User <input name=user></label><input type=password><button>Go</button></form>"
SIGN_OUT = "<a href=/bye>Sign out</a>"
PROSE = (
    "<p>Online banking lets customers check a balance, read statements, transfer savings and "
    "see transactions from an inbox, and each needs an account number and a password.</p>"
)


def menu(*labels):
    return "<nav>" + "".join(f"<a href=#>{label}</a>" for label in labels) + "</nav>"


def sign(title, body, url=URL, charset="utf-8", **rest):
    html = f"<!doctype html><meta charset={charset}><title>{title}</title>{body}".encode(charset)
    found = find_content_sign(exchange(url, html, **rest))
    return found and found.sign


@pytest.mark.parametrize(
    ("expected", "title", "body"),
    [
        ("banking", "Northgate Online Banking", BOX),
        ("banking", "Northgate | Online Banking", "<div id=app></div><script src=a.js></script>"),
        ("banking", "Log in - Northgate Bank", BOX + menu("Routing number")),
        ("banking", "Northgate", menu("Transfers", "Statements", "Log out") + "<td>Balance"),
        ("banking", "Account summary", "<td>Available balance<td>$5<td>Checking ****1234"),
        (
            "banking",
            "Welcome",
            SIGN_OUT + "<p>Good morning! Your checking account ending in 4821 has an "
            "available balance of $1,204.18.",
        ),
        ("banking", "Start", menu("Umsätze", "Überweisung", "Girokonto", "Abmelden")),
        ("banking", "Accueil", menu("Solde", "Virements", "Relevés", "Déconnexion")),
        ("banking", "首页", menu("余额", "转账", "交易明细", "退出")),
        (
            "banking",
            "Northgate Bank",
            menu("Balance", "Transfers", "Statements", "Savings") + SIGN_OUT + PROSE * 30,
        ),
        ("mail", "Inbox (3) - ada@northgate.example", menu("Inbox", "Sent", "Drafts")),
        ("mail", "Re: lunch", menu("Inbox", "Sent", "Drafts", "Trash") + SIGN_OUT + PROSE * 40),
        ("mail", "Correo", menu("Bandeja de entrada", "Enviados", "Papelera", "Cerrar sesión")),
        ("health", "Home", menu("Test results", "Medications", "Appointments") + SIGN_OUT),
        ("health", "Patientenportal", BOX),
        ("passwords", "Northgate Web Vault", "<app-root></app-root>"),
        ("router", "Status", menu("WAN", "DHCP", "Firmware", "Logout")),
        ("router", "AC1200 Wireless Router", BOX),
        ("sign-in", "Sign in to Northgate", BOX + PROSE * 3),
        ("sign-in", "Northgate", "<h1>Welcome back</h1>" + BOX.upper()),
        ("sign-in", "Anmelden – Northgate", "<form><input type=email></form>"),
        ("sign-in", "ログイン | Northgate", BOX + menu("ヘルプ")),
    ],
)
def test_private_applications(expected, title, body):
    assert sign(title, body) == expected


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Online banking - Encyclopedia", "<h1>Online banking</h1>" + PROSE * 4 + BOX),
        ("Online banking", "<h1>Online banking</h1>" + PROSE + SIGN_OUT),
        ("Online banking", "<h1>Online banking</h1>" + PROSE * 3 + BOX + SIGN_OUT),
        ("How to read a statement", menu("Savings", "Transfers", "Balance") + SIGN_OUT + PROSE * 4),
        ("Otters", "<h1>Otters</h1><p>Otters hold hands while they sleep.</p>" + BOX),
        ("Your feed", SIGN_OUT + menu("Inbox", "Settings") + "<p>Ada posted a photo."),
        ("Login - Encyclopedia", "<h1>Login</h1>" + PROSE * 4),
        ("Forgot password - Forum", PROSE * 20 + BOX),
        ("A thread", f"<div id=app></div><div style='display: none'>{BOX}</div>"),
        ("A thread", f"{BOX}<noscript>{PROSE}</noscript>"),
        ("Photos", "<img src=a><img src=b>" + BOX),
        ("Getting to empty inbox", "<div id=app></div>"),
        ("Set up your router", menu("WAN", "DHCP", "Firmware", "SSID") + PROSE * 4),
        ("Forms", "<pre>&lt;input type=password&gt;</pre>"),
    ],
)
def test_ordinary_pages(title, body):
    signed_in = {"request": {"Cookie": "a=1"}, "headers": {"Cache-Control": "no-store"}}
    assert sign(title, body) is None
    assert sign(title, body, **signed_in) is None


def test_a_large_signed_in_page():
    body = menu("Ums&auml;tze", "Überweisung", "Girokonto", "Abmelden") + "<div></div>" * 20_000
    assert sign("Start", body, "https://stadtbank.example/", request={"Cookie": "a=1"}) == "banking"


def test_a_compressed_page_in_an_old_charset():
    html = "<title>Вход</title><p>Добро пожаловать на наш замечательный сайт" + BOX
    body, type = gzip.compress(html.encode("cp1251")), "text/html; charset=windows-1251"
    page = exchange(URL, body, type=type, headers={"Content-Encoding": "gzip"})
    assert find_content_sign(page).sign == "sign-in"


def test_account_data_counts_only_when_signed_in():
    data = '[{"account_number": "1", "availableBalance": 5}]'
    assert find_content_sign(exchange(URL, data, type="application/json")) is None
    mine = exchange(URL, data, type="application/json", request={"Authorization": "Bearer x"})
    assert find_content_sign(mine).sign == "banking"
