"""Payment card numbers."""

import re

# In a body whose digits have all been made zeros.
STEMS = ("0" * 14, *(f"0000{gap}0000{gap}0000{gap}0" for gap in " -"), "0000 000000 0000")

NUMBER = re.compile(
    rb"(?<![\w.,/=-])[2-6]\d{3}(?:\d{10,15}|([ -])\d{4,6}(?:\1\d{3,5}){1,3})(?![\w/-]|[.,]\d)"
)
LABEL = re.compile(
    rb"card|karte|carte|tarjeta|carta|cart..o|kaart|visa|amex|(?<![a-z])(?:cc|pan(?![a-z]))"
)
EXAMPLE = re.compile(rb"(?<![a-z])(?:test|example|sample|e\.g|sandbox|placeholder|beispiel)")

_ISSUED = re.compile(
    r"4\d{15}(\d{3})?|(5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[068]\d{12}|(35|6[0245])\d{14,17}"
)


def is_card_number(written: bytes) -> bool:
    """Whether a card network could have issued it, and its check digit is right (Luhn's rule)."""
    digits = re.sub(rb"\D", b"", written).decode()
    if not _ISSUED.fullmatch(digits):
        return False
    doubled = (sum(divmod(int(digit) * 2, 10)) for digit in digits[-2::-2])
    return (sum(doubled) + sum(map(int, digits[::-2]))) % 10 == 0
