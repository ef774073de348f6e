import pytest

from backtrail.ingest.privacy.content_signs import find_content_sign
from tests.support.exchanges import exchange

KEY = "s3cr3tXk9Qv27LmPz8Rw41"
CODES = [f"7f3a{number}-c41d9" for number in range(8)]
PROSE = (
    "<p>Keep such things somewhere safe, since whoever has them can get into your account"
    " without a password."
)
SIGN_OUT = "<a href=/bye>Sign out</a>"


def sign(title, body):
    found = find_content_sign(exchange("https://a.example/s", f"<title>{title}</title>{body}"))
    return found and (found.sign, found.marks_host)


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Security", f"<h2>Recovery codes</h2>{PROSE}<ul><li>{'<li>'.join(CODES)}</ul>"),
        ("Backup codes", f"{PROSE * 6}{SIGN_OUT}<pre>{' '.join(CODES)}</pre>"),
        ("Backup codes", "".join(f"<td>{4100 + n} {7300 + n}<td>" for n in range(10))),
        ("Tokens", f"<p>Copy it now. You won’t be able to see it again!</p><code>{KEY}</code>"),
        ("Settings", f"{SIGN_OUT}<label>Client secret</label><input readonly value={KEY}>"),
        ("Set up", "<p>Type this into your authenticator app: <b>JBSWY3DPEHPK3PXP</b>"),
    ],
)
def test_a_page_of_keys_is_skipped_and_its_host_is_not_marked(title, body):
    assert sign(title, body) == ("keys", False)


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Recovery codes", f"{PROSE * 6}<pre>{' '.join(CODES)}</pre>"),
        ("API keys", f"{PROSE * 20}{SIGN_OUT}<p>It is shown once: <code>{KEY}</code>"),
        ("Security", f"{SIGN_OUT}<h2>Recovery codes</h2><p>You have 8 left."),
        ("Access keys", f"{SIGN_OUT}<p>AKIAIOSFODNN7EXAMPLE, in S3ReferenceDataSource"),
        ("Commits", f"{SIGN_OUT}<p>Fix the build <code>{KEY}</code>"),
    ],
)
def test_a_manual_or_a_page_without_keys_is_not(title, body):
    assert sign(title, body) is None


def test_a_download_of_codes_is_skipped_too():
    def found(name):
        saved = {"Content-Disposition": f'attachment; filename="{name}"'}
        body = "\n".join(CODES)
        return find_content_sign(
            exchange("https://a.example/d", body, type="text/plain", headers=saved)
        )

    assert (found("recovery-codes.txt").sign, found("part-numbers.txt")) == ("keys", None)
